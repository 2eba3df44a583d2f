package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/storage"
)

func TestOwnerIsAskedSavesAndLetsGo(t *testing.T) {
	t.Parallel()
	for _, hints := range []bool{true, false} {
		url := pgtest.Database(t)
		link := pgtest.NewProxy(t, url)
		owner, asker := start(t, link.URL), start(t, link.URL)
		if !hints {
			link.DropNotifications()
		}
		owner.own(ann)
		wantError(t, asker.tryClaim(ann), storage.ErrInUse)
		handed := make(chan storage.Record)
		go func() { handed <- asker.own(ann) }()
		eventually(t, "a repeated notice", func() bool { return owner.heard(storage.Wanted, ann) > 1 })
		version := owner.save(owned(ann, storage.Absent, "sword"))
		must(t, owner.Release(t.Context(), ann))
		wantError(t, owner.tryClaim(ann), storage.ErrInUse) // it is kept for the one who asked
		if record := <-handed; string(record.Data) != "sword" || record.Version != version {
			t.Errorf("the next owner got %q", record.Data)
		}
		wantError(t, owner.try(commitOf(owned(ann, version, "stale"))), storage.ErrTakenOver)
		asker.save(owned(ann, version, "shield"))
	}
}

func TestServersThatAllWantOneKeyTakeTurns(t *testing.T) {
	t.Parallel()
	url := awkwardDatabase(t)
	const servers, turns = 3, 15
	var playing sync.WaitGroup
	for range servers {
		s := start(t, url)
		playing.Go(func() {
			for range turns {
				record := s.own(ann)
				wantError(t, s.try(commitOf(owned(ann, record.Version, string(record.Data)+"x"))), nil)
				wantError(t, s.Release(t.Context(), ann), nil)
			}
		})
	}
	playing.Wait()
	if record := start(t, url).own(ann); record.Size != servers*turns {
		t.Errorf("%d of %d turns were saved", record.Size, servers*turns)
	}
}

func TestOnlyOneOfTwoRacingServersWinsEachKey(t *testing.T) {
	t.Parallel()
	url := awkwardDatabase(t)
	servers := []*server{start(t, url), start(t, url)}
	race := func(loss error, try func(s *server, name string) error) {
		var results [300][2]error
		var racing sync.WaitGroup
		for i := range results {
			for side, s := range servers {
				racing.Go(func() { results[i][side] = try(s, fmt.Sprint(i)) })
			}
		}
		racing.Wait()
		for i, pair := range results {
			if (pair[0] == nil) == (pair[1] == nil) || !errors.Is(errors.Join(pair[:]...), loss) {
				t.Errorf("key %d: %v", i, pair)
			}
		}
	}
	race(storage.ErrConflict, func(s *server, name string) error {
		return s.try(commitOf(put(account(name), storage.Absent, "first")))
	})
	race(storage.ErrInUse, func(s *server, name string) error { return s.tryClaim(account(name)) })
}

func TestWriteWithoutAClaimIsRefusedWhileTheOwnerLives(t *testing.T) {
	t.Parallel()
	owner, link, tool := startBehindProxy(t, shortLease)
	owner.own(ann)
	restore := func() error { return tool.try(commitOf(put(ann, storage.AnyVersion, "restored"))) }
	wantError(t, restore(), storage.ErrTakenOver)
	link.Cut()
	eventually(t, "the lease to lapse", func() bool { return restore() == nil })
	link.Restore()
	owner.await(storage.Lost, ann)
}

func TestAskerThatGivesUpLeavesNoClaim(t *testing.T) {
	t.Parallel()
	owner, _, asker := startBehindProxy(t)
	owner.own(ann)
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() {
		_, err := asker.Claim(ctx, ann, true)
		result <- err
	}()
	owner.await(storage.Wanted, ann)
	cancel()
	wantError(t, <-result, context.Canceled)
	must(t, owner.Release(t.Context(), ann))
	owner.own(ann)
}

func TestCloseReleasesEveryClaim(t *testing.T) {
	t.Parallel()
	first, _, second := startBehindProxy(t, longLease)
	first.own(ann)
	first.own(bob)
	must(t, first.Close(t.Context()))
	wantError(t, second.tryClaim(ann), storage.ErrNotFound)
	wantError(t, second.tryClaim(bob), storage.ErrNotFound)
	wantError(t, first.Leased(), storage.ErrStorageFailed)
}

func TestPollingFindsMailForItsOwnerAlone(t *testing.T) {
	t.Parallel()
	owner, link, sender := startBehindProxy(t, shortLease)
	link.DropNotifications()
	for _, name := range []string{"an", "ann", "ann-b", "anna"} {
		owner.own(account(name))
	}
	sender.save(put(storage.Key{Space: storage.Mail, Name: "ann", Item: "gift"}, storage.Absent, "hat"))
	eventually(t, "a repeated notice", func() bool { return owner.heard(storage.MailArrived, ann) > 1 })
	for _, name := range []string{"an", "ann-b", "anna"} {
		if owner.heard(storage.MailArrived, account(name)) > 0 {
			t.Errorf("%s was told of another's mail", name)
		}
	}
}

// The letter is gone before any poll is likely to see it.
func TestMailIsHintedAtOnce(t *testing.T) {
	t.Parallel()
	owner, _, sender := startBehindProxy(t)
	owner.own(ann)
	letter := storage.Key{Space: storage.Mail, Name: "ann", Item: "gift"}
	eventually(t, "three hints", func() bool {
		sender.save(storage.Write{Key: letter, Base: sender.save(put(letter, storage.Absent, "hat")), Delete: true})
		time.Sleep(100 * time.Millisecond)
		return owner.heard(storage.MailArrived, ann) >= 3
	})
}

func TestHintIsHeededOnlyForTheClaimThatItNames(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	s := start(t, url)
	s.own(ann)
	s.own(bob)
	// Nobody waits, so a poll would find nothing. Ann's hint is of an earlier claim, and comes first.
	eventually(t, "the hint", func() bool {
		must(t, pgtest.Exec(url, `SELECT pg_notify('savepoint_' || server, concat_ws(' ', 'wanted', epoch - (key LIKE '%ann/')::integer, key))
			FROM (SELECT * FROM savepoint_claims ORDER BY key) claims`))
		return s.heard(storage.Wanted, bob) > 0
	})
	if s.heard(storage.Wanted, ann) > 0 {
		t.Error("a late hint would oust a player")
	}
}
