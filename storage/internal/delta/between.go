// Package delta says how one version of a record is made from the one before, so
// that a store can write what has changed. Each store frames that in its own way.
package delta

import "math"

// Span is a run of bytes of the earlier version, or the next bytes of the literals.
type Span struct{ Offset, Length uint64 }

// Literal is the offset of a span of literals.
const Literal = math.MaxUint64

// Delta is a record as spans of an earlier version, and the bytes that are new.
type Delta struct {
	Spans    []Span
	Literals [][]byte
	// Shared is how many bytes it takes from the earlier version.
	Shared uint64
}

// Between returns the delta between two records in pieces, in the memory of spare.
// ok is false if the earlier one is not of baseSize, or a reader would refuse the delta.
func Between(previous, next [][]byte, baseSize int64, spare Delta) (d Delta, ok bool) {
	walk := pieceWalk{pieces: previous}
	d = spare
	misses := 0
	for i := 0; i < len(next); i++ {
		piece := next[i]
		if len(piece) == 0 {
			continue
		}
		known := walk.find(piece)
		if misses++; known.Length > 0 {
			misses = 0
		}
		if misses == mostMisses && len(previous) > lookAhead && walk.places == nil {
			walk.beginAgain()
			i, misses, d = -1, 0, spare
			continue
		}
		fresh := piece[known.Length:]
		if len(fresh) > 0 {
			d.Literals = append(d.Literals, fresh)
		} else if known.Offset+known.Length == walk.next.offset {
			known.Length += walk.passOver(next, &i)
		}
		d.Shared += known.Length
		d.Spans = appendSpan(appendSpan(d.Spans, known), Span{Literal, uint64(len(fresh))})
	}
	return d, walk.size() == uint64(baseSize) && d.Shared <= uint64(baseSize)
}

func appendSpan(spans []Span, next Span) []Span {
	if last := len(spans) - 1; next.Length > 0 && last >= 0 && spans[last].runsInto(next) {
		spans[last].Length += next.Length
	} else if next.Length > 0 {
		spans = append(spans, next)
	}
	return spans
}

func (s Span) runsInto(next Span) bool {
	if s.Offset == Literal || next.Offset == Literal {
		return s.Offset == next.Offset
	}
	return s.Offset+s.Length == next.Offset
}

const (
	// lookAhead is how many pieces a walk searches for one that is not the next.
	lookAhead = 64
	// mostMisses in a row suggest that the walk has lost its way, as it does where
	// many pieces have been removed or moved.
	mostMisses = 3
)

// pieceWalk finds pieces of a base by their address. Pieces nearly
// always keep their order, so it looks first where it left off, and makes no map
// unless that fails.
type pieceWalk struct {
	pieces [][]byte
	next   piecePlace
	places map[*byte]piecePlace
}

type piecePlace struct {
	index  int
	offset uint64
}

// isSame is false for empty pieces, which have no address.
func isSame(a, b []byte) bool { return len(a) == len(b) && len(a) > 0 && &a[0] == &b[0] }

func (p piecePlace) after(piece []byte) piecePlace {
	return piecePlace{p.index + 1, p.offset + uint64(len(piece))}
}

// find returns the start of a piece, which is not empty, as far as the base has it,
// and goes on from behind that.
func (w *pieceWalk) find(piece []byte) Span {
	at := w.next
	var found bool
	if w.places != nil {
		at, found = w.places[&piece[0]]
	} else if at, found = w.search(at, piece); !found && len(w.pieces) <= lookAhead {
		at, found = w.search(piecePlace{}, piece)
	}
	if !found {
		return Span{}
	}
	w.next = at.after(w.pieces[at.index])
	return Span{at.offset, uint64(min(len(piece), len(w.pieces[at.index])))}
}

func (w *pieceWalk) search(from piecePlace, piece []byte) (piecePlace, bool) {
	for _, candidate := range w.pieces[from.index:min(from.index+lookAhead, len(w.pieces))] {
		if len(candidate) > 0 && &candidate[0] == &piece[0] {
			return from, true
		}
		from = from.after(candidate)
	}
	return from, false
}

// passOver moves past the pieces after data[*last] that come next in the base
// too, and returns their length.
func (w *pieceWalk) passOver(data [][]byte, last *int) (length uint64) {
	base, data := w.pieces[w.next.index:], data[*last+1:]
	count := 0
	for ; count < len(base) && count < len(data) && isSame(base[count], data[count]); count++ {
		length += uint64(len(base[count]))
	}
	w.next = piecePlace{w.next.index + count, w.next.offset + length}
	*last += count
	return length
}

// beginAgain has the walk find every piece, wherever it is.
func (w *pieceWalk) beginAgain() {
	w.next, w.places = piecePlace{}, make(map[*byte]piecePlace, len(w.pieces))
	var at piecePlace
	for _, piece := range w.pieces {
		if len(piece) > 0 {
			w.places[&piece[0]] = at
		}
		at = at.after(piece)
	}
}

// size returns the length of the whole base.
func (w *pieceWalk) size() uint64 {
	end := w.next
	for _, piece := range w.pieces[end.index:] {
		end = end.after(piece)
	}
	return end.offset
}
