package postgres_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
	"github.com/savepoint-runtime/savepoint/storage/storagetest"
)

func TestMain(m *testing.M) {
	// pgxpool leaves a goroutine asleep for half a second after it drops a connection.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/jackc/pgx/v5/pgxpool.(*Pool).triggerHealthCheck.func1"))
}

func TestKeepsTheStoreContract(t *testing.T) {
	t.Parallel()
	storagetest.Run(t, func(t *testing.T) storage.Store { return postgres.New(pgtest.Database(t)) })
}

// awkwardDatabase has defaults that would break a store that relied on them.
func awkwardDatabase(t *testing.T) string {
	url := pgtest.Database(t)
	must(t, pgtest.Exec(url, `DO $$ BEGIN
		EXECUTE format('ALTER DATABASE %I SET default_transaction_isolation = serializable', current_database());
	END $$`))
	return url
}

func TestManyServersStartAtOnce(t *testing.T) {
	t.Parallel()
	openMany(t, awkwardDatabase(t))
}

func openMany(t *testing.T, url string) {
	var starting sync.WaitGroup
	for range 12 {
		starting.Go(func() {
			store := postgres.New(url)
			if err := errors.Join(store.Open(t.Context(), storage.Options{}), store.Close(t.Context())); err != nil {
				t.Error(err)
			}
		})
	}
	starting.Wait()
}

func TestOpenRefusesWhatItCannotUse(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	open := func(options storage.Options) error { return postgres.New(url).Open(t.Context(), options) }
	wantError(t, open(storage.Options{ReadOnly: true}), storage.ErrNotFound)
	wantError(t, open(storage.Options{Namespace: "a/b"}), storage.ErrInvalidInput)
	wantError(t, start(t, url).Open(t.Context(), storage.Options{}), storage.ErrInUse)
	must(t, pgtest.Exec(url, `UPDATE savepoint_schema SET version = version + 1`))
	wantError(t, open(storage.Options{}), storage.ErrNewerVersion)
	wantError(t, open(storage.Options{ReadOnly: true}), storage.ErrNewerVersion)
}

func TestReadOnlyNeedsNoRightToWrite(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	writer := start(t, url)
	writer.own(ann)
	writer.save(owned(ann, storage.Absent, "gold"))
	reader := &server{Store: postgres.New(url + "&default_transaction_read_only=on"), t: t}
	must(t, reader.Open(t.Context(), storage.Options{ReadOnly: true}))
	reader.wantData(ann, "gold")
	wantError(t, reader.tryClaim(ann), storage.ErrInvalidInput)
	must(t, reader.Close(t.Context()))
}

func TestNoErrorShowsThePassword(t *testing.T) {
	t.Parallel()
	nowhere := t.TempDir()
	for url, want := range map[string]error{
		"": storage.ErrInvalidInput,
		"postgres://me:hunter2@/db?host=" + nowhere:                storage.ErrStorageFailed,
		"password=hunter2 host='" + nowhere + "'":                  storage.ErrStorageFailed,
		"postgres://me:a@hunter2@/db?host=" + nowhere:              storage.ErrInvalidInput,
		"postgres://me:1/hunter2@/db?host=" + nowhere:              storage.ErrInvalidInput,
		"postgres:///db?password=hunter2&port=no&host=" + nowhere:  storage.ErrInvalidInput,
		"host='" + nowhere + "' password = 'hunter2 with no close": storage.ErrInvalidInput,
	} {
		store := postgres.New(url)
		err := store.Open(t.Context(), storage.Options{})
		wantError(t, err, want)
		if text := fmt.Sprintf("%v %+v", err, store); strings.Contains(text, "hunter2") {
			t.Errorf("the password shows in %s", text)
		}
	}
}

