package history

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// PutTrace returns the write that stores the trace of an erasure.
func PutTrace(erasure names.Erasure) storage.Write {
	empty, _ := record.Build(&messages.Header{}, nil, record.Body{}, 0) // nothing in it can be unfit
	return Put(erasure.Key(), empty...)
}

// PurgeErased is Purge for the writes that Erase gave. An account leaves its
// traces in the same commit, so that a backup has a trace exactly if it is later
// than the erasure.
func (s *Shelf) PurgeErased(key storage.Key, writes []storage.Write, now time.Time) error {
	if key.Space != storage.Accounts {
		return s.Purge(writes)
	}
	traces, err := s.traces(key, now)
	if err != nil {
		return err
	}
	if err := s.Write(append(traces, writes...)...); !errors.Is(err, errs.LowStorage) {
		return err
	}
	// A full disk must not stop the erasure, which may also make room for the traces.
	if err := s.Purge(writes); err != nil {
		return err
	}
	if err := s.Vault.Scrub(); err != nil {
		return err
	}
	if err = s.Write(traces...); errors.Is(err, errs.LowStorage) {
		s.report(storage.Key{Name: names.Erasures}, err)
		return nil
	}
	return err
}

// traces returns one for the account, and one for each key that it was moved from,
// under which older backups hold it. A key that has an account again is somebody else's.
func (s *Shelf) traces(account storage.Key, now time.Time) ([]storage.Write, error) {
	ctx := s.Vault.Context()
	head, err := s.Vault.Head(ctx, account, false)
	if err != nil && !errors.Is(err, errs.NotFound) && !vault.Unreadable(err) {
		return nil, err
	}
	salt, err := s.erasureSalt()
	if err != nil {
		return nil, err
	}
	trace := func(name string) storage.Write {
		return PutTrace(names.Erasure{Salt: salt, Hash: names.ErasureHash(salt, name), UnixMilli: now.UnixMilli()})
	}
	writes := []storage.Write{trace(account.Name)}
	for _, former := range head.Header.GetMovedFrom() {
		if taken, err := s.Vault.Exists(ctx, storage.Key{Space: storage.Accounts, Name: former}); err != nil {
			return nil, err
		} else if !taken && former != account.Name {
			writes = append(writes, trace(former))
		}
	}
	return writes, nil
}

// erasureSalt returns the salt of an earlier trace, or else a new one. Any would
// do, but a recovery hashes each name once for every salt that is in use.
func (s *Shelf) erasureSalt() (string, error) {
	var random [8]byte
	rand.Read(random[:])
	salt := hex.EncodeToString(random[:])
	err := s.Vault.Each(s.Vault.Context(), storage.History, names.Erasures, func(key storage.Key) bool {
		earlier, ok := names.ParseErasure(key.Item)
		if ok {
			salt = earlier.Salt
		}
		return !ok
	})
	return salt, err
}
