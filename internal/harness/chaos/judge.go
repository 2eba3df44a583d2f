// Package chaos hunts for faults: it plays random scenarios, and judges what
// the runtime answers by a model of its promises. The model shares no code with
// the runtime, and sees only what a game could.
package chaos

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

// errUnheard stands for the result of a command whose process ended first.
var errUnheard = errors.New("the process ended first")

// judge is the model of one session.
type judge struct {
	session *sim.Session
	verdict error
	open    []*watched
	events  int  // how many have been judged
	raced   bool // the model has not followed what the racers did
	trouble

	// afterCommand is what Before has left for After to do.
	afterCommand, afterLoad func(*sim.Step)
	// atRest is the AtRest of the last command.
	atRest bool

	hooks
	people
	records map[id]*record
	// settings is the record that they showed after the last command, or nil.
	settings *record
	named    named
	game     game
}

// watched is a command that has not ended, and what follows from it.
type watched struct {
	*sim.Step
	// meanwhile runs after each later command, up to the one that sees the end.
	meanwhile []func()
	ended     []func(error)
}

// NewJudge returns the model, for sim.Options.
func NewJudge(s *sim.Session) sim.Judge {
	if s.AcrossMachines() {
		return newSyncJudge(s)
	}
	return &judge{session: s, records: map[id]*record{}, named: newNamed(), game: newGame()}
}

func (j *judge) object(err error) { j.verdict = cmp.Or(j.verdict, err) }

func (j *judge) watch(c *sim.Step) *watched {
	if len(j.open) == 0 || j.open[len(j.open)-1].Step != c {
		j.open = append(j.open, &watched{Step: c})
	}
	return j.open[len(j.open)-1]
}

func (j *judge) onEnd(c *sim.Step, then func(error)) {
	w := j.watch(c)
	w.ended = append(w.ended, then)
}

func (j *judge) onSuccess(c *sim.Step, then func()) {
	j.onEnd(c, func(err error) {
		if err == nil {
			then()
		}
	})
}

// until has effect run now, and again for as long as the command may take effect.
func (j *judge) until(c *sim.Step, effect func()) {
	w := j.watch(c)
	w.meanwhile = append(w.meanwhile, effect)
	effect()
}

// refused reports whether a command that was just asked has been turned down,
// and so changed nothing.
func refused(c *sim.Step) bool {
	if !c.Ended() || c.Err() == nil {
		return false
	}
	return isPlainUpdate(c) || !inDoubt(c.Err()) || errors.Is(c.Err(), savepoint.ErrSignedOut) || errors.Is(c.Err(), sim.ErrOff)
}

// isPlainUpdate reports whether a command changes state, or objects, and asks for no save.
func isPlainUpdate(c *sim.Step) bool {
	return c.Verb() == "play" || c.Verb() == "carry" || c.Verb() == "loot from" || c.Verb() == "mail to from"
}

// inDoubt reports whether an operation that ended with err may have taken effect.
func inDoubt(err error) bool {
	return slices.ContainsFunc([]error{errUnheard, savepoint.ErrNotDurable, savepoint.ErrStorageFailed, savepoint.ErrLowStorage, savepoint.ErrSignedOut, savepoint.ErrClosed},
		func(doubt error) bool { return errors.Is(err, doubt) })
}

// Before implements sim.Judge.
func (j *judge) Before(c sim.Command) {
	j.afterCommand, j.afterLoad = nil, nil
	j.expectTrouble(c)
	j.noteTrouble()
	if j.session.Runtime() == nil || c.Mode == sim.Async {
		return
	}
	if j.atRest && (c.Verb() == "close" || c.Verb() == "flush") {
		j.lookAtHistories()
	}
	j.afterCommand, j.afterLoad = j.savesEverything(c), j.currentSlotStays(c)
}

// Asked implements sim.Judge.
func (j *judge) Asked(c *sim.Step) {
	j.noteTrouble()
	if c.IsExpectation() || errors.Is(c.Err(), sim.ErrOff) || j.raced {
		return
	}
	j.followHooks()
	j.watch(c)
	if c.Ended() && j.afterCommand != nil { // before a sign-out drops what its warning saved
		j.afterCommand(c)
		j.afterCommand = nil
	}
	j.followPeople(c)
	j.followUpdate(c)
	j.followRecords(c)
	j.followNamed(c)
	j.followGame(c)
}

// After implements sim.Judge.
func (j *judge) After(c *sim.Step) error {
	running, atRest := j.session.Runtime() != nil, c.AtRest
	j.atRest = atRest
	j.followHooks()
	for _, check := range []func(*sim.Step){j.afterCommand, j.afterLoad} {
		if check != nil && running {
			check(c)
		}
	}
	if atRest && j.hangs(c) {
		j.object(fmt.Errorf("%q hangs", c.Text))
	}
	slotSaved := j.judgeEvents()
	if j.collect(false); running && !j.raced {
		j.followSavingUser(j.savingUser(), j.savingPlace)
		j.lookAtRecords(atRest && j.calm())
		j.lookAtGame(atRest)
		j.game.restedIn = empty
		if atRest {
			j.lookAtOwner()
		}
		if atRest && j.calm() {
			j.noteRest()
			j.lookAtIndexes(c)
			j.lookAtNamed(c)
			if slotSaved {
				j.lookAtLeftLine()
			}
		}
		for _, w := range j.open {
			w.goOn()
		}
	}
	return j.verdict
}

// hangs reports whether a command was waited for in vain, with nothing to hold it up.
func (j *judge) hangs(c *sim.Step) bool {
	switch {
	case c.IsExpectation() || !errors.Is(c.Err(), savepoint.ErrPending):
		return false
	case j.session.Runtime() == nil:
		return !c.Ended()
	case j.stalled || j.slowStorage:
		return false
	}
	// A wait also repeats the results of commands that gave up during an earlier stall.
	return c.Verb() != "wait" || slices.ContainsFunc(j.open, func(w *watched) bool { return w.Mode == sim.Async && !w.Ended() })
}

func (w *watched) goOn() {
	for _, effect := range w.meanwhile {
		effect()
	}
}

// collect takes the results that have come; with all, it gives up on the rest.
func (j *judge) collect(all bool) {
	var ended []*watched
	j.open = slices.DeleteFunc(j.open, func(w *watched) bool {
		over := all || w.Ended()
		if over {
			ended = append(ended, w)
		}
		return over
	})
	for _, w := range ended {
		err := errUnheard
		if w.goOn(); w.Ended() {
			err = w.Err()
			j.judgeError(w.Step, err)
		}
		for _, then := range w.ended {
			then(err)
		}
	}
}

// Dying implements sim.Judge.
func (j *judge) Dying() {
	j.noteDeath()
	j.followHooks()
	j.judgeEvents()
	j.collect(true)
	for _, r := range j.records {
		r.reboot()
	}
	j.settings, j.hooks = nil, hooks{}
	j.emptySeats()
	j.game.restart()
}
