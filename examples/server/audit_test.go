//go:build unix

package main

import (
	"maps"
	"slices"
	"testing"

	"github.com/savepoint-runtime/savepoint"
)

// books is all that is stored, after every letter has been delivered.
type books struct {
	gold          int
	items, minted []string
	awarded, paid map[prize]bool
}

// audit checks a storage that no server uses any more, and returns the number of prizes.
func audit(t *testing.T, config savepoint.Config, servers []string, bots []*bot) (prizes int) {
	t.Helper()
	rt, err := savepoint.Open(t.Context(), config)
	must(t, err)
	defer func() { must(t, rt.Close(t.Context())) }()
	b := books{awarded: map[prize]bool{}, paid: map[prize]bool{}}
	for _, bot := range bots {
		p := rt.Join(savepoint.Account(bot.account))
		must(t, p.Loaded().Wait(t.Context()))
		must(t, p.View(func(s *savepoint.State) error {
			b.addHero(s, bot.account)
			return bot.checkProgress(heroPart.Get(s))
		}))
	}
	for _, server := range servers {
		for _, name := range roomNames {
			r, err := openRoom(t.Context(), rt, server+"/"+name)
			must(t, err)
			must(t, r.world.View(b.addRoom))
		}
	}

	must(t, rt.EditWorld(t.Context(), bankName, func(s *savepoint.State) error {
		b.gold += bankGold.Get(s)
		return nil
	}))

	if want := startingGold * len(bots); b.gold != want {
		t.Errorf("there is %d gold, want %d", b.gold, want)
	}
	slices.Sort(b.items)
	if slices.Sort(b.minted); !slices.Equal(b.items, b.minted) {
		t.Errorf("the items are\n%q, want\n%q", b.items, b.minted)
	}
	prizes = len(b.awarded)
	for won := range maps.Clone(b.paid) {
		if b.awarded[won] {
			delete(b.awarded, won)
			delete(b.paid, won)
		}
	}
	if len(b.awarded)+len(b.paid) > 0 {
		t.Errorf("awarded and not paid so: %v; paid and not awarded so: %v", b.awarded, b.paid)
	}
	return prizes
}

func (b *books) addHero(s *savepoint.State, account string) {
	h := heroPart.Get(s)
	if b.gold, b.items = b.gold+h.Gold, append(b.items, h.Items...); h.Outfitted {
		b.minted = append(b.minted, starterKit(account)...)
	}
	for match, gold := range winnings.All(s) {
		b.paid[prize{match, account, gold}] = true
	}
}

func (b *books) addRoom(s *savepoint.State) error {
	b.gold, b.items = b.gold+matchPart.Peek(s).Pot, append(b.items, chest.Get(s)...)
	for _, won := range results.All(s) {
		b.awarded[won] = true
	}
	return nil
}
