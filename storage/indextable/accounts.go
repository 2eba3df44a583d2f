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
	// slots is a hash table with linear probing, at most half full.
	slots []slot
}

// slot has an account's number plus one, and the hash of its name, so that a search
// passes other accounts without fetching their names.
type slot struct{ held, hash uint32 }

var seed = maphash.MakeSeed()

func hashOf(name string) uint32 { return uint32(maphash.String(seed, name)) }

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

func (a *accounts) home(hash uint32) int { return int(hash) & (len(a.slots) - 1) }

func (a *accounts) next(at int) int { return (at + 1) & (len(a.slots) - 1) }

// probe returns the first slot from at that has a hash, or is empty.
func (a *accounts) probe(at int, hash uint32) int {
	for a.slots[at].held != 0 && a.slots[at].hash != hash {
		at = a.next(at)
	}
	return at
}

// slotOf returns the slot that has a name, or else an empty one.
func (a *accounts) slotOf(name string) int {
	hash := hashOf(name)
	at := a.probe(a.home(hash), hash)
	for a.slots[at].held != 0 && a.rows[a.slots[at].held-1].name() != name {
		at = a.probe(a.next(at), hash)
	}
	return at
}

func (a *accounts) find(name string) (number uint32, found bool) {
	held := a.slots[a.slotOf(name)].held
	return held - 1, held != 0
}

func (a *accounts) place(s slot) {
	at := a.home(s.hash)
	for a.slots[at].held != 0 {
		at = a.next(at)
	}
	a.slots[at] = s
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
		a.place(slot{number + 1, hashOf(r.name())})
	}
	return number
}

func (a *accounts) rehash() {
	size := 8
	for size < 2*a.count() {
		size *= 2
	}
	a.slots = make([]slot, size)
	for number, r := range a.rows {
		if r != "" {
			a.place(slot{uint32(number) + 1, hashOf(r.name())})
		}
	}
}

func (a *accounts) remove(number uint32) {
	at := a.slotOf(a.rows[number].name())
	a.slots[at], a.rows[number], a.free = slot{}, "", append(a.free, number)
	// Those that follow may have been pushed past the slot, and are placed afresh.
	for at = a.next(at); a.slots[at].held != 0; at = a.next(at) {
		pushed := a.slots[at]
		a.slots[at] = slot{}
		a.place(pushed)
	}
}
