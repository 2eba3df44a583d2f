package acceptance

import (
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
)

func TestAPlayerWhoRejoinsDuringASlowLeaveIsStillAutosaved(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		p := f.account("ann")
		f.give(p, 1)
		release := f.stallDisk(isWrite)
		left := p.Leave()
		f.pass(11 * time.Second) // the autosave falls due while nobody has the profile
		p = f.Runtime.Join(savepoint.Account("ann"))
		release()
		f.done(left)
		f.done(p.Loaded())
		f.give(p, 2)
		f.pass(time.Minute)
		f.crash()
		f.has(f.account("ann"), 2)
	})
}
