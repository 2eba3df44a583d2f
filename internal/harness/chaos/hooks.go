package chaos

import (
	"errors"

	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

// With hooks, the model follows the game's own objects in place of the runtime's
// state, and holds the runtime to the same promises about them. So a hook that
// runs too late, or undoes a letter or a trade, shows as lost progress. What
// differs is only that calls take effect at a later Poll.

// hooks is what the model keeps of a game with hooks.
type hooks struct {
	// waiting has what to do when a command's function has run.
	waiting map[*sim.Step]func()
	// refusals is how many failed before-save hooks of this process are accounted for.
	refusals int
}

// runsAtPoll reports whether a command gives the runtime a function that waits for a Poll.
func (j *judge) runsAtPoll(c *sim.Step) bool {
	return j.session.Hooked() && (c.Verb() == "trade to" || c.Verb() == "end run")
}

// whenRun calls then once the function that a command gave the runtime has run.
func (j *judge) whenRun(c *sim.Step, then func()) {
	if !j.runsAtPoll(c) {
		then()
		return
	}
	if j.waiting == nil {
		j.waiting = map[*sim.Step]func(){}
	}
	j.waiting[c] = then
}

// followHooks takes in what the Polls since the last look have done.
func (j *judge) followHooks() {
	for _, c := range j.session.TakeRun() {
		if then := j.waiting[c]; then != nil {
			delete(j.waiting, c)
			then()
		}
	}
	// A holder whose last hook fails loses what only its objects had.
	if _, refusals := j.session.HookFailures(); refusals > j.refusals {
		j.refusals = refusals
		for _, r := range j.records {
			r.drop()
		}
	}
}

// whenApplied calls apply once a new game or a change of level has taken effect.
// With hooks that is not at the call, so the model waits as it does for a load.
func (j *judge) whenApplied(c *sim.Step, apply func()) {
	g := &j.game
	if !j.session.Hooked() {
		apply()
		j.onEnd(c, func(err error) {
			if err != nil && j.crashes >= fatalCrashes {
				g.blur() // the request may have been given up
			}
		})
		return
	}
	j.beginLoad()
	j.onEnd(c, func(err error) {
		g.loaded = append(g.loaded, func() {
			switch {
			case g.blurred:
			case err == nil:
				g.loads = 0
				apply()
			case c.Verb() != "new game" || !errors.Is(err, sim.ErrHookFailed):
				g.blur() // it may have failed after the change
			}
		})
	})
}

// spanSave lets a save hold any state up to its end, since it takes the objects
// as they are when its hook runs.
func (j *judge) spanSave(c *sim.Step) {
	if g, asked := &j.game, j.game.now; j.session.Hooked() {
		j.until(c, func() { g.trail[asked].through = max(g.trail[asked].through, g.now) })
	}
}
