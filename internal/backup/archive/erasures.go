package archive

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/storage"
)

// erasureList is the items of the traces that erased accounts have left.
type erasureList map[string]bool

func (l erasureList) encode() []byte {
	return []byte(strings.Join(slices.Sorted(maps.Keys(l)), "\n") + "\n")
}

func (b *Backup) readErasures(ctx context.Context) (erasureList, error) {
	list := erasureList{}
	if b.manifest == nil {
		return nil, b.Err
	} else if b.manifest.Erasures == nil {
		return list, nil
	}
	text, err := b.series.get(ctx, *b.manifest.Erasures)
	for item := range strings.FieldsSeq(string(text)) {
		list[item] = true
	}
	return list, err
}

// knownErasures are all that a series knows of.
type knownErasures struct {
	list erasureList
	// from is the backup whose list it is, or nil if none can be read.
	from *Backup
	// skipped says why the lists of newer backups could not be read.
	skipped error
}

// newestErasures returns the newest list that can be read. Each holds all of the one before.
func (c *Catalog) newestErasures(ctx context.Context) (known knownErasures, err error) {
	for _, b := range c.Backups {
		list, err := b.readErasures(ctx)
		if err == nil {
			known.list, known.from = list, b
			return known, nil
		} else if !errors.Is(err, errs.Damaged) {
			return known, err
		}
		known.skipped = errors.Join(known.skipped, err)
	}
	known.list = erasureList{}
	return known, nil
}

// erased has some erasures by salt and hash.
type erased map[string]map[string][]names.Erasure

// add takes in the item of a trace.
func (e erased) add(item string) {
	if erasure, ok := names.ParseErasure(item); ok {
		if e[erasure.Salt] == nil {
			e[erasure.Salt] = map[string][]names.Erasure{}
		}
		e[erasure.Salt][erasure.Hash] = append(e[erasure.Salt][erasure.Hash], erasure)
	}
}

// under returns the erasures of the accounts whose records have had a name.
func (e erased) under(name string) []names.Erasure {
	if len(e) == 0 {
		return nil
	}
	return e.markedBy(names.ErasedMark(storage.Key{Name: name}))
}

func (e erased) markedBy(mark storage.Key) (found []names.Erasure) {
	for salt, hashes := range e {
		found = append(found, hashes[names.ErasureHash(salt, mark)]...)
	}
	return found
}

// laterMarks returns the marks that later erasures have left, which keep Adopt from bringing those
// accounts back. This backup may have nothing under their names, so they are found in the newest.
// That also has the marks of keys that were only moved since, and whose old data has to stay adoptable.
func (o *Opened) laterMarks(ctx context.Context) (marks []storage.Key, err error) {
	if len(o.later) == 0 {
		return nil, nil
	}
	newest, err := o.series.readIndex(ctx, o.newest.manifest, o.newest.manifest.Storages[0], "")
	if errors.Is(err, errs.Damaged) {
		o.Skipped = errors.Join(o.Skipped, err) // such damage is a common reason for recovering an older backup
		return nil, nil
	}
	for key := range newest {
		if names.IsErasedMark(key) && len(o.erased.markedBy(key)) > 0 {
			marks = append(marks, key)
		}
	}
	return marks, err
}

// erasureOf returns the later erasure of the account that the backup has under a
// name, or nil. x has that name's entries.
func (o *Opened) erasureOf(ctx context.Context, x index, name string) (*names.Erasure, error) {
	candidates := o.erased.under(name)
	if len(candidates) == 0 {
		return nil, nil
	}
	var head record.Head
	if e := x[storage.Key{Space: storage.Accounts, Name: name}]; e != nil {
		data, err := o.series.get(ctx, e.extent)
		if err != nil && !errors.Is(err, errs.Damaged) {
			return nil, err
		}
		head, _, _ = record.ParseHead(data) // one that cannot be read has no header
	}
	for _, erasure := range candidates {
		// With no header to say otherwise, what is held under the name is the erased account's.
		if head.Header == nil || erasure.IsOf(name, head.Header.GetCreatedAt()) {
			return &erasure, nil
		}
	}
	return nil, nil
}

// erasedIn returns the names in an index whose accounts have been erased since the backup.
func (o *Opened) erasedIn(ctx context.Context, x index) (map[string]bool, error) {
	gone, spared := map[string]bool{}, map[string]bool{}
	for key := range x {
		if gone[key.Name] || spared[key.Name] || len(o.erased.under(key.Name)) == 0 {
			continue
		}
		switch erasure, err := o.erasureOf(ctx, x, key.Name); {
		case err != nil:
			return nil, err
		case erasure != nil:
			gone[key.Name] = true
		default:
			spared[key.Name] = true
		}
	}
	return gone, nil
}
