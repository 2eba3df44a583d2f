package game

import (
	"fmt"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// Move goes to a level: by Travel with play going on, or else by OpenLevel.
func (g *Game) Move(level string, travel bool) *Op {
	if err := g.admit(level); err != nil {
		return supervisors.Ended(err)
	}
	op := g.env.Requests.Begin("go to level", level)
	if travel {
		g.countTravel(1)
	}
	step := op.Step(func(err error) error {
		if travel {
			g.countTravel(-1)
		}
		if err != nil {
			err = fmt.Errorf("going to level %q: %w", level, err)
		}
		return err
	})
	leave := g.leaveRequest(op)
	show := g.showing(func() (*state.Root, error) {
		if root := g.holder.Root(); root != nil {
			return root.AtLevel(level), nil
		} else if travel {
			return nil, errNoGame
		}
		return g.slots.Schema.Layout.Defaults().AtLevel(level), nil
	})
	g.inLine(step, inOrder(g.captureFor(event.Leave, true), show), func(hookErr error) {
		switch root := g.holder.Root(); {
		case hookErr != nil:
			step.Finish(hookErr)
		case root == nil && travel:
			step.Finish(errNoGame)
		case root == nil:
			step.Finish(nil) // a title screen, before any game
		default:
			g.changeStatus(leave, root.AtLevel(level), func(p *rules.Play) { p.Move(root.Level(), level, travel) })
			step.Finish(nil)
		}
	})
	return op
}

func (g *Game) countTravel(by int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.travels += by
}

// SetInPlay says whether the game is in play.
func (g *Game) SetInPlay(inPlay bool) {
	var hook func() error
	if !inPlay {
		hook = g.captureFor(event.Leave, true)
	}
	op := g.env.Requests.Begin("leave or resume play", "")
	leave := g.leaveRequest(op)
	g.inLine(op, hook, func(hookErr error) {
		if hookErr != nil {
			g.env.Report.SaveFailed(hookErr)
		}
		if root := g.holder.Root(); root != nil {
			g.changeStatus(leave, root, func(p *rules.Play) { p.Set(inPlay) })
		}
		op.Finish(nil)
	})
}

// leaveRequest returns the autosave in case move leaves play, or nil with nobody
// to save for. It is open from now on, so that a quit waits for it.
func (g *Game) leaveRequest(move *Op) *request {
	w, err := g.Writer()
	if err != nil || g.env.Err() != nil {
		return nil
	}
	r, owed := g.partingRequest(w), g.env.Requests.Begin("save the game", "")
	r.first, r.result = g.slots.First(), supervisors.Ended(nil)
	move.Then(func(error) { r.result.Then(owed.Finish) })
	return r
}

// changeStatus goes on with next, saving first if that leaves play. It has the
// game's turn.
func (g *Game) changeStatus(leave *request, next *state.Root, change func(*rules.Play)) {
	g.mu.Lock()
	status := g.status
	g.mu.Unlock()
	if change(&status); leave != nil && !g.env.Settings.Lifecycle.InPlay(status, next.Level()) {
		leave.result = &Op{}
		g.pin(leave, nil, leave.result)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.accrue()
	if next.Level() != g.level() {
		g.thumbnail = nil
	}
	g.status = status
	g.holder.SetRoot(next)
}
