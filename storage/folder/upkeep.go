package folder

import (
	"context"
	"math"
	"sync/atomic"
	"time"
)

// upkeep is the background work of a store: it decides when to run a pass.
type upkeep struct {
	overlay atomic.Int64 // bytes of unfolded records
	cramped atomic.Bool  // the journal must give back its room before it grows again
	passing chan struct{}
	wake    chan struct{}
	ctx     context.Context
	cancel  context.CancelFunc
	done    chan struct{}

	// The journal's mutex guards the rest.
	schedule
	asleep  bool // no timer is set that is soon enough for another write
	failure error
}

// schedule is the rule for when to run which pass.
type schedule struct {
	since    time.Time // from when the journal has had entries
	turnedAt time.Time
	// ripenedAt is when the ripe records were last folded, and ripened the load's shown before that.
	ripenedAt time.Time
	ripened   uint64
	patience  time.Duration
	retryAt   time.Time
	backOff   time.Duration
	grown     bool // the files may be larger than their reserve
	squeezed  bool // a write found the disk full
}

// load is how the journal stands.
type load struct {
	active, older int64
	overlay       int64
	damaged       bool
	lastWrite     time.Time
	shown         uint64
	logDueAt      time.Time // zero without a sealed log
}

func (l load) pending() bool { return l.active > 0 || l.older > 0 || l.damaged }

// waits says that the journal holds only what an earlier pass has left there on purpose.
func (c *schedule) waits(l load) bool { return l.shown == c.ripened && !c.ripenedAt.IsZero() }

// next returns the pass that is due, or else when to ask again: zero for never.
// The sealed log gets the time that the journal leaves.
func (c *schedule) next(now time.Time, l load, bounds limits) (passKind, time.Time) {
	kind, at := c.nextForJournal(now, l, bounds)
	due := l.logDueAt
	if c.retryAt.After(due) {
		due = c.retryAt
	}
	switch {
	case kind != noPass || l.logDueAt.IsZero():
	case !now.Before(due):
		return foldSealed, now
	case at.IsZero() || due.Before(at):
		at = due
	}
	return kind, at
}

func (c *schedule) nextForJournal(now time.Time, l load, bounds limits) (passKind, time.Time) {
	if !l.pending() {
		c.since = time.Time{}
	} else if c.grown = true; c.since.IsZero() {
		c.since = now
	}
	age := lightLoadAge
	if now.Sub(c.turnedAt) < lightLoadAge {
		age = heavyLoadAge
	}
	switch quiet := now.Sub(l.lastWrite); {
	case !l.pending() && !c.grown:
		return noPass, time.Time{}
	case now.Before(c.retryAt):
		return noPass, c.retryAt
	case c.squeezed || !l.pending() && quiet >= trimTime:
		return foldAndWipe, now
	case !l.pending():
		return noPass, l.lastWrite.Add(trimTime)
	case l.overlay >= bounds.overlay || now.Sub(c.since) >= c.patience:
		return foldAll, now
	case c.waits(l):
		return noPass, c.since.Add(c.patience)
	case quiet >= bounds.quiet || now.Sub(c.since) >= age && now.Sub(c.ripenedAt) >= age:
		return foldRipe, now
	case l.active >= bounds.generationSize(l.overlay):
		return turnOver, now
	}
	return noPass, l.lastWrite.Add(bounds.quiet)
}

func (c *schedule) ran(now time.Time, kind passKind, before load, ok bool) {
	if !ok {
		c.backOff = min(max(2*c.backOff, firstRetry), longestRetry)
		c.retryAt = now.Add(c.backOff)
		return
	}
	c.backOff = 0
	if kind == foldSealed {
		return
	}
	if kind == foldRipe {
		c.ripenedAt, c.ripened = now, before.shown
		return
	}
	if kind == turnOver {
		c.turnedAt = now
		return
	}
	c.since, c.ripenedAt = time.Time{}, time.Time{}
	if kind == foldAndWipe {
		c.grown, c.squeezed = false, false
	}
}

func newUpkeep(patience time.Duration) *upkeep {
	return &upkeep{schedule: schedule{patience: patience}, passing: make(chan struct{}, 1), wake: make(chan struct{}, 1)}
}

