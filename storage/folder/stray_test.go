package folder

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// outlastsASync has another machine's saves replace both of Ann's copies, and looks for this one's last.
func outlastsASync(t *testing.T, disk *crashfs.FS, last string) bool {
	other := open(t, crashfs.New())
	other.save(ann, "theirs 1", "theirs 2", "theirs 3")
	for _, path := range paths(ann) {
		data, _ := other.disk.Get(path)
		disk.Put(path, data)
	}
	r := openAsAGameDoes(t, disk, storage.Options{})
	for _, key := range r.keys(storage.History) {
		if found, _ := r.Read(t.Context(), key); string(found.Data) == last {
			return true
		}
	}
	return false
}

func savedTwiceAndFoldedOnce(t *testing.T) *rig {
	r := open(t, crashfs.New())
	r.journal.locked(func() { r.limits.spared = 1 }) // the upkeep reads the limits
	r.save(ann, "first")
	r.must(r.pass(t.Context(), foldAll))
	r.save(ann, "last")
	return r
}

func TestAnAccountOutlastsAPowerCutAnywhereInItsFoldAndThenASync(t *testing.T) {
	r := savedTwiceAndFoldedOnce(t)
	var mu sync.Mutex
	cuts := map[string]*crashfs.FS{}
	r.disk.SetHook(func(call crashfs.Call) error {
		mu.Lock()
		defer mu.Unlock()
		cuts[fmt.Sprint(call)] = r.disk.Clone().PowerCut(crashfs.DropAll)
		return nil
	})
	r.must(r.pass(t.Context(), foldAll))
	r.disk.SetHook(nil)
	for call, disk := range cuts {
		if !outlastsASync(t, disk, "last") {
			t.Errorf("the last save is lost after a cut at %s", call)
		}
	}
}

func TestASpareCopyOfAnAccountThatFailsIsWrittenAtClose(t *testing.T) {
	r := savedTwiceAndFoldedOnce(t)
	r.disk.SetHook(func(call crashfs.Call) error {
		if strings.Contains(call.Path, tempPrefix) {
			return crashfs.ErrIO
		}
		return nil
	})
	r.must(r.pass(t.Context(), foldAll))
	r.disk.SetHook(nil)
	if r.close(); r.noticed(storage.UpkeepFailed) == nil || !outlastsASync(t, r.disk, "last") {
		t.Error("nobody was told, or the last save is lost")
	}
}
