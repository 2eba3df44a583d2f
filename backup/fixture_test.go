package backup_test

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/backup"
	"github.com/savepoint-runtime/savepoint/backup/s3"
	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/internal/harness/s3test"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

var gold = savepoint.NewPart[int]("gold")

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// game is a runtime whose accounts hold gold.
type game struct {
	*savepoint.Runtime
	t *testing.T
}

func openGame(t *testing.T, store storage.Store, change ...func(*savepoint.Config)) game {
	t.Helper()
	config := savepoint.Config{Storage: store, Profile: savepoint.Schema{gold}, World: savepoint.Schema{gold}, Logger: zap.NewNop()}
	for _, apply := range change {
		apply(&config)
	}
	rt, err := savepoint.Open(t.Context(), config)
	check(t, err)
	g := game{rt, t}
	t.Cleanup(func() { _ = rt.Close(context.Background()) })
	return g
}

func newFolder(t *testing.T) *folder.Store { return folder.New(filepath.Join(t.TempDir(), "saves")) }

func (g game) join(account string) *savepoint.Player {
	g.t.Helper()
	player := g.Join(savepoint.Account(account))
	check(g.t, player.Loaded().Wait(g.t.Context()))
	return player
}

// set stores an account with some gold.
func (g game) set(account string, amount int) {
	g.t.Helper()
	player := g.join(account)
	check(g.t, player.Update(func(s *savepoint.State) error {
		gold.Set(s, amount)
		return nil
	}))
	check(g.t, player.Leave().Wait(g.t.Context()))
}

const noAccount = -1

func (g game) goldOf(account string) (amount int) {
	g.t.Helper()
	err := g.ViewAccount(g.t.Context(), account, func(s *savepoint.State) error {
		amount = gold.Get(s)
		return nil
	})
	if errors.Is(err, savepoint.ErrNotFound) {
		return noAccount
	}
	check(g.t, err)
	return amount
}

func (g game) expect(amounts map[string]int) {
	g.t.Helper()
	for account, want := range amounts {
		if got := g.goldOf(account); got != want {
			g.t.Errorf("%s has %d, want %d", account, got, want)
		}
	}
}

// watched is a place that tells when it is first listed.
type watched struct {
	backup.Place
	listed chan struct{}
	once   *sync.Once
}

func (w watched) List(ctx context.Context, folder string) (map[string]int64, error) {
	w.once.Do(func() { close(w.listed) })
	return w.Place.List(ctx, folder)
}

// start returns a schedule that has begun its first turn, which any Now then follows.
func (g game) start(place backup.Place, options backup.Options) *backup.Schedule {
	g.t.Helper()
	w := watched{place, make(chan struct{}), new(sync.Once)}
	schedule, err := backup.Start(g.Runtime, w, options)
	check(g.t, err)
	g.t.Cleanup(schedule.Stop)
	<-w.listed
	return schedule
}

func now(t *testing.T, schedule *backup.Schedule) backup.Info {
	t.Helper()
	made, err := schedule.Now(t.Context())
	check(t, err)
	return made
}

// recovered opens a game on what a backup holds.
func recovered(t *testing.T, place backup.Place, id string, to storage.Store, change ...func(*savepoint.Config)) (game, time.Time) {
	t.Helper()
	until, err := backup.Recover(t.Context(), place, id, to)
	check(t, err)
	return openGame(t, to, change...), until
}

func newBucket(t *testing.T, server s3test.Server, prefix string) backup.Place {
	t.Helper()
	place, err := s3.New("s3://"+s3test.Bucket+"/"+prefix, s3.Options{
		Endpoint: server.URL, Region: s3test.Region, AccessKeyID: s3test.AccessKeyID, SecretAccessKey: s3test.SecretAccessKey,
	})
	check(t, err)
	return place
}

// onEachPlace runs a test on a folder and on a bucket.
func onEachPlace(t *testing.T, test func(*testing.T, backup.Place)) {
	t.Run("folder", func(t *testing.T) { test(t, backup.Folder(t.TempDir())) })
	t.Run("S3", func(t *testing.T) { test(t, newBucket(t, s3test.New(t), "game/one")) })
}

// onEachStore runs a test with a maker of empty folders, and one of empty databases.
func onEachStore(t *testing.T, test func(t *testing.T, newStore func() storage.Store)) {
	t.Run("folder", func(t *testing.T) { test(t, func() storage.Store { return newFolder(t) }) })
	t.Run("PostgreSQL", func(t *testing.T) { test(t, func() storage.Store { return postgres.New(pgtest.Database(t)) }) })
}

func list(t *testing.T, place backup.Place) []backup.Info {
	t.Helper()
	all, err := backup.List(t.Context(), place)
	check(t, err)
	return all
}
