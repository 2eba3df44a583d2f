package postgres

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/savepoint-runtime/savepoint/storage"
)

// The first query fixes the instant. The timeout ends the transaction of a
// frozen server, which would hold back vacuum.
const snapshotSQL = `
BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
SET LOCAL idle_in_transaction_session_timeout = %d;
SELECT FROM savepoint_schema;
SAVEPOINT intact`

// snapshot reads in one transaction, on a connection of its own.
func (s *session) snapshot(ctx context.Context, read func(storage.Reader) error) error {
	conn, err := s.network.connect(ctx)
	if err != nil {
		return failure("starting a snapshot", err)
	}
	var turn sync.Mutex
	run := func(ctx context.Context, limit time.Duration, do work) error {
		turn.Lock()
		defer turn.Unlock()
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		err := do(ctx, conn)
		if sqlState(err) == dataCorrupted {
			// One corrupt record must not end the transaction. If this fails, so does the next read.
			_, _ = conn.Exec(ctx, `ROLLBACK TO intact`)
		}
		return err
	}
	var workers sync.WaitGroup
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		cancel()
		workers.Wait()
		s.hangUp(conn)
	}()
	if err := run(ctx, s.timing.call, statement(fmt.Sprintf(snapshotSQL, s.timing.lease.Milliseconds()))); err != nil {
		return failure("starting a snapshot", err)
	}
	workers.Go(func() {
		for pause(ctx, s.timing.renew, nil) {
			_ = run(ctx, s.timing.call, statement(`SELECT`)) // the next read reports a failure
		}
	})
	return read(s.newReader(ctx, &workers, run))
}
