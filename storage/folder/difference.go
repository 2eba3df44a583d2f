package folder

import (
	"slices"

	"github.com/savepoint-runtime/savepoint/storage/internal/delta"
)

// difference turns a whole entry into one that names the pieces that it shares
// with its base, if that at least halves it. The rest are left whole, since a
// whole entry can spare its record a fold.
func (e *entry) difference(previous [][]byte, baseSize int64) {
	onStack := delta.Delta{Spans: make([]delta.Span, 0, 16), Literals: make([][]byte, 0, 16)}
	d, ok := delta.Between(previous, e.literals, baseSize, onStack)
	if saved := int64(d.Shared) - int64(sizeOfSpans(d.Spans)); ok && saved > 0 && 2*saved >= e.literalSize {
		e.spans, e.literals, e.literalSize = slices.Clone(d.Spans), slices.Clone(d.Literals), e.literalSize-int64(d.Shared)
	}
}

// progress is a state, and the entries that have been applied to it so far.
type progress struct {
	state
	steps []delta.Recipe
}

// apply reports whether an entry with spans fits the state. If not, nothing changes.
func (p *progress) apply(e *entry) bool {
	step, size, fits := delta.Check(e.spans, e.literals[0], p.size)
	if fits {
		p.stamp, p.size, p.deleted, p.steps = e.stamp, size, false, append(p.steps, step)
	}
	return fits
}

func (p *progress) result() state {
	result := p.state
	result.pieces = delta.Apply(p.pieces, p.steps)
	return result
}
