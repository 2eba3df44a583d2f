package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
)

func (s *session) claim(ctx context.Context, key storage.Key, ask bool) (record storage.Record, err error) {
	if err := checkKey(key); err != nil {
		return record, err
	}
	if err := s.lease.check(); err != nil {
		return record, err
	}
	r := s.claims.request(key, ask)
	s.exchangeDue.raise()
	select {
	case <-r.done:
		if err = r.err; err == nil {
			record, err = s.reader.Read(ctx, key)
		}
	case <-ctx.Done():
		err = failure("waiting for "+key.String(), ctx.Err())
	}
	keep := err == nil || errors.Is(err, storage.ErrNotFound) || errors.Is(err, storage.ErrDamaged)
	if !s.claims.conclude(key, r, keep) {
		s.exchangeDue.raise()
		if keep {
			return storage.Record{}, errs.New(errs.StorageFailed, "%v was lost or released while it was being read; try again", key)
		}
	}
	return record, err
}

func (s *session) release(ctx context.Context, key storage.Key) (err error) {
	if err := checkKey(key); err != nil {
		return err
	}
	result := s.claims.release(key)
	s.exchangeDue.raise()
	select {
	case err = <-result:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return failure("releasing "+key.String()+", which will be tried again", err)
	}
	return nil
}

// exchangeClaims sends all claims and releases, one batch at a time down one
// lane. So they take effect in order, and a late batch cannot undo a newer one.
func (s *session) exchangeClaims(ctx context.Context) {
	var turn int64
	for pause(ctx, s.timing.retry, s.exchangeDue) {
		e := s.claims.next()
		if len(e.released)+len(e.claimed) == 0 {
			continue
		}
		if e.full {
			s.exchangeDue.raise()
		}
		if !s.exchange(ctx, e, &turn) {
			pause(ctx, s.timing.retry, nil)
		}
	}
}

func (s *session) exchange(ctx context.Context, e exchange, turn *int64) (ok bool) {
	s.exchanging.Lock()
	defer s.exchanging.Unlock()
	var granted []string
	err := s.control.useAgain(ctx, s.timing.call, func(ctx context.Context, conn *pgx.Conn) error {
		*turn++
		return conn.QueryRow(ctx, `CALL savepoint_exchange($1, $2, $3, $4, $5)`, s.id, *turn,
			s.keys.encodeAll(e.released), s.keys.encodeAll(e.claimed), s.keys.encodeAll(e.asked)).Scan(&granted)
	})
	if err != nil {
		s.claims.fail(e, err)
		return false
	}
	keys := make([]storage.Key, len(granted))
	for i, key := range granted {
		keys[i] = s.keys.decode(key)
	}
	s.claims.finish(e, *turn, keys)
	return true
}
