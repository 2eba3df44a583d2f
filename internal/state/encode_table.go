package state

import (
	"iter"
	"slices"
	"strings"
	"unsafe"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/record"
)

// run is a section of a table. It has the rows from its id up to that of the next
// run; the first also has any before.
type run struct {
	from    string
	rows    int // when it was encoded whole
	section *record.Section
}

const (
	// runSize is the least that a run holds, unless the table ends first.
	runSize = 4 << 10
	// usualRuns bounds the sections of a table that is patched, since each of them
	// costs every save a little. Without patches, small runs are cheaper to encode again.
	usualRuns = 128
)

func appendSections(sections []*record.Section, runs []run) []*record.Section {
	sections = slices.Grow(sections, len(runs))
	for i := range runs {
		sections = append(sections, runs[i].section)
	}
	return sections
}

func emptyTable(label record.Label) *record.Section {
	label.Encoding = record.Rows
	return record.Pack(label, codec.AppendMapHead(nil, 0))
}

// tableWriter makes the runs of one version of a table.
type tableWriter struct {
	*writer
	def   *definition
	label record.Label
	table *rows
}

// update returns the table's runs, given those of an older version, which may be none.
func (w tableWriter) update(old *rows, earlier []run) (runs []run, err error) {
	if len(earlier) == 0 {
		return w.encode(nil, "", "")
	}
	changes := w.table.changesSince(&old.tree)
	runs = make([]run, 0, len(earlier)+1)
	// take removes the next run, with its changes. end is where it ends, or "".
	take := func() (next run, own []change, end string) {
		next, earlier = earlier[0], earlier[1:]
		count := len(changes)
		if len(earlier) > 0 {
			end = earlier[0].from
			count, _ = slices.BinarySearchFunc(changes, end, func(c change, id string) int { return strings.Compare(c.id, id) })
		}
		own, changes = changes[:count], changes[count:]
		return next, own, end
	}
	for start := ""; len(changes) > 0; {
		next, own, end := take()
		if next.section = w.patch(next, own); next.section != nil {
			runs, start = append(runs, next), end
			continue
		}
		// Runs that have shrunk, or that a table has outgrown, are taken along.
		for len(earlier) > 0 && (earlier[0].section.Size() < runSize/2 || earlier[0].rows < w.leastRows()/4) {
			_, _, end = take()
		}
		if runs, err = w.encode(runs, start, end); err != nil {
			return nil, err
		}
		start = end
	}
	return append(runs, earlier...), nil
}

func (w tableWriter) leastRows() int {
	if w.patching {
		return w.table.size / usualRuns
	}
	return 1
}

// patch returns a run's section with its changes, or nil if it has to be encoded anew.
// A row is replaced whole, which is right whatever has happened to its old value.
func (w tableWriter) patch(r run, changes []change) *record.Section {
	if len(changes) == 0 {
		return r.section
	}
	if !w.patching || len(changes) > r.rows/3 {
		return nil
	}
	w.Begin(r.section.PatchRoom())
	for _, c := range changes {
		if w.carries(c.id) || w.GivenUp() {
			return nil
		}
		if c.before != nil {
			w.Dropped += r.section.Size() / r.rows
		}
		w.Row(c.id, func() error {
			if c.after == nil {
				return nil
			}
			return w.Value(w.def.plan, c.after)
		})
	}
	if w.EndRows(); w.GivenUp() {
		return nil
	}
	return r.section.Patched(w.Out, w.Dropped)
}

func (w tableWriter) carries(id string) bool { return w.table.carried.get(id) != nil }

// encode appends runs of the rows from start up to end.
func (w tableWriter) encode(runs []run, start, end string) ([]run, error) {
	return w.runs(runs, w.label, w.table.between(start, end), w.leastRows(), func(id string, value unsafe.Pointer) (uint64, error) {
		carried := (*codec.Carried)(w.table.carried.get(id))
		err := w.def.blameValue(w.Carrying(w.def.plan, value, carried), id)
		if err == nil {
			err = w.within(w.def, len(w.Out))
		}
		return w.shapeOf(w.def, carried), err
	})
}

// runs appends runs of at least so many of the rows. appendRow encodes a value, and
// returns the shape that it can be said to have.
func (w *writer) runs(runs []run, label record.Label, rows iter.Seq2[string, unsafe.Pointer], least int, appendRow func(id string, value unsafe.Pointer) (uint64, error)) ([]run, error) {
	const headRoom = 9 // for the count, which is known last
	label.Encoding = record.Rows
	var next run
	var packing record.Packing
	flush := func() {
		head := codec.AppendMapHead(make([]byte, 0, headRoom), next.rows)
		content := w.Out[headRoom-len(head):]
		copy(content, head)
		next.section = packing.Section(label, content)
		w.size += next.section.Cost()
		runs, next = append(runs, next), run{}
	}
	for id, value := range rows {
		if next.rows == 0 {
			w.Out = append(w.Out[:0], make([]byte, headRoom)...)
		}
		w.Out = codec.AppendString(w.Out, id)
		shape, err := appendRow(id, value)
		if err != nil {
			return nil, err
		}
		if next.rows == 0 {
			next.from = strings.Clone(id) // or it would keep all the ids of its leaf alive
		}
		if next.rows == 0 || shape == 0 {
			packing.Shape = shape
		}
		if next.rows++; next.rows >= least && len(w.Out) >= runSize {
			flush()
		}
	}
	if next.rows > 0 {
		flush()
	}
	return runs, nil
}
