package memstore

import (
	"context"
	"iter"
	"math"

	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/indextable"
)

var _ storage.Indexer = (*Store)(nil)

// index tells the namespace's indexes, if it has any, of a commit that has landed. It needs s.mu.
func (s *Store) index(commit storage.Commit) {
	if table := s.tables[s.options.Namespace]; table != nil {
		for i := range commit.Writes {
			table.Apply(commit.ID, &commit.Writes[i])
		}
	}
}

// withTable lends the namespace's indexes to use.
func (s *Store) withTable(use func(*indextable.Table)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	table := s.tables[s.options.Namespace]
	if table == nil {
		table = indextable.New()
	}
	use(table)
}

// Declare implements storage.Indexer.
func (s *Store) Declare(_ context.Context, version int64, indexes ...storage.IndexID) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if table := s.tables[s.options.Namespace]; table != nil {
		table.Declare(version, indexes...)
		return nil
	}
	table := indextable.New()
	table.Declare(version, indexes...)
	for at, record := range s.records {
		if at.namespace == s.options.Namespace {
			table.Apply(record.version, &storage.Write{Key: at.key, Data: [][]byte{record.data}})
		}
	}
	s.tables[s.options.Namespace] = table
	return nil
}

// Drop implements storage.Indexer.
func (s *Store) Drop(_ context.Context, index storage.IndexID) error {
	s.withTable(func(t *indextable.Table) { t.Drop(index) })
	return nil
}

// Indexes implements storage.Indexer.
func (s *Store) Indexes(context.Context) (all []storage.Index, _ error) {
	s.withTable(func(t *indextable.Table) { all = t.Indexes() })
	return all, nil
}

// Find implements storage.Indexer.
func (s *Store) Find(_ context.Context, query storage.Query) (entries []storage.IndexEntry, err error) {
	s.withTable(func(t *indextable.Table) { entries, err = t.Find(query) })
	return entries, err
}

// Rank implements storage.Indexer.
func (s *Store) Rank(_ context.Context, index storage.IndexID, account storage.Key) (rank int, entry storage.IndexEntry, err error) {
	s.withTable(func(t *indextable.Table) { rank, entry, err = t.Rank(index, account) })
	return rank, entry, err
}

// Stale implements storage.Indexer.
func (s *Store) Stale(_ context.Context, index storage.IndexID, _ int64, n int) (keys []storage.Key, _ error) {
	s.withTable(func(t *indextable.Table) { keys, _ = t.Stale(index, n) })
	return keys, nil
}

// Mend implements storage.Indexer.
func (s *Store) Mend(_ context.Context, mends []storage.Mend) error {
	s.withTable(func(t *indextable.Table) {
		for _, mend := range mends {
			t.Mend(mend)
		}
	})
	return nil
}

// Mended implements storage.Indexer.
func (s *Store) Mended(_ context.Context, index storage.IndexID) iter.Seq2[storage.Mend, error] {
	return func(yield func(storage.Mend, error) bool) {
		var mends []storage.Mend
		s.withTable(func(t *indextable.Table) { mends, _ = t.Mended(index, 0, math.MaxInt) })
		for _, mend := range mends {
			if !yield(mend, nil) {
				return
			}
		}
	}
}
