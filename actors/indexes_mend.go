package actors

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/storage"
)

const (
	// mendEvery is how often the store is asked for stale entries.
	mendEvery     = 2 * time.Second
	mendsAtOnce   = 1024
	mendingAtOnce = 32 // records that are read side by side
)

// mender builds the indexes, and mends their stale entries. It reads profiles as
// they are stored and writes only entries, so it needs nobody's record and decides
// nothing that an actor does. It is one long piece of work on the storage.
type mender struct {
	store *store
	kind  *Kind
	// looked ends once the indexes that need no build can be queried, and ended with the work.
	looked, ended Op
}

// startMender does nothing for a game that has no indexes.
func (s *store) startMender(ctx context.Context) {
	if len(s.kinds.Profile.Indexes) == 0 {
		return
	}
	m := &s.mender
	m.store, m.kind = s, &s.kinds.Profile
	// A fleet's store makes entries only for the indexes that it knows of. Were an account
	// saved before they are declared, even a new database would need a build.
	if s.vault.IsShared() {
		_ = m.declare(ctx) // the first round tries again, and reports
	}
	go m.ended.Run(m.run)
}

func (m *mender) declare(ctx context.Context) error {
	return m.store.vault.Indexing(ctx, func(indexer storage.Indexer) error { return indexer.Declare(ctx, m.kind.Version, m.kind.Indexes...) })
}

// await returns once the work has ended, after the store has been shut.
func (m *mender) await() {
	if m.store != nil {
		<-m.ended.Done()
	}
}

func (m *mender) run() error {
	s := m.store
	for failing := false; s.ctx().Err() == nil; {
		err := m.round(s.ctx())
		m.looked.Finish(nil)
		if err != nil && !failing && s.ctx().Err() == nil {
			s.Report.Fail("bringing the indexes up to date", err) // once, however long it lasts
		}
		failing = err != nil
		due := make(chan struct{})
		timer := s.Clock.AfterFunc(mendEvery, func() { close(due) })
		select {
		case <-due:
		case <-s.ctx().Done():
			timer.Stop()
		}
	}
	m.looked.Finish(nil)
	return nil
}

// round declares the indexes every time, since a failover can take that back.
func (m *mender) round(ctx context.Context) error {
	if m.store.vault.Leased() != nil {
		return nil // the fleet may count this server as gone, so its version must not come back yet
	}
	if err := m.declare(ctx); err != nil {
		return err
	}
	var due []storage.IndexID
	for _, index := range m.kind.Indexes {
		keys, err := m.stale(ctx, index, 1)
		if err != nil {
			return err
		} else if len(keys) > 0 {
			due = append(due, index)
		}
	}
	m.looked.Finish(nil)
	if len(due) == 0 {
		return nil
	}
	// One server of a fleet mends at a time, and all its indexes at once. Should it die, its lease lapses.
	if v := m.store.vault; v.IsShared() {
		if _, err := v.Claim(ctx, names.MendingTurn, false); errors.Is(err, errs.InUse) {
			return nil
		} else if !errors.Is(err, errs.NotFound) && err != nil {
			return err
		}
		defer v.Release(names.MendingTurn) //nolint:errcheck // the store goes on trying
	}
	for _, id := range due {
		if err := m.mendAll(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

func (m *mender) stale(ctx context.Context, id storage.IndexID, n int) (keys []storage.Key, err error) {
	err = m.store.vault.Indexing(ctx, func(indexer storage.Indexer) (err error) {
		keys, err = indexer.Stale(ctx, id, m.kind.Version, n)
		return err
	})
	return keys, err
}

// mendAll ends after a batch that is not full, or it would never end while a server
// without the index goes on saving. It asks once more, which has the index be whole.
func (m *mender) mendAll(ctx context.Context, id storage.IndexID) error {
	for full := true; ; {
		keys, err := m.stale(ctx, id, mendsAtOnce)
		if err != nil || !full || len(keys) == 0 {
			return err
		}
		full = len(keys) == mendsAtOnce
		var mends []storage.Mend
		for some := range slices.Chunk(keys, mendingAtOnce) {
			if mends, err = m.appendMends(ctx, mends, some); err != nil {
				return err
			}
		}
		if err := m.store.vault.Indexing(ctx, func(indexer storage.Indexer) error { return indexer.Mend(ctx, mends) }); err != nil {
			return err
		}
	}
}

// appendMends decodes one profile at a time, so that a build takes one processor at most.
func (m *mender) appendMends(ctx context.Context, mends []storage.Mend, keys []storage.Key) ([]storage.Mend, error) {
	stored, faults := make([]storage.Record, len(keys)), make([]error, len(keys))
	var reads errgroup.Group
	for i, key := range keys {
		reads.Go(func() error {
			if stored[i], faults[i] = m.store.vault.Read(ctx, key); vault.Unreadable(faults[i]) {
				var err error
				if stored[i].Version, err = m.store.vault.Version(ctx, key); err != nil {
					stored[i].Version = storage.AnyVersion
				}
			} else if !errors.Is(faults[i], errs.NotFound) {
				return faults[i]
			}
			return nil
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	for i, key := range keys {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		if !errors.Is(faults[i], errs.NotFound) {
			mends = append(mends, m.mendOf(key, stored[i], faults[i]))
		}
	}
	return mends, nil
}

// mendOf lets no profile hold up a build. One that is damaged has no values. One
// that only this build cannot load, as when a migration fails, keeps those that it has.
func (m *mender) mendOf(key storage.Key, stored storage.Record, err error) storage.Mend {
	mend := storage.Mend{Key: key, Version: stored.Version}
	var parsed *record.Record
	if err == nil {
		var root *state.Root
		if root, parsed, err = m.kind.Load(stored.Data); err == nil {
			if mend.Account, err = names.AccountKey(key, parsed.Header.GetName()); err == nil {
				mend.Values = m.kind.WorkOutIndexes(root)
				return mend
			}
		} else {
			mend.Skip = parsed != nil
		}
	}
	mend.Values, mend.Skip = m.kind.WorkOutIndexes(nil), mend.Skip || errors.Is(err, errs.NewerVersion)
	if mend.Skip {
		m.kind.Diagnose(event.IndexFailed, "", "%v keeps its old index entries, if any, until a build that can load it runs, as do any others like it: %v", key, err)
	} else {
		m.kind.Diagnose(event.IndexFailed, "", "%v is left out of the indexes until it is saved again, as are any others that are damaged: %v", key, err)
	}
	return mend
}
