package acceptance

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
)

// hasOldOrNew reports whether a holder has the new amount, as it must once that
// was acknowledged.
func (f *fixture) hasOldOrNew(h holder, before, after int, acknowledged bool) bool {
	f.Helper()
	if !acknowledged && get(f, h, gold) == before {
		return false
	}
	f.has(h, after)
	return true
}

func (f *fixture) versionsOfSlot(slot string) []savepoint.Version {
	f.Helper()
	versions, err := f.game().History(f.Context(), slot)
	f.ok(err)
	return versions
}

// everySaveKept puts each version into history.
var everySaveKept = savepoint.HistoryConfig{Gap: -1}

func TestNoCrashOrErrorLosesARenamedSlot(t *testing.T) {
	sweep{
		config: savepoint.Config{History: everySaveKept},
		prepare: func(f *fixture) func() error {
			f.done(f.game().New(""))
			f.game().SetAutosave(false)
			f.saveGold("old", 1)
			f.saveGold("old", 2)
			f.restart()
			return func() error { return f.wait(f.game().Rename("old", "new")) }
		},
		check: func(f *fixture, acknowledged bool) {
			slots := f.slots()
			if !slices.Equal(slots, []string{"new"}) && (acknowledged || !slices.Equal(slots, []string{"old"})) {
				f.Fatalf("the slots are %q", slots)
			}
			f.currentSlotIs(slots[0])
			f.slotHolds(slots[0], 2)
			if versions := f.versionsOfSlot(slots[0]); len(versions) != 1 {
				f.Fatalf("its history is %v", versions)
			}
		},
	}.run(t)
}

func TestNoCrashOrErrorLeavesHalfAnExport(t *testing.T) {
	sweep{
		prepare: func(f *fixture) func() error {
			f.done(f.game().New(""))
			f.saveGold("slot", 1)
			f.done(f.game().Export("slot", "file"))
			f.saveGold("slot", 2)
			f.restart()
			return func() error { return f.wait(f.game().Export("slot", "file")) }
		},
		check: func(f *fixture, acknowledged bool) {
			if listed, err := f.game().Exports(f.Context()); len(listed) != 1 {
				f.Fatalf("the exports are %v (%v)", listed, err)
			}
			f.done(f.game().Import("copy", "file"))
			f.done(f.game().Load("copy"))
			f.hasOldOrNew(f.game(), 1, 2, acknowledged)
		},
	}.run(t)
}

func TestNoCrashOrErrorLeavesHalfAnImport(t *testing.T) {
	sweep{
		prepare: func(f *fixture) func() error {
			f.done(f.game().New(""))
			f.saveGold("slot", 1)
			f.done(f.game().Export("slot", "file"))
			f.restart()
			return func() error { return f.wait(f.game().Import("copy", "file")) }
		},
		check: func(f *fixture, acknowledged bool) {
			if !acknowledged && errors.Is(f.wait(f.game().Load("copy")), savepoint.ErrNotFound) {
				f.done(f.game().Import("copy", "file"))
			}
			f.slotHolds("copy", 1)
			f.slotHolds("slot", 1)
		},
	}.run(t)
}

func TestNoCrashOrErrorPartsARunsSaveFromItsLedger(t *testing.T) {
	var before []byte
	sweep{
		prepare: func(f *fixture) func() error {
			before = f.startSavedRun("run")
			f.game().SetAutosave(false)
			f.give(f.game(), 2)
			return func() error { return f.wait(f.game().Checkpoint()) }
		},
		check: func(f *fixture, acknowledged bool) {
			f.done(f.game().Load("run"))
			if imported := f.game().ImportBytes("copy", before); f.hasOldOrNew(f.game(), 1, 2, acknowledged) {
				f.fails(imported, savepoint.ErrOlderCopy)
			} else {
				f.done(imported)
			}
		},
	}.run(t)
}

