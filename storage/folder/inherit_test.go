package folder

import (
	"slices"
	"strings"
	"testing"

	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

func TestWhatAKilledProcessLeftIsDurableAfterACleanClose(t *testing.T) {
	disk := crashfs.New()
	r := open(t, disk)
	r.save(ann, "first", "second")
	var killed *crashfs.FS
	disk.SetHook(func(call crashfs.Call) error {
		if call.Op == crashfs.Sync && killed == nil {
			killed = disk.Clone()
		}
		return nil
	})
	r.save(ann, "never acknowledged")

	open(t, killed).close() // without reading it
	open(t, killed).want(ann, "never acknowledged")
	open(t, killed.PowerCut(crashfs.DropAll)).want(ann, "never acknowledged")
}

func TestAJournalledRecordIsListedThoughItsFilesAreGone(t *testing.T) {
	disk := crashfs.New()
	r := open(t, disk)
	r.save(ann, "first")
	writes := []storage.Write{r.put(ann, "second"), r.put(arena, "map")}
	disk.Delete(paths(ann)[sideA])
	r.commit(writes...)
	if keys := r.keys(storage.Accounts); len(keys) != 1 || keys[0] != ann {
		t.Errorf("listed %v", keys)
	}
}

func TestACopyWhoseSyncFailedIsTheNextToBeOverwritten(t *testing.T) {
	for seed := range uint64(20) {
		disk := crashfs.New()
		r := open(t, disk)
		r.save(ann, "first", "acknowledged")
		disk.SetHook(func(call crashfs.Call) error {
			if call.Op == crashfs.Sync || call.Op == crashfs.Remove {
				return crashfs.ErrIO
			}
			return nil
		})
		if r.try(r.put(ann, "failed")) == nil {
			t.Fatal("a save without a sync succeeded")
		}
		r.close()
		disk.SetHook(nil)
		r.must(r.Open(vfs.With(t.Context(), disk), storage.Options{}))
		if !r.want(ann, "failed").Unsynced {
			t.Fatal("the failed copy counts as durable")
		}
		r.save(ann, "again")
		if path, _ := holder(disk, []byte("acknowledged")); path == "" {
			t.Fatal("the only safe copy was overwritten")
		}
		if found := open(t, disk.PowerCut(seed)).want(ann, "again"); found.Forked || found.Recovered {
			t.Fatalf("after a power cut: %+v", found)
		}
	}
}

func TestALaterRuntimeKnowsOfACopyWhoseSyncFailed(t *testing.T) {
	r := open(t, crashfs.New())
	r.save(ann, "first", "acknowledged")
	r.disk.SetHook(func(call crashfs.Call) error {
		if call.Op == crashfs.Sync || call.Op == crashfs.Remove {
			return crashfs.ErrIO
		}
		return nil
	})
	if r.try(r.put(ann, "failed")) == nil {
		t.Fatal("a save without a sync succeeded")
	}
	later := open(t, r.disk.Kill())
	if !later.want(ann, "failed").Unsynced {
		t.Fatal("the failed copy counts as durable")
	}
	later.save(ann, "again")
	later.close()
	if files := open(t, later.disk).disk.Files(testDir); slices.ContainsFunc(files, func(path string) bool { return strings.Contains(path, doubtPrefix) }) {
		t.Fatalf("the doubt has outlived its copy: %v", files)
	}
}
