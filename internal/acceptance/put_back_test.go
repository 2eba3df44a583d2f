package acceptance

import (
	"fmt"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
)

// These tests show that a backup loads whenever it was taken, or is refused.

func TestABackupFromAnyMomentOfPlayLoadsAndLaterPlayIsTheOtherSide(t *testing.T) {
	for ending, end := range map[string]func(*fixture){
		"a quit":  (*fixture).close,
		"a crash": func(f *fixture) { f.pass(2 * time.Second); f.Kill() },
	} {
		for before := 1; before <= 2; before++ {
			for last := before + 1; last <= before+3; last++ {
				t.Run(fmt.Sprintf("save %d of %d and %s", before, last, ending), func(t *testing.T) {
					runUnopened(t, noAutosave, func(f *fixture) {
						var backup rig.Files
						player := f.goOn()
						for amount := 1; amount <= last; amount++ {
							if f.saveBoth(player, "story", amount); amount == before {
								backup = rig.Backup(f.Disk)
							}
						}
						end(f)
						backup.CopyOver(f.Disk)
						player = f.resumesWith(before)
						f.resolve(notInUse)
						f.has(player, last)
						f.has(f.game(), last)
					})
				})
			}
		}
	}
}

func TestOpenRefusesAServersFolderThatABackupWasCopiedOver(t *testing.T) {
	runUnopened(t, serverConfig(), func(f *fixture) {
		serve := func(amount int) rig.Files {
			f.open()
			for n := range 65 {
				f.fundedAccount(fmt.Sprint(n), amount)
			}
			f.close()
			return rig.Backup(f.Disk)
		}
		backup := serve(1)
		serve(2)
		backup.CopyOver(f.Disk)
		f.is(f.Open(f.Context()), savepoint.ErrOlderCopy)
	})
}

func TestTwoServersWhoseFoldersAreMergedAreToldAndTwoThatTakeTurnsAreNot(t *testing.T) {
	onTwoMachines(t, serverConfig(), func(_ *pair, desk, deck *fixture) {
		serve := func(f *fixture, amount int) {
			f.pass(time.Minute)
			f.open()
			for n := range 65 {
				f.fundedAccount(fmt.Sprint(n), amount)
			}
			f.close()
		}
		told := func() int {
			return len(eventsOf[event.JournalDamaged](desk)) + len(eventsOf[event.JournalDamaged](deck))
		}
		for turn := range 2 {
			serve(desk, 10+turn)
			rig.Backup(desk.Disk).CopyOver(deck.Disk)
			serve(deck, 20+turn)
			rig.Backup(deck.Disk).CopyOver(desk.Disk)
		}
		serve(desk, 30)
		serve(deck, 40)
		mustMatch(desk, told(), 0)
		rig.Backup(deck.Disk).CopyOver(desk.Disk)
		serve(desk, 50)
		mustMatch(desk, told(), 1)
	})
}
