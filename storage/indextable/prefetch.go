package indextable

import "slices"

// Among a million accounts, a write waits for memory a dozen times, each time for
// an address that the wait before has given. The writes of a batch can wait side by
// side instead: a short loop of loads that do not depend on each other overlaps them.

// prefetchedAtOnce is about as many loads as a processor keeps under way.
const prefetchedAtOnce = 32

// Prefetch readies the table for writes of these accounts' records. It changes nothing.
func (t *Table) Prefetch(names []string) {
	a, sum := &t.accounts, 0
	for some := range slices.Chunk(names, prefetchedAtOnce) {
		var homes [prefetchedAtOnce]int
		for i, name := range some {
			homes[i] = a.home(name)
		}
		numbers := make([]uint32, 0, prefetchedAtOnce)
		for _, home := range homes[:len(some)] {
			// Where a name was pushed on from its home, this is another account's, which does no harm.
			if held := a.slots[home]; held != 0 {
				numbers = append(numbers, held-1)
			}
		}
		for _, number := range numbers {
			sum += len(a.rows[number]) + int(a.versions[number])
		}
		for _, number := range numbers {
			sum += int(a.rows[number][0])
		}
		for _, x := range t.indexes {
			sum += x.prefetch(numbers)
		}
	}
	t.prefetched = sum
}

func (x *index) prefetch(numbers []uint32) (sum int) {
	for _, number := range numbers {
		if sum += int(x.marks[number]); x.texts != nil {
			sum += len(x.texts[number])
		} else {
			sum += int(x.heads[number])
		}
	}
	for _, number := range numbers {
		if x.texts != nil && x.texts[number] != "" {
			sum += int(x.texts[number][0])
		}
	}
	return sum
}
