package commit

import (
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/storage"
)

// People and sync clients remove files from a folder while the game runs. The state
// in memory may then be all that is left, so a save with nothing new to write first
// looks whether its record is still there.

// mayHaveVanished reports whether the job should look for a pin's record. Accounts and
// worlds are saved and left too often for that, so only a moment looks for those.
func (j *Job) mayHaveVanished(p *pin) bool {
	e := p.entry
	switch {
	case e != j.Entry || p.version == storage.Absent || !e.Queue.vault.IsSynced():
		return false
	case e.Key.Space != storage.Local:
		return j.Cause == event.Lifecycle && !p.write
	case j.Cause == event.Request:
		return !p.write
	}
	return j.Cause == event.Leave || j.Cause == event.Lifecycle // their write may yet be skipped
}

// rewriteVanished has the job write the records that it looks for and does not find.
func (q *Queue) rewriteVanished(j *Job) {
	for i := range j.pins {
		if p := &j.pins[i]; p.look && q.vault.HasVanished(p.entry.Key) {
			p.write, p.owed.rewrite, p.entry.pieces = true, true, nil
		}
	}
}
