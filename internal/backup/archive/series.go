package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/backup/bare"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
)

// Series is the backups of one file prefix, which has a folder of its own in the place.
type Series struct {
	Place  Place
	Prefix string
}

// AllSeries returns the series in a place, by prefix.
func AllSeries(ctx context.Context, place Place) ([]Series, error) {
	objects, err := place.List(ctx, "")
	if err != nil {
		return nil, fmt.Errorf("listing the backups in %s: %w", place, err)
	}
	prefixes := map[string]bool{}
	for name := range objects {
		prefix, rest, _ := strings.Cut(name, "/")
		if _, id := parseName(rest); id != "" {
			prefixes[prefix] = true
		}
	}
	var all []Series
	for _, prefix := range slices.Sorted(maps.Keys(prefixes)) {
		if _, err := names.Namespace(prefix, ""); err == nil {
			all = append(all, Series{place, prefix})
		}
	}
	return all, nil
}

// DamageError names an object that is missing or damaged. It is ErrDamaged.
type DamageError struct {
	// Object is its name in the series of Prefix.
	Prefix, Object string
	Cause          error
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("%v: the object %s/%s: %v", errs.Damaged, e.Prefix, e.Object, e.Cause)
}

// Unwrap leaves the cause out: a missing object must not pass for a missing record.
func (e *DamageError) Unwrap() error { return errs.Damaged }

var (
	errMissing  = errors.New("it is missing")
	errShort    = errors.New("it is cut short")
	errChecksum = errors.New("it fails its checksum")
)

func (s Series) damage(object string, cause error) error {
	if cause == nil {
		return nil
	}
	return &DamageError{s.Prefix, object, cause}
}

// full turns a name in the series into that in the place.
func (s Series) full(object string) string { return s.Prefix + "/" + object }

func (s Series) put(ctx context.Context, object string, data []byte) error {
	if err := s.Place.Put(ctx, s.full(object), data); err != nil {
		return fmt.Errorf("uploading %s: %w", s.full(object), err)
	}
	return nil
}

func (s Series) delete(ctx context.Context, object string) error {
	if err := s.Place.Delete(ctx, s.full(object)); err != nil {
		return fmt.Errorf("removing %s: %w", s.full(object), err)
	}
	return nil
}

// list returns the sizes of our objects. Others' files are left alone.
func (s Series) list(ctx context.Context) (map[string]int64, error) {
	found, err := s.Place.List(ctx, s.Prefix)
	if err != nil {
		return nil, fmt.Errorf("listing the backups in %s: %w", s.Place, err)
	}
	objects := map[string]int64{}
	for name, size := range found {
		name = strings.TrimPrefix(name, s.Prefix+"/")
		if dir, _ := parseName(name); dir != "" {
			objects[name] = size
		}
	}
	return objects, nil
}

// span is what could be had of a range of an object.
type span struct {
	offset int64
	data   []byte
}

// getSpan reads from the start of one extent to the end of another.
func (s Series) getSpan(ctx context.Context, first, last extent) (span, error) {
	length := last.Offset + last.Size - first.Offset
	if length <= 0 {
		return span{offset: first.Offset}, nil
	}
	data, err := s.Place.Get(ctx, s.full(first.Object), first.Offset, length)
	if errors.Is(err, errs.NotFound) {
		return span{}, s.damage(first.Object, errMissing)
	} else if err != nil {
		return span{}, fmt.Errorf("reading %s: %w", s.full(first.Object), err)
	}
	return span{first.Offset, data}, nil
}

// cut returns an extent's bytes, verified.
func (s span) cut(e extent) ([]byte, error) {
	start := e.Offset - s.offset
	if start < 0 || start+e.Size > int64(len(s.data)) {
		return nil, errShort
	}
	data := s.data[start : start+e.Size : start+e.Size]
	if digestOf(data) != e.Digest {
		return nil, errChecksum
	}
	return data, nil
}

// get reads an extent, verified.
func (s Series) get(ctx context.Context, e extent) ([]byte, error) {
	span, err := s.getSpan(ctx, e, e)
	if err != nil {
		return nil, err
	}
	data, err := span.cut(e)
	return data, s.damage(e.Object, err)
}

// Info describes a backup.
type Info struct {
	// ID starts with the Prefix and a slash.
	ID       string    `json:"id"`
	Prefix   string    `json:"prefix"`
	Time     time.Time `json:"time"`
	Records  int       `json:"records"`
	Bytes    int64     `json:"bytes"`
	Uploaded int64     `json:"uploaded"`
	// Unreadable names the records that were damaged in the store.
	Unreadable []string `json:"unreadable,omitempty"`
	// Err names the objects that are known to be missing or damaged.
	Err error `json:"-"`
}

// UnreadableErr returns ErrDamaged if some records were damaged in the store.
func (i Info) UnreadableErr() error {
	if len(i.Unreadable) == 0 {
		return nil
	}
	return errs.New(errs.Damaged, "the backup is made, but %d of the store's records, such as %s, could not be read; run \"savepoint repair\" on the store",
		len(i.Unreadable), i.Unreadable[0])
}

// Backup is one backup of a series.
type Backup struct {
	Info
	series   Series
	id       string
	manifest *manifest // nil if it cannot be read, and then Err says why
}

func (s Series) backupOf(id string, m *manifest) *Backup {
	b := &Backup{Info: Info{ID: s.full(id), Prefix: s.Prefix, Time: beganAt(id)}, series: s, id: id, manifest: m}
	if m != nil {
		b.Time, b.Records, b.Bytes, b.Uploaded, b.Unreadable = m.Time, m.Records, m.Bytes, m.Uploaded, m.Unreadable
	}
	return b
}

