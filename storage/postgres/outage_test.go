package postgres_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/storage"
)

func TestServerOutOfTouchLosesOnlyWhatOthersTake(t *testing.T) {
	t.Parallel()
	for name, breakLink := range map[string]func(*pgtest.Proxy){"cut": (*pgtest.Proxy).Cut, "silent": (*pgtest.Proxy).Silence} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, link, other := startBehindProxy(t, shortLease)
			s.own(ann)
			s.own(bob)
			version := s.save(owned(ann, 0, "ann"), owned(bob, 0, "bob"))
			breakLink(link)
			other.own(ann)
			wantError(t, s.Leased(), storage.ErrStorageFailed)
			wantError(t, s.tryClaim(ann), storage.ErrStorageFailed)

			link.Restore()
			s.await(storage.LeaseRegained, storage.Key{})
			if s.heard(storage.Lost, ann) != 1 || s.heard(storage.Lost, bob) != 0 {
				t.Errorf("want one loss of ann and none of bob")
			}
			wantError(t, s.try(commitOf(owned(ann, version, "stale"), owned(bob, version, "stale"))), storage.ErrTakenOver)
			s.wantData(bob, "bob")
			s.save(owned(bob, version, "kept"))
			wantError(t, other.tryClaim(bob), storage.ErrInUse)
		})
	}
}

func TestLostAnswerIsSettledAfterTheRecordsHaveMovedOn(t *testing.T) {
	t.Parallel()
	s, link, other := startBehindProxy(t, shortLease)
	s.own(ann)
	commits := []storage.Commit{commitOf(put(bob, 7, "wrong base")), commitOf(owned(ann, 0, "mine"))}
	link.DropAnswers(1)
	for _, err := range s.Commit(t.Context(), commits) {
		wantError(t, err, storage.ErrStorageFailed)
	}
	s.save(put(account("later"), 0, ""))
	link.Cut()
	_, err := s.Settle(t.Context(), commits[1])
	wantError(t, err, storage.ErrStorageFailed)
	other.save(owned(ann, other.own(ann).Version, "theirs"))

	link.Restore()
	s.await(storage.LeaseRegained, storage.Key{})
	s.wantSettled(commits[0], false)
	s.save(put(account("latest"), 0, ""))
	s.wantSettled(commits[1], true)
	s.wantData(ann, "theirs")
}

func TestCommitStillOnItsWayNeverLandsLate(t *testing.T) {
	t.Parallel()
	for name, shutOut := range map[string]func(*server, storage.Commit){
		"settled":  func(s *server, commit storage.Commit) { s.wantSettled(commit, false) },
		"closed":   func(s *server, _ storage.Commit) { must(s.t, s.Close(s.t.Context())) },
		"released": func(s *server, _ storage.Commit) { must(s.t, s.Release(s.t.Context(), ann)) },
		"claimed anew": func(s *server, _ storage.Commit) {
			must(s.t, s.Release(s.t.Context(), ann))
			s.own(ann)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, link, other := startBehindProxy(t)
			s.own(ann)
			commit := commitOf(owned(ann, s.save(owned(ann, 0, "old")), "late"))
			deliver := link.Delay("savepoint_commit")
			wantError(t, s.try(commit), storage.ErrStorageFailed)
			shutOut(s, commit)
			deliver()
			other.wantData(ann, "old")
		})
	}
}

func TestLateCommitThatArrivesBeforeSettleLands(t *testing.T) {
	t.Parallel()
	s, link, _ := startBehindProxy(t)
	commit := commitOf(put(ann, 0, "late"))
	deliver := link.Delay("savepoint_commit")
	wantError(t, s.try(commit), storage.ErrStorageFailed)
	deliver()
	s.wantSettled(commit, true)
	s.wantData(ann, "late")
}

func TestServerFrozenInMidCommitHoldsNoLock(t *testing.T) {
	t.Parallel()
	s, link, other := startBehindProxy(t, shortLease)
	s.own(ann)
	deliver := link.Stall("savepoint_commit")
	wantError(t, s.try(commitOf(owned(ann, 0, "frozen"))), storage.ErrStorageFailed)
	link.Silence()
	other.save(owned(ann, other.own(ann).Version, "next"))
	link.Restore()
	deliver()
	other.wantData(ann, "next")
}

