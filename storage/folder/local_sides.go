package folder

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	format "github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder/internal/lineage"
)

// Look implements storage.Synced.
func (s *Store) Look(ctx context.Context) (sides []storage.Side, err error) {
	if err = s.usable(); err == nil && s.follower == nil {
		err = s.ensurePlace(ctx)
		if err == nil {
			_ = s.sweep(ctx) // what it cannot read is no part of a conflict
		}
	}
	if err == nil {
		err = s.locals.look()
	}
	if err == nil {
		sides, err = s.locals.sides()
	}
	return sides, failure(err, "looking for conflicts in", s.dir)
}

// look examines every record. A writer also removes what deletes have ended, and puts
// by the saves that a crash has left without a spare copy.
func (l *locals) look() error {
	if l.store.follower == nil {
		l.store.snapshots.enter()
		defer l.store.snapshots.leave()
	}
	l.lock()
	defer l.unlock()
	if err := l.scan(true); err != nil {
		return err
	}
	if l.store.follower == nil {
		for _, r := range l.sorted() {
			_ = l.tidy(r) // Close tries again, and reports a failure
		}
		l.decide()
		l.noteVanishedSlots()
	}
	if len(l.outcome.Sides) > 0 {
		return nil
	}
	return l.unread()
}

// unread returns why some record could not be examined. It may have a rival, or be part of a side.
func (l *locals) unread() (err error) {
	for _, r := range l.records {
		err = cmp.Or(err, r.err)
	}
	return err
}

func (l *locals) sides() (sides []storage.Side, err error) {
	l.lock()
	defer l.unlock()
	for _, side := range l.outcome.Sides {
		described := storage.Side{ID: side.ID, InUse: side.InUse, Incomplete: side.Incomplete}
		var last *lineage.Version
		for _, name := range slices.Sorted(maps.Keys(side.Versions)) {
			r, v := l.records[name], side.Versions[name]
			start, err := l.startOf(r, v)
			if err != nil {
				return nil, err
			}
			if v != nil && l.outcome.Rivals[name] != nil && (last == nil || v.SavedAt > last.SavedAt) {
				last, described.Machine = v, v.Computer
			}
			described.Records = append(described.Records, storage.SideRecord{Key: r.key, Start: start, RunEnded: l.outcome.HasEnded(v)})
		}
		sides = append(sides, described)
	}
	return sides, nil
}

// IsContested implements storage.Synced.
func (s *Store) IsContested(key storage.Key) bool {
	l := s.locals
	if s.usable() != nil || key.Space != storage.Local {
		return false
	}
	l.lock()
	defer l.unlock()
	r := l.records[key.Name]
	return r != nil && r.Kind != lineage.Merged && l.differs(r)
}

// startOf reads a version as far as the end of its thumbnail.
func (l *locals) startOf(r *local, v *lineage.Version) ([]byte, error) {
	for want := headSize; isPresent(v); {
		found, err := l.store.withoutAncestry(r.key, want, func(q query) (storage.Record, error) { return l.load(r, v, q) })
		head, need, _ := format.ParseHead(found.Data)
		if need = max(need, head.ThumbnailEnd); err != nil || need <= want {
			return found.Data, err
		}
		want = need
	}
	return nil, nil
}

// Resolve implements storage.Synced. It writes the side's records again, as the
// successors of all their versions, so the choice reaches other machines as any
// save does.
func (s *Store) Resolve(ctx context.Context, sideID string) error {
	err := s.writable()
	if err == nil {
		err = s.ensurePlace(ctx)
	}
	if err == nil {
		err = s.locals.resolve(sideID)
	}
	if err == nil {
		err = s.ensurePlace(ctx)
	}
	return failure(err, "resolving the conflict in", s.dir)
}

func (l *locals) resolve(sideID string) error {
	s := l.store
	// Between commits, since a save that is under way belongs to one of the sides.
	return s.snapshots.between(func() error {
		commit := storage.Commit{ID: newCommitID()}
		var err error
		if commit.Writes, err = l.choose(commit.ID, sideID); err != nil {
			return err
		}
		commits := []storage.Commit{commit}
		results := s.apply(commits, true, nil)
		if results[0] != nil {
			if landed, _ := s.settle(commit); landed {
				results[0] = nil
			}
		}
		if l.finish(commits, results, nil); results[0] != nil {
			return results[0]
		}
		_ = l.putAway() // the choice stands, and Close tries again
		return nil
	})
}

// choose returns the writes that make a side the only one.
func (l *locals) choose(id storage.Version, sideID string) ([]storage.Write, error) {
	l.lock()
	defer l.unlock()
	if err := cmp.Or(l.scan(true), l.unread()); err != nil {
		return nil, err
	}
	at := slices.IndexFunc(l.outcome.Sides, func(side lineage.Side) bool { return side.ID == sideID })
	if at < 0 {
		return nil, errs.New(errs.NotFound, "no conflict has a side %q, or it has been resolved; take an ID from the list of conflicts", sideID)
	}
	side := l.outcome.Sides[at]
	var next []successor
	for _, name := range slices.Sorted(maps.Keys(side.Versions)) {
		r, v := l.records[name], side.Versions[name]
		n := successor{record: r, write: storage.Write{Key: r.key, Delete: !isPresent(v)}, parent: ancestryOf(v), isRepeat: true}
		n.overruled = slices.DeleteFunc(r.Heads(l.here), func(head *lineage.Version) bool { return v != nil && head.ID == v.ID })
		if isPresent(v) {
			data, err := l.contents(r, v)
			if err == nil {
				data, _, err = l.reconcile(r, data, l.outcome.Rivals[name])
			}
			if err != nil {
				return nil, err
			}
			n.write.Data = [][]byte{data}
		}
		next = append(next, n)
	}
	writes, err := l.stamp(id, next, false)
	for _, n := range next {
		if err == nil {
			n.record.pending.chosen, n.record.pending.wasInUse = cmp.Or(n.parent, &lineage.Ancestry{}), side.InUse
		}
	}
	return writes, err
}
