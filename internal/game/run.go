package game

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/local"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/seats"
	"github.com/savepoint-runtime/savepoint/internal/slots"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// ending is a request to end the run. It ends it in memory, and then stores that.
type ending struct {
	*Game
	writer  *slots.Writer
	first   slots.First
	rewards func(*live.Scope) error

	run     *slots.Playthrough
	locals  []*seats.Seat
	ledgers []*seats.Seat // the first one is committed with the players
}

// EndRun ends the run for good. rewards, unless nil, runs as an Update of the
// game, and what it gives the players is committed with the end.
func (g *Game) EndRun(rewards func(*live.Scope) error) *Op {
	w, err := g.Writer()
	g.mu.Lock()
	err = cmp.Or(g.env.Admit(g.staged), err, g.busy(false))
	staged := g.staged > 0
	g.mu.Unlock()
	if err != nil {
		return supervisors.Ended(err)
	}
	e := &ending{Game: g, writer: w, first: g.slots.First(), rewards: rewards}
	op := g.env.Requests.Begin("end the run", "")
	switch {
	case staged || g.anyHooks():
		hook := func() error { return errs.Guard(errs.InvalidInput, "the run's rewards", e.endAmongObjects) }
		g.inLine(op, hook, func(err error) { e.store(op, err) })
	case rewards == nil:
		g.inLine(op, nil, func(error) { e.store(op, e.end()) })
	default:
		err = errRewardsPanicked // the panic itself reaches the caller
		defer func() { e.store(op, err) }()
		err = e.end()
	}
	return op
}

var errRewardsPanicked = errs.New(errs.InvalidInput, "its rewards panicked")

func (g *Game) anyHooks() bool {
	return g.hooks.BeforeSave != nil || slices.ContainsFunc(g.slots.Roster.Players(), func(p *local.Player) bool {
		return p.Hooks.BeforeSave != nil || p.Hooks.AfterLoad != nil
	})
}

// endAmongObjects copies the game's objects in first, and the rewards out.
func (e *ending) endAmongObjects() error {
	for _, player := range e.storedPlayers() {
		if err := player.CaptureNow(event.Request); err != nil {
			return err
		}
	}
	if capture := e.captureFor(event.Request, false); capture != nil {
		if err := capture(); err != nil {
			return err
		}
	}
	if err := e.end(); err != nil || e.rewards == nil {
		return err
	}
	for _, player := range e.locals {
		player.RefreshNow()
	}
	return nil
}

// end publishes the end and the rewards at one instant, as one group.
func (e *ending) end() error {
	if e.rewards == nil {
		group, err := e.group()
		if err != nil {
			return err
		}
		if e.ledgers[0].Queue.Publish(group...) != nil {
			return errs.New(errs.SignedOut, "a profile or the ledger went away meanwhile")
		}
		e.noteEnded(nil)
		return nil
	}
	return live.Update(&e.holder, live.Plain, func(s *live.Scope) error {
		group, err := e.group()
		if err != nil {
			return err
		}
		for _, change := range group {
			err = cmp.Or(err, s.Attach(live.Rider{Entry: change.Entry, Amend: change.Amend, Published: e.noteEnded}))
		}
		return cmp.Or(err, e.rewards(s))
	})
}

// group returns the change to the ledger, and the players in its storage.
func (e *ending) group() ([]commit.Change, error) {
	e.mu.Lock()
	err := e.checkSavable(&request{writer: e.writer})
	e.run = e.play
	e.mu.Unlock()
	if err == nil && !e.run.IsRun() {
		err = errs.New(errs.InvalidInput, "this game is no run; runs begin with StartRun")
	}
	e.locals = e.storedPlayers()
	if err = cmp.Or(err, e.findLedgers()); err != nil {
		return nil, err
	}
	ledger := e.ledgers[0]
	group := []commit.Change{{Entry: &ledger.Entry, Amend: e.amend()}}
	for _, player := range e.locals {
		if player.Queue == ledger.Queue && player != ledger {
			group = append(group, commit.Change{Entry: &player.Entry})
		}
	}
	return group, nil
}

func (e *ending) findLedgers() error {
	why := errs.New(errs.InvalidInput, "it is kept in the first player's profile, and none is loaded")
	for _, handle := range e.slots.LedgerHandles(e.writer.Home, &e.first) {
		loading := handle.Loaded().IsOpen()
		if s, ready := handle.Seat(); !ready && loading {
			return errs.New(errs.Busy, "its ledger is still loading; try again")
		} else if !ready {
			why = cmp.Or(handle.Loaded().Err(), why)
		} else if s.Queue != nil {
			e.ledgers = append(e.ledgers, s)
		}
	}
	if len(e.ledgers) == 0 {
		return fmt.Errorf("no ledger can record it, so Delete its slot instead: %w", why)
	}
	if len(e.locals) > 0 && e.ledgers[0].Queue != e.locals[0].Queue {
		slices.Reverse(e.ledgers)
	}
	return nil
}

func (e *ending) amend() commit.Amend { return rules.RecordRun(e.run.ID, &messages.Run{Ended: true}) }

func (e *ending) noteEnded(*commit.Entry) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.accrue()
	e.slots.NoteEnded(e.run)
}

// store commits the end, unless that has failed with err. Another ledger hears
// of it only once it is durable, lest a crash end the run without its rewards.
func (e *ending) store(op *Op, err error) {
	if err != nil {
		op.Finish(fmt.Errorf("ending the run: %w", err))
		return
	}
	ledger := e.ledgers[0]
	everywhere := &Op{}
	tellOthers := func() {
		var saves []*Op
		for _, other := range e.ledgers[1:] {
			saves = append(saves, other.Amend(e.amend()))
		}
		everywhere.Follow(saves...)
	}
	ledger.Amend(e.amend()).Then(func(err error) {
		if err == nil {
			tellOthers()
		} else if everywhere.Finish(err); len(e.ledgers) > 1 {
			ledger.Home().OnceEndIsStored(e.run.ID, tellOthers)
		}
	})
	saves := []*Op{everywhere}
	for _, player := range e.locals {
		saves = append(saves, player.Save(event.Request))
	}
	op.Follow(saves...)
}
