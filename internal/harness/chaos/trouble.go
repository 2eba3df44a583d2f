package chaos

import (
	"fmt"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

// fatalCrashes is how often a request may crash its actor before it fails. Fewer must cost nothing.
const fatalCrashes = 32

// trouble is what the scenario has done that excuses the runtime.
type trouble struct {
	// Of the command in hand.
	stalled, closing bool
	// Of this process: calls may have failed; or have been held up, at least.
	failing, delayed bool
	// wrongBuild says that this process may be unable to read the saves.
	wrongBuild bool
	// ioErrors says that a sync of this process may have failed.
	ioErrors bool
	crashes  int // of actors, that were set for this process
	// Since the last power cut: a process was killed; what it left may never be synced.
	killed, beyondSync bool
	// Of the whole session.
	quota, slowStorage, damage, copies bool
	everFailed, everIOErrors           bool
	powerCuts, newestVersion           int
}

// calm reports whether nothing is under way, and nothing has gone wrong in this process.
func (j *judge) calm() bool { return !j.failing && !j.delayed && len(j.open) == 0 }

// readsDurably reports whether what is loaded now will survive a power cut. A killed
// process can leave a write unsynced, which a later one syncs as it reads it: unless
// a sync has failed, after which the system takes the data for written, or a Close
// has removed the sign of the kill.
func (j *judge) readsDurably() bool { return !j.killed || !j.beyondSync && !j.failing }

// expectTrouble takes in a command that is about to run.
func (j *judge) expectTrouble(c sim.Command) {
	j.stalled, j.closing = false, c.Verb() == "close" || c.Verb() == "restart"
	switch c.Verb() {
	case "limit storage of to bytes":
		j.quota = true
	case "delay storage of by":
		j.slowStorage = true
	case "kill", "cut power":
		j.failing = true
	case "fail disk": // it may have struck, and be over, before anybody looks
		j.failing, j.ioErrors, j.everIOErrors = true, true, true
	case "fail hook":
		j.failing = j.failing || c.Arg("hook") == sim.BeforeSave
	case "crash actor":
		j.crashes += max(c.Int("times"), 1)
		j.failing, j.delayed = j.failing || j.crashes >= fatalCrashes, true
	case "open":
		if j.session.Runtime() == nil {
			j.failing, j.delayed, j.ioErrors, j.crashes = false, false, false, j.session.CrashesDue()
		}
	}
}

func (j *judge) noteTrouble() {
	disk, crashes := j.session.Disk(), j.session.CrashesDue()
	j.failing = j.failing || disk.Failing || disk.Full || j.quota || j.session.Doomed() || crashes >= fatalCrashes
	j.everFailed = j.everFailed || j.failing
	j.delayed = j.delayed || disk.Stalled || disk.Slow || j.slowStorage || crashes > 0
	j.stalled, j.ioErrors = j.stalled || disk.Stalled, j.ioErrors || disk.Failing

	setup := j.session.Setup()
	j.newestVersion = max(j.newestVersion, setup.Version)
	j.wrongBuild = setup.Version < j.newestVersion || slices.ContainsFunc(setup.Migrations, func(m savepoint.Migration) bool { return m.Game != nil })
}

func (j *judge) noteDeath() {
	switch cuts := j.session.PowerCuts(); {
	case cuts > j.powerCuts:
		j.powerCuts, j.killed, j.beyondSync = cuts, false, false
	case j.session.Runtime() != nil:
		j.killed = j.killed || !j.closing || j.failing || j.delayed
		j.beyondSync = j.beyondSync || j.killed && (j.closing || j.ioErrors)
	}
}

// judgeError objects to an error that nothing in the scenario accounts for.
func (j *judge) judgeError(c *sim.Step, err error) {
	if err == nil || c.Verb() == "wait" {
		return
	}
	excused := true
	switch sim.ErrorName(err) {
	case "storage-failed", "low-storage":
		excused = j.failing && (!strings.Contains(err.Error(), "panic") || strings.Contains(err.Error(), "the scenario crashed"))
	case "timed-out":
		excused = j.failing || j.delayed
	case "damaged":
		excused = j.damage || strings.HasPrefix(c.Verb(), "restore") // history also keeps what a failed write left
	case "older-copy":
		excused = j.damage || j.copies
	case "newer-version", "migration-failed":
		excused = j.wrongBuild
	case "in-use":
		excused = c.Verb() != "open" || j.session.Runtime() != nil
	case "", "overloaded":
		excused = false
	}
	if !excused {
		j.object(fmt.Errorf("%q at line %d ended with an error that nothing accounts for: %w", c.Text, c.Line, err))
	}
}

// judgeEvents judges those since its last call, and reports whether one tells of a saved slot.
func (j *judge) judgeEvents() (slotSaved bool) {
	events := j.session.Events()
	for _, e := range events[j.events:] {
		switch e := e.(type) {
		case event.Forked, event.JournalDamaged, event.Reverted:
			if !j.damage {
				j.object(fmt.Errorf("nothing accounts for the event %T%+v", e, e))
			}
		case event.SlotSaveEnded:
			if e.Err == nil {
				slotSaved = true
				j.judgeAutosave(e)
			}
		case event.Diagnostic:
			if e.Code == event.HookOverwroteUpdate {
				j.object(fmt.Errorf("a hook undid a change that the objects never saw: %s", e.Text))
			}
		case event.ActorRestarted:
			if !strings.Contains(e.Err.Error(), "the scenario crashed") {
				j.object(fmt.Errorf("an actor crashed by itself: %w", e.Err))
			}
		}
	}
	j.events = len(events)
	return slotSaved
}
