package acceptance

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder"
	"github.com/savepoint-runtime/savepoint/storage/memstore"
)

func (f *fixture) backUp(to storage.Store) error {
	return f.Runtime.Backup(vfs.With(f.Context(), f.Disk), to)
}

// switchToBackup closes the runtime, if there is one, and opens another on a backup.
func (f *fixture) switchToBackup(backup storage.Store) error {
	if f.Runtime != nil {
		f.close()
	}
	f.Configure = func(c *savepoint.Config) { c.Storage = backup }
	return f.Open(f.Context())
}

func (f *fixture) accountSavedWith(key string, amount int) *savepoint.Player {
	p := f.account(key)
	f.give(p, amount)
	f.done(p.Save())
	return p
}

func TestBackupHoldsOneInstantWhileTradesGoOn(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		ann := f.accountSavedWith("ann", 10)
		bank := f.Runtime.OpenWorld("bank")
		f.done(bank.Loaded())
		// The backup has listed the accounts by then, and has yet to see the worlds.
		var once atomic.Bool
		release := f.stallDisk(func(call crashfs.Call) bool {
			return filepath.Base(call.Path) == "worlds" && call.Op == crashfs.ReadDir && !once.Swap(true)
		})
		backup, result := memstore.New(), make(chan error)
		go func() { result <- f.backUp(backup) }()
		synctest.Wait()
		if !once.Load() {
			f.Fatal("the backup was not held up")
		}
		f.done(f.Runtime.Transact(func(tx *savepoint.Tx) error {
			gold.Set(tx.Of(ann), 3)
			gold.Set(tx.Of(bank), 7)
			return nil
		}, ann, bank))
		release()
		f.ok(<-result)

		f.ok(f.switchToBackup(backup))
		f.has(f.account("ann"), 10)
		bank = f.Runtime.OpenWorld("bank")
		f.done(bank.Loaded())
		f.has(bank, 0)
	})
}

func TestBackupCutOffAtAnyCallIsRefusedOrWholeAndResumes(t *testing.T) {
	for call, finished := 0, false; !finished; call += 3 {
		run(t, savepoint.Config{}, func(f *fixture) {
			f.accountSavedWith("ann", 1)
			f.accountSavedWith("bob", 2)
			f.restart()
			f.Disk.StopAt(call)
			finished = f.backUp(folder.New("backup")) == nil && !f.Disk.Stopped()
			f.CutPower(uint64(call))

			// What opens is either untouched or whole.
			err := f.switchToBackup(folder.New("backup"))
			if err != nil {
				f.is(err, savepoint.ErrDamaged)
			} else if !f.account("ann").IsNew() || !f.account("bob").IsNew() {
				f.has(f.account("ann"), 1)
				f.has(f.account("bob"), 2)
				return
			}
			if finished {
				f.Fatal("a backup that reported success is not whole")
			}
			f.ok(f.switchToBackup(nil))
			f.done(f.Runtime.Erase("ann"))
			f.accountSavedWith("bob", 5)
			f.ok(f.backUp(folder.New("backup")))
			f.ok(f.switchToBackup(folder.New("backup")))
			f.has(f.account("bob"), 5)
			if !f.account("ann").IsNew() {
				f.Fatalf("cut at call %d: the resumed backup holds an account that was erased", call)
			}
		})
	}
}

func TestBackupNeverOverwrites(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		ann := f.accountSavedWith("ann", 1)
		f.ok(f.backUp(folder.New("backup")))
		f.give(ann, 2)
		f.done(ann.Save())
		f.is(f.backUp(folder.New("backup")), savepoint.ErrInvalidInput)
		f.is(f.backUp(folder.New("saves")), savepoint.ErrInUse)
		f.is(f.backUp(nil), savepoint.ErrInvalidInput)
		closed := f.Runtime
		f.ok(f.switchToBackup(folder.New("backup")))
		f.has(f.account("ann"), 1)
		f.is(closed.Backup(f.Context(), memstore.New()), savepoint.ErrClosed)
	})
}

func TestBackupKeepsADamagedProfileDamaged(t *testing.T) {
	live, backup := memstore.New(), memstore.New()
	run(t, savepoint.Config{Storage: live}, func(f *fixture) {
		f.accountSavedWith("ann", 1)
		f.accountSavedWith("bob", 2)
		live.Damage(names.Account("ann"))
		f.is(f.backUp(backup), savepoint.ErrDamaged)
		f.ok(f.switchToBackup(backup))
		f.fails(f.Runtime.Join(savepoint.Account("ann")).Loaded(), savepoint.ErrDamaged)
		f.has(f.account("bob"), 2)
	})
}

func TestBackupNoticesARecordThatReadsBackChanged(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		f.accountSavedWith("ann", 1)
		backup := memstore.New()
		backup.SetHooks(memstore.Hooks{BeforeCommit: func(_ context.Context, commit storage.Commit) error {
			if write := &commit.Writes[0]; write.Key.Space == storage.Accounts {
				write.Data = [][]byte{[]byte("something else")}
			}
			return nil
		}})
		f.is(f.backUp(backup), savepoint.ErrStorageFailed)
		f.is(f.switchToBackup(backup), savepoint.ErrDamaged)
	})
}

