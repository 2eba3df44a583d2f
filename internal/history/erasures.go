package history

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/storage"
)

// PurgeErased is Purge for the writes that Erase gave, and then scrubs the store. An
// account leaves its traces in the same commit, so that a backup has a trace exactly if it
// is later than the erasure. So does its mark, since any build may have an Adopt.
//
// unmarked is why an account that has been erased has neither: the disk is still full.
func (s *Shelf) PurgeErased(key storage.Key, writes []storage.Write, now time.Time) (unmarked, err error) {
	purge := func() error {
		if err := s.Purge(writes); err != nil {
			return err
		}
		return s.Vault.Scrub()
	}
	if key.Space != storage.Accounts {
		return nil, purge()
	}
	traces, err := s.traces(key, now)
	if err != nil {
		return nil, err
	}
	traces = append(traces, Mark(key))
	if err := s.Write(append(traces, writes...)...); err == nil {
		return nil, s.Vault.Scrub()
	} else if !errors.Is(err, errs.LowStorage) {
		return nil, err
	}
	// A full disk must not stop the erasure, which may also make room for the traces.
	if err := purge(); err != nil {
		return nil, err
	}
	if err = s.Write(traces...); errors.Is(err, errs.LowStorage) {
		s.report(storage.Key{Name: names.Erasures}, err)
		return fmt.Errorf("it is erased, but there is no room to note that, so Adopt or a backup could bring it back; erase it again later: %w", err), nil
	}
	return nil, err
}

// traces returns one for each name under which older backups may hold the account.
// Somebody else may have had the same name before or since, so each also tells when
// the account was created.
func (s *Shelf) traces(account storage.Key, now time.Time) ([]storage.Write, error) {
	recordNames, created, sure, err := s.pastOf(account)
	if err != nil {
		return nil, err
	}
	salt, err := s.erasureSalt()
	if err != nil {
		return nil, err
	}
	var writes []storage.Write
	for name := range recordNames {
		trace := names.Erasure{Salt: salt, Hash: names.ErasureHash(salt, names.ErasedMark(storage.Key{Name: name})), UnixMilli: now.UnixMilli()}
		if name == account.Name && !sure {
			writes = append(writes, PutEmpty(trace.Key()))
			continue
		}
		for at := range created {
			trace.Account = names.AccountHash(salt, name, at)
			writes = append(writes, PutEmpty(trace.Key()))
		}
	}
	return writes, nil
}

// pastOf returns the names that an account has had, and its times of creation: it gets
// a new one when it is replaced while damaged. sure is false if damage may hide one.
func (s *Shelf) pastOf(account storage.Key) (recordNames map[string]bool, created map[int64]bool, sure bool, err error) {
	current, currentErr := s.Vault.Head(s.Vault.Context(), account, false)
	if currentErr != nil && !vault.Unusable(currentErr) {
		return nil, nil, false, currentErr
	}
	versions, err := s.List(s.Vault.Context(), account)
	recordNames, created, sure = map[string]bool{account.Name: true}, map[int64]bool{}, true
	for _, version := range append(versions, Version{Listed: vault.Listed{Head: current, Err: currentErr}}) {
		if version.Err != nil && !errors.Is(version.Err, errs.NotFound) {
			sure = false
			continue
		}
		created[version.Header.GetCreatedAt()] = true // zero for a key that has only letters
		for _, former := range version.Header.GetMovedFrom() {
			recordNames[former] = true
		}
	}
	return recordNames, created, sure, err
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