func TestDamageIsReportedAndHarmsNoNeighbour(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	s, other := start(t, url), start(t, url)
	torn := account("torn")
	s.save(put(ann, 0, "gold"), put(bob, 0, "gold"), put(torn, 0, strings.Repeat("x", 100_000)))
	must(t, pgtest.Exec(url, `UPDATE savepoint_records SET data = 'mold' WHERE key = 'save/accounts/ann/';
		CREATE EXTENSION pg_surgery;
		DO $$ BEGIN EXECUTE format('SELECT heap_force_kill(%1$L, ARRAY(SELECT ctid FROM %1$s WHERE chunk_seq = 30))',
			(SELECT reltoastrelid::regclass FROM pg_class WHERE relname = 'savepoint_records')); END $$`))
	check := func(reader storage.Reader) error {
		var reading sync.WaitGroup
		for range 10 {
			for key, want := range map[storage.Key]error{ann: storage.ErrDamaged, torn: storage.ErrDamaged, bob: nil} {
				reading.Go(func() {
					_, err := reader.Read(t.Context(), key)
					wantError(t, err, want)
				})
			}
		}
		reading.Wait()
		_, err := reader.Peek(t.Context(), torn, 100) // it would fail if it read the body
		return err
	}
	must(t, check(s))
	must(t, s.Snapshot(t.Context(), check))

	wantError(t, s.tryClaim(ann), storage.ErrDamaged)
	wantError(t, other.tryClaim(ann), storage.ErrInUse)
	s.save(owned(ann, storage.AnyVersion, "reset"))
	s.wantData(ann, "reset")
}

func TestBadCommitsFailAlone(t *testing.T) {
	t.Parallel()
	s := start(t, pgtest.Database(t))
	huge := storage.Write{Key: bob}
	for piece := make([]byte, 1<<20); len(huge.Data) < 1000; {
		huge.Data = append(huge.Data, piece)
	}
	commits := []storage.Commit{
		commitOf(put(ann, 0, "gold")),
		commitOf(put(account("a/b"), 0, "")),
		commitOf(put(account("nul\x00"), 0, "")),
		commitOf(put(storage.Key{Space: 99, Name: "a"}, 0, "")),
		{Writes: []storage.Write{put(account("unnumbered"), 0, "")}},
		commitOf(huge),
	}
	results := s.Commit(t.Context(), commits)
	must(t, results[0])
	for i, commit := range commits[1:] {
		wantError(t, results[i+1], storage.ErrInvalidInput)
		s.wantSettled(commit, false)
	}
}

func TestCallLargerThanABatchAndListLongerThanAPage(t *testing.T) {
	t.Parallel()
	s := start(t, pgtest.Database(t))
	commits, data := make([]storage.Commit, 2500), strings.Repeat("x", 4000)
	for i := range commits {
		commits[i] = commitOf(put(account(fmt.Sprint(i)), storage.Version(i%1200/1199), data))
	}
	saved := map[storage.Key]bool{}
	for i, err := range s.Commit(t.Context(), commits) {
		if key := commits[i].Writes[0].Key; i%1200 != 1199 {
			must(t, err)
			saved[key] = true
		} else if refused, ok := errors.AsType[*storage.RefusedError](err); !ok || refused.Keys[0] != key {
			t.Errorf("the commit of %v on a wrong base gave %v", key, err)
		}
	}
	for key, err := range s.List(t.Context(), storage.Accounts, "") {
		if must(t, err); !saved[key] {
			t.Errorf("%v is listed twice, or was refused", key)
		}
		delete(saved, key)
	}
	if len(saved) > 0 {
		t.Errorf("%d records are not listed", len(saved))
	}
}

func TestSnapshotOutlastsTheLeaseOnlyWhileInTouch(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	link := pgtest.NewProxy(t, url)
	s := start(t, link.URL, shortLease)
	s.save(put(ann, 0, "gold"))
	must(t, s.Snapshot(t.Context(), func(view storage.Reader) error {
		time.Sleep(1500 * time.Millisecond)
		_, err := view.Read(t.Context(), ann)
		link.Silence()
		defer link.Restore()
		eventually(t, "the transaction to end", func() bool {
			return pgtest.Exec(url, `DO $$ BEGIN ASSERT NOT EXISTS (SELECT FROM pg_stat_activity
				WHERE datname = current_database() AND state = 'idle in transaction'); END $$`) == nil
		})
		return err
	}))
}