func TestBackupOfARunWhoseNewestCopyIsDamagedStillLoads(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		f.done(f.game().StartRun("iron", "cave"))
		f.game().SetAutosave(false)
		f.restart()
		f.done(f.game().Load("iron"))
		f.give(f.game(), 2)
		f.restart()
		rig.DropSpares(f.Disk, "")
		f.Disk.Damage(f.files("slot_iron_b")[0], 100)
		f.ok(f.backUp(folder.New("backup")))
		f.ok(f.switchToBackup(folder.New("backup")))
		f.done(f.game().Load("iron"))
		f.has(f.game(), 0)
	})
}

func TestBackupOfPerUserFoldersHoldsThoseWhoAreSignedOutToo(t *testing.T) {
	people := []string{"Ann Lee", "bob"}
	run(t, savepoint.Config{Storage: folder.PerUser("saves")}, func(f *fixture) {
		player := f.Runtime.Join(savepoint.LocalUser(0))
		for i, person := range people {
			f.done(f.Runtime.SignIn(0, person))
			f.give(player, i+1)
			f.done(player.Save())
		}
		f.is(f.backUp(folder.New("backup")), savepoint.ErrInvalidInput)
		f.ok(f.backUp(folder.PerUser("backup")))
		f.ok(f.switchToBackup(folder.PerUser("backup")))
		for i, person := range people {
			f.done(f.Runtime.SignIn(i, person))
			f.has(f.join(savepoint.LocalUser(i)), i+1)
		}
	})
}

type unlistedPeople struct{ *memstore.Store }

func (unlistedPeople) ForUser(string) storage.Store { return memstore.New() }

func TestBackupRefusesAStorageWhosePeopleItCannotList(t *testing.T) {
	run(t, savepoint.Config{Storage: unlistedPeople{memstore.New()}}, func(f *fixture) {
		f.is(f.backUp(folder.PerUser("backup")), savepoint.ErrInvalidInput)
	})
}

func TestCloseEndsABackupThatIsUnderWay(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		for i := range 3 {
			f.accountSavedWith(fmt.Sprint(i), i+1)
		}
		backup := memstore.New()
		backup.SetHooks(memstore.Hooks{Read: func(ctx context.Context, key storage.Key) error {
			if key.Space == storage.Accounts {
				<-ctx.Done()
			}
			return context.Cause(ctx)
		}})
		result := make(chan error)
		go func() { result <- f.backUp(backup) }()
		synctest.Wait()
		f.close()
		if err := <-result; !errors.Is(err, savepoint.ErrClosed) {
			f.Fatalf("got %v, want ErrClosed", err)
		}
	})
}

// saveAccountsWith is a run in which each of some accounts ends with an amount.
func (f *fixture) saveAccountsWith(from, to, amount int) {
	f.Helper()
	for n := from; n < to; n++ {
		p := f.account(fmt.Sprint("player-", n))
		f.ok(p.Update(func(s *savepoint.State) error {
			gold.Set(s, amount)
			return nil
		}))
	}
	f.restart()
}

// backupFiles makes a backup, and returns its files under the paths of the save folder.
func (f *fixture) backupFiles() rig.Files {
	f.Helper()
	const dir = "/kept"
	f.ok(f.backUp(folder.New(dir)))
	files := rig.Files{}
	for _, path := range f.Disk.Files(dir) {
		if strings.HasSuffix(path, ".sav") {
			files[filepath.Join(rig.Dir, path[len(dir):])], _ = f.Disk.Get(path)
		}
	}
	return files
}

// refusesToOpenUnder closes the runtime, and copies a backup over its folder.
func (f *fixture) refusesToOpenUnder(backup rig.Files) {
	f.Helper()
	f.close()
	backup.CopyOver(f.Disk)
	if err := f.Open(f.Context()); !errors.Is(err, savepoint.ErrOlderCopy) {
		f.Fatalf("Open gave %v", err)
	}
}

func TestALargeBackupThatIsCopiedOverAFolderIsRefused(t *testing.T) {
	for name, atOnce := range map[string]int{"of a server": 80, "whose runs were all small": 40} {
		t.Run(name, func(t *testing.T) {
			run(t, savepoint.Config{}, func(f *fixture) {
				for from := 0; from < 80; from += atOnce {
					f.saveAccountsWith(from, from+atOnce, 1)
				}
				f.saveAccountsWith(0, 2, 2)
				backup := f.backupFiles() // it is made after the last run began, as a recovery is
				f.refusesToOpenUnder(backup)
			})
		})
	}
}

func TestAServerThatRunsOnABackupNoticesOlderFilesToo(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		f.saveAccountsWith(0, 80, 1)
		backup := f.backupFiles()
		f.close()
		for _, path := range f.Disk.Files(rig.Dir) {
			f.Disk.Delete(path)
		}
		backup.CopyOver(f.Disk)
		f.open()
		f.saveAccountsWith(0, 2, 2)
		f.refusesToOpenUnder(backup)
	})
}

func TestASmallBackupThatIsCopiedOverAFolderLoadsWhole(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		f.saveAccountsWith(0, 3, 1)
		backup := f.backupFiles()
		f.saveAccountsWith(0, 2, 2)
		f.saveAccountsWith(1, 3, 3)
		f.close()
		backup.CopyOver(f.Disk)
		f.open()
		for n := range 3 {
			f.has(f.account(fmt.Sprint("player-", n)), 1)
		}
	})
}
