package archive

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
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

// erased finds accounts among some erasures, by salt and hash.
type erased map[string]map[string]time.Time

// add takes in the item of a trace.
func (e erased) add(item string) {
	if erasure, ok := names.ParseErasure(item); ok {
		if e[erasure.Salt] == nil {
			e[erasure.Salt] = map[string]time.Time{}
		}
		e[erasure.Salt][erasure.Hash] = erasure.Time()
	}
}

// find returns when the account whose records have a name was erased.
func (e erased) find(name string) (time.Time, bool) {
	for salt, hashes := range e {
		if at, found := hashes[names.ErasureHash(salt, name)]; found {
			return at, true
		}
	}
	return time.Time{}, false
}
