package state

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/savepoint-runtime/savepoint/internal/record"
)

// loaded stands in a root for a value that has not changed since its load. It is
// decoded when it is first used, and until it changes it is saved as it came.
type loaded struct {
	def    *definition
	stored stored
	budget int64
	alone  bool // the record has no other section

	once   sync.Once
	value  unsafe.Pointer
	digest uint64 // of a part's value, before the game could reach it
	runs   []run  // of a table
	err    error
}

const (
	// mostAsLoaded is the bits of Root.asLoaded. Any further parts are decoded at the load.
	mostAsLoaded = 64
	// mostPutOff is the size past which decoding would hold up the Update that needs it.
	mostPutOff = 256 << 10
)

// isSureOf reports whether stored sections can be decoded later, since they were
// written from a type of this shape, and so cannot fail to fit it.
func (def *definition) isSureOf(s stored) bool {
	return def.shape != 0 && !def.perLevel && def.isTable == s.isTable() &&
		!slices.ContainsFunc(s, func(section *record.Section) bool { return section.Shape() != def.shape })
}

// keepAsLoaded sets a value of a root that is being made.
func (r *Root) keepAsLoaded(i int, l *loaded) error {
	r.values[i] = unsafe.Pointer(l)
	r.asLoaded |= 1 << i
	if l.alone || costOf(l.stored) > mostPutOff { // a record's only part is about to be used
		return l.decode()
	}
	return nil
}

// decode fails only for a record that was forged, checksums and all.
func (l *loaded) decode() error {
	l.once.Do(func() {
		d := decoders.Get().(*decoder)
		defer d.release()
		d.Budget, d.alone = l.budget, l.alone
		if l.def.isTable {
			l.value, l.err = d.table(l.def, l.stored, &l.runs)
		} else if l.value, l.err = d.part(l.def, l.stored[0]); l.err == nil {
			l.digest = l.def.digest(l.value)
		}
		if l.err != nil {
			l.value = l.def.empty()
		}
	})
	return l.err
}

func (r *Root) loadedAt(i int) *loaded {
	if r.asLoaded&(1<<i) == 0 {
		return nil
	}
	return (*loaded)(r.values[i])
}

// value returns a value, decoded. One that cannot be is its default here, and
// fails any draft that uses it.
func (r *Root) value(i int) unsafe.Pointer {
	l := r.loadedAt(i)
	if l == nil {
		return r.values[i]
	}
	_ = l.decode()
	return l.value
}

// decoded returns the same state with no *loaded in it.
func (r *Root) decoded() *Root {
	if r.asLoaded == 0 {
		return r
	}
	plain := &Root{layout: r.layout, values: make([]unsafe.Pointer, len(r.values)), aside: r.aside}
	for i := range r.values {
		plain.values[i] = r.value(i)
	}
	return plain
}

// KeepsSections reports whether a save of the state can reuse sections of the
// record that it was loaded from.
func (r *Root) KeepsSections() bool { return r.asLoaded != 0 }
