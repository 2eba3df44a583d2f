package folder

import (
	"context"
	"fmt"
	"os"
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

func TestChecksumsOfBatchesJoinAsThatOfTheirGroup(t *testing.T) {
	data := noise(1<<20 + 77)
	for _, cut := range []int{0, 1, 52, 4096, 70_001, len(data)} {
		if joinChecksums(checksum(data[:cut]), checksum(data[cut:]), len(data)-cut) != checksum(data) {
			t.Errorf("wrong for a cut at %d", cut)
		}
	}
}

func TestLargeGroupsKeepTheReserveOnARealDisk(t *testing.T) {
	dir := t.TempDir()
	r := openWith(t, nil, dir, storage.Options{})
	version := strings.Repeat("large ", 500)
	for round := range 8 {
		r.saveAccounts(0, 20, fmt.Sprint(version, round))
		info, err := os.Stat(r.layout.journal(0))
		if r.must(err); info.Size() < r.journal.active.end+reserve {
			t.Fatalf("the journal has %d bytes, and its groups end at %d", info.Size(), r.journal.active.end)
		}
	}
	reader := openWith(t, nil, dir, storage.Options{ReadOnly: true})
	reader.wantAccounts(0, 20, fmt.Sprint(version, 7))
	r.must(reader.noticed(storage.JournalDamaged))
}

func TestASmallFileOfTheWrongLengthIsDamagedOnARealDisk(t *testing.T) {
	for _, change := range []int64{-1, 1, probeSize} {
		r := openWith(t, nil, t.TempDir(), storage.Options{})
		r.save(ann, "older", "newer")
		r.must(os.Truncate(r.layout.paths(ann)[sideB], envelopeSize+int64(len("newer"))+change))
		if !r.want(ann, "older").Recovered {
			t.Errorf("%+d bytes went unnoticed", change)
		}
	}
}
