package delta

import "sort"

// Recipe makes a version of a record from an earlier one, without copying data.
type Recipe []extent

// extent is its own data, or without any a run of the earlier version's bytes.
type extent struct {
	Span
	data []byte
}

// recipeOf returns the recipe that needs no earlier version.
func recipeOf(pieces [][]byte) Recipe {
	r := make(Recipe, 0, len(pieces))
	for _, piece := range pieces {
		if len(piece) > 0 {
			r = append(r, extent{Span{Length: uint64(len(piece))}, piece})
		}
	}
	return r
}

// Check returns the recipe of a delta that has been read, and the size of its result.
// The spans may take no more from the base than it has, so that no chain of
// deltas can stand for more bytes than it holds.
func Check(spans []Span, literals []byte, baseSize int64) (r Recipe, size int64, fits bool) {
	allowance := uint64(baseSize)
	for _, s := range spans {
		switch size += int64(s.Length); {
		case s.Length == 0:
		case s.Offset == Literal && s.Length <= uint64(len(literals)):
			r, literals = append(r, extent{Span{Length: s.Length}, literals[:s.Length]}), literals[s.Length:]
		case s.Length > allowance || s.Offset > uint64(baseSize)-s.Length:
			return nil, 0, false
		default:
			r, allowance = append(r, extent{Span: s}), allowance-s.Length
		}
	}
	return r, size, true
}

// then returns the recipe that does r and then next.
func (r Recipe) then(next Recipe) (both Recipe) {
	ends := make([]uint64, len(r))
	var size uint64
	for i := range r {
		size += r[i].Length
		ends[i] = size
	}
	for _, want := range next {
		if want.data != nil {
			both = append(both, want)
			continue
		}
		for i := sort.Search(len(ends), func(i int) bool { return ends[i] > want.Offset }); want.Length > 0; i++ {
			part := r[i]
			skipped := part.Length - (ends[i] - want.Offset)
			part.Span = Span{part.Offset + skipped, min(part.Length-skipped, want.Length)}
			if part.data != nil {
				part.data = part.data[skipped:][:part.Length]
			}
			both = append(both, part)
			want.Span = Span{want.Offset + part.Length, want.Length - part.Length}
		}
	}
	return both
}

// combine returns the recipe that does some in turn. It joins them by halves:
// taken one by one, the many deltas of a large world would each cost as much as
// all before it.
func combine(steps []Recipe) Recipe {
	if len(steps) == 1 {
		return steps[0]
	}
	return combine(steps[:len(steps)/2]).then(combine(steps[len(steps)/2:]))
}

// Apply returns, in pieces, what some checked recipes make of a record in turn.
func Apply(pieces [][]byte, steps []Recipe) [][]byte {
	if len(steps) == 0 {
		return pieces
	}
	whole := recipeOf(pieces).then(combine(steps))
	result := make([][]byte, len(whole))
	for i, part := range whole {
		result[i] = part.data
	}
	return result
}
