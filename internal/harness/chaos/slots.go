package chaos

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

// inLine judges a command once all that was asked of a shelf before it has been.
func (j *judge) inLine(c *sim.Step, s *shelf, judge func(error)) {
	r := &request{judge: judge}
	s.line = append(s.line, r)
	j.onEnd(c, func(err error) {
		r.ended, r.err = true, err
		s.advance()
	})
}

func (j *judge) followSlots(c *sim.Step) {
	g := &j.game
	s := g.shelf(j.savingUser())
	switch c.Verb() {
	case "save slot", "checkpoint":
		g.savedAtChange = nil // a save can begin play again
		j.followSave(c)
	case "load slot", "continue":
		j.followLoad(c, s)
	case "delete slot":
		j.followDelete(c, s)
		j.followWrite(c, s, s.slotToWrite(j.slotsOwner(), c.Arg("slot")), func(slot int) move { return put(slot, empty) })
	case "rename slot to":
		j.followRename(c, s)
	case "restore slot version":
		j.copies = true
		s.forgetNewest()
		j.followWrite(c, s, s.slotToWrite(j.slotsOwner(), c.Arg("slot")), func(slot int) move { return put(slot, anything) })
	case "export slot as", "export slot to file":
		j.followExport(c, s)
	case "import as slot", "import file as slot":
		j.followImport(c, s)
	case "damage copy of slot":
		for _, s := range g.shelves {
			for slot, name := range s.names {
				if strings.EqualFold(name.name, c.Arg("slot")) && c.Err() == nil {
					s.maybe(put(slot, anything))
				}
			}
			s.forgetNewest()
		}
	}
}

// followWrite judges a command that changes one slot.
func (j *judge) followWrite(c *sim.Step, s *shelf, slot int, change func(slot int) move) {
	now := j.game.now
	s.requests++
	if slot < 0 {
		return
	}
	j.inLine(c, s, func(err error) {
		if !s.write(err, change(slot), slot) {
			j.object(fmt.Errorf("%q at line %d succeeded, but the slot holds %s", c.Text, c.Line, j.describe(s.contents(slot))))
		}
		if err == nil && c.Verb() == "save slot" {
			s.since[slot] = now
		}
	})
}

func (j *judge) followSave(c *sim.Step) {
	g, person := &j.game, j.savingUser()
	if refused(c) {
		return
	}
	if g.loads > 0 {
		g.blur()
	}
	s, now, saved := g.shelf(person), g.now, g.trail[g.now]
	if now == empty || !saved.anywhere && saved.person != person {
		j.onSuccess(c, func() {
			j.object(fmt.Errorf("%q at line %d saved a game that does not belong in that storage", c.Text, c.Line))
		})
		return
	}
	slot := -1
	if c.Has("slot") {
		slot = s.slotToWrite(j.gameOwner(), c.Arg("slot"))
	}
	if s.requests++; saved.unknown {
		return // it may have gone to that slot, or to a run's
	}
	j.spanSave(c)
	j.onSuccess(c, j.promiseGame())
	if !j.session.Setup().Profiles.NotWithGame {
		for _, s := range j.seats {
			player := j.owed(func(r *record) bool { return s.holds == r && s.isLocal() })
			// A profile that cannot be saved fails alone. With hooks the save is of
			// the next Poll, and so is without those who have left by then.
			j.onSuccess(c, func() {
				if !j.failing && (s.isLocal() || !j.session.Hooked()) {
					player()
				}
			})
		}
	}
	if c.Verb() == "save slot" && saved.run == nil {
		j.followWrite(c, s, slot, func(slot int) move { return put(slot, now) })
		if slot >= 0 {
			j.expectRetry(c, s, slot, now)
		}
	}
}

