package folder

import "slices"

// difference turns a whole entry into one that names the pieces that it shares
// with its base, if that at least halves it. The rest are left whole, since a
// whole entry can spare its record a fold.
func (e *entry) difference(previous [][]byte, baseSize int64) {
	walk := pieceWalk{pieces: previous}
	spans, literals := make([]span, 0, 16), make([][]byte, 0, 16) // on the stack
	var shared uint64
	misses := 0
	for i := 0; i < len(e.literals); i++ {
		piece := e.literals[i]
		if len(piece) == 0 {
			continue
		}
		known := walk.find(piece)
		fresh := piece[known.length:]
		if misses++; known.length > 0 {
			misses = 0
		}
		if misses == mostMisses && len(previous) > lookAhead && walk.places == nil {
			walk.beginAgain()
			i, misses, spans, literals, shared = -1, 0, spans[:0], literals[:0], 0
			continue
		}
		if len(fresh) > 0 {
			literals = append(literals, fresh)
		} else if known.offset+known.length == walk.next.offset {
			known.length += walk.passOver(e.literals, &i)
		}
		shared += known.length
		spans = appendSpan(appendSpan(spans, known), span{literal, uint64(len(fresh))})
	}
	// A reader refuses spans that take more from the base than it has.
	if walk.size() != uint64(baseSize) || shared > uint64(baseSize) {
		return
	}
	if saved := int64(shared) - int64(sizeOfSpans(spans)); saved > 0 && 2*saved >= e.literalSize {
		e.spans, e.literals, e.literalSize = slices.Clone(spans), slices.Clone(literals), e.literalSize-int64(shared)
	}
}

func appendSpan(spans []span, next span) []span {
	if last := len(spans) - 1; next.length > 0 && last >= 0 && spans[last].runsInto(next) {
		spans[last].length += next.length
	} else if next.length > 0 {
		spans = append(spans, next)
	}
	return spans
}

func (s span) runsInto(next span) bool {
	if s.offset == literal || next.offset == literal {
		return s.offset == next.offset
	}
	return s.offset+s.length == next.offset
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
func (w *pieceWalk) find(piece []byte) span {
	at, found := w.next, false
	if w.places != nil {
		at, found = w.places[&piece[0]]
	} else if at, found = w.search(at, piece); !found && len(w.pieces) <= lookAhead {
		at, found = w.search(piecePlace{}, piece)
	}
	if !found {
		return span{}
	}
	w.next = at.after(w.pieces[at.index])
	return span{at.offset, uint64(min(len(piece), len(w.pieces[at.index])))}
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
