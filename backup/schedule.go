package backup

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/savepoint-runtime/savepoint"
	copying "github.com/savepoint-runtime/savepoint/internal/backup"
	"github.com/savepoint-runtime/savepoint/internal/backup/archive"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Options say when backups are made, and which are kept. A field that is zero has its default.
type Options struct {
	// Every (1 h) is the time from one backup to the next.
	Every time.Duration
	// KeepLast (24) is how many of the newest backups are kept. KeepDays (14) and
	// KeepWeeks (8) are how many days and weeks also keep their last backup. Only
	// days and weeks that have a backup count.
	KeepLast, KeepDays, KeepWeeks int
	// VerifyEvery (7 days) is how often a backup first reads the objects that it
	// shares with earlier ones, and uploads again any that are damaged.
	VerifyEvery time.Duration
}

// retryAfter is the pause after a failure, or while another server is at work.
const retryAfter = time.Minute

// Schedule makes a runtime's backups until it is stopped, or the runtime closes.
type Schedule struct {
	running copying.Running
	series  archive.Series
	options Options
	ctx     context.Context
	cancel  context.CancelFunc
	stopped chan struct{}
	turn    chan struct{} // held while this server looks at the place or makes a backup

	mu     sync.Mutex
	status Status
}

// Status is how a schedule is doing.
type Status struct {
	// Newest is the newest whole backup that this server knows of, whoever made it.
	// It is zero if there is none.
	Newest Info
	// Err is why this server's last try failed, or nil. Failures counts such tries.
	Err      error
	Failures uint64
}

// Start makes a backup whenever the newest in the place is [Options.Every] old, and
// then removes those that the options do not keep. Start it on every server of a
// fleet: only one of them makes each backup.
//
// A failed backup is logged, and tried again in a minute. If the place holds the
// backups of another store, it fails with [storage.ErrInvalidInput].
func Start(rt *savepoint.Runtime, place Place, options Options) (*Schedule, error) {
	switch {
	case rt == nil:
		return nil, errs.New(errs.InvalidInput, "the runtime is nil; give what savepoint.Open returned")
	case place == nil:
		return nil, errNoPlace
	case min(options.Every, options.VerifyEvery) < 0 || min(options.KeepLast, options.KeepDays, options.KeepWeeks) < 0:
		return nil, errs.New(errs.InvalidInput, "backup.Options has a negative field in %+v; leave it zero for its default", options)
	case options.Every != 0 && options.Every < time.Second:
		return nil, errs.New(errs.InvalidInput, "backup.Options.Every is %v; give at least a second, such as 15 * time.Minute", options.Every)
	}
	running := copying.RunningOf(rt)
	if _, ok := running.Store.(storage.Snapshotter); !ok {
		return nil, errs.New(errs.InvalidInput, "the store cannot be read as of one instant; it is no storage.Snapshotter")
	}
	if err := cmp.Or(running.Vault.Err(), running.CheckListable()); err != nil {
		return nil, err
	}
	options.Every, options.VerifyEvery = cmp.Or(options.Every, time.Hour), cmp.Or(options.VerifyEvery, archive.DefaultCheckAfter)
	s := &Schedule{
		running: running, series: archive.Series{Place: place, Prefix: running.Namespace}, options: options,
		stopped: make(chan struct{}), turn: make(chan struct{}, 1),
	}
	s.ctx, s.cancel = running.UntilClosed(context.Background())
	go s.loop()
	return s, nil
}

// Stop ends the schedule, and cuts off a backup that is under way. Closing the runtime does so too.
func (s *Schedule) Stop() {
	s.cancel()
	<-s.stopped
}

// Status returns the newest backup and the latest failure. It does no I/O.
func (s *Schedule) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.status
}

// Now makes a backup at once, as before a deploy, whatever other servers are doing.
// It holds every save that had ended before the call. If some records are damaged
// in the store, it returns the backup of the rest with [storage.ErrDamaged].
func (s *Schedule) Now(ctx context.Context) (made Info, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.ctx, func() { cancel(errStopped) })()
	if s.ctx.Err() != nil {
		return made, errStopped
	}
	err = s.inTurn(ctx, func() (err error) {
		made, err = s.backUp(ctx)
		return err
	})
	return made, err
}

