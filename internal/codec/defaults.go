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
func (p *planner) setDefaults(root *Type) (faults *fault) {
	for _, value := range p.Defaults {
		t := p.plans[value.Type()]
		t.initial = t.New()
		err := t.Take(t.initial, value.Addr().UnsafePointer(), t.initial)
		if err == nil {
			err = t.Check(t.initial)
		}
		if err != nil {
			faults = faults.and(refuse("its Default[%v] cannot be saved: %w", t.typ, err))
		}
	}
	for _, t := range p.plans {
		t.defaulted = t != root && t.hasDefault()
	}
	root.nestsDefault = root.kind == kindStruct && root.initial != nil && root.count == many
	return faults
}

func (t *Type) hasDefault() bool {
	if t.kind != kindStruct && t.kind != kindArray {
		return false
	}
	return t.initial != nil || slices.ContainsFunc(t.addressable(), (*Type).hasDefault)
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
	if t.initial != nil {
		if err := t.copyIfZero(p, t.initial, memory); err != nil {
			return err
		}
	}
	for i := range t.embeds {
		if err := t.embeds[i].fillIn(t.embeds[i].in(p), memory); err != nil {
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

func (t *Type) copyIfZero(p, initial unsafe.Pointer, memory *Allowance) *fault {
	if !t.at(p).IsZero() {
		return nil
	}
	if err := memory.takeCopy(t, initial); err != nil {
		return err
	}
	if !t.pinned {
		t.Assign(p, initial)
	}
	return t.detachRoot(p, initial, nil)
}

// fillMissing gives the part's default to those fields of the struct at p that
// were not stored, if the struct is of the part's own type.
func (r *Reader) fillMissing(t *Type, p unsafe.Pointer, stored func(field int) bool) *fault {
	for i := 0; t.nestsDefault && !r.withoutDefaults && i < len(t.fields); i++ {
		if f := &t.fields[i]; !stored(i) {
			if err := f.copyIfZero(f.in(p), f.in(t.initial), r.Memory); err != nil {
				return err
			}
		}
	}
	return nil
}
