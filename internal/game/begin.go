package game

import (
	"cmp"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/seats"
	"github.com/savepoint-runtime/savepoint/internal/slots"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// admit returns why the game cannot go to a level now, or nil.
func (g *Game) admit(level string) error {
	if len(level) > rules.MaxLevelName || !utf8.ValidString(level) {
		return errs.New(errs.InvalidInput, "a level's name is UTF-8 of at most %d bytes; %.40q is not", rules.MaxLevelName, level)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return cmp.Or(g.env.Admit(g.staged), g.busy(false))
}

// showing returns the after-load hook for the state that next will give, or nil.
// It runs before that state is installed, so its failure changes nothing here.
func (g *Game) showing(next func() (*state.Root, error)) func() error {
	if g.hooks.AfterLoad == nil {
		return nil
	}
	return func() error {
		root, err := next()
		if err == nil {
			g.holder.Expose(root)
			_, err = live.Detached(root, false, g.hooks.Restore)
		}
		return err
	}
}

// New begins a playthrough; with a slot, a run, which is saved at once.
func (g *Game) New(level, runSlot string) *Op {
	w, signedOut := g.Writer()
	err := g.admit(level)
	if runSlot != "" {
		err = cmp.Or(err, signedOut)
	}
	if err != nil {
		return supervisors.Ended(err)
	}
	op := g.env.Requests.Begin("begin a game", runSlot)
	play, first := slots.NewPlaythrough(runSlot), g.slots.First()
	root := g.slots.Schema.Layout.Defaults().AtLevel(level)
	var firstSave *request
	if runSlot != "" {
		firstSave = &request{Save: slots.Save{Target: rules.ToNamedSlot, Slot: runSlot, Cause: event.Request}, writer: w, first: g.slots.First()}
	}
	g.inLine(op, g.showing(func() (*state.Root, error) { return root, nil }), func(hookErr error) {
		if hookErr != nil {
			op.Finish(fmt.Errorf("beginning a game: %w", hookErr))
			return
		}
		var home *seats.Home
		if w != nil {
			home = w.Home
			w.Post(&messages.BeginGame{}, g.env.Requests.Begin("begin a game", ""), &slots.Cargo{First: first, Play: play})
		}
		if g.install(root, play, home); firstSave != nil {
			g.pin(firstSave, nil, op)
		} else {
			op.Finish(nil)
		}
	})
	return op
}

// install replaces the whole game. It has the game's turn.
func (g *Game) install(root *state.Root, play *slots.Playthrough, home *seats.Home) {
	saving, _ := g.slots.Roster.Saving()
	defer g.noteIfPaused(saving)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.holder.SetRoot(root)
	details := play.Origin.GetSlot()
	g.play, g.home, g.saved, g.thumbnail, g.overdue = play, home, root, nil, false
	g.title, g.location, g.playTime = details.GetTitle(), details.GetLocation(), max(0, time.Duration(details.GetPlayTime()))
	g.accrued = g.env.Clock.Now()
	g.status.Begin()
	g.restartTimer()
}

// Load loads a slot, or with no name the newest. With parts it loads only those.
func (g *Game) Load(slot string, parts []state.Definition) *Op {
	w, err := g.Writer()
	if err == nil {
		err = g.env.Admit(w.Backlog())
	}
	if err != nil {
		return supervisors.Ended(cmp.Or(g.env.Err(), err))
	}
	cargo := &slots.Cargo{First: g.slots.First(), Load: &slots.Load{Slot: slot, Parts: parts}}
	op := g.env.Requests.Begin("load the game", slot)
	g.countLoad(1)
	step := op.Step(func(err error) error {
		g.countLoad(-1)
		g.env.Report.Loaded(w.Home.Record(event.Slot, cargo.Load.Slot), false, err)
		return err
	})
	read := &Op{}
	read.Then(func(err error) {
		if err != nil {
			step.Finish(err)
		} else {
			g.take(w, cargo.Load, step)
		}
	})
	g.inLine(read, nil, func(error) { w.Post(&messages.LoadSlot{Slot: slot}, read, cargo) })
	return op
}

func (g *Game) countLoad(by int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.loads += by
}

// take installs what a load has read.
func (g *Game) take(w *slots.Writer, load *slots.Load, op *Op) {
	next := func() (*state.Root, error) {
		if err := w.Home.Vault.Err(); err != nil || load.Parts == nil {
			return load.Root, err
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.play == nil {
			return nil, errNoGame
		} else if g.play.IsRun() {
			return nil, slots.ErrPartOfRun
		}
		return g.holder.Root().WithParts(load.Root, load.Parts)
	}
	hook := g.showing(next)
	if capture := g.captureFor(event.Leave, false); load.Parts != nil && capture != nil {
		hook = inOrder(capture, hook) // the other parts keep what the objects hold
	}
	g.inLine(op, hook, func(hookErr error) {
		root, err := next()
		switch err = cmp.Or(hookErr, err); {
		case err != nil:
			err = fmt.Errorf("loading slot %q: %w", load.Slot, err)
		case load.Parts != nil:
			g.holder.SetRoot(root)
		default:
			g.install(root, load.Play, w.Home)
		}
		op.Finish(err)
	})
}

// inOrder joins hooks, which may be nil, into one that stops at an error.
func inOrder(first, second func() error) func() error {
	if first == nil {
		return second
	} else if second == nil {
		return first
	}
	return func() error {
		if err := first(); err != nil {
			return err
		}
		return second()
	}
}
