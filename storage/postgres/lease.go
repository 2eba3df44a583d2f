package postgres

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
)

var (
	errLapsed = errs.New(errs.StorageFailed,
		"this server could not renew its lease in time; changes resume when it reaches PostgreSQL again")
	errForgotten = errs.New(errs.StorageFailed,
		"PostgreSQL has no record of this server, as after a month out of touch; restart the server")
)

// lease is this server's view of its lease. The database counts from when it
// handles a renewal; this counts from before asking, and so ends first.
type lease struct {
	until     atomic.Pointer[time.Time]
	forgotten atomic.Bool

	// renewing is held through each renewal, and guards the rest.
	renewing sync.Mutex
	audited  int64 // the database's count of losses, when they were last looked into
	entered  entry
	renewed  time.Time
	failing  bool
}

func (l *lease) check() error {
	switch {
	case l.forgotten.Load():
		return errForgotten
	case time.Until(*l.until.Load()) <= 0:
		return errLapsed
	}
	return nil
}

func (s *session) keepLease(ctx context.Context) {
	for wait := s.timing.renew; !s.lease.forgotten.Load() && pause(ctx, wait, nil); {
		began := time.Now()
		if wait = s.timing.retry; s.extend(ctx) == nil {
			wait = s.timing.renew - time.Since(began)
		}
	}
}

// extend renews the lease, and tells when that begins to fail and when it works again.
func (s *session) extend(ctx context.Context) error {
	l := &s.lease
	l.renewing.Lock()
	defer l.renewing.Unlock()
	if l.forgotten.Load() {
		return errForgotten
	}
	began := time.Now()
	if err := s.renew(ctx); err != nil {
		if ctx.Err() == nil && (!l.failing || l.forgotten.Load()) {
			s.notify(storage.Notice{Kind: storage.UpkeepFailed, Err: err})
		}
		l.failing = true
		return err
	}
	if l.failing = l.failing || l.check() != nil; l.failing {
		s.data.conns.Reset() // lest the saves that waited meet connections that broke meanwhile
	}
	s.trust(began)
	if l.failing && l.check() == nil {
		l.failing = false
		s.notify(storage.Notice{Kind: storage.LeaseRegained})
	}
	return nil
}

// trust follows a renewal that was asked for at a time.
func (s *session) trust(asked time.Time) {
	s.lease.renewed = asked
	s.lease.until.Store(new(asked.Add(s.timing.trusted)))
}

// renew extends the lease, and reports every lost claim before it is trusted again.
func (s *session) renew(ctx context.Context) error {
	if s.lease.entered.outdated {
		return s.enterAgain(ctx)
	}
	var losses *int64
	err := s.control.useAgain(ctx, s.timing.control, answer(&losses, `CALL savepoint_renew($1, $2)`, s.id, s.timing.lease))
	switch {
	case sqlState(err) == anotherRun:
		return s.enterAgain(ctx)
	case err != nil:
		return failure("renewing the lease", err)
	case losses == nil: // only version 1 of the tables says so, and a dump of that has been restored
		if err := s.prepareSchema(ctx); err != nil {
			return err
		}
		return s.enterAgain(ctx)
	case *losses == s.lease.audited:
		return nil
	}
	lost, err := s.audit(ctx)
	if err != nil {
		return failure("checking which records this server still owns", err)
	}
	s.lease.audited = *losses
	s.reportLost(lost, nil)
	return nil
}

func (s *session) audit(ctx context.Context) (lost []storage.Key, err error) {
	s.exchanging.Lock()
	defer s.exchanging.Unlock()
	var keys []string
	if err := s.control.use(ctx, s.timing.call, column(&keys, `SELECT key FROM savepoint_claims WHERE server = $1`, s.id)); err != nil {
		return nil, err
	}
	return s.claims.keepOnly(s.keys.decodeAll(keys)), nil
}

func (s *session) reportLost(keys []storage.Key, why error) {
	for _, key := range keys {
		s.notify(storage.Notice{Kind: storage.Lost, Key: key, Err: why})
	}
}
