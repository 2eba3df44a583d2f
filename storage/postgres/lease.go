package postgres

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
)

var (
	errLapsed = errs.New(errs.StorageFailed,
		"this server could not renew its lease in time; changes resume when it reaches PostgreSQL again")
	errForgotten = errs.New(errs.StorageFailed,
		"PostgreSQL has no record of this server, as after a restore from backup or a month out of touch; restart the server")
)

// lease is this server's view of its lease. The database counts from when it
// handles a renewal; this counts from before asking, and so ends first.
type lease struct {
	until     atomic.Pointer[time.Time]
	forgotten atomic.Bool
	audited   int64 // the database's count of losses, when they were last looked into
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

func (s *session) enter(ctx context.Context) error {
	until := time.Now().Add(s.timing.trusted)
	if err := s.control.use(ctx, s.timing.call, statement(`CALL savepoint_enter($1, $2)`, s.id, s.timing.lease)); err != nil {
		return failure("taking a lease", err)
	}
	s.lease.until.Store(&until)
	return nil
}

func (s *session) keepLease(ctx context.Context) {
	failing := false
	for wait := s.timing.renew; !s.lease.forgotten.Load() && pause(ctx, wait, nil); {
		until := time.Now().Add(s.timing.trusted)
		if err := s.renew(ctx); err != nil {
			if ctx.Err() == nil && (!failing || s.lease.forgotten.Load()) {
				s.notify(storage.Notice{Kind: storage.UpkeepFailed, Err: err})
			}
			failing, wait = true, s.timing.retry
			continue
		}
		if failing = failing || s.lease.check() != nil; failing {
			s.data.conns.Reset() // lest the saves that waited meet connections that broke meanwhile
		}
		s.lease.until.Store(&until)
		if failing && s.lease.check() == nil {
			failing = false
			s.notify(storage.Notice{Kind: storage.LeaseRegained})
		}
		wait = s.timing.renew - (s.timing.trusted - time.Until(until))
	}
}

// renew extends the lease, and reports every lost claim before it is trusted again.
func (s *session) renew(ctx context.Context) error {
	var losses *int64
	err := s.control.use(ctx, s.timing.control, answer(&losses, `CALL savepoint_renew($1, $2)`, s.id, s.timing.lease))
	switch {
	case err != nil:
		return failure("renewing the lease", err)
	case losses == nil:
		s.lease.forgotten.Store(true)
		s.reportLost(s.claims.keepOnly(nil))
		return errForgotten
	case *losses == s.lease.audited:
		return nil
	}
	lost, err := s.audit(ctx)
	if err != nil {
		return failure("checking which records this server still owns", err)
	}
	s.lease.audited = *losses
	s.reportLost(lost)
	return nil
}

func (s *session) audit(ctx context.Context) (lost []storage.Key, err error) {
	s.exchanging.Lock()
	defer s.exchanging.Unlock()
	var keys []string
	if err := s.control.use(ctx, s.timing.call, column(&keys, `SELECT key FROM savepoint_claims WHERE server = $1`, s.id)); err != nil {
		return nil, err
	}
	stored := make(map[storage.Key]bool, len(keys))
	for _, key := range keys {
		stored[s.keys.decode(key)] = true
	}
	return s.claims.keepOnly(stored), nil
}

func (s *session) reportLost(keys []storage.Key) {
	for _, key := range keys {
		s.notify(storage.Notice{Kind: storage.Lost, Key: key})
	}
}
