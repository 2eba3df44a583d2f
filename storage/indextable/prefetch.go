package indextable

import (
	"slices"

	"github.com/savepoint-runtime/savepoint/storage"
)

// Among a million accounts, a write waits for memory a dozen times, each time for
// an address that the wait before has given. The writes of a batch can wait side by
// side instead: a short loop of loads that do not depend on each other overlaps them.

const (
	// prefetchedAtOnce is about as many loads as a processor keeps under way.
	prefetchedAtOnce       = 32
	cacheLine, usualHeader = 64, 256
)

// Landed is what a table needs of the write of an account's record.
type Landed struct {
	name    string
	version storage.Version // Absent for a delete
	data    [][]byte
}

// LandedOf keeps a write of an account for [Table.ApplyAll].
func LandedOf(version storage.Version, write *storage.Write) Landed {
	if write.Delete {
		return Landed{name: write.Key.Name}
	}
	return Landed{write.Key.Name, version, write.Data}
}

// ApplyAll is Apply for each write in turn, only quicker.
func (t *Table) ApplyAll(writes []Landed) {
	for some := range slices.Chunk(writes, prefetchedAtOnce) {
		var accounts [prefetchedAtOnce][]byte
		var values [prefetchedAtOnce]storage.IndexValues
		t.prefetched = prefetchHeaders(some)
		for i, w := range some {
			accounts[i], values[i] = storage.IndexedIn(w.data...)
		}
		t.prefetched += t.prefetch(some, values[:len(some)])
		for i, w := range some {
			if w.version == storage.Absent {
				t.Delete(w.name)
			} else {
				t.Put(w.name, w.version, accounts[i], values[i])
			}
		}
	}
}

func ends(text string) int {
	if text == "" {
		return 0
	}
	return int(text[0]) + int(text[len(text)-1])
}

func prefetchHeaders(writes []Landed) (sum int) {
	for _, w := range writes {
		sum += ends(w.name)
		for i := 0; len(w.data) > 0 && i < min(len(w.data[0]), usualHeader); i += cacheLine {
			sum += int(w.data[0][i])
		}
	}
	return sum
}

func (t *Table) prefetch(writes []Landed, values []storage.IndexValues) (sum int) {
	a := &t.accounts
	hashes, numbers := make([]uint32, 0, prefetchedAtOnce), make([]uint32, 0, prefetchedAtOnce)
	known := make([]storage.IndexValues, 0, prefetchedAtOnce) // the values of those in numbers
	for _, w := range writes {
		hashes = append(hashes, hashOf(w.name))
	}
	for _, hash := range hashes {
		sum += int(a.slots[a.home(hash)].held)
	}
	for i, hash := range hashes {
		if held := a.slots[a.probe(a.home(hash), hash)].held; held != 0 {
			numbers, known = append(numbers, held-1), append(known, values[i])
		}
	}
	for _, number := range numbers {
		sum += len(a.rows[number]) + int(a.versions[number])
	}
	for _, number := range numbers {
		sum += ends(string(a.rows[number]))
	}
	for _, x := range t.indexes {
		if x.Type.IsText() {
			sum += x.prefetchTexts(numbers)
		} else {
			sum += x.prefetchRuns(numbers, known)
		}
	}
	return sum
}

func (x *index) prefetchTexts(numbers []uint32) (sum int) {
	for _, number := range numbers {
		sum += int(x.marks[number]) + len(x.texts[number])
	}
	for _, number := range numbers {
		sum += ends(x.texts[number])
	}
	return sum
}

// prefetchRuns loads the ends of the runs that changed values will leave and join.
func (x *index) prefetchRuns(numbers []uint32, values []storage.IndexValues) (sum int) {
	for _, number := range numbers {
		sum += int(x.marks[number]) + int(x.heads[number])
	}
	runs := make([]int, 0, 2*prefetchedAtOnce)
	for i, number := range numbers {
		encoded, _ := values[i].Of(x.IndexID)
		if head := storage.IndexValue(encoded).Uint(); head != x.heads[number] && len(x.runs) > 0 {
			lasts := x.lasts[:len(x.lasts)-1]
			runs = append(runs, firstWithHead(lasts, x.heads[number]), firstWithHead(lasts, head))
		}
	}
	for _, at := range runs {
		items := x.runs[at].items
		sum += int(items[len(items)-1].number)
	}
	return sum
}
