package main

import (
	"errors"
	"time"

	"github.com/savepoint-runtime/savepoint"
)

const (
	startingGold = 100
	itemPrice    = 7
	entryFee     = 3
	bankAmount   = 5
	roomWidth    = 40
)

// hero is a player's progress.
type hero struct {
	Gold      int
	Items     []string
	X, Goal   int
	Deeds     int // experience: one for each thing done
	Outfitted bool
}

// match is a race to the flag. Whoever leads when time is up wins the pot.
type match struct {
	Number, Pot, TicksLeft int
	Entrants               []string
	Leader                 string
}

// prize is a match's result, and the letter that pays it.
type prize struct {
	Match, Winner string
	Gold          int
}

var (
	heroPart = savepoint.NewPart[hero]("hero", savepoint.Default(hero{Gold: startingGold}))
	winnings = savepoint.NewTable[int]("winnings") // gold, by match

	chest     = savepoint.NewPart[[]string]("chest")
	matchPart = savepoint.NewPart[match]("match")
	results   = savepoint.NewTable[prize]("results")

	// The guild bank is a world that no server keeps open.
	bankGold = savepoint.NewPart[int]("bank")

	// The winner may have left by the end of a match, or be on another server.
	prizeMail = savepoint.NewMail("prize", func(s *savepoint.State, p prize) error {
		heroPart.Edit(s).Gold += p.Gold
		*winnings.Edit(s, p.Match) += p.Gold
		return nil
	})
)

func gameConfig() savepoint.Config {
	return savepoint.Config{
		Profile:  savepoint.Schema{heroPart, winnings},
		World:    savepoint.Schema{chest, matchPart, results, bankGold},
		Mail:     []savepoint.MailKind{prizeMail},
		Indexes:  []savepoint.IndexKind{richest},
		Profiles: savepoint.ProfileConfig{Autosave: time.Second},
	}
}

var (
	errTooPoor = errors.New("not enough gold")
	errNoItem  = errors.New("there is no item to move")
)

func starterKit(account string) []string {
	return []string{account + "'s sword", account + "'s hat", account + "'s boots"}
}

// moveItem moves the item that has been there longest.
func moveItem(from, to *[]string) error {
	if len(*from) == 0 {
		return errNoItem
	}
	*to = append(*to, (*from)[0])
	*from = (*from)[1:]
	return nil
}

func moveGold(from, to *int, amount int) error {
	if *from < amount {
		return errTooPoor
	}
	*from -= amount
	*to += amount
	return nil
}

// buy trades gold for one of the seller's items. After an error Transact undoes it all.
func buy(buyer, seller *hero) error {
	buyer.Deeds++
	return errors.Join(moveGold(&buyer.Gold, &seller.Gold, itemPrice), moveItem(&seller.Items, &buyer.Items))
}
