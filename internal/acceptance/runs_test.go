package acceptance

import (
	"errors"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
)

var ledgerInProfile = savepoint.SlotConfig{LedgerInProfile: true}

// withEitherLedger runs test with the shared ledger, and with one in a profile.
// test joins the first local player.
func withEitherLedger(t *testing.T, config savepoint.Config, test func(*fixture)) {
	t.Helper()
	t.Run("shared", func(t *testing.T) { run(t, config, test) })
	config.Slots.LedgerInProfile = true
	t.Run("in profile", func(t *testing.T) { run(t, config, test) })
}

func (f *fixture) firstPlayer() *savepoint.Player {
	f.Helper()
	return f.join(savepoint.LocalUser(0))
}

// startSavedRun starts a run that has been saved with one gold, and exports it.
func (f *fixture) startSavedRun(slot string) (export []byte) {
	f.Helper()
	f.done(f.game().StartRun(slot, "cave"))
	f.saveGold(slot, 1)
	return f.exported(slot)
}

func fiveGoldFor(players ...*savepoint.Player) func(*savepoint.State) error {
	return func(s *savepoint.State) error {
		for _, p := range players {
			profile, err := s.With(p)
			if err != nil {
				return err
			}
			*gold.Edit(profile) += 5
		}
		return nil
	}
}

func TestEverySaveOfARunGoesToItsSlotAndKeepsNoHistory(t *testing.T) {
	config := savepoint.Config{History: everySaveKept, Lifecycle: savepoint.LifecycleConfig{Target: savepoint.ToResumeSlot}}
	run(t, config, func(f *fixture) {
		f.done(f.game().StartRun("run", "cave"))
		for amount, save := range []func(){
			func() { f.done(f.game().Save("elsewhere")) },
			func() { f.done(f.game().Checkpoint()) },
			func() { f.pass(2 * time.Minute) },
			f.restart,
		} {
			f.give(f.game(), amount+1)
			save()
			f.crash()
			f.slotsAre("run")
			f.done(f.game().Continue())
			f.has(f.game(), amount+1)
		}
		if kept := f.versionsOfSlot("run"); len(kept) > 0 || !f.infoOfSlot("run").IsRun || f.game().RunSlot() != "run" {
			t.Errorf("history %+v of %+v", kept, f.infoOfSlot("run"))
		}
	})
}

func TestNoOlderCopyOfARunLoadsOrImports(t *testing.T) {
	withEitherLedger(t, savepoint.Config{}, func(f *fixture) {
		f.firstPlayer()
		export := f.startSavedRun("run")
		f.done(f.game().ImportBytes("copy", export))
		f.saveGold("run", 2)
		f.done(f.game().Rename("copy", "renamed"))
		refused := func() {
			f.Helper()
			f.fails(f.game().Load("renamed"), savepoint.ErrOlderCopy)
			f.fails(f.game().ImportBytes("again", export), savepoint.ErrOlderCopy)
			f.fails(f.game().ImportBytes("again", f.exported("renamed")), savepoint.ErrOlderCopy)
		}
		refused()
		f.crash()
		p := f.firstPlayer()
		refused()
		f.done(f.game().Delete("run"))
		f.done(p.Reset())
		refused()
	})
}

