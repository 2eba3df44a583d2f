package game

import (
	"go.uber.org/zap"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/slots"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// SetAutosave stops or starts all automatic saves of the game.
func (g *Game) SetAutosave(on bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.autosaveOff = !on
}

// restartTimer needs g.mu.
func (g *Game) restartTimer() {
	if g.timer != nil {
		g.timer.Stop()
	}
	every := g.env.Settings.Slots.AutosaveEvery
	if every == 0 || g.env.Err() != nil || g.env.Settings.Lifecycle.Client {
		return
	}
	g.timer = g.env.Clock.AfterFunc(every, func() {
		g.mu.Lock()
		g.restartTimer()
		g.mu.Unlock()
		g.autosaveByTimer()
	})
}

func (g *Game) autosaveByTimer() {
	w, err := g.Writer()
	g.mu.Lock()
	due := err == nil && g.env.Err() == nil && g.timerMaySave(w) && (g.timed == nil || !g.timed.IsOpen())
	g.mu.Unlock()
	if due {
		op := g.save(g.autosaveRequest(w, event.Timer, func() bool { return g.timerMaySave(w) }))
		g.mu.Lock()
		defer g.mu.Unlock()
		g.timed = op
	}
}

// unhindered, playsWith and timerMaySave need g.mu.

func (g *Game) unhindered() bool { return !g.autosaveOff && len(g.blocks) == 0 && g.loads == 0 }

func (g *Game) playsWith(w *slots.Writer) bool {
	return g.inPlay() && g.paused(w) == nil && !g.env.Settings.Lifecycle.Client
}

// timerMaySave also has the autosave wait for the blocks that stop it.
func (g *Game) timerMaySave(w *slots.Writer) bool {
	g.overdue = len(g.blocks) > 0
	return g.unhindered() && g.playsWith(w)
}

// autosaveRequest saves the game if that is allowed and it has changed.
func (g *Game) autosaveRequest(w *slots.Writer, cause event.Cause, allowed func() bool) *request {
	return &request{
		Save: slots.Save{Target: rules.ToAutosaves, Cause: cause}, writer: w,
		wanted: func() bool { return allowed() && g.changed() },
	}
}

// partingRequest is the autosave on leaving play, or a saving user. What the
// game stops, blocks or loads while that waits for Poll has no say in it.
func (g *Game) partingRequest(w *slots.Writer) *request {
	g.mu.Lock()
	defer g.mu.Unlock()
	unhindered := g.unhindered()
	return g.autosaveRequest(w, event.Leave, func() bool { return unhindered && g.playsWith(w) })
}

// SaveForMoment makes a lifecycle save. Its Op ends with nil if that is skipped.
// With ifChanged, an unchanged game is skipped, and for any other it is called.
func (g *Game) SaveForMoment(ifChanged func()) *Op {
	lifecycle := g.env.Settings.Lifecycle
	r := &request{Save: slots.Save{Target: lifecycle.Target, Cause: event.Lifecycle}}
	r.writer, _ = g.Writer()
	g.mu.Lock()
	skip, err := g.whySkip(r.writer), g.busy(true)
	if err == nil && lifecycle.RespectBlocks {
		err = g.blocked()
	}
	// What waits for Poll may begin a game, so then the decision waits too.
	undecided := g.staged > 0 && r.writer != nil && !lifecycle.Client
	g.mu.Unlock()
	if skip != "" && !undecided {
		g.noteSkipped(skip)
		return supervisors.Ended(nil)
	} else if err != nil {
		return supervisors.Ended(g.refuse(r, err))
	}
	r.wanted = func() bool {
		skip := g.whySkip(r.writer)
		if skip != "" {
			g.noteSkipped(skip)
			return false
		} else if ifChanged != nil {
			if !g.changed() {
				return false
			}
			ifChanged()
		}
		return true
	}
	return g.save(r)
}

const (
	notBegun  = "no game has been begun or loaded"
	notInPlay = "no game is in play"
)

// whySkip needs g.mu.
func (g *Game) whySkip(w *slots.Writer) string {
	lifecycle := g.env.Settings.Lifecycle
	switch {
	case lifecycle.Client:
		return "this machine is a client"
	case g.play == nil:
		return notBegun
	case g.runEnded():
		return "the run has ended"
	case !lifecycle.SavesIn(g.status, g.level()):
		return notInPlay
	case g.autosaveOff:
		return "autosave is stopped"
	case w == nil || g.paused(w) != nil:
		return "the saving user has signed out or changed"
	}
	return ""
}

func (g *Game) noteSkipped(why string) {
	g.env.Report.Log.Info("the game is not saved at this moment", zap.String("because", why))
	if lifecycle := g.env.Settings.Lifecycle; (why == notInPlay || why == notBegun && lifecycle.HasGame) && len(lifecycle.Unsaved) == 0 {
		g.env.Report.Diagnose(event.NotInPlay, "",
			"a lifecycle save was skipped because %s; play begins at New or a load, and OpenLevel ends it where Travel does not; to have this pass in silence, list the title screens in Lifecycle.LevelsWithoutAutosave", why)
	}
}
