package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
)

func (s *session) claim(ctx context.Context, key storage.Key, how manner) (record storage.Record, err error) {
	if err := checkKey(key); err != nil {
		return record, err
	}
	if err := s.lease.check(); err != nil {
		return record, err
	}
	r := s.claims.request(key, how)
	s.exchangeDue.raise()
	select {
	case <-r.done:
		if err = r.err; err == nil {
			var stored layout
			record, stored, err = s.reader.readWhole(ctx, key)
			s.claims.setLayout(key, stored)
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
	for wait := s.timing.retry; pause(ctx, wait, s.exchangeDue); {
		e := s.claims.next()
		if wait = s.timing.retry; len(e.borrowed) > 0 && !s.listening.Load() {
			wait = s.timing.turn // no hint will say that its turn has come
		}
		if len(e.released)+len(e.claimed) == 0 {
			continue
		}
		if e.full {
			s.exchangeDue.raise()
		}
		if err := s.onceEntered(ctx, func() error { return s.exchange(ctx, e) }); err != nil {
			s.claims.fail(e, err)
			pause(ctx, s.timing.retry, nil)
		}
	}
}

func (s *session) exchange(ctx context.Context, e exchange) error {
	s.exchanging.Lock()
	defer s.exchanging.Unlock()
	var granted, inUse []string
	var at time.Time
	err := s.control.useAgain(ctx, s.timing.call, func(ctx context.Context, conn *pgx.Conn) error {
		s.turn++
		return conn.QueryRow(ctx, `CALL savepoint_exchange_claims($1, $2, $3, $4, $5, $6)`, s.id, s.turn,
			s.keys.encodeAll(e.released), s.keys.encodeAll(e.claimed), s.keys.encodeAll(e.asked), s.keys.encodeAll(e.borrowed),
		).Scan(&granted, &at, &inUse)
	})
	if err == nil {
		s.claims.finish(e, s.turn, at, s.keys.decodeAll(granted), s.keys.decodeAll(inUse))
	}
	return err
}

func (s *session) fetchOwners(ctx context.Context, keys []string) ([]*storage.Owner, error) {
	owners := make([]*storage.Owner, len(keys))
	return owners, s.data.useAgain(ctx, s.timing.call, func(ctx context.Context, conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, `SELECT * FROM savepoint_owners($1, $2)`, keys, s.id) // the rows carry its error
		position, next := 0, storage.Owner{}
		_, err := pgx.ForEachRow(rows, []any{&position, &next.Here, &next.Server, &next.ReadableBy, &next.Brief}, func() error {
			owners[position-1] = new(next)
			return nil
		})
		return err
	})
}

func (s *session) owner(ctx context.Context, key storage.Key) (none storage.Owner, err error) {
	if err := checkKey(key); err != nil {
		return none, err
	}
	switch owner, err := s.owners.ask(ctx, s.keys.encode(key)); {
	case err != nil:
		return none, failure("looking for the owner of "+key.String(), err)
	case owner == nil:
		return none, errs.New(errs.NotFound, "no server has %v", key)
	default:
		return *owner, nil
	}
}
