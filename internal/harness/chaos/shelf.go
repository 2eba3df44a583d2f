package chaos

import (
	"maps"
	"slices"
)

// mostSlots bounds the names that the model follows in one storage.
const mostSlots = 6

// content is what a slot holds: a state's place in the game's trail, from 1, or one of these.
type content int32

const (
	empty content = 0
	// roamed is whatever an automatic save put there: that of a run, or one
	// aimed at the current slot.
	roamed content = -1
	// anything stands for what the model has lost track of.
	anything content = -2
)

// layout is one way that the slots of a storage may be.
type layout [mostSlots]content

// move is an operation on a layout. It reports whether it can succeed there.
type move func(*layout) bool

// shelf is the slots of one storage.
type shelf struct {
	names []slotName
	// unfollowed are the names, in lower case, whose slots may hold anything.
	unfollowed map[string]bool
	layouts    map[layout]bool
	// since is the earliest state that can have roamed into each slot.
	since               [mostSlots]content
	roaming, roamedEver bool
	// ghosts are failed operations, which may yet land.
	ghosts []ghost
	line   []*request
	// requests counts those that can change a slot.
	requests int
	// foreign says that it may hold anybody's saves.
	foreign bool

	// newest is the oldest state that Continue may give to each profile.
	newest map[owner]content
	// epoch counts the times that newest was forgotten.
	epoch int
}

// slotName names a slot, in lower case. Each profile has its own of a name.
type slotName struct {
	owner owner
	name  string
}

type ghost struct {
	move
	slots []int
}

// request is an operation that waits for those before it to be judged.
type request struct {
	judge func(error)
	ended bool
	err   error
}

func newShelf() *shelf {
	return &shelf{layouts: map[layout]bool{{}: true}, unfollowed: map[string]bool{}, newest: map[owner]content{}}
}

// place returns a name's place in a layout, or -1 if there is no room for it.
func (s *shelf) place(name slotName) int {
	if !slices.Contains(s.names, name) && len(s.names) < mostSlots {
		if s.names = append(s.names, name); s.roamedEver {
			s.maybe(put(len(s.names)-1, roamed))
		}
	}
	return slices.Index(s.names, name)
}

// forgetNewest follows whatever can make an older save the one to continue.
func (s *shelf) forgetNewest() {
	clear(s.newest)
	s.epoch++
}

// advance judges the requests whose turn has come.
func (s *shelf) advance() {
	for len(s.line) > 0 && s.line[0].ended {
		r := s.line[0]
		s.line = s.line[1:]
		s.haunt()
		r.judge(r.err)
	}
}

// haunt adds what may have happened unasked.
func (s *shelf) haunt() {
	for _, g := range s.ghosts {
		s.maybe(g.move)
	}
	for slot := range s.names {
		if s.roaming {
			s.maybe(put(slot, roamed))
		}
	}
}

func put(slot int, c content) move {
	return func(l *layout) bool {
		l[slot] = c
		return true
	}
}

func (s *shelf) after(m move) map[layout]bool {
	next := make(map[layout]bool, len(s.layouts))
	for l := range s.layouts {
		if m(&l) {
			next[l] = true
		}
	}
	return next
}

func (s *shelf) maybe(m move) { maps.Copy(s.layouts, s.after(m)) }

// must reports whether m is possible, and if so makes it.
func (s *shelf) must(m move) bool {
	next := s.after(m)
	if len(next) > 0 {
		s.layouts = next
	}
	return len(next) > 0
}

// write judges an operation on some slots by its result.
func (s *shelf) write(err error, m move, slots ...int) (possible bool) {
	if err == nil {
		s.ghosts = slices.DeleteFunc(s.ghosts, func(g ghost) bool {
			return slices.ContainsFunc(slots, func(slot int) bool { return slices.Contains(g.slots, slot) })
		})
		return s.must(m)
	}
	if inDoubt(err) {
		s.ghosts = append(s.ghosts, ghost{m, slots})
		s.maybe(m)
	}
	return true
}

// contents returns all that a slot may hold.
func (s *shelf) contents(slot int) []content {
	all := map[content]bool{}
	for l := range s.layouts {
		all[l[slot]] = true
	}
	return slices.Sorted(maps.Keys(all))
}

func (s *shelf) restart() {
	for _, r := range s.line {
		r.ended = true // a load that nobody saw the outcome of
	}
	s.advance()
	s.haunt()
	s.ghosts, s.roaming, s.roamedEver = nil, false, s.roamedEver || s.roaming
}
