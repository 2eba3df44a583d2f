package archive

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/savepoint-runtime/savepoint/internal/backup"
)

// readPacks calls visit, from several goroutines, with each record of an index:
// either its verified bytes, or the damage that has taken them.
func (s Series) readPacks(ctx context.Context, x index, visit func(e *entry, data []byte, damage error) error) error {
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(packsAtOnce)
	for pack, entries := range x.byPack() {
		readers.Go(func() error {
			span, failed := s.getSpan(ctx, entries[0].extent, entries[len(entries)-1].extent)
			if failed != nil && !errors.As(failed, new(*DamageError)) {
				return failed
			}
			for _, e := range entries {
				data, err := span.cut(e.extent)
				damage := failed
				if damage == nil {
					damage = s.damage(pack, err)
				}
				if err := errors.Join(context.Cause(ctx), visit(e, data, damage)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return readers.Wait()
}

// damages gathers what is wrong with objects, once for each.
type damages struct {
	mu sync.Mutex
	// found goes by the objects' names in their series.
	found map[string]error
}

// note takes damage, and returns any other error.
func (d *damages) note(err error) error {
	var damage *DamageError
	if !errors.As(err, &damage) {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.found == nil {
		d.found = map[string]error{}
	}
	d.found[damage.Object] = damage
	return nil
}

func joinDamage(found map[string]error) (err error) {
	for _, object := range slices.Sorted(maps.Keys(found)) {
		err = errors.Join(err, found[object])
	}
	return err
}

// findDamage reads all that the backup holds.
func (b *Backup) findDamage(ctx context.Context, progress backup.Progress) (map[string]error, error) {
	var d damages
	if _, err := b.readErasures(ctx); d.note(err) != nil || b.manifest == nil {
		return d.found, d.note(err)
	}
	step := progress("verifying", b.Records)
	for _, of := range b.manifest.Storages {
		x, err := b.series.readIndex(ctx, b.manifest, of, "")
		if err == nil {
			err = b.series.readPacks(ctx, x, func(_ *entry, _ []byte, damage error) error {
				step()
				return d.note(damage)
			})
		}
		if err := d.note(err); err != nil {
			return nil, err
		}
	}
	return d.found, nil
}

// Verify reads all that the backup holds, and names each object that is missing or damaged.
func (b *Backup) Verify(ctx context.Context, progress backup.Progress) error {
	found, err := b.findDamage(ctx, progress)
	if err != nil {
		return err
	} else if len(found) > 0 {
		b.noteDamage(ctx)
	}
	return joinDamage(found)
}

// damageNote ends the name of an object that has the next backup read all that it builds
// on. It lies among the packs, since a folder that another user had made for it might be
// closed to the game.
const damageNote = "-damaged"

// noteDamage leaves such a note, unless the reader may not write to the place.
func (b *Backup) noteDamage(ctx context.Context) {
	_ = b.series.put(ctx, packDir+"/"+b.id+damageNote, []byte("A reader of this backup has found damage.\n"))
}

func (c *Catalog) damageNotes() (notes []string) {
	for object := range c.objects {
		if strings.HasSuffix(object, damageNote) {
			notes = append(notes, object)
		}
	}
	return notes
}
