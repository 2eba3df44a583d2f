package backup

import (
	"bytes"
	"context"
	"crypto/sha256"
	"slices"
	"sync"

	"github.com/savepoint-runtime/savepoint/internal/backup/bare"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/storage"
)

const (
	batchRecords = 1000
	batchBytes   = 8 << 20
	// sharedBatchBytes is smaller, since a database's driver makes several copies of a batch.
	sharedBatchBytes = 1 << 20
	// batchesAtOnce keeps the destination busy, and bounds the memory of a copy.
	batchesAtOnce = 3
)

// transfer is a leg under way.
type transfer struct {
	Leg
	namespace string
	progress  Progress
	to        *bare.Store
	earlier   map[storage.Key]bool // what the destination held at the start
	indexes   []storage.Index      // as the source has them
	writing   chan struct{}        // has an entry for each batch that is being written

	mu     sync.Mutex
	result *Result
	sums   map[storage.Key][sha256.Size]byte
	batch  []storage.Write
	size   int
}

func (t *transfer) run(ctx context.Context) error {
	earlier, err := t.destinationKeys(ctx)
	if err != nil {
		return err
	}
	t.earlier, t.sums = map[storage.Key]bool{}, map[storage.Key][sha256.Size]byte{}
	t.writing = make(chan struct{}, batchesAtOnce)
	for _, key := range earlier {
		t.earlier[key] = true
	}
	if err := t.From.Send(ctx, t.progress, func(key storage.Key, data []byte) error { return t.put(ctx, key, data) }); err != nil {
		return err
	}
	gone := slices.DeleteFunc(earlier, func(key storage.Key) bool {
		_, copied := t.sums[key]
		return copied
	})
	for writes := range slices.Chunk(append(t.batch, history.Remove(gone...)...), batchRecords) {
		if err := t.write(ctx, writes); err != nil {
			return err
		}
	}
	// An account that was erased since the last try must not linger here.
	if len(gone) > 0 {
		if err := t.to.Scrub(); err != nil {
			return err
		}
	}
	// Opened anew, the store answers from what it stored and not from memory.
	t.progress("syncing", -1)
	if err := t.to.Close(); err != nil {
		return err
	}
	if err := t.open(ctx); err != nil {
		return err
	}
	if err := t.readBack(ctx); err != nil {
		return err
	}
	if t.Finish != nil {
		if err := t.Finish(t.to); err != nil {
			return err
		}
	}
	return t.finishIndexes(ctx)
}

func (t *transfer) destinationKeys(ctx context.Context) ([]storage.Key, error) {
	keys, err := t.to.AllKeys(ctx)
	return slices.DeleteFunc(keys, func(key storage.Key) bool { return key == Mark }), err
}

// put has the destination hold data, with this batch or the last.
func (t *transfer) put(ctx context.Context, key storage.Key, data []byte) error {
	if key == IndexList {
		if err := t.declareIndexes(ctx, data); err != nil {
			return err
		}
	}
	write, there := storage.Write{Key: key, Base: storage.Absent, Data: [][]byte{data}}, false
	if t.earlier[key] {
		stored, err := t.to.Read(ctx, key)
		if err != nil && !vault.Unreadable(err) {
			return err
		}
		write.Base, there = storage.AnyVersion, err == nil && bytes.Equal(stored.Data, data)
	}
	if full := t.note(write, sha256.Sum256(data), there); full != nil {
		defer func() { <-t.writing }()
		return t.write(ctx, full)
	}
	return nil
}

// write stores a batch. While the destination is marked it need not be all or
// nothing, so records that are new there can take the store's faster way.
func (t *transfer) write(ctx context.Context, batch []storage.Write) error {
	if !slices.ContainsFunc(batch, func(w storage.Write) bool { return w.Base != storage.Absent }) {
		if isLoader, err := t.to.Load(ctx, batch); isLoader {
			return err
		}
	}
	return t.to.Queue.Write(batch...)
}

// note counts a record, and returns the batch if it has filled it. That
// holds up all other records until the batch has its place in t.writing.
func (t *transfer) note(write storage.Write, sum [sha256.Size]byte, there bool) (full []storage.Write) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, twice := t.sums[write.Key]; twice {
		return nil
	}
	t.sums[write.Key] = sum
	if bytes.Equal(write.Data[0], Unreadable) {
		t.result.Damaged = append(t.result.Damaged, NameOf(t.Name, t.namespace, write.Key))
	}
	if !isCarried(write.Key) {
		t.result.Records++
		if t.result.Bytes += int64(write.Size()); there {
			t.result.Resumed++
		}
	}
	if there {
		return nil
	}
	t.batch, t.size = append(t.batch, write), t.size+write.Size()
	if len(t.batch) >= batchRecords || t.size >= batchBytes || t.size >= sharedBatchBytes && t.to.IsShared() {
		t.writing <- struct{}{}
		full, t.batch, t.size = t.batch, nil, 0
	}
	return full
}

func (t *transfer) readBack(ctx context.Context) error {
	keys, err := t.destinationKeys(ctx)
	if err != nil {
		return err
	}
	if len(keys) != len(t.sums) {
		return errs.New(errs.StorageFailed, "the destination lists %d records after %d were copied", len(keys), len(t.sums))
	}
	step := t.progress("verifying", len(keys))
	return bare.SideBySide(ctx, len(keys), func(i int) error {
		defer step()
		stored, err := t.to.Read(ctx, keys[i])
		if err == nil && sha256.Sum256(stored.Data) != t.sums[keys[i]] {
			err = errs.New(errs.StorageFailed, "%v reads back from the destination changed", keys[i])
		}
		return err
	})
}
