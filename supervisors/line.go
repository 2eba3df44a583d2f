package supervisors

// Line is a first-in, first-out queue that reuses its memory. The zero value
// is empty. A line that has been used must not be copied.
type Line[T any] struct {
	ring        []T
	first, size int
	lone        [1]T // the first ring: most lines never hold more
}

// keptWhenEmpty is the largest ring that outlives a burst.
const keptWhenEmpty = 4096

// Len returns the number of values in the line.
func (l *Line[T]) Len() int { return l.size }

// Push adds a value at the back.
func (l *Line[T]) Push(value T) {
	if l.ring == nil {
		l.ring = l.lone[:]
	} else if l.size == len(l.ring) {
		grown := make([]T, 2*l.size)
		n := copy(grown, l.ring[l.first:])
		copy(grown[n:], l.ring[:l.first])
		clear(l.lone[:])
		l.ring, l.first = grown, 0
	}
	l.ring[(l.first+l.size)&(len(l.ring)-1)] = value
	l.size++
}

// Front returns the oldest value of a line that is not empty.
func (l *Line[T]) Front() T { return l.ring[l.first] }

// Pop removes and returns the oldest value of a line that is not empty.
func (l *Line[T]) Pop() T {
	var value T
	value, l.ring[l.first] = l.ring[l.first], value
	l.first = (l.first + 1) & (len(l.ring) - 1)
	l.size--
	if l.size == 0 && len(l.ring) > keptWhenEmpty {
		*l = Line[T]{}
	}
	return value
}

// Drain removes and returns every value, oldest first.
func (l *Line[T]) Drain() []T {
	values := make([]T, 0, l.size)
	for l.size > 0 {
		values = append(values, l.Pop())
	}
	return values
}
