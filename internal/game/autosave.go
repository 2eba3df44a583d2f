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
	g.overdue = len(g.blocks) > 0
	due := err == nil && g.env.Err() == nil && g.mayAutosave(w) && (g.timed == nil || !g.timed.IsOpen())
	g.mu.Unlock()
	if due {
		op := g.autosaveWith(w, event.Timer)
		g.mu.Lock()
		defer g.mu.Unlock()
		g.timed = op
	}
}

// mayAutosave needs g.mu.
func (g *Game) mayAutosave(w *slots.Writer) bool {
	return g.inPlay() && !g.autosaveOff && len(g.blocks) == 0 && g.loads == 0 && g.paused(w) == nil && !g.env.Settings.Lifecycle.Client
}

// autosaveRequest saves a game in play, if it has changed.
func (g *Game) autosaveRequest(w *slots.Writer, cause event.Cause) *request {
	return &request{
		Save: slots.Save{Target: rules.ToAutosaves, Cause: cause}, writer: w,
		wanted: func() bool { return g.mayAutosave(w) && g.changed() },
	}
}

func (g *Game) autosaveWith(w *slots.Writer, cause event.Cause) *Op {
	return g.save(g.autosaveRequest(w, cause))
}

// SaveForMoment makes a lifecycle save. Its Op ends with nil if that is skipped.
func (g *Game) SaveForMoment(onlyIfChanged bool) *Op {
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
		}
		return skip == "" && (!onlyIfChanged || g.changed())
	}
	return g.save(r)
}

const notInPlay = "no game is in play"

// whySkip needs g.mu.
func (g *Game) whySkip(w *slots.Writer) string {
	lifecycle := g.env.Settings.Lifecycle
	switch {
	case lifecycle.Client:
		return "this machine is a client"
	case g.play == nil:
		return "no game has been begun or loaded"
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
	if why == notInPlay && len(g.env.Settings.Lifecycle.Unsaved) == 0 {
		g.env.Report.Diagnose(event.NotInPlay, "",
			"a lifecycle save was skipped because OpenLevel or SetInPlay had ended play; use Travel within play, or list the title screens in Lifecycle.LevelsWithoutAutosave")
	}
}
