package folder

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// many is just enough accounts for a server.
const many = 65

func backupOf(disk *crashfs.FS) map[string][]byte {
	files := map[string][]byte{}
	for _, path := range disk.Files(testDir) {
		if strings.HasSuffix(path, ".sav") {
			files[path], _ = disk.Get(path)
		}
	}
	return files
}

func copyOver(disk *crashfs.FS, files map[string][]byte) {
	for path, data := range files {
		disk.Put(path, data)
	}
}

// session is a run that saves some accounts.
func session(t *testing.T, disk *crashfs.FS, accounts int, version string) *crashfs.FS {
	r := openAsAGameDoes(t, disk, storage.Options{})
	r.saveAccounts(0, accounts, version)
	r.close()
	return disk
}

func refusal(disk *crashfs.FS) error {
	r, err := tryOpen(disk, testDir, storage.Options{})
	r.close()
	return err
}

func TestABackupOverAGamesAccountsLoadsWholeAndTheLaterSavesAreKept(t *testing.T) {
	disk := session(t, session(t, crashfs.New(), 2, "first"), 1, "second")
	backup := backupOf(disk)
	copyOver(session(t, disk, 2, "later"), backup)
	r := openAsAGameDoes(t, disk, storage.Options{})
	r.wantAccounts(0, 1, "second")
	r.wantAccounts(1, 2, "first")
	var kept []string
	for _, key := range r.keys(storage.History) {
		found, _ := r.Read(t.Context(), key)
		kept = append(kept, string(found.Data))
	}
	if slices.Sort(kept); !slices.Equal(kept, []string{profileOf(0, "later"), profileOf(1, "later")}) {
		t.Fatalf("History has %q", kept)
	}
}

func TestABackupOverAServersFolderIsRefusedUntilAFileIsRemoved(t *testing.T) {
	laterRuns := map[string]func(*crashfs.FS){
		"a busy run":  func(disk *crashfs.FS) { session(t, disk, many, "later") },
		"a quiet run": func(disk *crashfs.FS) { session(t, disk, 1, "later") },
		"a run whose disk failed at first": func(disk *crashfs.FS) {
			r := openAsAGameDoes(t, disk, storage.Options{})
			disk.SetHook(failing(crashfs.Create, tempPrefix, crashfs.ErrFull))
			r.saveAccounts(0, many, "later")
			disk.SetHook(nil)
			r.close()
		},
	}
	for name, later := range laterRuns {
		disk := session(t, crashfs.New(), many, "first")
		backup := backupOf(disk)
		later(disk)
		copyOver(disk, backup)
		before, path := backupOf(disk), layout{testDir, storage.DefaultNamespace}.work("era.sav")
		if err := refusal(disk); !errors.Is(err, errs.OlderCopy) || !strings.Contains(err.Error(), "save@era.sav") {
			t.Fatalf("after %s, Open gave %v", name, err)
		}
		reader := openWith(t, disk, testDir, storage.Options{ReadOnly: true})
		if reader.noticed(storage.JournalDamaged) == nil || !maps.EqualFunc(before, backupOf(disk), bytes.Equal) {
			t.Fatalf("after %s, a reader was not told, or files have changed", name)
		}
		damaged := disk.Clone()
		damaged.Damage(path, 0)
		disk.Delete(path)
		if err := errors.Join(refusal(damaged), refusal(session(t, disk, 1, "on"))); err != nil {
			t.Fatal(err)
		}
	}
}

func TestNoPowerCutOrFailureMakesAServersFolderSeemCopiedOver(t *testing.T) {
	first := session(t, crashfs.New(), many, "first")
	for target, reached := 1, true; reached; target++ {
		r, count := open(t, first.Clone()), 0
		r.disk.SetHook(func(call crashfs.Call) error {
			for _, seed := range []uint64{crashfs.DropAll, crashfs.KeepAll, crashfs.ZeroData, crashfs.KeepData, mixed(call)} {
				if !reads(call) && count >= target-1 {
					r.must(refusal(r.disk.Clone().PowerCut(seed)))
				}
			}
			if count++; count == target {
				return crashfs.ErrIO
			}
			return nil
		})
		r.beginEra()
		r.disk.SetHook(nil)
		r.must(refusal(r.disk.Clone().PowerCut(crashfs.DropAll)))
		reached = count >= target
	}
}

func TestAStandbyTakesNewerFilesAndChecksItsIndexesFirst(t *testing.T) {
	primary, standby := session(t, crashfs.New(), many, "first"), crashfs.New()
	copyOver(standby, backupOf(primary))
	session(t, primary, many, "later")
	for _, movedOn := range []bool{false, true} {
		r := open(t, standby)
		if r.indexes.distrusted.Load() != movedOn {
			t.Fatalf("the first answer waits for a check: %v", !movedOn)
		}
		r.close()
		copyOver(standby, backupOf(primary))
	}
	open(t, standby).wantAccounts(0, many, "later")
}

func TestALogThatIsMissingAtOpenIsReportedUntilAWriterHasBeenTold(t *testing.T) {
	disk := withLog(t)
	disk.Delete(logPath)
	for i, readOnly := range []bool{true, false, false} {
		r := openWith(t, disk, testDir, storage.Options{ReadOnly: readOnly})
		if err := r.noticed(storage.JournalDamaged); (err != nil) != (i < 2) {
			t.Fatalf("Open %d reported %v", i, err)
		}
		r.close()
	}
}
