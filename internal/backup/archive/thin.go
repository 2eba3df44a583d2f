package archive

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/rules"
)

// abandonedAfter is when a backup that has not ended counts as cut off. Should it
// be running after all, it finds its marker gone, and fails.
const abandonedAfter = 24 * time.Hour

// Thin removes the backups that keep has no place for, and returns how many. Then
// it removes the objects that no backup needs.
func (s Series) Thin(ctx context.Context, keep rules.KeepBackups, now time.Time) (removed int, err error) {
	c, err := s.Catalog(ctx)
	if err != nil {
		return 0, err
	}
	past := make([]rules.PastBackup, len(c.Backups))
	for i, b := range c.Backups {
		past[i] = rules.PastBackup{Time: b.Time, Whole: b.Err == nil}
	}
	for _, i := range keep.Spare(past) {
		name := manifestDir + "/" + c.Backups[i].id
		if err := s.delete(ctx, name); err != nil {
			return removed, err
		}
		delete(c.objects, name)
		c.Backups[i] = nil
		removed++
	}
	c.Backups = slices.DeleteFunc(c.Backups, func(b *Backup) bool { return b == nil })
	return removed, c.sweep(ctx, now)
}

// sweep removes the objects that no manifest names. It takes no lock, which S3
// lacks, and instead leaves them for next time if any other backup is about.
//
// A backup that starts after the first listing here builds on a manifest of the
// catalog. One that started before shows there by its marker, or else has ended,
// and then shows in the second listing by its manifest.
func (c *Catalog) sweep(ctx context.Context, now time.Time) error {
	for range 2 {
		objects, err := c.list(ctx)
		manifests := idsIn(objects, manifestDir)
		if err != nil || !slices.Equal(manifests, idsIn(c.objects, manifestDir)) {
			return err
		}
		if slices.ContainsFunc(idsIn(objects, runningDir), func(id string) bool {
			ended := slices.ContainsFunc(c.Backups, func(b *Backup) bool { return b.id == id && b.manifest != nil })
			return !ended && now.Sub(beganAt(id)) < abandonedAfter
		}) {
			return nil
		}
	}
	unneeded := maps.Clone(c.objects)
	for _, b := range c.Backups {
		if delete(unneeded, manifestDir+"/"+b.id); b.manifest != nil {
			maps.DeleteFunc(unneeded, func(object string, _ int64) bool {
				_, needed := b.manifest.Objects[object]
				return needed
			})
			continue
		}
		// A better copy of its manifest may turn up.
		maps.DeleteFunc(unneeded, func(object string, _ int64) bool {
			_, id := parseName(object)
			return id == b.id
		})
	}
	// Backwards, the markers go first.
	for _, object := range slices.Backward(slices.Sorted(maps.Keys(unneeded))) {
		if err := c.delete(ctx, object); err != nil {
			return err
		}
	}
	return nil
}
