package folder

import "sort"

// recipe makes a version of a record from an earlier one, without copying data.
type recipe []extent

// extent is its own data, or without any a run of the earlier version's bytes.
type extent struct {
	span
	data []byte
}

// recipeOf returns the recipe that needs no earlier version.
func recipeOf(pieces [][]byte) recipe {
	r := make(recipe, 0, len(pieces))
	for _, piece := range pieces {
		if len(piece) > 0 {
			r = append(r, extent{span{length: uint64(len(piece))}, piece})
		}
	}
	return r
}

// recipe returns that of a parsed entry with spans, and the size of its result.
// The spans may take no more from the base than it has, so that no chain of
// entries can stand for more bytes than it holds.
func (e *entry) recipe(baseSize int64) (r recipe, size int64, fits bool) {
	literals, allowance := e.literals[0], uint64(baseSize)
	for _, s := range e.spans {
		switch size += int64(s.length); {
		case s.length == 0:
		case s.offset == literal && s.length <= uint64(len(literals)):
			r, literals = append(r, extent{span{length: s.length}, literals[:s.length]}), literals[s.length:]
		case s.length > allowance || s.offset > uint64(baseSize)-s.length:
			return nil, 0, false
		default:
			r, allowance = append(r, extent{span: s}), allowance-s.length
		}
	}
	return r, size, true
}

// then returns the recipe that does r and then next.
func (r recipe) then(next recipe) (both recipe) {
	ends := make([]uint64, len(r))
	var size uint64
	for i := range r {
		size += r[i].length
		ends[i] = size
	}
	for _, want := range next {
		if want.data != nil {
			both = append(both, want)
			continue
		}
		for i := sort.Search(len(ends), func(i int) bool { return ends[i] > want.offset }); want.length > 0; i++ {
			part := r[i]
			skipped := part.length - (ends[i] - want.offset)
			part.span = span{part.offset + skipped, min(part.length-skipped, want.length)}
			if part.data != nil {
				part.data = part.data[skipped:][:part.length]
			}
			both = append(both, part)
			want.span = span{want.offset + part.length, want.length - part.length}
		}
	}
	return both
}

// combine returns the recipe that does some in turn. It joins them by halves:
// taken one by one, the many entries of a large world would each cost as much as
// all before it.
func combine(steps []recipe) recipe {
	if len(steps) == 1 {
		return steps[0]
	}
	return combine(steps[:len(steps)/2]).then(combine(steps[len(steps)/2:]))
}

// progress is a state, and the entries that have been applied to it so far.
type progress struct {
	state
	steps []recipe
}

// apply reports whether an entry with spans fits the state. If not, nothing changes.
func (p *progress) apply(e *entry) bool {
	step, size, fits := e.recipe(p.size)
	if fits {
		p.stamp, p.size, p.deleted, p.steps = e.stamp, size, false, append(p.steps, step)
	}
	return fits
}

func (p *progress) result() state {
	result := p.state
	if len(p.steps) > 0 {
		result.pieces = nil
		for _, part := range recipeOf(p.pieces).then(combine(p.steps)) {
			result.pieces = append(result.pieces, part.data)
		}
	}
	return result
}
