package acceptance

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
)

type historied interface {
	History(context.Context) ([]savepoint.Version, error)
}

func (f *fixture) versionsOfRecord(h historied) []savepoint.Version {
	f.Helper()
	versions, err := h.History(f.Context())
	f.ok(err)
	return versions
}

// keptFor returns the ID of the newest version that was kept for a reason.
func (f *fixture) keptFor(versions []savepoint.Version, reason string) string {
	f.Helper()
	i := slices.IndexFunc(versions, func(v savepoint.Version) bool { return v.Reason == reason })
	if i < 0 {
		f.Fatalf("nothing was kept for %q: %+v", reason, versions)
	}
	return versions[i].ID
}

func (f *fixture) versionsAreFrom(versions []savepoint.Version, start time.Time, minutes ...int) {
	f.Helper()
	var got []int
	for _, version := range versions {
		got = append(got, int(version.SavedAt.Sub(start).Minutes()))
	}
	if !slices.Equal(got, minutes) {
		f.Fatalf("the versions are from minutes %v, want %v", got, minutes)
	}
}

func TestHistoryKeepsFiveVersionsAndFourHoursBesidesPinnedOnes(t *testing.T) {
	config := noAutosave
	config.History = savepoint.HistoryConfig{Gap: time.Hour, Days: -1}
	run(t, config, func(f *fixture) {
		p, world, start := f.account("ann"), f.room("cave"), time.Now()
		f.done(f.game().New("cave"))
		var ofSlot, ofPlayer string
		for minute := 0; minute <= 750; minute += 30 {
			f.give(p, minute+1)
			f.give(world, minute+1)
			f.done(p.Save())
			f.done(world.Save())
			if f.saveGold("slot", minute+1); minute == 60 {
				ofSlot, ofPlayer = f.versionsOfSlot("slot")[0].ID, f.versionsOfRecord(p)[0].ID
				f.done(f.game().Pin("slot", ofSlot, true))
				f.done(p.Pin(ofPlayer, true))
			}
			f.pass(30 * time.Minute)
		}
		f.crash()
		p = f.account("ann")
		f.versionsAreFrom(f.versionsOfRecord(f.room("cave")), start, 690, 630, 570, 510, 450, 390, 330, 270, 210)
		f.versionsAreFrom(f.versionsOfRecord(p), start, 690, 630, 570, 510, 450, 390, 330, 270, 210, 30)
		f.versionsAreFrom(f.versionsOfSlot("slot"), start, 690, 630, 570, 510, 450, 390, 330, 270, 210, 30)

		f.done(p.Restore(ofPlayer))
		f.has(p, 31)
		f.done(f.game().Pin("slot", ofSlot, false))
		f.slotHolds("slot", 751)
		f.saveGold("slot", 1)
		f.versionsAreFrom(f.versionsOfSlot("slot"), start, 750, 690, 630, 570, 510, 450, 390, 330, 270)
		f.fails(f.game().Restore("slot", ofSlot), savepoint.ErrNotFound)
		f.fails(p.Pin("../x", true), savepoint.ErrNotFound)
	})
}

func TestARestoreCanBeUndoneEvenWithHistoryOff(t *testing.T) {
	run(t, savepoint.Config{History: everySaveKept}, func(f *fixture) {
		f.beginWithSave("slot", 1)
		f.saveGold("slot", 2)
		f.Config.History.Kept = -1
		f.restart()
		f.beginWithSave("slot", 3)
		f.saveGold("other", 4)
		kept := f.versionsOfSlot("slot")
		f.done(f.game().Restore("slot", kept[0].ID))
		if f.has(f.game(), 4); len(kept) != 1 || len(eventsOf[event.Restored](f)) != 1 {
			t.Errorf("history %+v, events %v", kept, f.Events())
		}
		f.done(f.game().Continue())
		f.has(f.game(), 1)
		f.done(f.game().Restore("slot", f.keptFor(f.versionsOfSlot("slot"), "restore")))
		f.slotHolds("slot", 3)

		f.done(f.game().Delete("slot"))
		f.restart()
		if left := f.besidesMarker("slot_slot"); left != nil || len(f.versionsOfSlot("slot")) > 0 {
			t.Errorf("a deleted slot left %q", left)
		}
	})
}

func TestHistoryGoesOnAfterADamagedSlotIsRestored(t *testing.T) {
	run(t, savepoint.Config{History: savepoint.HistoryConfig{Kept: 1, Gap: -1}}, func(f *fixture) {
		f.beginWithSave("slot", 0)
		for amount := range 5 {
			f.saveGold("slot", amount)
		}
		f.close()
		rig.DropSpares(f.Disk, "")
		for _, path := range slices.Concat(f.files("slot_slot_a"), f.files("slot_slot_b")) {
			f.Disk.Damage(path, 0)
		}
		f.pass(time.Second)
		f.open()
		f.fails(f.game().Load("slot"), savepoint.ErrDamaged)
		f.done(f.game().Restore("slot", f.keptFor(f.versionsOfSlot("slot"), "timed")))
		f.fails(f.game().Restore("slot", f.keptFor(f.versionsOfSlot("slot"), "restore")), savepoint.ErrDamaged)
		f.slotHolds("slot", 3)
		f.saveGold("slot", 10)
		f.saveGold("slot", 11)
		f.done(f.game().Restore("slot", f.keptFor(f.versionsOfSlot("slot"), "timed")))
		f.slotHolds("slot", 10)
	})
}

