package indextable

import (
	"hash/maphash"
	"strings"

	"github.com/savepoint-runtime/savepoint/storage"
)

// accounts gives each account a small number, by which the indexes know it. A Go
// map would do the same in twice the memory, and take most of a second to fill
// with a million.
type accounts struct {
	rows     []row // by number; empty if the number is free
	versions []storage.Version
	free     []uint32
	// slots is a hash table with linear probing. It holds numbers plus one, and is
	// at most half full.
	slots []uint32
	seed  maphash.Seed
}

// row is the length of a record's name, where the account's key starts, the name,
// and the key unless the name ends with it, as it does for most.
type row string

const rowPrefix = 2

func newRow(name, account string) row {
	start := rowPrefix + len(name)
	if strings.HasSuffix(name, account) {
		start, account = start-len(account), ""
	}
	return row(string([]byte{byte(len(name)), byte(start)}) + name + account)
}

func (r row) name() string    { return string(r[rowPrefix : rowPrefix+int(r[0])]) }
func (r row) account() string { return string(r[r[1]:]) }

func (r row) key() storage.Key { return storage.Key{Space: storage.Accounts, Name: r.name()} }

func (a *accounts) count() int { return len(a.rows) - len(a.free) }

func (a *accounts) home(name string) int {
	return int(maphash.String(a.seed, name) & uint64(len(a.slots)-1))
}

func (a *accounts) next(slot int) int { return (slot + 1) & (len(a.slots) - 1) }

// slotOf returns the slot that has a name, or else the empty one that it would take.
func (a *accounts) slotOf(name string) int {
	slot := a.home(name)
	for a.slots[slot] != 0 && a.rows[a.slots[slot]-1].name() != name {
		slot = a.next(slot)
	}
	return slot
}

func (a *accounts) find(name string) (number uint32, found bool) {
	held := a.slots[a.slotOf(name)]
	return held - 1, held != 0
}

// add takes an account that is not there yet.
func (a *accounts) add(r row) (number uint32) {
	if last := len(a.free) - 1; last >= 0 {
		number, a.free = a.free[last], a.free[:last]
	} else {
		number = uint32(len(a.rows))
		a.rows, a.versions = append(a.rows, ""), append(a.versions, 0)
	}
	if a.rows[number] = r; 2*a.count() > len(a.slots) {
		a.rehash()
	} else {
		a.slots[a.slotOf(r.name())] = number + 1
	}
	return number
}

func (a *accounts) rehash() {
	size := 8
	for size < 2*a.count() {
		size *= 2
	}
	a.slots, a.seed = make([]uint32, size), maphash.MakeSeed()
	for number, r := range a.rows {
		if r == "" {
			continue
		}
		slot := a.home(r.name())
		for a.slots[slot] != 0 {
			slot = a.next(slot)
		}
		a.slots[slot] = uint32(number) + 1
	}
}

func (a *accounts) remove(number uint32) {
	slot := a.slotOf(a.rows[number].name())
	a.slots[slot], a.rows[number], a.free = 0, "", append(a.free, number)
	// Those that follow may have been pushed past the slot, and are placed afresh.
	for slot = a.next(slot); a.slots[slot] != 0; slot = a.next(slot) {
		held := a.slots[slot]
		a.slots[slot] = 0
		a.slots[a.slotOf(a.rows[held-1].name())] = held
	}
}
