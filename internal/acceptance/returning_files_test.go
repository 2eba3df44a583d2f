package acceptance

import (
	"context"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/storage/folder"
)

// These tests show what becomes of files that were removed on purpose, when a sync brings them back.

func TestPrunedVersionsThatComeBackArePrunedAgainQuietly(t *testing.T) {
	runUnopened(t, savepoint.Config{History: everySaveKept}, func(f *fixture) {
		f.session(time.Minute, "story", 1, 2, 3, 4, 5, 6)
		pruned := rig.Backup(f.Disk)
		maps.DeleteFunc(pruned, func(path string, _ []byte) bool { return !strings.Contains(path, "history") })
		f.session(time.Minute, "story", 7, 8, 9, 10, 11, 12)
		kept := len(f.files("history"))
		pruned.CopyOver(f.Disk)
		mustMatch(f, len(f.files("history")), 2*kept)
		f.session(time.Minute, "story", 13)
		mustMatch(f, len(f.files("history")), kept)
		mustMatch(f, eventsOf[event.Notice](f), nil)
		f.open()
		f.done(f.game().Restore("story", f.versionsOfSlot("story")[4].ID))
		f.slotHolds("story", 8)
	})
}

func TestADeletedNamedProfileStaysDeletedWhenItsFilesComeBack(t *testing.T) {
	run(t, underNames, func(f *fixture) {
		f.localUser(0)
		bea := f.createNamed("Bea")
		f.restart()
		before := rig.Backup(f.Disk)
		f.done(f.Runtime.Profiles(0).Delete(bea))
		f.close()
		before.CopyOver(f.Disk)
		f.open()
		f.profileNamesAre("Player 1")
		f.hasNoConflict()
	})
}

func TestAnAccountThatWasErasedOnAFullDiskStaysErasedWhenItsFilesComeBack(t *testing.T) {
	runUnopened(t, noAutosave, func(f *fixture) {
		f.playAccount(1, 2, 3)
		before := rig.Backup(f.Disk)
		f.Disk.SetFree(0)
		f.open()
		f.done(f.Runtime.Erase("ann"))
		f.close()
		f.Disk.SetFree(1 << 30)
		before.CopyOver(f.Disk)
		f.open()
		mustMatch(f, f.accountKeys(), nil)
	})
}

func TestALetterThatASyncBringsBackIsNotAppliedAgain(t *testing.T) {
	run(t, serverConfig(), func(f *fixture) {
		f.done(goldMail.Send(f.Runtime, "ann", 1))
		f.done(goldMail.Send(f.Runtime, "ann", 10, savepoint.IdempotencyKey("prize")))
		f.close()
		letters := rig.Backup(f.Disk)
		maps.DeleteFunc(letters, func(path string, _ []byte) bool { return !strings.Contains(path, "mail") })
		for range 3 {
			f.open()
			f.has(f.account("ann"), 11)
			f.close()
			mustMatch(f, f.files("mail"), nil)
			f.pass(30 * 24 * time.Hour) // longer than a key is kept
			letters.CopyOver(f.Disk)
		}
	})
}

func TestALetterThatComesBackWithTheProfileFromBeforeItIsApplied(t *testing.T) {
	runUnopened(t, serverConfig(), func(f *fixture) {
		f.playAccount(1)
		f.open()
		f.done(goldMail.Send(f.Runtime, "ann", 10))
		f.close()
		backup := rig.Backup(f.Disk)
		f.playAccount(500)
		backup.CopyOver(f.Disk)
		f.open()
		f.has(f.account("ann"), 11)
	})
}

func TestAnErasedAccountIsNotAdoptedWhoeverErasedItOnAFullDiskOrNot(t *testing.T) {
	adopt := func(_ context.Context, _ string, s *savepoint.State) error { return giveGold(100)(s) }
	for _, full := range []bool{false, true} {
		runUnopened(t, serverConfig(), func(f *fixture) {
			f.playAccount(1, 2)
			if full {
				f.Config.Adopt = adopt
				f.Disk.SetFree(0)
			}
			f.open()
			if full {
				f.fails(f.Runtime.Erase("ann"), savepoint.ErrLowStorage) // for want of its mark
				mustMatch(f, f.accountKeys(), nil)
				f.Disk.SetFree(1 << 30)
			}
			f.done(f.Runtime.Erase("ann"))
			f.Config.Adopt = adopt
			f.restart()
			f.has(f.account("ann"), 0)
		})
	}
}

func TestABackupThatIsCopiedOverLeavesNoAccountWithoutItsName(t *testing.T) {
	run(t, serverConfig(), func(f *fixture) {
		claim := func(account, value string) { f.done(nickname.Claim(f.Runtime, account, value)) }
		f.fundedAccount("ann", 1)
		f.fundedAccount("bob", 2)
		claim("ann", "Zoë")
		claim("bob", "Yan")
		f.close()
		before := rig.Backup(f.Disk)
		f.open()
		claim("ann", "Between")
		claim("bob", "Zoë")
		claim("ann", "Yan")
		f.close()
		before.CopyOver(f.Disk)
		f.open()
		for _, account := range []string{"ann", "bob"} {
			value, err := nickname.Of(f.Context(), f.Runtime, account)
			f.ok(err)
			f.fails(nickname.Claim(f.Runtime, "stranger", value), savepoint.ErrInUse)
		}
	})
}

func TestABackupThatIsCopiedOverKeepsTheLetterOfAnAccountUnderAKeyThatWasErased(t *testing.T) {
	run(t, serverConfig(), func(f *fixture) {
		f.done(f.fundedAccount("ann", 1).Leave())
		f.done(f.Runtime.Erase("ann"))
		f.pass(time.Second)
		f.done(f.fundedAccount("ann", 2).Leave())
		f.done(goldMail.Send(f.Runtime, "ann", 100))
		f.close()
		before := rig.Backup(f.Disk)
		f.open()
		f.has(f.account("ann"), 102)
		f.close()
		before.CopyOver(f.Disk)
		f.open()
		f.has(f.account("ann"), 102)
	})
}

func TestSavepointsOwnCopyPutOverTheFolderKeepsTheNameAndForwardingOfAKeyThatWasUsedBefore(t *testing.T) {
	run(t, serverConfig(), func(f *fixture) {
		for _, key := range []string{"ann", "bob"} {
			f.done(f.fundedAccount("guest", 1).Leave())
			f.done(f.Runtime.Rekey("guest", key))
			f.done(nickname.Claim(f.Runtime, "cy", "Before "+key))
			f.done(f.Runtime.Erase("cy"))
			f.pass(time.Second)
		}
		f.done(nickname.Claim(f.Runtime, "cy", "Zoë"))
		elsewhere := crashfs.New()
		f.ok(f.Runtime.Backup(vfs.With(f.Context(), elsewhere), folder.New(rig.Dir)))
		f.close()
		rig.Backup(elsewhere).CopyOver(f.Disk)
		f.open()
		f.owns("cy", "Zoë")
		f.done(goldMail.Send(f.Runtime, "guest", 100))
		f.has(f.account("bob"), 101)
	})
}
