package acceptance

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
)

// pay moves one gold, in one commit of both players.
func (f *fixture) pay(from, to *savepoint.Player) *savepoint.Op {
	return f.Runtime.Transact(func(tx *savepoint.Tx) error {
		return errors.Join(giveGold(-1)(tx.Of(from)), giveGold(1)(tx.Of(to)))
	}, from, to)
}

func TestNoSaveSucceedsWhileTheFolderIsGone(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		ann, bob, player := f.fundedAccount("ann", 10), f.fundedAccount("bob", 10), f.localUser(0)
		f.beginWith(1)
		f.give(player, 1)
		f.Disk.Move(rig.Dir, "bin")
		f.Disk.Put(rig.Dir+"/notes.txt", []byte("another folder of that name"))
		f.fails(f.pay(ann, bob), savepoint.ErrStorageFailed)
		f.fails(f.game().Save("story"), savepoint.ErrStorageFailed)
		f.is(f.Runtime.Health(), savepoint.ErrStorageFailed)
		if f.Runtime.Close(f.Context()) == nil {
			f.Fatal("Close succeeded")
		}
	})
}

func TestCloseFailsWithoutTheFolderEvenWithNothingToSave(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		f.fundedAccount("ann", 10)
		f.Disk.Move(rig.Dir, "bin")
		f.is(f.Runtime.Close(f.Context()), savepoint.ErrStorageFailed)
	})
}

func TestHealthFailsWhileTheFolderIsAwayEvenWithNothingToSave(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		ann := f.fundedAccount("ann", 10)
		f.pass(5 * time.Minute)
		f.Disk.Move(rig.Dir, "away")
		f.pass(time.Minute)
		f.is(f.Runtime.Health(), savepoint.ErrStorageFailed)
		f.Disk.Move("away", rig.Dir)
		f.give(ann, 11)
		f.done(ann.Save())
		f.ok(f.Runtime.Health())
	})
}

func TestNobodyIsNewWhileTheFolderIsAway(t *testing.T) {
	for _, who := range []savepoint.Who{savepoint.Account("ann"), savepoint.LocalUser(0)} {
		run(t, noAutosave, func(f *fixture) {
			f.give(f.join(who), 1000)
			f.restart()
			f.Disk.Move(rig.Dir, "away")
			p := f.Runtime.Join(who)
			f.fails(p.Loaded(), savepoint.ErrStorageFailed)
			f.Disk.Move("away", rig.Dir)
			f.done(p.Leave())
			f.has(f.join(who), 1000)
		})
	}
}

func TestAFolderThatIsEmptiedInPlayGetsAllThatTheRuntimeHolds(t *testing.T) {
	runUnopened(t, noAutosave, func(f *fixture) {
		f.session(time.Minute, "story", 7)
		f.goOn()
		f.game().SetAutosave(true)
		f.fundedAccount("idle", 3)
		f.done(f.pay(f.fundedAccount("ann", 10), f.fundedAccount("bob", 10)))
		f.remove("")
		f.close()
		f.resumesWith(7)
		f.has(f.account("idle"), 3)
		f.has(f.account("bob"), 11)
	})
}

func TestASaveIntoARemovedJournalSurvivesAPowerCut(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		ann, bob := f.fundedAccount("ann", 10), f.fundedAccount("bob", 10)
		f.done(f.pay(ann, bob))
		f.remove("@journal")
		f.done(f.pay(ann, bob))
		f.crash()
		f.has(f.account("ann"), 8)
		f.has(f.account("bob"), 12)
	})
}

func TestTwoRuntimesLoseNothingWhenTheLockIsRemoved(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		first := f.localUser(0)
		f.remove("@lock")
		other := &fixture{f.T, rig.New(f.Config)}
		other.Disk = f.Disk
		other.open()
		f.pass(time.Second)
		other.give(other.localUser(0), 2)
		f.give(first, 1)
		f.fails(first.Save(), savepoint.ErrInUse)
		other.close()
		f.done(first.Save())
		f.has(first, 1)
		f.resolve(notInUse)
		f.has(first, 2)
	})
}

func TestAJournalThatIsCutBlankedOrRemovedIsReported(t *testing.T) {
	for name, spoil := range map[string]func([]byte) []byte{
		"cut in half": func(data []byte) []byte { return data[:len(data)/2] },
		"blanked":     func(data []byte) []byte { return make([]byte, len(data)) },
		"removed":     func([]byte) []byte { return nil },
	} {
		t.Run(name, func(t *testing.T) {
			run(t, noAutosave, func(f *fixture) {
				ann, bob := f.fundedAccount("ann", 10), f.fundedAccount("bob", 10)
				for range 20 {
					f.done(f.pay(ann, bob))
				}
				f.Kill()
				for path, data := range f.contents("@journal") {
					if f.Disk.Delete(path); spoil([]byte(data)) != nil {
						f.Disk.Put(path, spoil([]byte(data)))
					}
				}
				f.open()
				f.crash()
				mustMatch(f, len(eventsOf[event.JournalDamaged](f)), 1)
			})
		})
	}
}

