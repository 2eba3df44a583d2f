package folder

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

func TestMiddlingSavesLeaveTheJournalOnlyWhileItIsCrowded(t *testing.T) {
	const small, middling, large = 1000, 4000, 7000
	r := open(t, crashfs.New())
	r.journal.locked(func() { r.limits.crowded = 2 * middling }) // the upkeep reads the limits
	saved := map[storage.Key]string{}
	// Each save has company, since a lone one always goes to its file.
	goes := func(name string, size int, journalled bool) {
		t.Helper()
		key, data := storage.Key{Space: storage.Accounts, Name: "profile_id_" + name}, noise(size)
		saved[key] = string(data)
		r.must(errors.Join(r.Commit(t.Context(), []storage.Commit{
			{ID: newID(), Writes: []storage.Write{r.put(key, saved[key])}},
			{ID: newID(), Writes: []storage.Write{r.put(slot, "company")}},
		})...))
		if path, _ := holder(r.disk, data); strings.HasSuffix(path, ".sav") == journalled {
			t.Fatalf("%d bytes of %s went to %q, with %d unfolded", size, name, path, r.upkeep.overlay.Load())
		}
		after := open(t, r.disk.Clone().PowerCut(crashfs.DropAll))
		for key, data := range saved {
			after.want(key, data)
		}
	}
	goes("ann", middling, true)
	goes("bob", large, false)
	goes("cyd", middling, true)

	goes("dee", middling, false)
	goes("eve", small, true)
	goes("ann", middling, true) // or its entry would be replayed over the file

	r.must(r.pass(t.Context(), foldAll))
	goes("dee", middling, true)
}

func TestADeleteThatIsFinishedLaterStillRemovesTheNewerCopyLast(t *testing.T) {
	disk := twoCopies(t)
	disk.SetFree(0)
	r := open(t, disk)
	commit := storage.Commit{ID: newID(), Writes: []storage.Write{r.remove(slot)}}
	disk.SetHook(failing(crashfs.Remove, ".sav", crashfs.ErrIO))
	if err := r.Commit(t.Context(), []storage.Commit{commit})[0]; err == nil {
		t.Fatal("a delete that removed nothing succeeded")
	}
	var crashes []*crashfs.FS
	disk.SetHook(func(crashfs.Call) error {
		crashes = append(crashes, disk.Clone().PowerCut(crashfs.KeepAll))
		return nil
	})
	if landed, err := r.Settle(t.Context(), commit); !landed || err != nil {
		t.Fatalf("settled as %v, %v", landed, err)
	}
	disk.SetHook(nil)
	for _, crash := range crashes {
		if record, err := open(t, crash).Read(t.Context(), slot); !bytes.Equal(record.Data, []byte("newer")) && !errors.Is(err, storage.ErrNotFound) {
			t.Fatalf("a crash in the delete left %q, %v", record.Data, err)
		}
	}
}
