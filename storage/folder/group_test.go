package folder

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

func TestCallsThatWaitForTheDiskShareSyncsAndAllLand(t *testing.T) {
	const calls, size = 40, 2000
	synctest.Test(t, func(t *testing.T) {
		disk := crashfs.New()
		r := open(t, disk)
		r.commit(r.put(ann, "starts"), r.put(bob, "the journal"))
		var syncs atomic.Int32
		stalled := make(chan struct{})
		disk.SetHook(func(call crashfs.Call) error {
			if call.Op == crashfs.Sync && strings.Contains(call.Path, journalPrefix) {
				syncs.Add(1)
				<-stalled
			}
			return nil
		})
		saved := map[storage.Key]string{}
		var callers sync.WaitGroup
		for i := range calls {
			commit := storage.Commit{ID: newID()}
			for _, half := range []string{"a", "b"} {
				key := storage.Key{Space: storage.Accounts, Name: fmt.Sprint("profile_id_", half, i)}
				saved[key] = string(noise(size))
				commit.Writes = append(commit.Writes, r.put(key, saved[key]))
			}
			callers.Go(func() {
				if err := r.Commit(context.Background(), []storage.Commit{commit})[0]; err != nil {
					t.Error(err)
				}
			})
			synctest.Wait()
		}
		close(stalled)
		callers.Wait()
		// The first alone, those that fitted the first buffer, and then the rest.
		if got := syncs.Load(); got > 3 {
			t.Errorf("%d calls took %d syncs", calls, got)
		}
		after := open(t, disk.PowerCut(crashfs.DropAll))
		for key, data := range saved {
			after.want(key, data)
		}
	})
}
