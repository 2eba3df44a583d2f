package codec

import (
	"slices"
	"unsafe"
)

func (p *planner) checkDefaults(root *Type) (faults *fault) {
	for _, value := range p.Defaults {
		if t := p.plans[value.Type()]; t == nil || t != root && t.kind != kindStruct {
			faults = faults.and(refuse("it holds %v, and its Default is %v, which is no struct inside that; write Default[%[1]v](…)", root.typ, value.Type()))
		}
	}
	return faults
}

// setDefaults gives each type its own copy of its default.
func (p *planner) setDefaults(root *Type) *fault {
	for _, value := range p.Defaults {
		t := p.plans[value.Type()]
		t.initial = t.New()
		err := t.Take(t.initial, value.Addr().UnsafePointer(), t.initial)
		if err == nil {
			err = t.Check(t.initial)
		}
		if err != nil {
			return refuse("its Default[%v] cannot be saved: %w", t.typ, err)
		}
	}
	for _, t := range p.plans {
		// The part's own value starts as a copy of Initial, and needs no filling in.
		t.defaulted = t.hasDefault() && (t != root || t.count == many)
	}
	return nil
}

func (t *Type) hasDefault() bool {
	if t.kind != kindStruct && t.kind != kindArray {
		return false
	}
	return t.initial != nil || slices.ContainsFunc(t.inner(), (*Type).hasDefault)
}

// Initial returns a new copy of the value that the part or row starts with, or
// nil if that is zero.
func (t *Type) Initial() (unsafe.Pointer, error) {
	switch {
	case t.kind == kindPointer && t.initial == nil && t.elem.initial != nil:
		target, err := t.elem.Initial()
		return unsafe.Pointer(&target), err
	case t.initial == nil && !t.hasDefault():
		return nil, nil
	}
	value := t.New()
	return value, t.fillIn(value, nil).asError()
}

// fillIn gives its type's default to the value at p if that is zero, and
// likewise to each struct that it holds by value.
func (t *Type) fillIn(p unsafe.Pointer, memory *Allowance) *fault {
	if t.initial != nil && t.at(p).IsZero() {
		if err := memory.takeCopy(t, t.initial); err != nil {
			return err
		}
		if !t.pinned {
			t.Assign(p, t.initial)
		}
		if err := t.detachRoot(p, t.initial, nil); err != nil {
			return err
		}
	}
	for i := range t.fields {
		if f := &t.fields[i]; f.defaulted {
			if err := f.fillIn(f.in(p), memory); err != nil {
				return err
			}
		}
	}
	for i := 0; t.kind == kindArray && t.elem.defaulted && i < t.length; i++ {
		if err := t.elem.fillIn(t.elem.index(p, i), memory); err != nil {
			return err
		}
	}
	return nil
}