func TestHistoryGoesOnAfterAClockThatWasFarAhead(t *testing.T) {
	runUnopened(t, noAutosave, func(f *fixture) {
		for amount, hours := range []int{0, 1e5, 1e5, 2, 4, 6} {
			f.Config.Clock = shiftedClock{shift: time.Duration(hours) * time.Hour}
			f.open()
			f.give(f.account("ann"), amount+1)
			f.close()
		}
		f.open()
		p := f.account("ann")
		f.done(p.Restore(f.versionsOfRecord(p)[0].ID))
		f.has(p, 5)
	})
}

func TestBothSidesOfAForkedSlotCanBeHadAlsoAfterARename(t *testing.T) {
	for _, slot := range []string{"slot", "renamed"} {
		run(t, noAutosave, func(f *fixture) {
			playOn := func(amounts ...int) map[string]string {
				for _, amount := range amounts {
					f.restart()
					f.beginWithSave("slot", amount)
				}
				f.restart()
				return f.contents("slot_slot")
			}
			shared := playOn(1, 2)
			desktop := f.Disk.Clone()
			f.Disk.SetComputer("laptop")
			laptop := playOn(10)
			f.Kill()
			f.Disk = desktop
			f.open()
			playOn(20, 21)
			f.close()
			for path, data := range laptop {
				if data != shared[path] {
					f.Disk.Put(path, []byte(data))
				}
			}
			f.open()
			f.resolve(func(side savepoint.Side) bool { return side.InUse })
			if slot != "slot" {
				f.done(f.game().Rename("slot", slot))
			}
			f.slotHolds(slot, 21)
			f.done(f.game().Restore(slot, f.keptFor(f.versionsOfSlot(slot), "fork")))
			f.slotHolds(slot, 10)
		})
	}
}

const erasedSecret = "date of birth"

var (
	erasedNote = savepoint.NewPart[string]("note")
	erasedMail = savepoint.NewMail("note", func(s *savepoint.State, _ string) error {
		*gold.Edit(s) += 4
		return nil
	})
)

func erasable() savepoint.Config {
	return savepoint.Config{Profile: savepoint.Schema{gold, erasedNote}, Mail: []savepoint.MailKind{erasedMail}, History: everySaveKept}
}

// storeSecrets leaves ann's secret in her profile of 2 gold, her history, her
// mail and a commit that she shared with bob, who has 3.
func (f *fixture) storeSecrets() {
	f.Helper()
	ann, bob := f.account("ann"), f.account("bob")
	for amount := range 3 {
		f.done(f.Runtime.Transact(func(tx *savepoint.Tx) error {
			erasedNote.Set(tx.Of(ann), erasedSecret)
			gold.Set(tx.Of(ann), amount)
			gold.Set(tx.Of(bob), 3)
			return nil
		}, ann, bob))
	}
	f.done(ann.Pin(f.versionsOfRecord(ann)[0].ID, true))
	f.fails(f.Runtime.Erase("ann"), savepoint.ErrInUse)
	f.done(ann.Leave())
	f.done(erasedMail.Send(f.Runtime, "ann", erasedSecret))
}

func (f *fixture) secretsLeft() (paths []string) {
	for path, data := range f.contents("") {
		if strings.Contains(data, erasedSecret) {
			paths = append(paths, path)
		}
	}
	return paths
}

func (f *fixture) holdsNoSecret() {
	f.Helper()
	if left := f.secretsLeft(); left != nil {
		f.Fatalf("the secret is still in %q", left)
	}
}

func TestEraseLeavesNothingOfAnAccountInAnyFile(t *testing.T) {
	for _, folded := range []bool{false, true} {
		run(t, erasable(), func(f *fixture) {
			if f.storeSecrets(); folded {
				f.pass(time.Minute)
			}
			if f.secretsLeft() == nil {
				t.Fatal("the secret cannot be found even before")
			}
			f.done(f.Runtime.Erase("ann"))
			f.holdsNoSecret()
			f.done(f.Runtime.Erase("ann"))
			f.fails(f.Runtime.Erase(""), savepoint.ErrInvalidInput)
			if ann := f.account("ann"); !ann.IsNew() || len(f.versionsOfRecord(ann)) > 0 {
				t.Error("ann is not new")
			}
			f.has(f.account("bob"), 3)
		})
	}
}
