package sim

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"

	"github.com/savepoint-runtime/savepoint"
)

// Item is something that the simulated game counts.
type Item string

// The items. Every holder has each of them.
const (
	Gold   Item = "gold"
	XP     Item = "xp"
	Hats   Item = "hats"
	Chests Item = "chests" // the game keeps them per level
	Quests Item = "quests" // rows of a table
	Cargo  Item = "cargo"  // bytes that do not compress
)

// Items lists them.
var Items = []Item{Gold, XP, Hats, Chests, Quests, Cargo}

// Values is how much a holder has of each item.
type Values struct{ Gold, XP, Hats, Chests, Quests, Cargo int }

// Of returns where an item is counted.
func (v *Values) Of(item Item) *int {
	switch item {
	case Gold:
		return &v.Gold
	case XP:
		return &v.XP
	case Hats:
		return &v.Hats
	case Chests:
		return &v.Chests
	case Quests:
		return &v.Quests
	}
	return &v.Cargo
}

type purse struct{ Gold, Hats int }

type parcel struct {
	Item   Item
	Amount int
}

var (
	wallet      = savepoint.NewPart[purse]("wallet")
	experience  = savepoint.NewPart[int]("experience")
	chests      = savepoint.NewPart[int]("chests")
	levelChests = savepoint.NewPart[int]("chests", savepoint.PerLevel())
	quests      = savepoint.NewTable[int]("quests")
	cargo       = savepoint.NewPart[[]byte]("cargo")

	recordSchema = savepoint.Schema{wallet, experience, chests, quests, cargo}
	gameSchema   = savepoint.Schema{wallet, experience, levelChests, quests, cargo}

	parcels = savepoint.NewMail("parcel", func(s *savepoint.State, p parcel) error { return add(s, false, p.Item, p.Amount) })
)

func chestsOf(isGame bool) *savepoint.Part[int] {
	if isGame {
		return levelChests
	}
	return chests
}

// cargoOf returns the bytes that a cargo of a size is made of, read only.
func cargoOf(size int) []byte {
	if size <= usualCargoSize {
		return usualCargo()[:size]
	}
	return noise(size)
}

const usualCargoSize = 1 << 20

var usualCargo = sync.OnceValue(func() []byte { return noise(usualCargoSize) })

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it cannot fail
	return data
}

func add(s *savepoint.State, isGame bool, item Item, amount int) error {
	switch item {
	case Gold:
		wallet.Edit(s).Gold += amount
	case Hats:
		wallet.Edit(s).Hats += amount
	case XP:
		*experience.Edit(s) += amount
	case Chests:
		*chestsOf(isGame).Edit(s) += amount
	case Quests:
		had := quests.Len(s)
		if err := checkSize(item, had+amount); err != nil {
			return err
		}
		for row := had; row < had+amount; row++ {
			quests.Set(s, strconv.Itoa(row), row)
		}
		for row := had + amount; row < had; row++ {
			quests.Delete(s, strconv.Itoa(row))
		}
	case Cargo:
		size := len(*cargo.Peek(s)) + amount
		if err := checkSize(item, size); err != nil {
			return err
		}
		cargo.Set(s, cargoOf(size))
	}
	return nil
}

// write makes a state hold values.
func write(s *savepoint.State, isGame bool, values Values) error {
	had, err := read(s, isGame)
	for _, item := range Items {
		err = cmp.Or(err, add(s, isGame, item, *values.Of(item)-*had.Of(item)))
	}
	return err
}

// checkSize bounds the items that take up room.
func checkSize(item Item, size int) error {
	most, bounded := map[Item]int{Quests: maxNumber, Cargo: 16 * maxNumber}[item]
	if bounded && (size < 0 || size > most) {
		return fmt.Errorf("%w: that would make %d %s, outside 0 to %d", savepoint.ErrInvalidInput, size, item, most)
	}
	return nil
}

// ErrGarbled says that a holder's quests or cargo are not what any play made.
var ErrGarbled = fmt.Errorf("the contents of %s or %s are garbled", Quests, Cargo)

func read(s *savepoint.State, isGame bool) (Values, error) {
	money, load := wallet.Peek(s), *cargo.Peek(s)
	v := Values{money.Gold, *experience.Peek(s), money.Hats, *chestsOf(isGame).Peek(s), quests.Len(s), len(load)}
	for id, row := range quests.All(s) {
		if id != strconv.Itoa(row) || row >= v.Quests {
			return v, ErrGarbled
		}
	}
	if !bytes.Equal(load, cargoOf(len(load))) {
		return v, ErrGarbled
	}
	return v, nil
}
