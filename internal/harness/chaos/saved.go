package chaos

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

// saved is what the model knows of whether the game counts as saved. Often it
// knows neither, and then it allows an autosave without asking for one.
type saved struct {
	// loadedAs is the state that the game was loaded in, or empty for a new game.
	// loadedFrom is the slot, for as long as it has that name.
	loadedAs   content
	loadedFrom string
	// isNew says that it was begun, and not loaded.
	isNew bool
	// changedIn is the shelf's epoch when the game was begun or last changed. While
	// that lasts, no other save can have become newer than the game's own.
	changedIn int
	// held is a state that a durable slot held in the shelf's epoch heldIn.
	held   content
	heldIn int
	// mayBeNobodys says that this slot may have no owner. A profile that takes the game over gets one autosave.
	mayBeNobodys bool
	// restedIn is held as of the last command, if no save can have been under way then.
	restedIn content
	// retry, unless nil, is what follows once a failed save has been tried again.
	retry func()
}

func (j *judge) epoch() int { return j.game.shelf(j.savingUser()).epoch }

// mustBecomeNewest reports whether the game is either unsaved or the newest save.
// One that is just as it was loaded is saved, and may be older than others.
func (j *judge) mustBecomeNewest() bool {
	g := &j.game
	return g.changedIn == j.epoch() && (g.loadedAs == empty || g.trail[g.loadedAs].sight != g.trail[g.now].sight)
}

// untouched reports whether a new game is still as it began. Only a moment saves such a game.
func (g *game) untouched() bool { return g.isNew && g.trail[g.began].sight == g.trail[g.now].sight }

// followDelete keeps the game due for its autosave, in case the slot held it.
func (j *judge) followDelete(c *sim.Step, s *shelf) {
	g := &j.game
	// Where nothing readable tells whose a damaged slot is, any profile may delete it.
	for slot, name := range s.names {
		if j.damage && strings.EqualFold(name.name, c.Arg("slot")) {
			j.inLine(c, s, func(error) { s.maybe(func(l *layout) bool { was := l[slot]; l[slot] = empty; return was == anything }) })
		}
	}
	due := g.changedIn == s.epoch
	s.forgetNewest()
	if due {
		g.changedIn = s.epoch
	}
	if loaded := g.loadedAs; g.loadedFrom == c.Arg("slot") && g.loads == 0 && j.slotsOwner() == j.gameOwner() {
		j.onSuccess(c, func() {
			if g.loadedAs == loaded {
				g.loadedAs = empty
			}
		})
	}
}

// noteRest follows a command after which no save can be under way.
func (j *judge) noteRest() {
	if g := &j.game; g.heldIn == j.epoch() {
		g.restedIn = g.held
	}
}

// judgeAutosave objects to an automatic save of a game that a slot already holds.
func (j *judge) judgeAutosave(e event.SlotSaveEnded) {
	g := &j.game
	// A checkpoint that is aimed at the current slot goes to an autosave slot if there is none.
	automatic := e.Cause != event.Checkpoint && (strings.HasPrefix(e.Slot, "@autosave") || strings.HasPrefix(e.Slot, "@resume"))
	if automatic && g.mayBeNobodys && strings.Contains(e.Slot, ":") {
		g.mayBeNobodys = false
	} else if automatic && g.now != empty && g.restedIn == g.now && g.heldIn == j.epoch() && g.loads == 0 && !g.moved {
		j.object(fmt.Errorf("the game was saved and has not changed, and yet it went into %s, by %v", e.Slot, e.Cause))
	}
}

// expectRetry follows a save of a slot, which is tried again if the storage fails it.
func (j *judge) expectRetry(c *sim.Step, s *shelf, slot int, now content) {
	g, requests := &j.game, s.requests
	j.onEnd(c, func(err error) {
		failed := errors.Is(err, savepoint.ErrStorageFailed) || errors.Is(err, savepoint.ErrLowStorage)
		if !failed || j.crashes >= fatalCrashes || g.began > now {
			return
		}
		began := g.began
		g.retry = func() {
			// Another game, another user or any later change of a slot may make it stale.
			if g.began == began && g.loads == 0 && !g.moved && s.requests == requests && len(s.line) == 0 {
				s.write(nil, put(slot, now), slot)
			}
		}
	})
}

// currentSlotStays returns the check that a load leaves the current slot alone
// if it fails, or nil where something else may change that meanwhile.
func (j *judge) currentSlotStays(c sim.Command) func(*sim.Step) {
	if c.Verb() != "load slot" && c.Verb() != "continue" || len(j.open) > 0 || j.session.Runtime().Health() != nil {
		return nil // the retry of a save that is owed makes its slot the current one
	}
	current := func() (string, error) {
		return sim.Glance(j.session, func(ctx context.Context, rt *savepoint.Runtime) (string, error) { return rt.Game().CurrentSlot(ctx) })
	}
	// The question goes to the disk, where it would use up a fault meant for the load.
	if j.session.Disk().Failing || j.session.Doomed() {
		return nil
	}
	before, err := current()
	if err != nil {
		return nil
	}
	return func(c *sim.Step) {
		if !c.Ended() || c.Err() == nil {
			return
		}
		if after, err := current(); err == nil && after != before {
			j.object(fmt.Errorf("%q failed, and changed the current slot from %q to %q", c.Text, before, after))
		}
	}
}
