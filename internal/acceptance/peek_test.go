package acceptance

import (
	"testing"

	"github.com/savepoint-runtime/savepoint"
)

// To write through Peek is a mistake, but one that must stay with whoever made it.

type purse struct {
	Gold int
	Keys map[string]int
}

func writeThroughPeek(f *fixture, h holder, part *savepoint.Part[purse]) {
	f.ok(h.View(func(s *savepoint.State) error {
		peeked := part.Peek(s)
		if peeked.Gold = 999; peeked.Keys != nil {
			peeked.Keys["vault"] = 1
		}
		return nil
	}))
}

func holdsPurse(f *fixture, h holder, part *savepoint.Part[purse], want purse) {
	f.Helper()
	f.ok(h.Update(func(s *savepoint.State) error {
		mustMatch(f, []purse{*part.Peek(s), part.Get(s), *part.Edit(s)}, []purse{want, want, want})
		return nil
	}))
}

func TestAWriteThroughPeekReachesNoOtherPlayer(t *testing.T) {
	for name, start := range map[string]func() purse{
		"zero":    func() purse { return purse{} },
		"default": func() purse { return purse{30, map[string]int{"door": 1}} },
	} {
		t.Run(name, func(t *testing.T) {
			run(t, savepoint.Config{}, func(f *fixture) {
				f.fundedAccount("old ann", 1)
				f.fundedAccount("old bob", 1)
				part := savepoint.NewPart[purse]("purse")
				if name == "default" {
					part = savepoint.NewPart[purse]("purse", savepoint.Default(start()))
				}
				f.Config.Profile = savepoint.Schema{gold, part}
				f.restart()
				writeThroughPeek(f, f.account("old ann"), part)
				writeThroughPeek(f, f.account("new ann"), part)
				holdsPurse(f, f.account("old bob"), part, start())
				holdsPurse(f, f.account("new bob"), part, start())
			})
		})
	}
}

func TestAWriteThroughPeekReachesNoOtherLevelOrLaterGame(t *testing.T) {
	part := savepoint.NewPart[purse]("purse", savepoint.Default(purse{Gold: 30}), savepoint.PerLevel())
	run(t, savepoint.Config{Game: savepoint.Schema{part}}, func(f *fixture) {
		for _, level := range []string{"", "cave"} {
			f.done(f.game().New(level))
			writeThroughPeek(f, f.game(), part)
			f.done(f.game().Travel("pit"))
			holdsPurse(f, f.game(), part, purse{Gold: 30})
			f.done(f.game().New(level))
			holdsPurse(f, f.game(), part, purse{Gold: 30})
		}
	})
}
