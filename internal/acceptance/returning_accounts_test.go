package acceptance

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder"
)

// These tests show that nothing of an erased or moved account comes back with its files.

// bringBack puts back those of some files that have gone since, as a sync that deletes nothing does.
func (f *fixture) bringBack(files rig.Files) {
	now := rig.Backup(f.Disk)
	maps.DeleteFunc(files, func(path string, _ []byte) bool { return now[path] != nil || !strings.HasSuffix(path, ".sav") })
	files.CopyOver(f.Disk)
}

// afterAnnHasGone gives ann gold, history, a name and a letter, and a second letter that waits. It then
// erases her or moves her to "bea", and closes the game. Her files from before are returned.
func afterAnnHasGone(t *testing.T, test func(f *fixture, moved bool, before rig.Files)) {
	for _, moved := range []bool{false, true} {
		run(t, indexedConfig(richest), func(f *fixture) {
			ann := f.fundedAccount("ann", 5)
			f.done(ann.Reset())
			f.done(ann.Restore(f.versionsOfRecord(ann)[0].ID))
			f.done(nickname.Claim(f.Runtime, "ann", "Zoe"))
			f.done(ann.Leave())
			f.done(goldMail.Send(f.Runtime, "ann", 10))
			f.close()
			before := rig.Backup(f.Disk)
			f.open()
			f.done(f.account("ann").Leave())
			f.done(goldMail.Send(f.Runtime, "ann", 100, savepoint.IdempotencyKey("prize")))
			f.close()
			maps.Copy(before, rig.Backup(f.Disk))
			f.open()
			if moved {
				f.done(f.Runtime.Rekey("ann", "bea"))
			} else {
				f.done(f.Runtime.Erase("ann"))
			}
			f.close()
			test(f, moved, before)
		})
	}
}

func TestTheNextToHaveAKeyGetsNoHistoryOrLetterThatComesBack(t *testing.T) {
	afterAnnHasGone(t, func(f *fixture, moved bool, before rig.Files) {
		f.pass(time.Minute)
		f.playAccount(1)
		f.bringBack(before)
		f.open()
		newcomer := f.account("ann")
		f.has(newcomer, 1)
		mustMatch(f, len(f.versionsOfRecord(newcomer)), 0)
		if moved {
			f.owns("bea", "Zoe")
			f.has(f.account("bea"), 115)
		}

		// What the newcomer gets is their own.
		f.done(goldMail.Send(f.Runtime, "ann", 1000, savepoint.IdempotencyKey("prize")))
		f.comesToHave(newcomer, 1001)
		f.done(newcomer.Reset())
		f.done(nickname.Claim(f.Runtime, "ann", "Newcomer"))
		f.restart()
		f.keptFor(f.versionsOfRecord(f.account("ann")), "reset")
		f.owns("ann", "Newcomer")
	})
}

func TestAnAccountThatMovesBackHasItsHistoryNameAndLetters(t *testing.T) {
	afterAnnHasGone(t, func(f *fixture, moved bool, before rig.Files) {
		if !moved {
			return
		}
		f.bringBack(before)
		f.open()
		f.done(f.Runtime.Rekey("bea", "ann"))
		f.restart()
		ann := f.account("ann")
		f.has(ann, 115)
		mustMatch(f, len(f.versionsOfRecord(ann)), 2)
		f.owns("ann", "Zoe")
	})
}

// The tool and the backups read a folder so, perhaps before the game next opens it.
func TestAReaderSeesNothingOfAnAccountThatComesBack(t *testing.T) {
	afterAnnHasGone(t, func(f *fixture, _ bool, before rig.Files) {
		f.bringBack(before)
		store := folder.New(rig.Dir)
		f.ok(store.Open(vfs.With(f.Context(), f.Disk), storage.Options{ReadOnly: true}))
		defer func() { f.ok(store.Close(f.Context())) }()
		hasNothing := func(reader storage.Reader) error {
			for _, space := range storage.Spaces() {
				for key, err := range reader.List(f.Context(), space, "") {
					if f.ok(err); key.Name == "profile_id_ann" {
						f.Errorf("it lists %v", key)
					}
				}
			}
			_, err := reader.Read(f.Context(), storage.Key{Space: storage.Accounts, Name: "profile_id_ann"})
			f.is(err, savepoint.ErrNotFound)
			return nil
		}
		f.ok(hasNothing(store))
		f.ok(store.Snapshot(f.Context(), hasNothing))
	})
}

func TestOpenRemovesAllThatComesBackOfAnErasedAccount(t *testing.T) {
	afterAnnHasGone(t, func(f *fixture, moved bool, before rig.Files) {
		f.playWith("cy")
		f.bringBack(before)
		f.open()
		mustMatch(f, f.files("id_ann"), nil)
		if !moved {
			f.done(nickname.Claim(f.Runtime, "cy", "Zoe"))
		}
	})
}

