package postgres_test

import (
	"errors"
	"net/url"
	"strconv"
	"testing"

	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
	"github.com/savepoint-runtime/savepoint/storage/storagetest"
)

// eitherOf returns a URL with the hosts of two.
func eitherOf(t *testing.T, first, second string) string {
	a, errA := url.Parse(first)
	b, errB := url.Parse(second)
	must(t, errors.Join(errA, errB))
	settings := a.Query()
	settings.Set("host", settings.Get("host")+","+b.Query().Get("host"))
	a.RawQuery = settings.Encode()
	return a.String()
}

func TestURLWithTwoHostsGetsPastWhicheverIsSilent(t *testing.T) {
	t.Parallel()
	database := pgtest.Database(t)
	first, second := pgtest.NewProxy(t, database), pgtest.NewProxy(t, database)
	first.Silence()
	s := start(t, eitherOf(t, first.URL, second.URL), shortLease)
	eventually(t, "a lease", func() bool { return s.Leased() == nil })
	s.own(ann)
	version := s.save(owned(ann, 0, "by the second"))

	first.Restore()
	second.Silence()
	defer second.Restore()
	s.await(storage.LeaseRegained, storage.Key{})
	s.save(owned(ann, version, "by the first"))
}

func TestReaderWithTwoHostsGetsPastAReplicaThatLagsUnlessItAsksForThat(t *testing.T) {
	t.Parallel()
	database := pgtest.NewPair(t)
	writer := start(t, database.URL, longLease)
	writer.own(ann)
	version := writer.save(owned(ann, storage.Absent, "old"))
	database.Lag()
	writer.save(owned(ann, version, "new"))
	for setting, want := range map[string]string{"": "new", "&default_transaction_read_only=on": "new", "&target_session_attrs=prefer-standby": "old"} {
		reader := &server{Store: postgres.New(database.BothHosts + setting), t: t}
		must(t, reader.Open(t.Context(), storage.Options{ReadOnly: true}))
		reader.wantData(ann, want)
		must(t, reader.Close(t.Context()))
	}
}

func TestKeepsTheStoreContractBehindAPooler(t *testing.T) {
	t.Parallel()
	storagetest.Run(t, func(t *testing.T) storage.Store { return postgres.New(pgtest.Pooled(t, pgtest.Database(t))) })
}

func TestBehindAPoolerItListensOnlyByTheSecondURL(t *testing.T) {
	t.Parallel()
	direct := pgtest.Database(t)
	pooled := pgtest.Pooled(t, direct)
	polling, notified := start(t, pooled), start(t, pooled, postgres.WithNotificationURL(direct+"&application_name=hints"))
	eventually(t, "the second URL to listen", func() bool {
		return pgtest.Exec(direct, `DO $$ BEGIN ASSERT EXISTS (SELECT FROM pg_stat_activity
			WHERE datname = current_database() AND application_name = 'hints' AND query LIKE 'LISTEN%'); END $$`) == nil
	})
	for _, move := range [][2]*server{{polling, notified}, {notified, polling}} {
		key := map[*server]storage.Key{polling: ann, notified: bob}[move[0]]
		move[0].own(key)
		taken := make(chan storage.Record)
		go func() { taken <- move[1].own(key) }()
		move[0].await(storage.Wanted, key)
		must(t, move[0].Release(t.Context(), key))
		<-taken
	}
	for range 30 { // more than the pooler has connections, which it takes in turn
		must(t, pgtest.Exec(pooled, `DO $$ BEGIN ASSERT NOT EXISTS (SELECT pg_listening_channels()); END $$`))
	}
}

func TestBorrowersGetARecordInTheOrderInWhichTheyBeganToWait(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	first := start(t, url)
	_, err := first.Borrow(t.Context(), ann)
	wantError(t, err, storage.ErrNotFound)
	waiters, served := []*server{start(t, url), start(t, url), start(t, url)}, make(chan *server)
	for i, s := range waiters {
		go func() {
			_, err := s.Borrow(t.Context(), ann)
			wantError(t, err, storage.ErrNotFound)
			served <- s
		}()
		eventually(t, "it to wait", func() bool {
			return pgtest.Exec(url, `DO $$ BEGIN ASSERT (SELECT count(*) FROM savepoint_waiters) = `+strconv.Itoa(i+1)+`; END $$`) == nil
		})
	}
	must(t, first.Release(t.Context(), ann))
	for i, want := range waiters {
		s := <-served
		if s != want {
			t.Errorf("waiter %d was passed over", i)
		}
		must(t, s.Release(t.Context(), ann))
	}
}