// Began returns a time before the backup's instant.
func (b *Backup) Began() time.Time { return beganAt(b.id) }

// Catalog is what a series held when it was listed.
type Catalog struct {
	Series
	// Backups are newest first.
	Backups []*Backup
	objects map[string]int64
	spoilt  map[string]bool
}

// Catalog reads the manifests, and checks that the objects which they name are
// there, at the right size.
func (s Series) Catalog(ctx context.Context) (*Catalog, error) {
	// A listing is not of one instant, so beside a backup or a thinning it can show
	// damage that is none. Damage counts once two listings in a row agree.
	var last *Catalog
	for try := 1; ; try++ {
		c, err := s.readCatalog(ctx)
		if err != nil {
			return nil, err
		}
		sound := !slices.ContainsFunc(c.Backups, func(b *Backup) bool { return b.Err != nil })
		if sound || try == 5 || last != nil && maps.Equal(last.objects, c.objects) {
			return c, nil
		}
		last = c
	}
}

func (s Series) readCatalog(ctx context.Context) (*Catalog, error) {
	objects, err := s.list(ctx)
	if err != nil {
		return nil, err
	}
	c := &Catalog{Series: s, objects: objects, spoilt: map[string]bool{}}
	ids := idsIn(objects, manifestDir)
	c.Backups = make([]*Backup, len(ids))
	if err := bare.SideBySide(ctx, len(ids), func(i int) (err error) {
		c.Backups[i], err = c.readManifest(ctx, ids[i])
		return err
	}); err != nil {
		return nil, err
	}
	c.Backups = append(c.Backups, c.vanished()...)
	slices.SortFunc(c.Backups, func(a, b *Backup) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(b.id, a.id)) })
	for _, b := range c.Backups {
		if b.manifest != nil {
			for _, object := range b.manifest.Spoilt {
				c.spoilt[object] = true
			}
		}
	}
	for _, b := range c.Backups {
		if b.manifest != nil {
			for _, object := range slices.Sorted(maps.Keys(b.manifest.Objects)) {
				b.Err = errors.Join(b.Err, c.check(object, b.manifest.Objects[object]))
			}
		}
	}
	return c, nil
}

// idsIn returns, sorted, the ids of the backups that have objects in a folder.
func idsIn(objects map[string]int64, folder string) (ids []string) {
	for name := range objects {
		if dir, id := parseName(name); dir == folder && id != "" {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (c *Catalog) readManifest(ctx context.Context, id string) (*Backup, error) {
	whole := extent{Object: manifestDir + "/" + id}
	whole.Size = c.objects[whole.Object]
	span, err := c.getSpan(ctx, whole, whole)
	var m *manifest
	if err == nil {
		if m, err = decodeManifest(span.data); errors.Is(err, errs.NewerVersion) {
			return nil, fmt.Errorf("reading %s: %w", c.full(whole.Object), err)
		}
		err = c.damage(whole.Object, err)
	}
	if err != nil && !errors.Is(err, errs.Damaged) {
		return nil, err
	}
	b := c.backupOf(id, m)
	b.Err = err
	return b, nil
}

// vanished returns the backups, later than all that have a manifest, which ended
// and have none. Without this, a recovery would quietly take an older one.
func (c *Catalog) vanished() (lost []*Backup) {
	for _, id := range idsIn(c.objects, indexDir) {
		_, running := c.objects[runningDir+"/"+id]
		superseded := slices.ContainsFunc(c.Backups, func(b *Backup) bool { return !beganAt(id).After(b.Time) })
		if !running && !superseded {
			b := c.backupOf(id, nil)
			b.Err = c.damage(manifestDir+"/"+id, errMissing)
			lost = append(lost, b)
		}
	}
	return lost
}

// check returns what is known to be wrong with an object, without reading it.
func (c *Catalog) check(object string, size int64) error {
	switch found, there := c.objects[object]; {
	case !there:
		return c.damage(object, errMissing)
	case found != size:
		return c.damage(object, fmt.Errorf("it has %d bytes in place of %d", found, size))
	case c.spoilt[object]:
		return c.damage(object, errChecksum)
	}
	return nil
}

// At returns the last backup at or before a time, or with the zero time the last of all.
func (c *Catalog) At(at time.Time) (*Backup, error) {
	for _, b := range c.Backups {
		if at.IsZero() || !b.Time.After(at) {
			return b, nil
		}
	}
	if len(c.Backups) == 0 {
		return nil, errs.New(errs.NotFound, "%s holds no finished backup of the prefix %q", c.Place, c.Prefix)
	}
	return nil, errs.New(errs.NotFound, "%s holds no backup of the prefix %q from %s or before; its oldest is of %s",
		c.Place, c.Prefix, at.UTC().Format(time.RFC3339Nano), c.Backups[len(c.Backups)-1].Time.Format(time.RFC3339Nano))
}

// Find returns the backup with an Info's ID, and its catalog.
func Find(ctx context.Context, place Place, id string) (*Catalog, *Backup, error) {
	prefix, _, _ := strings.Cut(id, "/")
	if _, err := names.Namespace(prefix, ""); err == nil {
		c, err := Series{place, prefix}.Catalog(ctx)
		if err != nil {
			return nil, nil, err
		}
		if i := slices.IndexFunc(c.Backups, func(b *Backup) bool { return b.ID == id }); i >= 0 {
			return c, c.Backups[i], nil
		}
	}
	return nil, nil, errs.New(errs.NotFound, "%s holds no backup %.100q; it may have been thinned out", place, id)
}