func TestNoCrashOrErrorPartsARunsEndFromItsRewards(t *testing.T) {
	for name, configure := range map[string]func(*savepoint.Config){
		"shared ledger":     nil,
		"ledger in profile": func(c *savepoint.Config) { c.Slots = ledgerInProfile },
		"users apart":       keepUsersApart,
	} {
		seat := func(f *fixture) []*savepoint.Player {
			f.done(f.Runtime.SignIn(0, "ann"))
			if name == "users apart" {
				return []*savepoint.Player{f.firstPlayer()}
			}
			return []*savepoint.Player{f.firstPlayer(), f.join(savepoint.LocalUser(1))}
		}
		t.Run(name, sweep{
			configure: configure,
			prepare: func(f *fixture) func() error {
				players := seat(f)
				f.done(f.game().StartRun("run", "cave"))
				return func() error { return f.wait(f.game().EndRun(fiveGoldFor(players...))) }
			},
			check: func(f *fixture, acknowledged bool) {
				players, reward := seat(f), 0
				if err := f.wait(f.game().Load("run")); err != nil || acknowledged {
					f.is(err, savepoint.ErrRunEnded)
					reward = 5
				}
				for _, p := range players {
					f.has(p, reward)
				}
			},
		}.run)
	}
}

func TestNoCrashOrErrorMigratesTwiceOrLosesTheOriginal(t *testing.T) {
	sweep{
		config: timesTenAtVersionOne,
		prepare: func(f *fixture) func() error {
			f.Config.Version, f.Config.Migrations = 0, nil
			f.restart()
			f.give(f.firstPlayer(), 1)
			f.beginWithSave("slot", 1)
			f.Config.Version, f.Config.Migrations = 1, timesTenAtVersionOne.Migrations
			f.restart()
			f.game().SetAutosave(false)
			return func() error {
				p := f.Runtime.Join(savepoint.LocalUser(0))
				if err := errors.Join(f.wait(p.Loaded()), f.wait(f.game().Load("slot"))); err != nil {
					return err
				}
				return errors.Join(f.wait(p.Save()), f.wait(f.game().Save("slot")))
			}
		},
		check: func(f *fixture, acknowledged bool) {
			p := f.firstPlayer()
			f.has(p, 10)
			f.slotHolds("slot", 10)
			if migrated := f.infoOfSlot("slot").DataVersion == 1; migrated || acknowledged {
				f.keptFor(f.versionsOfSlot("slot"), "migration")
			}
			if !acknowledged { // a profile can fail alone
				f.done(p.Save())
			}
			f.keptFor(f.versionsOfRecord(p), "migration")
		},
	}.run(t)
}

func TestNoCrashOrErrorInARestoreLosesEitherVersion(t *testing.T) {
	sweep{
		config: savepoint.Config{History: everySaveKept},
		prepare: func(f *fixture) func() error {
			p := f.firstPlayer()
			f.give(p, 1)
			f.beginWithSave("slot", 1)
			f.give(p, 2)
			f.saveGold("slot", 2)
			ofSlot, ofPlayer := f.versionsOfSlot("slot")[0].ID, f.versionsOfRecord(p)[0].ID
			f.pass(time.Minute)
			return func() error {
				return errors.Join(f.wait(f.game().Restore("slot", ofSlot)), f.wait(p.Restore(ofPlayer)))
			}
		},
		check: func(f *fixture, acknowledged bool) {
			f.done(f.game().Load("slot"))
			if f.hasOldOrNew(f.game(), 2, 1, acknowledged) {
				f.done(f.game().Restore("slot", f.keptFor(f.versionsOfSlot("slot"), "restore")))
				f.slotHolds("slot", 2)
			}
			if p := f.firstPlayer(); f.hasOldOrNew(p, 2, 1, acknowledged) {
				f.done(p.Restore(f.keptFor(f.versionsOfRecord(p), "restore")))
				f.has(p, 2)
			}
		},
	}.run(t)
}

func TestNoCrashOrErrorLeavesAnAccountHalfErased(t *testing.T) {
	sweep{
		config: erasable(),
		prepare: func(f *fixture) func() error {
			f.storeSecrets()
			return func() error { return f.wait(f.Runtime.Erase("ann")) }
		},
		check: func(f *fixture, acknowledged bool) {
			if acknowledged {
				f.holdsNoSecret()
			}
			ann, history := f.account("ann"), 0
			if !f.hasOldOrNew(ann, 2+4, 0, acknowledged) {
				history = 1
			}
			if kept := f.versionsOfRecord(ann); min(len(kept), 1) != history {
				f.Fatalf("the history is %+v", kept)
			}
			f.has(f.account("bob"), 3)
		},
	}.run(t)
}
