package folder

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

const testDir = "game" + separator + "saves"

var (
	slot   = storage.Key{Space: storage.Local, Name: "slot_one"}
	ann    = storage.Key{Space: storage.Accounts, Name: "profile_id_ann"}
	bob    = storage.Key{Space: storage.Accounts, Name: "profile_id_bob"}
	arena  = storage.Key{Space: storage.Worlds, Name: "world_arena"}
	letter = storage.Key{Space: storage.Mail, Name: "profile_id_ann", Item: "1"}
	paths  = layout{root: testDir, namespace: storage.DefaultNamespace}.paths
)

// smallLimits reach every path with little data, and leave folding to the test.
var smallLimits = limits{direct: 3000, body: 6000, patched: 6000, volumeFiles: 2, closingFiles: 512, closingFolds: 1000, minGeneration: 1 << 20, maxGeneration: 1 << 20, overlay: 1 << 20, cachedRecords: 1024, recentAccounts: 3, quiet: time.Hour}

func newID() storage.Version { return storage.Version(rand.Uint64N(1<<63) + 1) }

func noise(size int) []byte {
	data := make([]byte, size)
	var seed [32]byte
	le.PutUint64(seed[:], rand.Uint64())
	_, _ = rand.NewChaCha8(seed).Read(data)
	return data
}

// rig is an open store whose mishaps end the test.
type rig struct {
	*Store
	t       testing.TB
	disk    *crashfs.FS // nil for real files
	mu      sync.Mutex
	notices []storage.Notice
}

func tryOpen(disk *crashfs.FS, dir string, options storage.Options) (*rig, error) {
	r, ctx := &rig{Store: New(dir), disk: disk}, context.Background()
	if disk != nil {
		ctx = vfs.With(ctx, disk)
	}
	r.limits = smallLimits
	options.Notify = func(notice storage.Notice) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.notices = append(r.notices, notice)
	}
	return r, r.Open(ctx, options)
}

func openWith(t testing.TB, disk *crashfs.FS, dir string, options storage.Options) *rig {
	t.Helper()
	r, err := tryOpen(disk, dir, options)
	r.t = t
	r.must(err)
	t.Cleanup(r.close)
	return r
}

func open(t testing.TB, disk *crashfs.FS) *rig {
	t.Helper()
	return openWith(t, disk, testDir, storage.Options{})
}

func (r *rig) close() { _ = r.Close(context.Background()) }

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) noticed(kind storage.NoticeKind) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, notice := range r.notices {
		if notice.Kind == kind {
			return notice.Err
		}
	}
	return nil
}

// put returns a write that builds on what is stored.
func (r *rig) put(key storage.Key, pieces ...string) storage.Write {
	record, _ := r.Read(context.Background(), key)
	write := storage.Write{Key: key, Base: record.Version, Delete: pieces == nil}
	for _, piece := range pieces {
		write.Data = append(write.Data, []byte(piece))
	}
	return write
}

func (r *rig) remove(key storage.Key) storage.Write { return r.put(key) }

// try commits, and settles a failure as the runtime does.
func (r *rig) try(writes ...storage.Write) error {
	commit := storage.Commit{ID: newID(), Writes: writes}
	err := r.Commit(context.Background(), []storage.Commit{commit})[0]
	if err != nil {
		_, _ = r.Settle(context.Background(), commit)
	}
	return err
}

func (r *rig) commit(writes ...storage.Write) {
	r.t.Helper()
	r.must(r.try(writes...))
}

func (r *rig) save(key storage.Key, versions ...string) {
	r.t.Helper()
	for _, data := range versions {
		r.commit(r.put(key, data))
	}
}

func (r *rig) want(key storage.Key, data string) storage.Record {
	r.t.Helper()
	record, err := r.Read(context.Background(), key)
	if err != nil || string(record.Data) != data {
		r.t.Fatalf("%v is %.40q, %v; want %.40q", key, record.Data, err, data)
	}
	return record
}

func (r *rig) wantError(key storage.Key, want error) {
	r.t.Helper()
	if _, err := r.Read(context.Background(), key); !errors.Is(err, want) {
		r.t.Fatalf("reading %v gave %v, want %v", key, err, want)
	}
}

func (r *rig) keys(space storage.Space) (keys []storage.Key) {
	r.t.Helper()
	for key, err := range r.List(context.Background(), space, "") {
		r.must(err)
		keys = append(keys, key)
	}
	return keys
}

// holder returns a file that holds some bytes.
func holder(disk *crashfs.FS, data []byte) (path string, offset int) {
	for _, path := range disk.Files(testDir) {
		if contents, _ := disk.Get(path); bytes.Contains(contents, data) {
			return path, bytes.Index(contents, data)
		}
	}
	return "", 0
}

func failing(op crashfs.Op, pathPart string, err error) crashfs.Hook {
	return func(call crashfs.Call) error {
		if call.Op == op && strings.Contains(call.Path, pathPart) {
			return err
		}
		return nil
	}
}