func TestAnIndexFollowsAnErasureAndAMoveThatArriveInPlay(t *testing.T) {
	onTwoMachines(t, indexedConfig(richest), func(_ *pair, desk, deck *fixture) {
		desk.open()
		desk.done(desk.fundedAccount("ann", 2).Leave())
		desk.done(desk.fundedAccount("bob", 1).Leave())
		desk.close()
		deck.bringBack(rig.Backup(desk.Disk))
		deck.open()
		deck.done(deck.Runtime.Erase("ann"))
		deck.done(deck.Runtime.Rekey("bob", "cy"))
		deck.close()
		desk.open()
		desk.top(richest, "{ann 2} {bob 1}")
		desk.bringBack(rig.Backup(deck.Disk))
		desk.hasNoConflict()
		desk.topComesTo(richest, "{cy 1}")
	})
}

func TestMailLeavesABoundedNumberOfFiles(t *testing.T) {
	run(t, serverConfig(), func(f *fixture) {
		ann := f.account("ann")
		for round := 1; round <= 3; round++ {
			for range 400 {
				goldMail.Send(f.Runtime, "ann", 1)
			}
			f.comesToHave(ann, 400*round)
		}
		f.close()
		mustMatch(f, len(f.files("delivered-")), 1000)
	})
}

// playWith opens the game, gives an account 1 gold, and quits.
func (f *fixture) playWith(account string) {
	f.Helper()
	f.open()
	f.fundedAccount(account, 1)
	f.close()
}

func TestAnAccountThatHasMovedThereAndBackOutlastsABackupFromBefore(t *testing.T) {
	afterAnnHasGone(t, func(f *fixture, moved bool, before rig.Files) {
		f.open()
		want := 115
		if moved {
			f.done(f.Runtime.Rekey("bea", "ann"))
		} else {
			want = 7
			f.fundedAccount("ann", want)
		}
		f.done(f.account("ann").Leave())
		f.close()
		before.CopyOver(f.Disk)
		f.open()
		f.restart()
		ann := f.account("ann")
		if f.has(ann, want); moved {
			f.keptFor(f.versionsOfRecord(ann), "reset")
		}
	})
}

func TestAMoveOnOneMachineLeavesTheOthersOwnAccountOfThatKeyItsHistoryAndName(t *testing.T) {
	onTwoMachines(t, serverConfig(), func(_ *pair, desk, deck *fixture) {
		deck.open()
		guest := deck.fundedAccount("guest", 5)
		deck.done(guest.Reset())
		deck.done(nickname.Claim(deck.Runtime, "guest", "Zoe"))
		deck.close()
		desk.pass(time.Minute)
		desk.playWith("guest")
		desk.open()
		desk.done(desk.Runtime.Rekey("guest", "ann"))
		desk.close()
		deck.pass(time.Minute)
		deck.playWith("guest")
		deck.bringBack(rig.Backup(desk.Disk))
		deck.open()
		deck.keptFor(deck.versionsOfRecord(deck.account("guest")), "reset")
		deck.owns("guest", "Zoe")
	})
}

func TestForwardingThatHasEndedDoesNotComeBackWithItsFile(t *testing.T) {
	runUnopened(t, serverConfig(), func(f *fixture) {
		f.playWith("ann")
		f.open()
		f.done(f.Runtime.Rekey("ann", "bea"))
		f.close()
		before := rig.Backup(f.Disk)
		f.open()
		f.done(f.Runtime.Erase("ann"))
		f.close()
		f.bringBack(before)
		f.open()
		f.done(goldMail.Send(f.Runtime, "ann", 10))
		f.pass(time.Minute)
		f.has(f.account("bea"), 1)
		f.has(f.account("ann"), 10)
	})
}

func TestAMovedAccountReachesTheOtherMachineThoughACrashFollows(t *testing.T) {
	onTwoMachines(t, serverConfig(), func(p *pair, desk, deck *fixture) {
		desk.playWith("ann")
		p.sync()
		desk.open()
		desk.done(desk.Runtime.Rekey("ann", "bea"))
		desk.Kill()
		p.sync()
		deck.open()
		deck.has(deck.account("bea"), 1)
	})
}

func TestAMoveOnOneMachineLeavesTheOthersOlderAccountOfThatKey(t *testing.T) {
	onTwoMachines(t, serverConfig(), func(_ *pair, desk, deck *fixture) {
		deck.playAccount(5)
		desk.pass(time.Minute)
		desk.playAccount(1, 2, 3)
		desk.open()
		desk.done(desk.Runtime.Rekey("ann", "bea"))
		desk.close()
		deck.bringBack(rig.Backup(desk.Disk))
		deck.open()
		deck.has(deck.account("ann"), 5)
		deck.has(deck.account("bea"), 3)
	})
}
