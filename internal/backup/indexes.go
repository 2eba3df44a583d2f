package backup

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"hash/maphash"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/savepoint-runtime/savepoint/internal/backup/bare"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Most index entries travel in their accounts' headers. What is left is the list
// of the indexes, and the entries that a build has worked out. A copy or a backup
// carries those as records that no store keeps: the destination takes them in,
// and deletes them.

// IndexList is the record that lists the indexes. A Source sends it first, so
// that the destination has the indexes before any account arrives.
var IndexList = storage.Key{Space: storage.History, Name: "carried-indexes", Item: "list"}

func isCarried(key storage.Key) bool {
	return key.Space == IndexList.Space && key.Name == IndexList.Name
}

func carrier(content []byte) ([]byte, error) {
	pieces, err := record.Build(&messages.Header{}, nil, record.Raw("carried", content), 0)
	return bytes.Join(pieces, nil), err
}

func contentOf(data []byte) ([]byte, error) {
	parsed, err := record.Parse(data, bare.Limit)
	if err != nil {
		return nil, err
	} else if len(parsed.Body.Sections) != 1 {
		return nil, errs.New(errs.Damaged, "it carries no indexes")
	}
	return parsed.Body.Sections[0].Content(nil)
}

// eachMended visits the entries that the records lack.
func (s Storage) eachMended(ctx context.Context, indexes []storage.Index, visit func(storage.IndexID, storage.Mend)) error {
	return s.Indexing(ctx, func(indexer storage.Indexer) error {
		for _, index := range indexes {
			for mend, err := range indexer.Mended(ctx, index.IndexID) {
				if err != nil {
					return err
				}
				visit(index.IndexID, mend)
			}
		}
		return nil
	})
}

// WithIndexes calls read, which copies the storage as of one instant, and gives
// put the records that carry the indexes of that instant. It gives the list both
// before and after.
func (s Storage) WithIndexes(ctx context.Context, put func(storage.Key, []byte) error, read func() error) error {
	indexes, err := s.Indexes(ctx)
	if err != nil {
		return err
	} else if len(indexes) == 0 {
		return read()
	}
	list, _ := json.Marshal(indexes) // it holds only texts and numbers
	if list, err = carrier(list); err != nil {
		return err
	}
	// An entry that is of the same version before and after was so at the instant too.
	type identity struct {
		index   storage.IndexID
		name    string
		version storage.Version
	}
	seed, before := maphash.MakeSeed(), map[uint64]bool{}
	sum := func(index storage.IndexID, m storage.Mend) uint64 {
		return maphash.Comparable(seed, identity{index, m.Key.Name, m.Version})
	}
	if err := errors.Join(put(IndexList, list), s.eachMended(ctx, indexes, func(index storage.IndexID, m storage.Mend) {
		before[sum(index, m)] = true
	})); err != nil {
		return err
	}
	if err := read(); err != nil {
		return err
	}
	// Small, steady buckets, so that the next backup finds most of them unchanged.
	buckets := make([][]byte, 1)
	for len(buckets) < min(len(before)/256, 4096) {
		buckets = make([][]byte, 2*len(buckets))
	}
	err = s.eachMended(ctx, indexes, func(index storage.IndexID, m storage.Mend) {
		if before[sum(index, m)] {
			bucket := &buckets[crc32.ChecksumIEEE([]byte(m.Key.Name))%uint32(len(buckets))]
			*bucket = protowire.AppendBytes(protowire.AppendString(protowire.AppendString(*bucket, m.Key.Name), m.Account), m.Values)
		}
	})
	for i, bucket := range buckets {
		if err == nil && bucket != nil {
			if bucket, err = carrier(bucket); err == nil {
				err = put(storage.Key{Space: IndexList.Space, Name: IndexList.Name, Item: fmt.Sprint("mended-", i)}, bucket)
			}
		}
	}
	return errors.Join(err, put(IndexList, list))
}

// declareIndexes takes in the IndexList. Without one that can be read, or in a
// store that keeps no indexes, it does nothing: a game can build them again.
func (t *transfer) declareIndexes(ctx context.Context, list []byte) error {
	content, err := contentOf(list)
	if err != nil || t.indexes != nil || json.Unmarshal(content, &t.indexes) != nil || !t.to.HasIndexes() {
		return nil //nolint:nilerr // as above
	}
	return t.to.Indexing(ctx, func(indexer storage.Indexer) error { return t.declare(ctx, indexer, true) })
}

// declare makes the indexes that are whole, or the others. Those wait until the accounts are
// there, and so take nothing from headers that may be of a dropped index with the same name.
func (t *transfer) declare(ctx context.Context, indexer storage.Indexer, whole bool) (err error) {
	for _, index := range t.indexes {
		if index.Whole == whole {
			err = errors.Join(err, indexer.Declare(ctx, index.Version, index.IndexID))
		}
	}
	return err
}

// finishIndexes takes in the carried entries, once all the records are there.
func (t *transfer) finishIndexes(ctx context.Context) error {
	keys, err := t.to.List(ctx, IndexList.Space, IndexList.Name)
	if err != nil || len(keys) == 0 {
		return err
	}
	if t.to.HasIndexes() {
		err = t.to.Indexing(ctx, func(indexer storage.Indexer) error {
			if err := t.declare(ctx, indexer, false); err != nil {
				return err
			}
			for _, key := range slices.DeleteFunc(slices.Clone(keys), func(key storage.Key) bool { return key == IndexList }) {
				stored, err := t.to.Read(ctx, key)
				if err == nil {
					err = indexer.Mend(ctx, mendsIn(stored.Data))
				}
				if err != nil {
					return err
				}
			}
			for _, index := range t.indexes {
				if err := makeWhole(ctx, indexer, index); err != nil {
					return err
				}
			}
			return nil
		})
	}
	for writes := range slices.Chunk(history.Remove(keys...), batchRecords) {
		if err == nil {
			err = t.to.Queue.Write(writes...)
		}
	}
	if err != nil {
		return fmt.Errorf("carrying the indexes: %w", err)
	}
	return t.to.Scrub() // they may tell of accounts that have been erased since
}

// mendsIn gives none for a damaged record, whose entries then stay stale.
func mendsIn(data []byte) (mends []storage.Mend) {
	rest, _ := contentOf(data)
	for len(rest) > 0 {
		var fields [3][]byte
		for i := range fields {
			var n int
			if fields[i], n = protowire.ConsumeBytes(rest); n < 0 {
				return nil
			}
			rest = rest[n:]
		}
		key := storage.Key{Space: storage.Accounts, Name: string(fields[0])}
		mends = append(mends, storage.Mend{Key: key, Carried: true, Account: string(fields[1]), Values: fields[2]})
	}
	return mends
}

// makeWhole has an index be whole if it was so in the source. A few entries that
// were stale there have no value here, and stay stale until a game mends them. With
// many, the index waits for its build, since it would give wrong answers for long.
func makeWhole(ctx context.Context, indexer storage.Indexer, index storage.Index) error {
	if !index.Whole {
		return nil
	}
	keys, err := indexer.Stale(ctx, index.IndexID, index.Version, batchRecords)
	if err != nil || len(keys) == 0 || len(keys) >= batchRecords/2 {
		return err
	}
	none := storage.NewIndexValues(index.Version).With(index.IndexID, "", false)
	var mends []storage.Mend
	for _, key := range keys {
		mends = append(mends, storage.Mend{Key: key, Version: storage.Absent, Values: none})
	}
	if err = indexer.Mend(ctx, mends); err == nil {
		_, err = indexer.Stale(ctx, index.IndexID, index.Version, batchRecords)
	}
	return err
}
