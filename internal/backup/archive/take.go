package archive

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/backup"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/storage"
)

// DefaultCheckAfter is the usual TakeOptions.CheckAfter.
const DefaultCheckAfter = 7 * 24 * time.Hour

// TakeOptions say how a backup is made.
type TakeOptions struct {
	Now      func() time.Time
	Progress backup.Progress
	// CheckAfter is how long the objects of earlier backups are trusted unread.
	// After that they are read, and what is damaged is uploaded again.
	CheckAfter time.Duration
}

// run is a backup under way.
type run struct {
	TakeOptions
	*packer
	catalog *Catalog
	base    *manifest // of the backup that this one builds on; blank for the first
	made    manifest
	// spoilt are the objects that have been read, and found damaged.
	spoilt map[string]bool
}

// Take makes a backup of the storages of a file prefix, which start with that
// which is nobody's.
func (s Series) Take(ctx context.Context, storages []backup.Storage, options TakeOptions) (Info, error) {
	for _, source := range storages {
		if err := source.Check(ctx); err != nil {
			return Info{}, err
		}
	}
	id := newID(options.Now())
	// While this is there, no thinning removes what the backup may build on or has uploaded.
	marker := runningDir + "/" + id
	r := &run{TakeOptions: options, packer: newPacker(ctx, s, id)}
	notice := []byte("A backup is under way, or was cut off.\n")
	err := s.put(ctx, marker, notice)
	if errors.Is(err, fs.ErrNotExist) { // another server's sweep has taken its temporary file for litter
		err = s.put(ctx, marker, notice)
	}
	if err == nil {
		err = r.uploadAll(r.ctx, storages)
	}
	// A failed upload is what has ended the rest.
	if err = cmp.Or(r.uploads.Wait(), err); err == nil {
		err = r.checkUploaded(ctx, marker)
	}
	var text []byte
	if err == nil {
		text, err = r.made.encode()
	}
	if err != nil {
		r.takeBack(ctx, marker)
		return Info{}, err
	}
	// After a failure here the manifest may still arrive, so nothing is taken back.
	if err := s.put(ctx, manifestDir+"/"+id, text); err != nil {
		return Info{}, err
	}
	_ = s.delete(ctx, marker) // beside its manifest it means nothing, and thinning removes it
	for _, note := range r.catalog.damageNotes() {
		_ = s.delete(ctx, note) // one that stays costs only another check
	}
	return s.backupOf(id, &r.made).Info, nil
}

// takeBack removes what a failed backup has uploaded. Thinning removes what it cannot.
func (r *run) takeBack(ctx context.Context, marker string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	objects := slices.Sorted(maps.Keys(r.sizes))
	// An index may still be on its way, and without the marker would pass for that of a lost manifest.
	if len(idsIn(r.sizes, indexDir)) == 0 {
		objects = append(objects, marker)
	}
	for _, object := range objects {
		if r.series.delete(ctx, object) != nil {
			return
		}
	}
}

func (r *run) uploadAll(ctx context.Context, storages []backup.Storage) (err error) {
	r.Progress("reading", -1)
	if r.catalog, err = r.series.Catalog(ctx); err != nil {
		return err
	}
	if err := r.catalog.CheckSameStore(ctx, storages); err != nil {
		return err
	}
	if err := r.chooseBase(ctx); err != nil {
		return err
	}
	known, err := r.catalog.newestErasures(ctx)
	if err != nil {
		return err
	}
	carried := len(known.list)
	for _, source := range storages {
		scan, err := r.newScan(ctx, source, known.list)
		if err == nil {
			carry := func(key storage.Key, data []byte) error { return scan.store(storage.Stamped{Key: key}, data) }
			err = source.WithIndexes(ctx, carry, func() error {
				return source.Changes(ctx, scan.known, func(view storage.Reader, records []storage.Stamped) error {
					r.made.Time = r.Now().UTC()
					return scan.take(ctx, view, records)
				})
			})
		}
		if err != nil {
			return err
		}
		r.flush()
		if err := r.callWitnesses(ctx, source, scan.entries); err != nil {
			return err
		}
		r.made.Storages = append(r.made.Storages, scan.finish())
		for key := range scan.entries {
			if key.Space == storage.History && key.Name == names.Erasures {
				known.list[key.Item] = true
			}
		}
	}
	if len(r.made.Witnesses) == 0 {
		r.made.Witnesses = r.base.Witnesses // a store that has been emptied keeps its place
	}
	r.Progress("uploading", -1)
	if last := r.base.Erasures; last != nil && known.skipped == nil && len(known.list) == carried && !r.isLost(last.Object) {
		r.made.Erasures = last
		r.need(last.Object)
	} else if len(known.list) > 0 {
		text := known.list.encode()
		r.made.Erasures = &extent{Object: r.newName(erasureDir), Size: int64(len(text)), Digest: digestOf(text)}
		r.upload(r.made.Erasures.Object, text)
		r.need(r.made.Erasures.Object)
	}
	for _, size := range r.sizes {
		r.made.Uploaded += size
	}
	for _, object := range slices.Sorted(maps.Keys(r.spoilt)) {
		if _, there := r.catalog.objects[object]; there {
			r.made.Spoilt = append(r.made.Spoilt, object)
		}
	}
	slices.Sort(r.made.Unreadable)
	return nil
}

// chooseBase takes the newest manifest that can be read, and reads its objects if that is due.
func (r *run) chooseBase(ctx context.Context) error {
	now := r.Now().UTC()
	r.base, r.spoilt = &manifest{}, r.catalog.spoilt
	r.made = manifest{Format: formatVersion, Checked: now, Objects: map[string]int64{}}
	i := slices.IndexFunc(r.catalog.Backups, func(b *Backup) bool { return b.manifest != nil })
	if i < 0 {
		return nil
	}
	base := r.catalog.Backups[i]
	if r.base = base.manifest; now.Sub(r.base.Checked).Abs() < r.CheckAfter && len(r.catalog.damageNotes()) == 0 {
		r.made.Checked = r.base.Checked
		return nil
	}
	damaged, err := base.findDamage(ctx, r.Progress)
	for object := range damaged {
		r.spoilt[object] = true
	}
	return err
}

// isLost reports whether an object of the base cannot be built on.
func (r *run) isLost(object string) bool {
	return r.catalog.check(object, r.base.Objects[object]) != nil
}

// need notes that the backup needs an object, of its own or of the base.
func (r *run) need(object string) {
	size, own := r.sizes[object]
	if !own {
		size = r.base.Objects[object]
	}
	r.made.Objects[object] = size
}

// checkUploaded makes sure that the place lists all that the manifest will name.
func (r *run) checkUploaded(ctx context.Context, marker string) error {
	objects, err := r.series.list(ctx)
	if err != nil {
		return err
	}
	if _, there := objects[marker]; !there {
		return errs.New(errs.StorageFailed, "%s is gone, so the backup has taken over a day or somebody is emptying %s", r.series.full(marker), r.series.Place)
	}
	now := Catalog{Series: r.series, objects: objects}
	for object, size := range r.made.Objects {
		err = errors.Join(err, now.check(object, size))
	}
	return err
}
