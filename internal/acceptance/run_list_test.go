package acceptance

import (
	"testing"

	"github.com/savepoint-runtime/savepoint"
)

func TestListsShowThatARunHasEnded(t *testing.T) {
	withEitherLedger(t, savepoint.Config{}, func(f *fixture) {
		ended := func(want bool) {
			f.Helper()
			got := []bool{f.infoOfSlot("run").RunEnded, f.exportsAre("spare")[0].RunEnded, f.infoOfSlot("plain").RunEnded, f.infoOfSlot("other").RunEnded}
			mustMatch(f, got, []bool{want, want, false, false})
		}
		f.firstPlayer()
		f.beginWithSave("plain", 9)
		f.startSavedRun("other")
		f.startSavedRun("run")
		f.done(f.game().Export("run", "spare"))
		ended(false)
		f.done(f.game().EndRun(nil))
		ended(true)
		f.crash()
		f.firstPlayer()
		ended(true)
	})
}

func TestAListDoesNotWaitForThePollThatLoadsALedgersProfile(t *testing.T) {
	runWithObjects(t, savepoint.Config{Slots: ledgerInProfile}, func(f *fixture, _ *ownObjects, _ *savepoint.Player) {
		f.flushed(f.game().StartRun("run", "cave"))
		f.flushed(f.game().EndRun(nil))
		f.crash()
		p := f.Runtime.Join(savepoint.LocalUser(0))
		f.slotsAre("run")
		f.flushed(p.Loaded())
		mustMatch(f, f.infoOfSlot("run").RunEnded, true)
	})
}
