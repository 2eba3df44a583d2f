package folder

import (
	"context"
	"errors"
	"io/fs"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

var _ storage.Tracker = (*Store)(nil)

// Changes implements storage.Tracker. A record's stamp comes from the sizes and
// times of its files, and its entry in the sealed log. One that is in the journal has
// none, and is in memory anyway. Nor has a local record, which any file of the top
// folder may be a version of.
func (s *Store) Changes(ctx context.Context, known func(storage.Key) storage.Stamp, take func(storage.Reader, []storage.Stamped) error) error {
	if err := s.usable(); err != nil {
		return err
	} else if s.follower != nil {
		return s.followChanges(ctx, known, take)
	}
	return s.Snapshot(ctx, func(view storage.Reader) error {
		records, err := s.stampAll(ctx, view)
		if err != nil {
			return err
		}
		// This comes last, since a commit saves a record's state before it writes.
		for i, r := range records {
			if view.(*snapshot).find(r.Key) != nil {
				records[i].Stamp = storage.NoStamp
			}
		}
		return take(view, records)
	})
}

// followChanges first has the records taken one by one. If a writer was about,
// it then captures an instant, and holds in memory only what has changed since.
func (s *Store) followChanges(ctx context.Context, known func(storage.Key) storage.Stamp, take func(storage.Reader, []storage.Stamped) error) error {
	before := s.restingStamp()
	records, err := s.stampAll(ctx, s)
	if err != nil {
		return err
	}
	if before == 0 { // these would only be read twice
		records = slices.DeleteFunc(records, func(r storage.Stamped) bool { return r.Stamp == storage.NoStamp })
	}
	if err := take(s, records); err != nil || before != 0 && before == s.restingStamp() {
		return err
	}

	skip := &unchanged{store: s, known: known, stamper: vfs.NewStamper(s.fs), stamps: map[storage.Key]stampedWith{}}
	defer skip.stamper.Close()
	view := &snapshot{store: s, whole: true}
	if view.saved, err = s.capture(ctx, skip); err == nil {
		err = s.locals.correct(view.saved)
	}
	if err != nil {
		return failure(err, "taking a snapshot of", s.dir)
	}
	records = records[:0]
	for key, was := range skip.stamps {
		records = append(records, storage.Stamped{Key: key, Stamp: was.stamp})
	}
	for _, space := range storage.Spaces() {
		for _, key := range view.asItWas(scope{space: space}, nil) {
			records = append(records, storage.Stamped{Key: key})
		}
	}
	return take(partialView{view, skip}, records)
}

// restingStamp is 0 unless the folder has no writer. One that comes and goes
// changes it, by the lock that it makes in the top folder or else by the journal.
func (s *Store) restingStamp() uint64 {
	stamper := vfs.NewStamper(s.fs)
	defer stamper.Close()
	stamp := stamper.Stamp(s.layout.root, s.layout.journal(0), s.layout.journal(1), s.layout.work(logName))
	if _, err := s.fs.Identify(s.layout.work(lockName)); !errors.Is(err, fs.ErrNotExist) {
		return 0
	}
	return stamp
}

// stampAll lists every record, and stamps those that are not in the journal.
func (s *Store) stampAll(ctx context.Context, from storage.Reader) ([]storage.Stamped, error) {
	const chunkSize = 1024
	var chunks [][]storage.Stamped
	var stampers errgroup.Group
	stampers.SetLimit(max(runtime.GOMAXPROCS(0), 4))
	defer func() { _ = stampers.Wait() }() // they have no errors
	for _, space := range storage.Spaces() {
		// The journal comes before the log and the files, since records move that way.
		journalled, log, err := s.unfolded(space)
		if err != nil {
			return nil, failure(err, "listing", s.dir)
		}
		var chunk []storage.Stamped
		finish := func(full []storage.Stamped) {
			chunks, chunk = append(chunks, full), make([]storage.Stamped, 0, chunkSize)
			stampers.Go(func() error {
				stamper := vfs.NewStamper(s.fs)
				defer stamper.Close()
				for i, r := range full {
					if _, isLive := journalled[r.Key]; !isLive {
						full[i].Stamp = s.stampOf(stamper, r.Key, log).stamp
					}
				}
				return nil
			})
		}
		for key, err := range from.List(ctx, space, "") {
			if err != nil {
				return nil, err
			}
			if chunk = append(chunk, storage.Stamped{Key: key}); len(chunk) == chunkSize {
				finish(chunk)
			}
		}
		finish(chunk)
	}
	_ = stampers.Wait()
	return slices.Concat(chunks...), nil
}

// unfolded returns the records of a space that the journal has entries for, and the sealed log's index.
func (s *Store) unfolded(space storage.Space) (journalled map[storage.Key]bool, log *logIndex, err error) {
	f := s.follower
	if f == nil {
		journalled = s.live.within(scope{space: space})
		_, log, err = s.logIndex()
		return journalled, log, err
	}
	f.lock()
	defer f.unlock()
	journalled, err = map[storage.Key]bool{}, f.image.update(false)
	for _, file := range f.image.trusted() {
		for key := range file.chains {
			journalled[key] = true
		}
	}
	return journalled, f.image.log.index, err
}

// stampedWith is a stamp, and the version in the sealed log that went into it.
type stampedWith struct {
	stamp  storage.Stamp
	logged storage.Version
}

func loggedVersion(log *logIndex, key storage.Key) storage.Version {
	if e := log.find(key); e != nil {
		return e.id
	}
	return storage.Absent
}

func (s *Store) stampOf(stamper *vfs.Stamper, key storage.Key, log *logIndex) stampedWith {
	if key.Space == storage.Local {
		return stampedWith{}
	}
	logged, paths := loggedVersion(log, key), s.layout.paths(key)
	files := stamper.Stamp(paths[:]...)
	if files == 0 {
		return stampedWith{}
	}
	return stampedWith{storage.Stamp(files ^ uint64(logged)), logged}
}

// unchanged is the records whose files a capture has left unread, because its
// caller has what they held when they were stamped. A nil one leaves none unread.
type unchanged struct {
	store   *Store
	known   func(storage.Key) storage.Stamp
	stamper *vfs.Stamper
	stamps  map[storage.Key]stampedWith
}

func (u *unchanged) has(key storage.Key) bool {
	return u != nil && u.stamps[key] != stampedWith{}
}

// stands reports whether a stamp takes the place of reading a record now.
func (u *unchanged) stands(key storage.Key, log *logIndex) bool {
	if u == nil {
		return false
	}
	delete(u.stamps, key)
	if known := u.known(key); known != storage.NoStamp {
		if now := u.store.stampOf(u.stamper, key, log); now.stamp == known {
			u.stamps[key] = now
		}
	}
	return u.has(key)
}

// startOver forgets all stamps, and makes the log's records due, which may have no files.
func (u *unchanged) startOver(log *logIndex, due map[storage.Key]bool) {
	if u != nil {
		clear(u.stamps)
		for _, space := range storage.Spaces() {
			log.list(scope{space: space}, due)
		}
	}
}

// surveySkipped reads the files of the skipped records that the journal has entries
// for. With the same stamp they are as they were when they were skipped, so the
// journal need not be read again; under load that would never end.
func (c *capture) surveySkipped() error {
	if c.skip == nil {
		return nil
	}
	log := c.image.log.index
	for key, was := range c.skip.stamps {
		if was.logged != loggedVersion(log, key) {
			c.due[key] = true
		}
	}
	for _, file := range c.image.trusted() {
		for key := range file.chains {
			was, skipped := c.skip.stamps[key]
			if !skipped {
				continue
			}
			v, err := c.store.survey(key, bothCopies)
			if err != nil {
				return err
			}
			delete(c.skip.stamps, key)
			if c.surveys[key] = &v; was != c.store.stampOf(c.skip.stamper, key, log) {
				c.due[key] = true
			}
		}
	}
	return nil
}

// partialView is a capture, with the present state of the records that it skipped.
type partialView struct {
	*snapshot
	skip *unchanged
}

func (v partialView) Read(ctx context.Context, key storage.Key) (storage.Record, error) {
	if v.skip.has(key) {
		return v.store.Read(ctx, key)
	}
	return v.snapshot.Read(ctx, key)
}
