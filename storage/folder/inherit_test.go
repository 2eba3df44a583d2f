package folder

import (
	"testing"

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
