package actors

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// ending is a call of EndRun. The rewards are the game's code, so the game actor
// only holds its line while the caller ends the run in memory, and stores that.
type ending struct {
	*Game
	op      *Op
	rewards func(*live.Scope) error

	reservations []live.Reservation // of the players, if it waits for Poll
	record       commit.Amend
	players      []*liveRecord
	ledgers      []*liveRecord // the first one is committed with the players
}

// EndRun ends the run for good. rewards, unless nil, runs as an Update of the
// game, and what it gives the players is committed with the end.
func (g *Game) EndRun(rewards func(*live.Scope) error) *Op {
	if err := g.admit(); err != nil {
		return supervisors.Ended(err)
	}
	e, granted, ended := &ending{Game: g, op: g.requests.Begin("end the run", ""), rewards: rewards}, &Op{}, &Op{}
	ended.Then(func(err error) {
		if granted.Err() == nil {
			g.actor.Tell(&messages.RunEnded{Ended: err == nil})
		}
		e.store(err)
	})
	whenGranted := func(end func()) {
		granted.Then(func(err error) {
			if err != nil {
				ended.Finish(err)
			} else {
				end()
			}
		})
	}
	g.actor.Call(envelope{Message: &messages.EndRun{}, Op: granted})
	defer g.actor.Settle()
	switch plan := g.plan; {
	case plan.Hooks.BeforeSave != nil || plan.PlayersCapture || plan.PlayersShow || granted.IsOpen() && plan.Hooks.AfterLoad != nil:
		for _, p := range g.roster.Load().players {
			if holder, err := p.handle.Resolve(); err == nil {
				e.reservations = append(e.reservations, p.handle.Reserve(holder, ended))
			}
		}
		whenGranted(func() {
			g.Polls.Add(ended, func() error { return errs.Guard(errs.InvalidInput, "the run's rewards", e.endAmongObjects) })
		})
	case rewards == nil:
		whenGranted(func() { ended.Run(e.end) })
	default:
		<-granted.Done()                                                        // at most another goroutine's Update is ahead
		defer ended.Finish(errs.New(errs.InvalidInput, "its rewards panicked")) // the panic itself reaches the caller
		whenGranted(func() { ended.Finish(e.end()) })
	}
	return e.op
}

// checkEndable refuses to end what is no run, or a run whose rewards could go to a
// profile that has not played it. first is who played first when that was asked.
func (g *game) checkEndable(first *messages.Owner) error {
	switch {
	case g.play.GetRunSlot() == "":
		return errs.New(errs.InvalidInput, "this game is no run; runs begin with StartRun")
	case g.Settings.Profiles.OwnSlots() && g.owner.GetProfile() != nil && first != nil && !first.GetFound():
		return errs.New(errs.Busy, "the first player's profile is changing; wait for that")
	case g.ownerReplaced:
		return errs.New(errs.InvalidInput, "the run belongs to a profile that is no longer playing it; give the first player that profile again")
	}
	return nil
}

// endAmongObjects copies the game's objects in first, and the players' rewards out.
func (e *ending) endAmongObjects() error {
	for _, p := range e.roster.Load().players {
		e.reservations = withReady(e.reservations, p.handle)
	}
	for _, r := range e.reservations {
		if r.Holder.Queue != nil {
			e.players = append(e.players, recordOf(r.Holder))
		}
	}
	return live.Honour(e.reservations, func() error {
		if capture := e.capture(gameRequest{}, event.Request, false); capture != nil {
			if err := capture(); err != nil {
				return err
			}
		}
		return e.end()
	})
}

// end publishes the end and the rewards at one instant, as one group.
func (e *ending) end() error {
	status := e.Status()
	e.record = rules.RecordRun(status.play.GetId(), &messages.Run{Ended: true})
	if e.players == nil {
		e.players = e.roster.Load().storedPlayers()
	}
	if err := e.findLedgers(status); err != nil {
		return err
	}
	ledger := e.ledgers[0]
	group := []commit.Change{{Entry: &ledger.Entry, Amend: e.record}}
	// A run can be loaded before its player joins, with a profile from the machine where it has ended.
	pays := e.rewards != nil && !hasPaid(status.play.GetId(), e.players)
	var payment commit.Amend
	if pays {
		payment = rules.RecordPayment(status.play.GetId())
	}
	for _, player := range e.players {
		if player.Queue == ledger.Queue && player != ledger {
			group = append(group, commit.Change{Entry: &player.Entry, Amend: payment})
		}
	}
	if !pays {
		if ledger.Queue.Publish(group...) != nil {
			return errs.New(errs.SignedOut, "a profile or the ledger went away meanwhile")
		}
		return nil
	}
	s := new(live.Scope)
	return s.Update(&e.Holder, func() (err error) {
		for _, change := range group {
			err = cmp.Or(err, s.Attach(live.Extra{Entry: change.Entry, Amend: change.Amend}))
		}
		return cmp.Or(err, e.rewards(s))
	})
}

func (e *ending) findLedgers(status *Status) error {
	if status.saving == nil {
		return e.roster.Load().errNoSavingUser()
	}
	ledgers, loading, err := status.saving.slots.ledgers(status.owner, false)
	if loading {
		return errs.New(errs.Busy, "its ledger is still loading; try again")
	}
	if len(ledgers) == 0 {
		why := cmp.Or(err, errs.New(errs.InvalidInput, "it is kept in the first player's profile, and none is loaded"))
		return fmt.Errorf("no ledger can record it, so Delete its slot instead: %w", why)
	}
	if e.ledgers = ledgers; len(e.players) > 0 && ledgers[0].Queue != e.players[0].Queue {
		slices.Reverse(e.ledgers)
	}
	return nil
}

// store commits the end, unless that has failed with err. Another ledger hears
// of it only once it is durable, or a crash could end the run without its rewards.
func (e *ending) store(err error) {
	if err != nil {
		e.op.Finish(fmt.Errorf("ending the run: %w", err))
		return
	}
	ledger, everywhere := e.ledgers[0], &Op{}
	tellOthers := func(err error) {
		var saves []*Op
		for _, other := range e.ledgers[1:] {
			if err == nil {
				saves = append(saves, other.amend(e.record))
			}
		}
		everywhere.Follow(saves...)
	}
	ledger.amend(e.record).Then(func(err error) {
		if err == nil {
			tellOthers(nil)
			return
		}
		everywhere.Finish(err)
		ledger.actor.Ask(&messages.AwaitSaved{}, &Op{}).Then(tellOthers)
	})
	saves := []*Op{everywhere}
	for _, player := range e.players {
		saved := player.askToSave(event.Request)
		if player.Queue != ledger.Queue {
			// They are no part of its commit, so their sign-out does not undo the end.
			apart := &Op{}
			apart.FollowExcusing(errs.SignedOut, saved)
			saved = apart
		}
		saves = append(saves, saved)
	}
	e.op.Step(markNotDurable).FollowExcusing(errLeft, saves...) // a player who is leaving is saved by that
}
