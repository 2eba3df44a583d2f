package browser

import (
	"bytes"
	"context"
	"iter"
	"math"

	"github.com/savepoint-runtime/savepoint/internal/codec/pause"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// heldRecord is a record that is in memory whole.
type heldRecord struct {
	version storage.Version
	size    int
	pieces  [][]byte
}

// mostHeld bounds the bytes of the records that are held.
const mostHeld = 16 << 20

// hold keeps a local record in memory, if it fits: a save reads the slot that it is about to replace.
func (s *Store) hold(key storage.Key, pieces [][]byte) {
	if h := s.heads[key]; s.fits(key) {
		s.held[key] = heldRecord{h.version, h.size, pieces}
	}
}

func (s *Store) fits(key storage.Key) bool {
	if key.Space != storage.Local || s.options.ReadOnly {
		return false
	}
	size := s.heads[key].size
	for _, held := range s.held {
		size += held.size
	}
	return size <= mostHeld
}

func (s *Store) holdLocalRecords(ctx context.Context) {
	for key := range s.heads {
		if ctx.Err() == nil && s.fits(key) {
			_, _ = s.Read(ctx, key) // whoever needs a record that fails will hear of it
		}
	}
}

// Read implements storage.Reader.
func (s *Store) Read(ctx context.Context, key storage.Key) (storage.Record, error) {
	return s.read(ctx, key, math.MaxInt, s.options.MaxRecordSize)
}

// Peek implements storage.Reader.
func (s *Store) Peek(ctx context.Context, key storage.Key, n int) (storage.Record, error) {
	return s.read(ctx, key, n, 0)
}

func (s *Store) read(ctx context.Context, key storage.Key, n int, limit int64) (storage.Record, error) {
	defer pause.Restore(pause.Allow())
	if err := s.ready(ctx); err != nil {
		return storage.Record{}, err
	}
	h := s.heads[key]
	if err := checkHead(key, h, limit); err != nil {
		return storage.Record{}, err
	}
	data := h.start
	switch held, isHeld := s.held[key]; {
	case min(n, h.size) <= len(h.start):
	case isHeld && len(held.pieces) == 1:
		data = held.pieces[0]
	case isHeld:
		data = bytes.Join(held.pieces, nil)
		s.held[key] = heldRecord{held.version, held.size, [][]byte{data}}
	default:
		var err error
		if h, data, err = s.fetch(key, n, limit); err != nil {
			return storage.Record{}, err
		}
	}
	n = min(n, h.size)
	return storage.Record{Version: h.version, Data: data[:n:n], Size: int64(h.size)}, nil
}

// fetch reads from the database. It brings its own head, since a commit may get in first.
func (s *Store) fetch(key storage.Key, n int, limit int64) (*head, []byte, error) {
	h, data, err := s.db.read(key, n, limit)
	if err != nil {
		return nil, nil, err
	}
	if err := checkHead(key, h, limit); err != nil {
		return nil, nil, err
	}
	whole := n >= h.size
	if len(data) < min(n, h.size) || whole && (len(data) != h.size || pause.Checksum(0, castagnoli, data) != h.sum) {
		return nil, nil, errs.New(errs.Damaged, "%v fails its checksum", key)
	}
	if whole && h.version == s.versionOf(key) {
		s.hold(key, [][]byte{data})
	}
	return h, data, nil
}

func checkHead(key storage.Key, h *head, limit int64) error {
	switch {
	case h == nil:
		return errs.New(errs.NotFound, "there is no record %v", key)
	case h.damaged:
		return errs.New(errs.Damaged, "the head of %v fails its checksum", key)
	case h.isPast(limit):
		return errs.New(errs.InvalidInput, "%v has %d bytes, past the limit of %d", key, h.size, limit)
	}
	return nil
}

// List implements storage.Reader.
func (s *Store) List(ctx context.Context, space storage.Space, name string) iter.Seq2[storage.Key, error] {
	return func(yield func(storage.Key, error) bool) {
		if err := s.ready(ctx); err != nil {
			yield(storage.Key{}, err)
			return
		}
		var keys []storage.Key // gathered first, since the loop's body may commit
		for key := range s.heads {
			if key.Space == space && (name == "" || key.Name == name) {
				keys = append(keys, key)
			}
		}
		for _, key := range keys {
			if !yield(key, nil) {
				return
			}
		}
	}
}
