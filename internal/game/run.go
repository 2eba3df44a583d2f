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
	"github.com/savepoint-runtime/savepoint/supervisors"
)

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
	op := g.env.Requests.Begin("end the run", "")
	first := g.slots.First()
	if !staged && !g.anyHooks() {
		ended := false
		defer func() {
			if !ended { // rewards panicked, which reaches the caller
				op.Finish(errs.New(errs.InvalidInput, "the run's rewards panicked"))
			}
		}()
		g.finishRun(op, g.endRun(w, &first, rewards))
		ended = true
		return op
	}
	var result runEnd
	g.inLine(op, func() error {
		return errs.Guard(errs.InvalidInput, "the run's rewards", func() error {
			result = g.endRunAmongObjects(w, &first, rewards)
			return nil
		})
	}, func(panicked error) {
		result.err = cmp.Or(panicked, result.err)
		g.finishRun(op, result)
	})
	return op
}

type runEnd struct {
	saves []*Op
	err   error
}

func (g *Game) finishRun(op *Op, end runEnd) {
	if end.err != nil {
		op.Finish(fmt.Errorf("ending the run: %w", end.err))
	} else {
		op.Follow(end.saves...)
	}
}

func (g *Game) anyHooks() bool {
	return g.hooks.BeforeSave != nil || slices.ContainsFunc(g.slots.Roster.Players(), func(p *local.Player) bool {
		return p.Hooks.BeforeSave != nil || p.Hooks.AfterLoad != nil
	})
}

// endRunAmongObjects copies the game's objects in first, and the rewards out.
func (g *Game) endRunAmongObjects(w *slots.Writer, first *slots.First, rewards func(*live.Scope) error) runEnd {
	players := g.storedPlayers()
	for _, player := range players {
		if err := player.CaptureNow(event.Request); err != nil {
			return runEnd{err: err}
		}
	}
	if capture := g.captureFor(event.Request, false); capture != nil {
		if err := capture(); err != nil {
			return runEnd{err: err}
		}
	}
	end := g.endRun(w, first, rewards)
	for _, player := range players {
		if rewards != nil && end.err == nil {
			player.RefreshNow()
		}
	}
	return end
}

// ledgers returns the usable ledgers, those beside the players first.
func (g *Game) ledgers(w *slots.Writer, first *slots.First, players []*seats.Seat) ([]*seats.Seat, error) {
	var usable []*seats.Seat
	err := errs.New(errs.InvalidInput, "its ledger is in the first player's profile, and none is loaded")
	for _, handle := range g.slots.LedgerHandles(w.Home, first) {
		if s, ready := handle.Seat(); !ready {
			err = cmp.Or(handle.Loaded().Err(), err)
		} else if s.Queue != nil {
			usable = append(usable, s)
		}
	}
	if len(usable) == 0 {
		return nil, err
	}
	if len(players) > 0 && usable[0].Queue != players[0].Queue {
		slices.Reverse(usable)
	}
	return usable, nil
}

func (g *Game) endRun(w *slots.Writer, first *slots.First, rewards func(*live.Scope) error) runEnd {
	players := g.storedPlayers()
	ledgers, noLedger := g.ledgers(w, first, players)
	var amend commit.Amend
	// claim ends the run in memory, once.
	claim := func(dryRun bool) error {
		g.mu.Lock()
		defer g.mu.Unlock()
		err := cmp.Or(g.checkSavable(&request{writer: w}), noLedger)
		if g.play != nil && !g.play.IsRun() {
			err = errs.New(errs.InvalidInput, "this game is no run; runs begin with StartRun")
		}
		if err == nil && !dryRun {
			g.accrue()
			g.slots.NoteEnded(g.play)
		}
		if err == nil {
			amend = rules.RecordRun(g.play.ID, 0, true)
		}
		return err
	}
	// together are the ledger and the players in its storage: one group, one commit.
	together := func() (changes []commit.Change) {
		changes = append(changes, commit.Change{Entry: &ledgers[0].Entry, Amend: amend})
		for _, player := range players {
			if player.Queue == ledgers[0].Queue && player != ledgers[0] {
				changes = append(changes, commit.Change{Entry: &player.Entry})
			}
		}
		return changes
	}
	var err error
	if rewards == nil {
		if err = claim(false); err == nil && ledgers[0].Queue.Publish(together()...) != nil {
			err = errs.New(errs.SignedOut, "a profile or the ledger went away meanwhile")
		}
	} else {
		err = live.Update(&g.holder, live.Plain, func(s *live.Scope) error {
			if err := claim(true); err != nil {
				return err
			}
			if err := rewards(s); err != nil {
				return err
			}
			for i, change := range together() {
				rider := live.Rider{Entry: change.Entry, Amend: change.Amend}
				if i == 0 {
					rider.Published = func(*commit.Entry) { _ = claim(false) } // the dry run passed, in this same turn
				}
				if err := s.Attach(rider); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err != nil {
		return runEnd{err: err}
	}
	var saves []*Op
	for _, ledger := range ledgers {
		saves = append(saves, ledger.Amend(amend))
	}
	for _, player := range players {
		saves = append(saves, player.Save(event.Request))
	}
	return runEnd{saves: saves}
}
