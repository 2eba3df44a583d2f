package acceptance

import (
	"maps"
	"strings"
	"testing"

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

func TestTheNextToHaveAKeyGetsNoHistoryNameOrLetterThatComesBack(t *testing.T) {
	afterAnnHasGone(t, func(f *fixture, moved bool, before rig.Files) {
		f.playAccount(1)
		f.bringBack(before)
		f.open()
		newcomer := f.account("ann")
		f.has(newcomer, 1)
		mustMatch(f, len(f.versionsOfRecord(newcomer)), 0)
		owner, err := nickname.Owner(f.Context(), f.Runtime, "Zoe")
		if moved {
			f.ok(err)
			mustMatch(f, owner, "bea")
			f.has(f.account("bea"), 115)
		} else {
			f.is(err, savepoint.ErrNotFound)
		}

		// What the newcomer gets is their own, though the clock has not moved.
		f.done(goldMail.Send(f.Runtime, "ann", 1000, savepoint.IdempotencyKey("prize")))
		f.comesToHave(newcomer, 1001)
		f.done(newcomer.Reset())
		f.done(nickname.Claim(f.Runtime, "ann", "Newcomer"))
		f.restart()
		f.keptFor(f.versionsOfRecord(f.account("ann")), "reset")
		owner, err = nickname.Owner(f.Context(), f.Runtime, "Newcomer")
		f.ok(err)
		mustMatch(f, owner, "ann")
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
		owner, err := nickname.Owner(f.Context(), f.Runtime, "Zoe")
		f.ok(err)
		mustMatch(f, owner, "ann")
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
	afterAnnHasGone(t, func(f *fixture, _ bool, before rig.Files) {
		f.bringBack(before)
		f.open()
		mustMatch(f, f.files("id_ann"), nil)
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