func TestNoCopyOfAnEndedRunLoadsOrImports(t *testing.T) {
	withEitherLedger(t, savepoint.Config{History: everySaveKept}, func(f *fixture) {
		p := f.firstPlayer()
		f.beginWithSave("plain", 9)
		export := f.startSavedRun("shelved")
		f.done(f.game().ImportBytes("run", export))
		f.done(f.game().StartRun("shelved", "cave")) // puts the first run into history
		f.done(f.game().EndRun(nil))
		f.slotHolds("run", 1)
		f.done(f.game().EndRun(fiveGoldFor(p)))

		f.fails(f.game().EndRun(fiveGoldFor(p)), savepoint.ErrRunEnded)
		f.fails(f.game().Save("other"), savepoint.ErrRunEnded)
		f.fails(f.game().SaveParts("other", gold), savepoint.ErrRunEnded)
		f.has(p, 5)
		for range 2 {
			f.fails(f.game().Load("run"), savepoint.ErrRunEnded)
			f.fails(f.game().ImportBytes("again", export), savepoint.ErrRunEnded)
			f.fails(f.game().Restore("shelved", f.versionsOfSlot("shelved")[0].ID), savepoint.ErrRunEnded)
			f.done(f.game().Continue())
			f.has(f.game(), 9)

			versions, err := p.History(f.Context())
			f.ok(err)
			f.done(p.Restore(versions[len(versions)-1].ID))
			f.done(p.Reset())
			f.crash()
			p = f.firstPlayer()
		}
		f.done(f.game().Rename("run", "renamed"))
		f.fails(f.game().Load("renamed"), savepoint.ErrRunEnded)
	})
}

func TestNoSinglePartGoesIntoARunOrComesOutOfOne(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		f.beginWithSave("plain", 9)
		f.startSavedRun("run")
		f.fails(f.game().SaveParts("plain", gold), savepoint.ErrInvalidInput)
		f.fails(f.game().LoadParts("plain", gold), savepoint.ErrInvalidInput)
		f.slotHolds("plain", 9)
		f.fails(f.game().SaveParts("run", gold), savepoint.ErrInvalidInput)
		f.fails(f.game().LoadParts("run", gold), savepoint.ErrInvalidInput)
		f.fails(f.game().EndRun(nil), savepoint.ErrInvalidInput)
		f.slotHolds("run", 1)
	})
}

func TestARunWhoseNewestCopyIsDamagedGoesOnFromItsSibling(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		f.done(f.game().ImportBytes("run", f.startSavedRun("first")))
		f.game().SetAutosave(false)
		var newest []byte
		f.damageNewestCopy("run", func() {
			f.slotHolds("run", 1)
			f.saveGold("run", 2)
			newest = f.exported("run")
		})
		f.fails(f.game().Rename("run", "renamed"), savepoint.ErrDamaged)
		f.slotHolds("run", 1)
		if len(eventsOf[event.Recovered](f)) != 1 {
			t.Error("no event says that a copy is damaged")
		}
		f.saveGold("run", 3)
		f.fails(f.game().ImportBytes("lost", newest), savepoint.ErrOlderCopy)
		f.crash()
		f.slotHolds("run", 3)
	})
}

func TestDamageBesideACopyThatWasLeftBehindDoesNotReviveIt(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		f.done(f.game().ImportBytes("played", f.startSavedRun("left")))
		f.slotHolds("played", 1)
		f.saveGold("played", 2)
		f.damageNewestCopy("left", func() { f.beginWithSave("left", 9) })
		f.fails(f.game().Load("left"), savepoint.ErrOlderCopy)
	})
}

func TestARunCanBePlayedOnAnotherMachineAndBroughtBack(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		export := f.startSavedRun("run")
		f.Kill()
		home := f.Disk
		f.Disk = crashfs.New()
		f.open()
		f.done(f.game().ImportBytes("run", export))
		f.slotHolds("run", 1)
		f.saveGold("run", 2)
		export = f.exported("run")
		f.Kill()
		f.Disk = home
		f.open()
		f.done(f.game().ImportBytes("back", export))
		f.slotHolds("run", 1) // an import alone, which anybody could forge, rules out nothing
		f.slotHolds("back", 2)
		f.saveGold("back", 3)
		f.fails(f.game().Load("run"), savepoint.ErrOlderCopy)
	})
}

func TestARunGoesOnIfItsRewardsFail(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		p, refusal := f.firstPlayer(), errors.New("no")
		f.startSavedRun("run")
		f.fails(f.game().EndRun(func(s *savepoint.State) error { return errors.Join(fiveGoldFor(p)(s), refusal) }), refusal)
		if text := panicOf(func() { f.game().EndRun(func(*savepoint.State) error { panic("boom") }) }); text != "boom" {
			t.Errorf("the caller got the panic %q", text)
		}
		f.has(p, 0)
		f.restart()
		f.slotHolds("run", 1)
	})
}