func TestLateReleaseDoesNotUndoANewerClaim(t *testing.T) {
	t.Parallel()
	s, link, other := startBehindProxy(t)
	s.own(ann)
	deliver := link.Delay("savepoint_exchange")
	must(t, s.Release(t.Context(), ann))
	s.own(ann)
	deliver()
	wantError(t, other.tryClaim(ann), storage.ErrInUse)
}

func TestFailedReleaseIsTriedAgain(t *testing.T) {
	t.Parallel()
	s, link, other := startBehindProxy(t, longLease)
	s.own(ann)
	link.Cut()
	wantError(t, s.Release(t.Context(), ann), storage.ErrStorageFailed)
	link.Restore()
	other.own(ann)
}

func TestNoCallHangsOnASilentNetwork(t *testing.T) {
	t.Parallel()
	s, link, _ := startBehindProxy(t, shortLease)
	s.own(bob)
	link.Silence()
	var calls sync.WaitGroup
	ctx := context.Background()
	for _, call := range []func() error{
		func() error { return s.tryClaim(ann) },
		func() error { return s.Release(ctx, bob) },
		func() error { return s.try(commitOf(put(ann, 0, "gold"))) },
		func() error { _, err := s.Read(ctx, ann); return err },
		func() error { return s.Snapshot(ctx, func(storage.Reader) error { return nil }) },
	} {
		calls.Go(func() { wantError(t, call(), storage.ErrStorageFailed) })
	}
	calls.Wait()
	wantError(t, s.Close(ctx), storage.ErrStorageFailed)
}

func TestAcknowledgedCommitsAndClaimsSurviveACrashOfALaxDatabase(t *testing.T) {
	t.Parallel()
	database := pgtest.New(t, "synchronous_commit = off", "wal_writer_delay = 10s")
	url := database.Database(t)
	s := start(t, url)
	s.own(ann)
	var version storage.Version
	for round := range 3 {
		version = s.save(owned(ann, version, fmt.Sprint(round)))
		must(t, database.Restart())
		s.wantData(ann, fmt.Sprint(round))
	}
	must(t, database.Stop())
	commit := commitOf(owned(ann, version, "while down"))
	wantError(t, s.try(commit), storage.ErrStorageFailed)
	must(t, database.Restart())
	s.wantSettled(commit, false)
	wantError(t, start(t, url).tryClaim(ann), storage.ErrInUse)
}

func TestFullDiskIsLowStorageAndSettlesWithoutRoom(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	s := start(t, url)
	version := s.save(put(ann, 0, "gold"))
	must(t, pgtest.Exec(url, `
		CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
		CREATE TRIGGER no_room BEFORE INSERT OR UPDATE ON savepoint_lanes EXECUTE FUNCTION no_room()`))
	commit := commitOf(put(ann, version, "more"))
	wantError(t, s.try(commit), storage.ErrLowStorage)
	s.wantSettled(commit, false)
	s.wantData(ann, "gold")
}

func TestServerDeadForAMonthIsForgottenAndCannotResume(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	link := pgtest.NewProxy(t, url)
	s := start(t, link.URL, shortLease)
	s.own(ann)
	link.Cut()
	eventually(t, "the lease to lapse", func() bool { return s.Leased() != nil })
	must(t, pgtest.Exec(url, `UPDATE savepoint_servers SET expires = now() - interval '31 days'`))
	start(t, url)
	link.Restore()
	s.await(storage.Lost, ann)
	wantError(t, s.Leased(), storage.ErrStorageFailed)
}

// Point-in-time recovery keeps the tables, as a failover does. Only how far back it goes tells them apart.
func TestDatabaseThatHasGoneFarBackCountsAsRestored(t *testing.T) {
	t.Parallel()
	for back, want := range map[string]storage.NoticeKind{"1 minute": storage.Rewound, "10 minutes": storage.Restored} {
		url := pgtest.Database(t)
		s := start(t, url)
		must(t, pgtest.Exec(url, `UPDATE savepoint_servers SET run = 'earlier', expires = expires - interval '`+back+`'`))
		must(t, s.Renew(t.Context()))
		if s.heard(want, storage.Key{}) != 1 {
			t.Errorf("after going back %s it sent %v", back, s.notices)
		}
	}
}