func TestTradesGoOnWhereTheJournalWouldFillTheDisk(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		ann, bob := f.fundedAccount("ann", 1000), f.fundedAccount("bob", 0)
		f.Disk.SetFree(1 << 20)
		for range 600 { // each takes 4 KiB of the journal
			f.done(f.pay(ann, bob))
		}
		f.crash()
		f.has(f.account("bob"), 600)
	})
}

func TestADiskWithNoRoomForANameOpensLoadsAndDeletes(t *testing.T) {
	runUnopened(t, noAutosave, func(f *fixture) {
		f.session(time.Minute, "story", 7)
		f.open()
		f.fundedAccount("ann", 1)
		f.close()
		before := len(f.files(""))
		f.failDisk(crashfs.ErrFull, func(call crashfs.Call) bool {
			_, exists := f.Disk.Get(call.Path)
			return (call.Op == crashfs.Lock || call.Op == crashfs.Create) && !exists && len(f.files("")) >= before
		})
		f.open()
		f.slotHolds("story", 7)
		f.done(f.Runtime.Erase("ann"))
		f.done(f.game().Delete("story"))
		f.crash()
		f.slotsAre()
		mustMatch(f, []int{len(f.files("slot_story@")), len(f.files("id_ann"))}, []int{1, 0})
	})
}

func TestSavesWorkWhereAFolderCannotBeSynced(t *testing.T) {
	runUnopened(t, noAutosave, func(f *fixture) {
		f.failDisk(syscall.EINVAL, func(call crashfs.Call) bool { return call.Op == crashfs.SyncDir })
		f.session(time.Minute, "story", 7)
		f.resumesWith(7)
	})
}

func TestCloseDoesNotSyncOtherProgramsWrites(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		f.fundedAccount("ann", 1)
		f.Kill()
		f.open()
		for i := range 12 {
			f.done(f.pay(f.account(strings.Repeat("a", i+1)), f.account(strings.Repeat("b", i+1))))
		}
		f.stallDisk(func(call crashfs.Call) bool { return call.Op == crashfs.SyncVolume })
		f.close()
	})
}

func TestAWriteFollowsSymbolicLinksAndSparesHardLinks(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	f := &fixture{t, rig.New(savepoint.Config{Dir: dir, Game: savepoint.Schema{gold}})}
	f.Disk = nil
	save := func(amounts ...int) {
		f.open()
		f.beginWith(0)
		for _, amount := range amounts {
			f.saveGold("story", amount)
		}
		f.close()
	}
	read := func(path string) string {
		data, err := os.ReadFile(path)
		f.ok(err)
		return string(data)
	}
	save(1, 2)
	a, b := filepath.Join(dir, "save_slot_story_a.sav"), filepath.Join(dir, "save_slot_story_b.sav")
	backup, target := filepath.Join(elsewhere, "backup"), filepath.Join(elsewhere, "target")
	if err := errors.Join(os.Link(a, backup), os.Rename(b, target), os.Symlink(target, b)); err != nil {
		t.Skipf("this system makes no links: %v", err)
	} else if _, err := os.Readlink(b); err != nil {
		t.Skipf("this system only claims to make links, as Wine does: %v", err)
	}
	backedUp, linked := read(backup), read(target)
	save(3, 4)
	mustMatch(f, []bool{read(backup) == backedUp, read(a) == backedUp, read(target) == linked, read(target) == read(b)}, []bool{true, false, false, true})
}

func TestAnAccountThatArrivesInPlayIsKeptBeforeItIsOverwritten(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		desk.open()
		ann := desk.fundedAccount("ann", 1)
		desk.pass(2 * time.Second)
		p.sync()
		deck.open()
		deck.fundedAccount("ann", 50)
		deck.close()
		p.sync()
		for amount := 2; amount <= 3; amount++ {
			desk.give(ann, amount)
			desk.done(ann.Save())
			desk.pass(2 * time.Second)
		}
		mustMatch(desk, len(eventsOf[event.Forked](desk)), 1)
		desk.done(ann.Restore(desk.keptFor(desk.versionsOfRecord(ann), "fork")))
		desk.has(ann, 50)
	})
}
