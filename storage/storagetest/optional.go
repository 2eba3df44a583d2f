package storagetest

import (
	"errors"

	"github.com/savepoint-runtime/savepoint/storage"
)

func measurerHasRoom(s *subject) {
	measurer := optional[storage.Measurer](s)
	s.commit(put(local("slot"), storage.Absent, "gold"))
	if free, err := measurer.FreeBytes(s.Context()); err == nil && free == 0 {
		s.Error("a store that takes commits reports no room; unknown room is an error")
	}
}

func peopleAreKeptApart(s *subject) {
	perUser := optional[storage.PerUser](s)
	openFor := func(person string) *subject {
		store := perUser.ForUser(person)
		if preparer, ok := store.(storage.Preparer); ok {
			s.must("Prepare", preparer.Prepare(s.Context(), false))
		}
		return open(s.T, store)
	}
	key := local("slot")
	versions := map[string]storage.Version{}
	for _, person := range []string{"ann", "Ann", "../ann", "steam:42"} {
		own := openFor(person)
		versions[person] = own.commit(put(key, storage.Absent, person))
		own.close()
	}
	for person, version := range versions {
		openFor(person).wantRecord(key, version, person)
	}
	s.wantAbsent(key)
}

func firstCopyIsWhatReadGives(s *subject) {
	copier := optional[storage.Copier](s)
	key := local("slot")
	s.commit(put(key, s.commit(put(key, storage.Absent, "older")), "newer"))
	s.lasting(func() {
		copies, err := copier.Copies(s.Context(), key)
		s.must("Copies", err)
		if len(copies) == 0 || copies[0].Err != nil || string(copies[0].Data) != "newer" {
			s.Errorf("Copies gave %v, want the newer first", copies)
		}
	})
}

func scrubKeepsLiveRecords(s *subject) {
	scrubber := optional[storage.Scrubber](s)
	version := s.commit(put(account("stays"), storage.Absent, "gold"), put(account("goes"), storage.Absent, "gold"))
	s.commit(remove(account("goes"), version))
	s.must("Scrub", scrubber.Scrub(s.Context()))
	s.lasting(func() {
		s.wantRecord(account("stays"), version, "gold")
		s.wantAbsent(account("goes"))
	})
}

func snapshotHoldsOneInstant(s *subject) {
	snapshotter := optional[storage.Snapshotter](s)
	changed, deleted, added := account("changed"), account("deleted"), account("added")
	before := s.commit(put(changed, storage.Absent, "before"), put(deleted, storage.Absent, "before"))
	var after storage.Version
	stop := errors.New("the reader's own error")
	err := snapshotter.Snapshot(s.Context(), func(view storage.Reader) error {
		after = s.commit(put(changed, before, "after"), remove(deleted, before), put(added, storage.Absent, "after"))
		s.wantList(view, storage.Accounts, "", changed, deleted)
		for key, err := range view.List(s.Context(), storage.Accounts, "") {
			s.must("List", err)
			s.wantIn(view, key, before, "before")
		}
		s.wantIn(view, added, storage.Absent, "")
		return stop
	})
	s.wantError("Snapshot", err, stop)
	s.wantRecord(changed, after, "after")
}

func ownedWritesNeedAClaim(s *subject) {
	shared := optional[storage.Shared](s)
	key := account("ann")
	s.must("Leased", shared.Leased())
	s.wantRefused(s.try(newCommit(owned(put(key, storage.Absent, "unclaimed")))), storage.ErrTakenOver, key)

	_, err := shared.Claim(s.Context(), key, false)
	s.wantError("Claim of a new record", err, storage.ErrNotFound)
	version := s.commit(owned(put(key, storage.Absent, "gold")))
	record, err := shared.Claim(s.Context(), key, false)
	s.must("second Claim", err)
	if record.Version != version || string(record.Data) != "gold" {
		s.Errorf("Claim gave %q at version %x, want what was committed", record.Data, record.Version)
	}

	s.must("Release", shared.Release(s.Context(), key))
	s.wantRefused(s.try(newCommit(owned(put(key, version, "released")))), storage.ErrTakenOver, key)
	s.wantRecord(key, version, "gold")
}

func owned(write storage.Write) storage.Write {
	write.Owned = true
	return write
}

func oneWriterMakesNoConflict(s *subject) {
	synced := optional[storage.Synced](s)
	key := local("slot_one")
	s.lasting(func() {
		s.commit(remove(key, s.commit(put(key, storage.AnyVersion, "gold"))))
		s.commit(put(key, storage.Absent, "again"), put(local("profile_one"), storage.AnyVersion, "gold"))
		if sides, err := synced.Look(s.Context()); err != nil || len(sides) > 0 {
			s.Errorf("Look gave %v, %v", sides, err)
		}
	})
	s.wantError("Resolve without a conflict", synced.Resolve(s.Context(), "nobody"), storage.ErrNotFound)
}