var errStopped = errs.New(errs.Closed, "the schedule of backups has stopped")

func (s *Schedule) loop() {
	defer close(s.stopped)
	for s.ctx.Err() == nil {
		var wait time.Duration
		err := s.inTurn(s.ctx, func() (err error) {
			wait, err = s.backUpIfDue(s.ctx)
			return err
		})
		if err != nil && s.ctx.Err() == nil {
			s.running.Report.Fail("the backup to "+s.series.Place.String(), err)
		}
		due := make(chan struct{})
		timer := s.running.Clock.AfterFunc(wait, func() { close(due) })
		select {
		case <-due:
		case <-s.ctx.Done():
			timer.Stop()
		}
	}
}

// inTurn runs a try, and notes how it went.
func (s *Schedule) inTurn(ctx context.Context, try func() error) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	err := try()
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() == nil {
		if s.status.Err = err; err != nil {
			s.status.Failures++
		}
	}
	return err
}

// backUpIfDue returns how long to wait before it is called again.
func (s *Schedule) backUpIfDue(ctx context.Context) (time.Duration, error) {
	retry := min(retryAfter, s.options.Every)
	if wait, err := s.untilDue(ctx); err != nil || wait > 0 {
		return cmp.Or(wait, retry), err
	}
	if vault := s.running.Vault; vault.IsShared() {
		// The claim only spares work. Two backups at once, as after a lapsed lease, are both sound.
		sum := sha256.Sum256([]byte(s.series.Place.String()))
		key := storage.Key{Space: storage.Local, Name: fmt.Sprintf("backup-%x", sum[:8])}
		if _, err := vault.Claim(ctx, key, false); errors.Is(err, errs.InUse) {
			return retry, nil
		} else if err != nil && !errors.Is(err, errs.NotFound) {
			return retry, err
		}
		defer func() { _ = vault.Release(key) }() // the store goes on trying
		// The server that had the claim may just have finished.
		if wait, err := s.untilDue(ctx); err != nil || wait > 0 {
			return cmp.Or(wait, retry), err
		}
	}
	made, err := s.backUp(ctx)
	if made.ID == "" {
		return retry, err
	}
	return max(made.Time.Add(s.options.Every).Sub(s.running.Clock.Now()), retry), err
}

// untilDue looks at the place, and returns zero if a backup is due.
func (s *Schedule) untilDue(ctx context.Context) (time.Duration, error) {
	catalog, err := s.series.Catalog(ctx)
	if err != nil {
		return 0, err
	}
	// Another store's backups must not pass for this one's, even while none is due.
	if err := s.running.WithStorages(func(all []copying.Storage) error { return catalog.CheckSameStore(ctx, all) }); err != nil {
		return 0, err
	}
	now := s.running.Clock.Now()
	for _, b := range catalog.Backups {
		// One from a clock that ran far ahead must not put off all others.
		if age := now.Sub(b.Time); b.Err == nil && age > -s.options.Every {
			s.setNewest(Info(b.Info))
			return max(s.options.Every-age, 0), nil
		}
	}
	s.setNewest(Info{})
	return 0, nil
}

func (s *Schedule) setNewest(newest Info) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status.Newest = newest
}

func (s *Schedule) backUp(ctx context.Context) (Info, error) {
	var made archive.Info
	options := archive.TakeOptions{Now: s.running.Clock.Now, Progress: copying.Silent, CheckAfter: s.options.VerifyEvery}
	if err := s.running.WithStorages(func(all []copying.Storage) (err error) {
		made, err = s.series.Take(ctx, all, options)
		return err
	}); err != nil {
		return Info{}, fmt.Errorf("backing up: %w", err)
	}
	s.setNewest(Info(made))
	keep := rules.DefaultKeepBackups
	keep = rules.KeepBackups{Last: cmp.Or(s.options.KeepLast, keep.Last), Days: cmp.Or(s.options.KeepDays, keep.Days), Weeks: cmp.Or(s.options.KeepWeeks, keep.Weeks)}
	if _, err := s.series.Thin(ctx, keep, s.running.Clock.Now()); err != nil {
		return Info(made), fmt.Errorf("the backup is made, but older ones could not be thinned: %w", err)
	}
	return Info(made), made.UnreadableErr()
}
