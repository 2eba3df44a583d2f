package backup_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/backup"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/storage/memstore"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

// guarded is a place that asks a function before each upload.
type guarded struct {
	backup.Place
	allow func(ctx context.Context, name string) error
}

func (g guarded) Put(ctx context.Context, name string, data []byte) error {
	if err := g.allow(ctx, name); err != nil {
		return err
	}
	return g.Place.Put(ctx, name, data)
}

func metric(t *testing.T, schedule *backup.Schedule, name string) float64 {
	t.Helper()
	registry := prometheus.NewRegistry()
	registry.MustRegister(schedule.Collector())
	families, err := registry.Gather()
	check(t, err)
	for _, family := range families {
		if only := family.GetMetric()[0]; family.GetName() == name {
			return only.GetGauge().GetValue() + only.GetCounter().GetValue()
		}
	}
	t.Fatalf("there is no %s", name)
	return 0
}

func pass(some time.Duration) {
	time.Sleep(some)
	synctest.Wait()
}

func TestTheScheduleBacksUpThinsAndGoesOnFromTheLastAfterARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, place := openGame(t, memstore.New()), backup.Folder(t.TempDir())
		g.set("ann", 1)
		schedule := g.start(place, backup.Options{KeepLast: 3})
		pass(5*time.Hour + 10*time.Minute)
		all := list(t, place)
		if len(all) != 3 || all[0].Time.Sub(all[1].Time) != time.Hour {
			t.Fatalf("after five hours there are %+v", all)
		}
		schedule.Stop()
		if _, err := schedule.Now(t.Context()); !errors.Is(err, savepoint.ErrClosed) {
			t.Errorf("Now after Stop gives %v", err)
		}

		schedule = g.start(place, backup.Options{KeepLast: 3})
		pass(10 * time.Minute)
		if age := metric(t, schedule, "savepoint_backup_age_seconds"); age != 20*60 {
			t.Errorf("after a restart the age is %v", age)
		}
		pass(41 * time.Minute)
		if age := metric(t, schedule, "savepoint_backup_age_seconds"); age != 60 {
			t.Errorf("a minute after the next was due the age is %v", age)
		}
	})
}

func TestAFailedBackupIsReportedAndTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, down := openGame(t, memstore.New()), errors.New("the place is down")
		events, stop := g.Events()
		defer stop()
		var up atomic.Bool
		schedule := g.start(guarded{backup.Folder(t.TempDir()), func(context.Context, string) error {
			if up.Load() {
				return nil
			}
			return down
		}}, backup.Options{})
		pass(90 * time.Second)
		age, failures := metric(t, schedule, "savepoint_backup_age_seconds"), metric(t, schedule, "savepoint_backup_failures_total")
		if !errors.Is(schedule.Status().Err, down) || !math.IsInf(age, 1) || failures != 2 {
			t.Errorf("the status is %+v, the age %v and the failures %v", schedule.Status(), age, failures)
		}
		for e := range events {
			if failed, ok := e.(event.Failed); ok && errors.Is(failed.Err, down) {
				break
			}
		}
		up.Store(true)
		pass(time.Minute)
		if status := schedule.Status(); status.Err != nil || status.Newest.ID == "" {
			t.Errorf("once the place is back the status is %+v", status)
		}
	})
}

func TestClosingTheRuntimeCutsOffABackupThatIsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, place := openGame(t, memstore.New()), backup.Folder(t.TempDir())
		g.set("ann", 1)
		g.start(guarded{place, func(ctx context.Context, name string) error {
			if strings.Contains(name, "/packs/") {
				<-ctx.Done()
			}
			return ctx.Err()
		}}, backup.Options{})
		synctest.Wait()
		g.set("ann", 2)
		check(t, g.Close(t.Context()))
		synctest.Wait()
		if left := list(t, place); len(left) > 0 {
			t.Errorf("it passes for a backup: %v", left)
		}
	})
}

// pauses is a clock that tells when a schedule waits a minute for another server.
type pauses struct {
	platform.SystemClock
	waits chan func()
}

func (p pauses) AfterFunc(d time.Duration, f func()) platform.Timer {
	if d >= time.Minute {
		p.waits <- f
		f = func() {}
	}
	return p.SystemClock.AfterFunc(d, f)
}

func TestOneServerOfAFleetMakesEachBackup(t *testing.T) {
	url, place := pgtest.Database(t), backup.Folder(t.TempDir())
	clock := pauses{waits: make(chan func(), 100)}
	first, second := openGame(t, postgres.New(url)), openGame(t, postgres.New(url), func(c *savepoint.Config) { c.Clock = clock })
	first.set("ann", 1)
	uploading, goOn := make(chan struct{}), make(chan struct{})
	busy := first.start(guarded{place, func(_ context.Context, name string) error {
		if strings.Contains(name, "/backups/") {
			close(uploading)
			<-goOn
		}
		return nil
	}}, backup.Options{})
	<-uploading
	for len(clock.waits) > 0 {
		<-clock.waits // the runtime's own
	}
	idle := second.start(place, backup.Options{})
	lookAgain := <-clock.waits
	close(goOn)
	for busy.Status().Newest.ID == "" && busy.Status().Err == nil {
		runtime.Gosched()
	}
	lookAgain()
	<-clock.waits
	if all := list(t, place); len(all) != 1 || idle.Status().Newest.ID != all[0].ID || idle.Status().Err != nil {
		t.Errorf("there are %d backups, and the second server's status is %+v", len(all), idle.Status())
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	g, place := openGame(t, memstore.New()), backup.Folder(t.TempDir())
	refuses := func(_ *backup.Schedule, err error) {
		t.Helper()
		if !errors.Is(err, savepoint.ErrInvalidInput) {
			t.Errorf("got %v", err)
		}
	}
	refuses(backup.Start(nil, place, backup.Options{}))
	refuses(backup.Start(g.Runtime, nil, backup.Options{}))
	refuses(backup.Start(g.Runtime, place, backup.Options{Every: 60}))
	refuses(backup.Start(g.Runtime, place, backup.Options{KeepDays: -1}))
}