func (s *Store) startUpkeep() {
	u := s.upkeep
	u.ctx, u.cancel = context.WithCancel(context.Background())
	u.done = make(chan struct{})
	go s.keepUp()
}

func (u *upkeep) stop() {
	u.cancel()
	<-u.done
}

func (u *upkeep) rouse() {
	select {
	case u.wake <- struct{}{}:
	default:
	}
}

// journalLoad needs the journal's mutex.
func (s *Store) journalLoad() load {
	j := s.journal
	return load{j.active.bytes, j.other.bytes, s.upkeep.overlay.Load(), j.damage != nil, j.lastWrite, j.shown, s.logDueAt()}
}

func (s *Store) keepUp() {
	u := s.upkeep
	defer close(u.done)
	timer := time.NewTimer(trimTime)
	defer timer.Stop()
	watch := time.NewTicker(watchTime)
	defer watch.Stop()
	for u.ctx.Err() == nil {
		var kind passKind
		var at time.Time
		s.journal.locked(func() {
			l := s.journalLoad()
			kind, at = u.next(time.Now(), l, s.limits)
			u.asleep = !l.pending() || u.waits(l)
		})
		if kind == foldRipe && s.allAreRipe() {
			kind = foldAll
		}
		if kind != noPass {
			s.runPass(u.ctx, kind)
			continue
		}
		if timer.Stop(); !at.IsZero() {
			timer.Reset(time.Until(at))
		}
		select {
		case <-u.ctx.Done():
		case <-u.wake:
		case <-timer.C:
		case <-watch.C:
			_ = s.checkFolder() // for Displaced, since a store at rest would not notice
		case <-s.locals.retry.C:
			s.locals.putByHeld()
		}
	}
}

func (s *Store) runPass(ctx context.Context, kind passKind) {
	var before load
	s.journal.locked(func() { before = s.journalLoad() })
	err := errDisplaced // and whoever has the folder now may have newer files
	if s.holdsLock() {
		err = s.pass(ctx, kind)
	}
	if ctx.Err() != nil {
		return
	}
	s.reportUpkeep(err)
	s.journal.locked(func() {
		s.upkeep.failure = err
		s.upkeep.ran(time.Now(), kind, before, err == nil)
		s.journal.changed.Broadcast()
	})
}

// nudge wakes the upkeep after a journal write, if its timer would be too late.
func (s *Store) nudge() {
	s.journal.locked(func() {
		if l := s.journalLoad(); s.upkeep.asleep || l.overlay >= s.limits.overlay || l.active >= s.limits.generationSize(l.overlay) {
			s.upkeep.rouse()
		}
	})
}

// shortOfSpace asks for the room that the journal's files take.
func (s *Store) shortOfSpace() {
	s.journal.locked(func() { s.upkeep.squeezed = s.upkeep.grown })
	s.upkeep.rouse()
}

// measureRoom follows a growth of the journal. The fold needs room for every
// unfolded record, and the journal may grow once more before that begins.
func (s *Store) measureRoom() {
	free, err := s.fs.FreeSpace(s.layout.root)
	unfolded := s.upkeep.overlay.Load()
	if l := s.log.Load(); l != nil {
		unfolded += l.size
	}
	s.upkeep.cramped.Store(err == nil && int64(min(free, math.MaxInt64)) < 3*unfolded+4*maxPadding)
}

// makeRoom folds and shrinks a journal that would leave its fold no room.
func (s *Store) makeRoom(ctx context.Context) {
	if s.upkeep.cramped.Load() && s.upkeep.cramped.Swap(false) {
		s.runPass(ctx, foldAndWipe)
	}
}

// admit holds commits back while the fold lags far behind. If it is failing, and
// so may never catch up, admit returns its error.
func (s *Store) admit(ctx context.Context) error {
	j := s.journal
	lagging := func() bool {
		l := s.journalLoad()
		return l.overlay > s.limits.overlay+s.limits.overlay/3 || l.active > 2*s.limits.generationSize(l.overlay)+s.limits.overlay/3
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if !lagging() {
		return nil
	}
	defer context.AfterFunc(ctx, func() { j.locked(j.changed.Broadcast) })()
	for lagging() {
		if s.upkeep.failure != nil {
			return s.upkeep.failure
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		s.upkeep.rouse()
		j.changed.Wait()
	}
	return nil
}
