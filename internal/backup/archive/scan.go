package archive

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/savepoint-runtime/savepoint/internal/backup"
	"github.com/savepoint-runtime/savepoint/internal/backup/bare"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// mostLayers bounds what finding a record reads, and how many backups rest on one index.
const mostLayers = 16

// lastGoodItem is where a backup keeps, in the history of a record that is
// damaged in the store, the copy that the backup before it had.
const lastGoodItem = storage.ForkItem + "backup"

// scan brings the index of one storage up to date.
type scan struct {
	*run
	source backup.Storage
	layers []layer
	// before is the base's index, and leaving those of its records that are to be uploaded again.
	before  index
	leaving map[storage.Key]bool

	mu sync.Mutex
	// read has the entries of the records that this backup has read.
	read index
	// entries and unreadable are those of the last call of take.
	entries    index
	unreadable []string
}

func (r *run) newScan(ctx context.Context, source backup.Storage, erasures erasureList) (s *scan, err error) {
	s = &scan{run: r, source: source, read: index{}, entries: index{}}
	at := slices.IndexFunc(r.base.Storages, func(x storageIndex) bool { return x.Person == source.Name })
	if at < 0 {
		return s, nil
	}
	var damage *DamageError
	if s.before, err = r.series.readIndex(ctx, r.base, r.base.Storages[at], ""); errors.As(err, &damage) {
		r.spoilt[damage.Object] = true
		return s, nil // everything is uploaded anew
	}
	if s.layers = r.base.Storages[at].Layers; slices.ContainsFunc(s.layers, func(l layer) bool { return r.isLost(l.Blocks[0].Object) }) {
		s.layers = nil
	}
	s.leaving = r.chooseLeaving(s.before, erasures)
	return s, err
}

// have returns the entry of a copy that the backup can use, or nil.
func (s *scan) have(key storage.Key) *entry {
	if e := s.read[key]; e != nil || s.leaving[key] {
		return e
	}
	return s.before[key]
}

func (s *scan) known(key storage.Key) storage.Stamp {
	if e := s.have(key); e != nil {
		return e.stamp
	}
	return storage.NoStamp
}

// take uploads the records that have changed.
func (s *scan) take(ctx context.Context, view storage.Reader, records []storage.Stamped) error {
	s.entries, s.unreadable = make(index, len(records)), nil
	ledgers := bare.Ledgers{Read: view.Read}
	var due []storage.Stamped
	for _, r := range records {
		if r.Key.Space == storage.Local {
			ledgers.Keys = append(ledgers.Keys, r.Key)
		}
		if e := s.have(r.Key); e != nil && r.Stamp != storage.NoStamp && e.stamp == r.Stamp {
			s.entries[r.Key] = e
		} else {
			due = append(due, r)
		}
	}
	step := s.Progress("backing up", len(due))
	return bare.SideBySide(ctx, len(due), func(i int) error {
		defer step()
		return s.takeOne(ctx, ledgers, due[i])
	})
}

func (s *scan) takeOne(ctx context.Context, from bare.Ledgers, r storage.Stamped) error {
	found, err := s.source.ReadForCopy(ctx, from, r.Key)
	if errors.Is(err, errs.NotFound) {
		return nil // removed since it was listed, which was not for the last call
	} else if err != nil {
		return err
	}
	if !found.Sound {
		r.Stamp = storage.NoStamp // what stands in for it depends on more than its own files
	}
	if bytes.Equal(found.Data, backup.Unreadable) {
		if err := s.keepLastGood(ctx, r.Key); err != nil {
			return err
		}
	}
	for key, rival := range found.Rivals {
		if err := s.store(storage.Stamped{Key: key}, rival); err != nil {
			return err
		}
	}
	return s.store(r, found.Data)
}

// keepLastGood notes a record that is damaged in the store, and carries its last
// good copy along. Otherwise thinning would in time remove the only one.
func (s *scan) keepLastGood(ctx context.Context, key storage.Key) error {
	s.mu.Lock()
	s.unreadable = append(s.unreadable, backup.NameOf(s.source.Name, s.series.Prefix, key))
	s.mu.Unlock()
	kept := storage.Key{Space: storage.History, Name: key.Name, Item: lastGoodItem}
	good := s.before[key]
	if good != nil && good.Digest == digestOf(backup.Unreadable) {
		good = s.before[kept]
	}
	if good == nil || key.Item != "" {
		return nil
	}
	data, err := s.series.get(ctx, good.extent)
	if errors.Is(err, errs.Damaged) {
		return nil
	} else if err != nil {
		return err
	}
	return s.store(storage.Stamped{Key: kept}, data)
}

// store has the backup hold a record, and uploads it unless it has those very bytes.
func (s *scan) store(r storage.Stamped, data []byte) (err error) {
	e := &entry{key: r.Key, stamp: r.Stamp}
	sum := digestOf(data)
	s.mu.Lock()
	had := s.have(r.Key)
	s.mu.Unlock()
	if had != nil && had.Digest == sum {
		e.extent = had.extent
	} else if e.extent, err = s.add(data, sum); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.read[r.Key], s.entries[r.Key] = e, e
	return nil
}

// finish uploads what has changed in the index, and enters the storage in the manifest.
func (s *scan) finish() storageIndex {
	var changed []*entry
	packs, kept := map[string]bool{}, 0
	for key, e := range s.entries {
		was := s.before[key]
		if was != nil {
			kept++
		}
		if was == nil || *was != *e {
			changed = append(changed, e)
		}
		packs[e.Object] = true
		s.made.Records++
		s.made.Bytes += e.Size
	}
	if kept < len(s.before) {
		for key := range s.before {
			if s.entries[key] == nil {
				changed = append(changed, &entry{key: key})
			}
		}
	}
	// The names of removed records stay in the layers until these are written as one.
	if len(s.layers) == 0 || len(changed) > 0 && (len(s.layers) >= mostLayers || len(changed) > len(s.entries)/2) {
		s.layers, changed = nil, slices.Collect(maps.Values(s.entries))
	}
	if len(changed) > 0 {
		name := s.newName(indexDir)
		top, data := encodeLayer(name, changed)
		s.upload(name, data)
		s.layers = append(slices.Clip(s.layers), top)
	}
	for _, l := range s.layers {
		s.need(l.Blocks[0].Object)
	}
	for pack := range packs {
		s.need(pack)
	}
	s.made.Unreadable = append(s.made.Unreadable, s.unreadable...)
	return storageIndex{Person: s.source.Name, Layers: s.layers}
}