func (j *judge) followRename(c *sim.Step, s *shelf) {
	first := j.slotsOwner()
	from, to := s.slotToWrite(first, c.Arg("slot")), s.slotToWrite(first, c.Arg("new-name"))
	j.game.loadedFrom = ""
	s.requests++
	if from < 0 && first != everybody {
		// It may have been saved with nobody joined, and then any profile finds it under its new name.
		to = s.slotToWrite(somebody, c.Arg("new-name"))
	}
	if from < 0 || to < 0 {
		j.followWrite(c, s, from, func(slot int) move { return put(slot, empty) })
		j.followWrite(c, s, to, func(slot int) move { return put(slot, anything) })
		return
	}
	j.inLine(c, s, func(err error) {
		s.since[to] = min(s.since[to], s.since[from])
		if !s.write(err, func(l *layout) bool {
			possible := l[from] != empty && l[to] == empty
			l[from], l[to] = empty, l[from]
			return possible
		}, from, to) {
			j.object(fmt.Errorf("%q at line %d succeeded, but the slots held %s and %s", c.Text, c.Line, j.describe(s.contents(from)), j.describe(s.contents(to))))
		}
	})
}

func (j *judge) followExport(c *sim.Step, s *shelf) {
	g, slot, file := &j.game, s.slotOf(j.slotsOwner(), c.Arg("slot")), c.Arg("file")
	j.copies = true
	// An import that is asked for meanwhile may read either file.
	earlier := g.exports[file]
	g.exports[file] = []content{anything}
	if j.session.Hooked() && slices.ContainsFunc(s.line, func(r *request) bool { return !r.ended }) {
		return // a read does not wait for the Poll that those before it may need
	}
	j.inLine(c, s, func(err error) {
		if slot >= 0 && err == nil && !c.Has("to") && !slices.Contains(s.contents(slot), roamed) {
			g.exports[file] = slices.DeleteFunc(s.contents(slot), func(c content) bool { return c == empty })
		} else if err != nil && !c.Has("to") && !errors.Is(err, errUnheard) {
			g.exports[file] = earlier
		}
	})
}

func (j *judge) followImport(c *sim.Step, s *shelf) {
	s.forgetNewest()
	s.foreign = true
	imported := anything
	if may := j.game.exports[c.Arg("file")]; len(may) == 1 {
		imported = may[0]
	}
	j.followWrite(c, s, s.slotToWrite(j.slotsOwner(), c.Arg("slot")), func(slot int) move {
		return func(l *layout) bool {
			vacant := l[slot] == empty
			l[slot] = imported
			return vacant
		}
	})
}

// load is a load, as it was asked for.
type load struct {
	*sim.Step
	*shelf
	person string
	// reader is the profile that asks, and owner gives the one that gets the game.
	reader         owner
	owner          func() owner
	slot           int
	trail          content // how long it was
	oldest         content // that Continue may give
	requestsBefore int     // of the shelf
}

func (j *judge) followLoad(c *sim.Step, s *shelf) {
	g := &j.game
	l := load{Step: c, shelf: s, person: j.savingUser(), reader: j.slotsOwner(), owner: j.ownerOnceLoaded(), slot: -1, trail: content(len(g.trail)), requestsBefore: s.requests}
	if c.Has("slot") {
		l.slot = s.slotOf(l.reader, c.Arg("slot"))
	} else {
		l.oldest = s.newest[l.reader]
	}
	j.beginLoad()
	// It keeps its place in line until the game is at rest, and can be looked at.
	r := &request{judge: func(error) {}}
	s.line = append(s.line, r)
	moved := g.moved
	g.moved = false
	j.onEnd(c, func(err error) {
		g.loaded = append(g.loaded, func() {
			if s.line[0] != r {
				g.blur()
			} else if !g.blurred {
				r.judge = func(error) { j.judgeLoad(l, err) }
			}
			g.moved = g.moved || err != nil && moved
			r.ended = true
			s.advance()
		})
	})
}

