package folder

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/names"
	stored "github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// With smallLimits no store has few accounts, so nothing here is put right by the
// check at Open. The one in the background starts only if a test lets an hour pass.

var (
	scores    = storage.IndexID{Name: "score", Type: "int"}
	indexPath = layout{root: testDir, namespace: storage.DefaultNamespace}.work(indexesName)
)

func scored(account string, score int64) storage.Write {
	header, body := &messages.Header{Name: account}, stored.Raw("part", []byte{byte(score)})
	stored.SetIndexed(header, storage.NewIndexValues(0).With(scores, storage.IntValue(score), true), body)
	pieces, _ := stored.Build(header, nil, body, 0)
	return storage.Write{Key: names.Account(account), Base: storage.AnyVersion, Data: pieces}
}

func erased(account string) storage.Write {
	return storage.Write{Key: names.Account(account), Base: storage.AnyVersion, Delete: true}
}

// declare also makes a first build, as a game would. It mends no index that is whole.
func (r *rig) declare() error {
	ctx := context.Background()
	if err := r.Declare(ctx, 0, scores); err != nil {
		return err
	}
	keys, err := r.Stale(ctx, scores, 0, 100)
	if all, _ := r.Indexes(ctx); err != nil || len(all) == 1 && all[0].Whole {
		return err
	}
	for _, key := range keys {
		found, err := r.read(key, r.query(whole))
		account, values := storage.IndexedIn(found.Data)
		if err == nil {
			err = r.Mend(ctx, []storage.Mend{{Key: key, Version: found.Version, Account: string(account), Values: values}})
		}
		if err != nil {
			return err
		}
	}
	_, err = r.Stale(ctx, scores, 0, 1)
	return err
}

// wantIndexOfRecords checks that the index has what the records have, and returns how many that is.
func (r *rig) wantIndexOfRecords(when string) int {
	r.t.Helper()
	entries, err := r.Find(context.Background(), storage.Query{Index: scores, Limit: 100})
	r.must(err)
	got, want := map[string]int64{}, map[string]int64{}
	for _, entry := range entries {
		got[entry.Account] = entry.Value.Int()
	}
	for _, key := range r.keys(storage.Accounts) {
		found, err := r.read(key, r.query(whole))
		r.must(err)
		account, values := storage.IndexedIn(found.Data)
		value, _ := values.Of(scores)
		want[string(account)] = storage.IndexValue(value).Int()
	}
	if !maps.Equal(got, want) {
		r.t.Fatalf("%s, the index has %v and the records have %v", when, got, want)
	}
	return len(got)
}

func playWithIndex(r *rig) {
	_ = r.try(scored("early", 1))
	_ = r.declare()
	for i := range int64(8) {
		_ = r.try(scored(fmt.Sprint("p", i), i))
	}
	_ = r.try(scored("p0", 20), scored("p1", 21))
	_ = r.try(erased("p2"))
	_ = r.Scrub(context.Background())
	_ = r.try(scored("p3", 23))
	r.close()
}

func TestTheIndexAgreesWithTheRecordsAfterAFaultOrAPowerCutAtAnyCall(t *testing.T) {
	disk := crashfs.New()
	playWithIndex(open(t, disk))
	loaded, step := 0, 1
	if testing.Short() {
		step = 7
	}
	for at := 0; at < disk.Calls(); at += step {
		for _, seed := range []uint64{crashfs.DropAll, uint64(at) + 2} {
			disk := crashfs.New()
			r := open(t, disk)
			var calls atomic.Int64
			var cut atomic.Pointer[crashfs.FS]
			disk.SetHook(func(crashfs.Call) error {
				// A failed call comes a little before the cut.
				switch n := calls.Add(1); {
				case n == int64(at):
					cut.Store(disk.PowerCut(seed))
				case n == int64(at)-9 && seed != crashfs.DropAll:
					return syscall.EIO
				}
				return nil
			})
			if playWithIndex(r); cut.Load() == nil {
				continue
			}
			r = open(t, cut.Load())
			if r.indexes.active.Load() {
				loaded++
			}
			r.must(r.declare())
			r.wantIndexOfRecords(fmt.Sprint("after a cut at call ", at))
			r.close()
		}
	}
	if loaded == 0 {
		t.Error("no cut left a file of indexes")
	}
}

func TestAfterACleanCloseTheFirstAnswerReadsNoAccount(t *testing.T) {
	disk := crashfs.New()
	playWithIndex(open(t, disk))
	r := open(t, disk)
	disk.SetHook(failing(crashfs.Open, "accounts", syscall.EIO))
	if entries, err := r.Find(t.Context(), storage.Query{Index: scores, Limit: 100}); err != nil || len(entries) != 8 {
		t.Errorf("Find gave %d entries, %v", len(entries), err)
	}
}

func TestAReaderBesideTheWriterSeesItsIndexes(t *testing.T) {
	disk := crashfs.New()
	writer := open(t, disk)
	reader := openWith(t, disk, testDir, storage.Options{ReadOnly: true})
	writer.must(writer.declare())
	for i := range 40 {
		writer.commit(scored(fmt.Sprint("p", i%13), int64(i)))
		reader.wantIndexOfRecords(fmt.Sprint("after save ", i))
	}
}

func TestAccountsThatChangeBehindTheIndexAreFoundInTheBackground(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := crashfs.New()
		playWithIndex(open(t, disk))
		old, _ := disk.Get(indexPath)
		r := open(t, disk)
		r.commit(scored("p0", 50), erased("p1"), scored("new", 51))
		r.close()
		disk.Put(indexPath, old)
		r = open(t, disk)
		time.Sleep(2 * time.Hour)
		r.wantIndexOfRecords("hours after Open")
	})
}

func TestADamagedFileOfIndexesIsReportedAndMadeAgain(t *testing.T) {
	disk := crashfs.New()
	playWithIndex(open(t, disk))
	disk.Damage(indexPath, 40)
	r := open(t, disk)
	if _, err := r.Find(t.Context(), storage.Query{Index: scores}); !errors.Is(err, storage.ErrBusy) || !errors.Is(r.noticed(storage.UpkeepFailed), storage.ErrDamaged) {
		t.Errorf("Find gave %v, after the notices %v", err, r.notices)
	}
	r.must(r.declare())
	if r.wantIndexOfRecords("once it is declared again") != 8 {
		t.Error("accounts are missing")
	}
}

func TestTheIndexesKeepNoAccountFromBeingErasedAndNothingOfIt(t *testing.T) {
	for _, free := range []int64{1 << 30, 0} {
		disk := crashfs.New()
		playWithIndex(open(t, disk))
		r := open(t, disk)
		disk.SetFree(free)
		r.commit(erased("early"))
		r.must(r.Scrub(t.Context()))
		r.wantIndexOfRecords("after the erasure")
		if data, _ := disk.Get(indexPath); bytes.Contains(data, []byte("early")) {
			t.Errorf("with %d bytes free, the file still names the account", free)
		}
	}
}