func TestSavesThatWaitOrAreTriedAgainDoNotUndoARunsEnd(t *testing.T) {
	withEitherLedger(t, savepoint.Config{}, func(f *fixture) {
		p := f.firstPlayer()
		f.startSavedRun("run")
		mend := f.failDisk(crashfs.ErrIO, isWrite)
		f.game().Checkpoint()
		f.fails(f.game().EndRun(fiveGoldFor(p)), savepoint.ErrStorageFailed)
		f.fails(f.game().Load("run"), savepoint.ErrRunEnded)
		mend()
		f.pass(time.Minute)
		f.crash()
		f.has(f.firstPlayer(), 5)
		f.fails(f.game().Load("run"), savepoint.ErrRunEnded)
	})
}

func TestARunsRewardsReachAGameThatKeepsItsOwnObjects(t *testing.T) {
	purse := 0
	hooks := savepoint.Hooks{
		BeforeProfileSave: func(_ *savepoint.Player, s *savepoint.State, _ event.Cause) error { gold.Set(s, purse); return nil },
		AfterProfileLoad:  func(_ *savepoint.Player, s *savepoint.State) error { purse = gold.Get(s); return nil },
	}
	run(t, savepoint.Config{Hooks: hooks}, func(f *fixture) {
		p := f.Runtime.Join(savepoint.LocalUser(0))
		f.ok(f.Runtime.Flush(f.Context()))
		f.game().StartRun("run", "cave")
		f.ok(f.Runtime.Flush(f.Context()))
		purse = 2
		ended := f.game().EndRun(fiveGoldFor(p))
		f.ok(f.Runtime.Flush(f.Context()))
		f.done(ended)
		inMemory := purse
		purse = 0
		f.crash()
		f.Runtime.Join(savepoint.LocalUser(0))
		if f.ok(f.Runtime.Flush(f.Context())); inMemory != 7 || purse != 7 {
			t.Errorf("the purse had %d, and has %d after a power cut", inMemory, purse)
		}
	})
}

func TestARunCannotBeRevivedByAnotherPerson(t *testing.T) {
	runUnopened(t, savepoint.Config{}, func(f *fixture) {
		f.Configure = keepUsersApart
		f.open()
		f.done(f.Runtime.SignIn(0, "ann"))
		p := f.firstPlayer()
		older := f.startSavedRun("run")
		f.saveGold("run", 2)
		newest := f.exported("run")
		f.done(f.Runtime.SignIn(0, "bob"))
		f.fails(f.game().ImportBytes("run", older), savepoint.ErrOlderCopy)
		f.done(f.game().ImportBytes("run", newest))

		f.done(f.Runtime.SignIn(0, "ann"))
		f.slotHolds("run", 2)
		mend := f.failDisk(crashfs.ErrIO, func(call crashfs.Call) bool { return isWrite(call) && strings.Contains(call.Path, "ann") })
		f.fails(f.game().EndRun(fiveGoldFor(p)), savepoint.ErrStorageFailed)
		mend()
		f.restart()
		f.done(f.Runtime.SignIn(0, "bob"))
		f.fails(f.game().Load("run"), savepoint.ErrRunEnded)
	})
}

func TestALedgerInAnotherPersonsProfileMayLagBehindTheRun(t *testing.T) {
	runUnopened(t, savepoint.Config{Slots: ledgerInProfile, Users: savepoint.UserConfig{PrimarySaves: true}}, func(f *fixture) {
		f.Configure = keepUsersApart
		seat := func() {
			f.Runtime.SignIn(0, "ann")
			f.done(f.Runtime.SignIn(1, "bob"))
			f.join(savepoint.LocalUser(1))
		}
		f.open()
		seat()
		older := f.startSavedRun("run")
		f.saveGold("run", 2)
		f.failDisk(crashfs.ErrIO, func(call crashfs.Call) bool { return isWrite(call) && strings.Contains(call.Path, "bob") })
		f.saveGold("run", 3)
		f.crash()
		seat()
		f.slotHolds("run", 3)
		f.fails(f.game().ImportBytes("older", older), savepoint.ErrOlderCopy)
	})
}