func (j *judge) judgeLoad(l load, err error) {
	g := &j.game
	if err != nil {
		missing := errors.Is(err, savepoint.ErrNotFound)
		elsewhere := j.copies && !j.session.Setup().OneFolder // a run may have gone on in another storage
		if missing && l.slot >= 0 && !l.must(func(at *layout) bool { return at[l.slot] == empty }) {
			j.object(fmt.Errorf("slot %q is gone; it should hold %s", l.Arg("slot"), j.describe(l.contents(l.slot))))
		} else if l.oldest != empty && (missing || errors.Is(err, savepoint.ErrOlderCopy) && !j.damage && !elsewhere) {
			j.object(fmt.Errorf("continue failed, though %s was saved: %w", j.describe([]content{l.oldest}), err))
		}
		return
	}
	got, err := j.sight()
	j.object(err)
	var found []content
	if l.slot < 0 {
		found = j.matches(l, anything, got)
	} else {
		matches := map[content]bool{}
		for _, c := range l.contents(l.slot) {
			some := j.matches(l, c, got)
			found, matches[c] = append(found, some...), len(some) > 0
		}
		if j.readsDurably() {
			l.must(func(at *layout) bool { return matches[at[l.slot]] })
		}
	}
	if len(found) == 0 {
		want := "a state of this storage and profile, no older than " + j.describe([]content{l.oldest})
		if l.slot >= 0 {
			want = j.describe(l.contents(l.slot))
		}
		j.object(fmt.Errorf("%q gave %+v; it should give %s", l.Text, got, want))
		return
	}
	newest := slices.Max(found)
	s := g.trail[newest]
	for _, c := range found {
		if other := g.trail[c]; other.unknown || other.run != s.run || !sameChests(s, other) {
			s = state{}
			if j.session.Runtime().Game().RunSlot() != "" {
				s.run = &run{}
			}
			break
		}
	}
	j.judgeRun(s.run, newest, l)
	s.sight, s.anywhere = got, false
	j.begin(s, l.person, l.owner())
	// A request that was made meanwhile may have changed the slot. What was damaged
	// or migrated is no longer just what its slot holds. A copy whose sync has failed
	// stays in doubt, since the store cannot tell that the power has been off since.
	if l.requests == l.requestsBefore && !j.damage && !j.everIOErrors && j.session.Setup().Version == 0 {
		g.held, g.heldIn, g.loadedFrom = g.now, l.epoch, l.Arg("slot")
	}
	j.noteLeftLine(l)
}

func sameChests(a, b state) bool {
	return (a.chests == nil) == (b.chests == nil) && maps.Equal(a.chests, b.chests)
}

// matches returns the states that c stands for, and that look like got.
func (j *judge) matches(l load, c content, got sight) (found []content) {
	from, to := c, c+1
	switch c {
	case empty:
		return nil
	case roamed:
		from, to = l.since[l.slot], l.trail
	case anything:
		from, to = l.oldest, l.trail
	default:
		to = max(to, j.game.trail[c].through+1)
	}
	for at := max(from, 1); at < to; at++ {
		s := j.game.trail[at]
		if s.chests == nil {
			s.Chests = got.Chests
		}
		reachable := s.anywhere || l.foreign || s.person == l.person && s.owner.mayBe(l.reader)
		belongs := c > 0 || reachable && (c == anything || s.roams)
		if belongs && (s.unknown || s.sight == got) {
			found = append(found, at)
		}
	}
	return found
}

// judgeRun checks that a run which was loaded had not gone on, or ended.
func (j *judge) judgeRun(r *run, loaded content, l load) {
	if r == nil || j.damage {
		return
	}
	if loaded < r.saved && r.savedBy == l.person {
		j.object(fmt.Errorf("%q rewound a run to %s", l.Text, j.describe([]content{loaded})))
	}
	for _, end := range r.end {
		if err := end.lose(); err != nil {
			j.object(fmt.Errorf("%q loaded a run that has ended, or paid its rewards: %w", l.Text, err))
		}
	}
}

func (j *judge) describe(contents []content) string {
	words := make([]string, len(contents))
	for i, c := range contents {
		if words[i] = map[content]string{empty: "nothing", roamed: "an automatic save", anything: "any earlier save"}[c]; c > 0 {
			words[i] = fmt.Sprintf("%+v", j.game.trail[c].sight)
		}
	}
	return strings.Join(words, " or ")
}
