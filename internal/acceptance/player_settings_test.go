package acceptance

import (
	"maps"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/platform"
)

func withSettings() savepoint.Config {
	config := noAutosave
	config.Settings = savepoint.Schema{gold}
	return config
}

func TestSettingsSaveThemselvesApartFromSlotsAndProfiles(t *testing.T) {
	run(t, withSettings(), func(f *fixture) {
		f.beginWithSave("slot", 1)
		f.give(f.Runtime.Settings(), 7)
		f.pass(time.Second)
		f.crash()
		f.has(f.Runtime.Settings(), 7)
		f.currentSlotIs("slot")

		p := f.firstPlayer()
		f.slotHolds("slot", 1)
		f.done(p.Reset())
		f.has(p.Settings(), 7)
		f.done(f.Runtime.Settings().Reset())
		f.crash()
		f.has(f.Runtime.Settings(), 0)
		f.currentSlotIs("slot")
	})
}

func TestSettingsAndTheCurrentSlotArePerPersonWhereUsersAreKeptApart(t *testing.T) {
	runUnopened(t, withSettings(), func(f *fixture) {
		f.Configure = keepUsersApart
		f.open()
		f.is(setGold(f.Runtime.Settings(), 1), savepoint.ErrSignedOut)
		f.done(f.Runtime.SignIn(0, "ann"))
		f.done(f.Runtime.SignIn(1, "bob"))
		f.firstPlayer()
		anns := f.Runtime.Settings()
		f.give(anns, 1)
		f.give(f.join(savepoint.LocalUser(1)).Settings(), 2)
		f.beginWithSave("anns", 0)
		f.pass(time.Second)
		f.done(f.Runtime.SignOut(1))
		f.done(f.Runtime.SignIn(0, "bob"))
		f.is(setGold(anns, 9), savepoint.ErrSignedOut)
		f.has(f.Runtime.Settings(), 2)
		f.currentSlotIs("")
		f.done(f.Runtime.SignIn(0, "ann"))
		f.has(f.Runtime.Settings(), 1)
		f.currentSlotIs("anns")
	})
}

func TestDamagedSettingsStopNoSlotAndAreKeptUntilReset(t *testing.T) {
	run(t, withSettings(), func(f *fixture) {
		f.give(f.Runtime.Settings(), 7)
		f.close()
		rig.DropSpares(f.Disk, "")
		f.Disk.Damage(f.files("settings")[0], -1)
		damaged := f.contents("settings")
		f.open()
		f.is(setGold(f.Runtime.Settings(), 8), savepoint.ErrDamaged)
		f.beginWithSave("slot", 1)
		f.currentSlotIs("slot")
		f.restart()
		if !maps.Equal(damaged, f.contents("settings")) {
			t.Error("the damaged settings were written over")
		}
		f.done(f.Runtime.Settings().Reset())
		f.give(f.Runtime.Settings(), 8)
		f.restart()
		f.has(f.Runtime.Settings(), 8)
	})
}

func TestAMomentSavesTheSettingsWithNoGameInPlay(t *testing.T) {
	run(t, withSettings(), func(f *fixture) {
		f.give(f.Runtime.Settings(), 7)
		time.AfterFunc(time.Second, f.stallDisk(isWrite))
		f.moment(platform.Background, 0)
		f.crash()
		f.has(f.Runtime.Settings(), 7)
	})
}