func TestALedgerInAProfileNeedsNoSchemaButItsPlayer(t *testing.T) {
	run(t, savepoint.Config{Slots: ledgerInProfile, Profile: savepoint.Schema{}}, func(f *fixture) {
		f.firstPlayer()
		export := f.startSavedRun("run")
		f.done(f.game().EndRun(nil))
		f.restart()
		if f.files("ledger") != nil || f.diagnosed(event.LedgerEscapable) > 0 {
			t.Errorf("files %q, events %v", f.files(""), f.Events())
		}
		f.fails(f.game().Continue(), savepoint.ErrInvalidInput)
		f.fails(f.game().ImportBytes("copy", export), savepoint.ErrInvalidInput)

		release := f.stallDisk(func(call crashfs.Call) bool { return strings.Contains(call.Path, "profile") })
		f.Runtime.Join(savepoint.LocalUser(0))
		imported := f.game().ImportBytes("copy", export)
		f.pass(time.Second)
		f.is(imported.Err(), savepoint.ErrPending)
		release()
		f.fails(imported, savepoint.ErrRunEnded)
	})
	run(t, savepoint.Config{Slots: ledgerInProfile, ProfileKeys: savepoint.ByName}, func(f *fixture) {
		f.startSavedRun("run")
		f.slotHolds("run", 1)
		if f.diagnosed(event.LedgerEscapable) != 1 || f.diagnosed(event.RunUnrecorded) != 1 {
			t.Errorf("events %v", f.Events())
		}
	})
}

func TestAnUnreadableLedgerIsNeverOverwritten(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		f.startSavedRun("run")
		f.close()
		for _, path := range f.files("ledger") {
			f.Disk.Damage(path, -1)
		}
		damaged := f.contents("ledger")
		f.open()
		f.slotHolds("run", 1)
		f.saveGold("run", 2)
		f.fails(f.game().EndRun(nil), savepoint.ErrDamaged)
		f.restart()
		f.slotHolds("run", 2)
		if !maps.Equal(damaged, f.contents("ledger")) || f.diagnosed(event.RunUnrecorded) == 0 {
			t.Errorf("files %q, events %v", f.files("ledger"), f.Events())
		}
	})
}

func TestALedgerThatCannotBeReadNowLetsNoRunThrough(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		f.startSavedRun("run")
		f.done(f.game().EndRun(nil))
		f.close()
		mend := f.failDisk(crashfs.ErrIO, func(call crashfs.Call) bool { return strings.Contains(call.Path, "ledger") })
		f.open()
		f.fails(f.game().Load("run"), savepoint.ErrStorageFailed)
		mend()
		f.fails(f.game().Load("run"), savepoint.ErrRunEnded)
	})
}

func TestARunWhoseLedgerIsInANewerProfileIsNewer(t *testing.T) {
	run(t, savepoint.Config{Slots: ledgerInProfile}, func(f *fixture) {
		f.firstPlayer()
		export := f.startSavedRun("run")
		f.Config.Version = 1
		f.restart()
		f.give(f.firstPlayer(), 1)
		f.Config.Version = 0
		f.restart()
		f.Runtime.Join(savepoint.LocalUser(0))
		f.fails(f.game().ImportBytes("copy", export), savepoint.ErrNewerVersion)
	})
}

func TestANewGameSavesTheRunThatItLeaves(t *testing.T) {
	withEitherLedger(t, savepoint.Config{}, func(f *fixture) {
		f.firstPlayer()
		f.done(f.game().StartRun("run", "cave"))
		for amount, begin := range []func() *savepoint.Op{
			func() *savepoint.Op { return f.game().New("cave") },
			func() *savepoint.Op { return f.game().StartRun("second", "cave") },
		} {
			f.give(f.game(), amount+1)
			f.done(begin())
			f.done(f.game().Load("run"))
			f.has(f.game(), amount+1)
		}
	})
}
