package state

import "unsafe"

// All holders share a part's default until they edit it. Peek hands out a pointer
// that a game can write through by mistake, which would change the default for every
// player. So Peek gets a copy, made once for each holder, game or level that asks.

// Defaults returns the state of a holder that has never been saved.
func (l *Layout) Defaults() *Root {
	fresh := &struct {
		Root
		aside
	}{}
	fresh.Root = Root{layout: l, values: l.defaults, aside: &fresh.aside}
	fresh.start = &fresh.Root
	return &fresh.Root
}

// IsDefaults reports whether r, which may be nil, is as Defaults returned it.
func (r *Root) IsDefaults() bool { return r != nil && r.aside.start == r }

// peekedDefault is one in a list of the copies that Peek has given.
type peekedDefault struct {
	def     *definition
	value   unsafe.Pointer
	earlier *peekedDefault
}

// find returns a part's copy, or nil. p may be nil.
func (p *peekedDefault) find(def *definition) unsafe.Pointer {
	for ; p != nil; p = p.earlier {
		if p.def == def {
			return p.value
		}
	}
	return nil
}

// ownDefault returns the copy of a part's default that belongs to the draft's state.
func (d *Draft) ownDefault(def *definition) unsafe.Pointer {
	for list := &d.base.aside.peeked; ; {
		newest := list.Load()
		if value := newest.find(def); value != nil {
			return value
		}
		added := &peekedDefault{def, d.copyOf(def, def.initial), newest}
		if list.CompareAndSwap(newest, added) {
			return added.value
		}
	}
}
