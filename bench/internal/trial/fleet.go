package trial

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/bench/internal/contender"
	"github.com/savepoint-runtime/savepoint/bench/internal/workload"
	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

// handover moves players, each with an unsaved change, between two runtimes
// that share nothing but the database.
func (r *run) handover(ctx context.Context) error {
	first, err := r.populate(ctx, 1)
	if err != nil {
		return err
	}
	second, err := r.open(ctx, false)
	if err != nil {
		return err
	}
	servers, at := [2]contender.Contender{first, second}, make([]int, r.Row.Players)
	var latencies []time.Duration
	_, err = r.timed("load", func() (err error) {
		latencies, err = drive(r.Row, func(player int) error {
			from, to := servers[at[player]], servers[1-at[player]]
			at[player] = 1 - at[player]
			return inTurn(
				func() error { return r.change(from, player) },
				func() error { return to.Join(ctx, player) },
				func() error { return r.check(to, player) })
		})
		return err
	})
	if err != nil {
		return err
	}
	r.figures.addLatencies(latencies)
	return errors.Join(closeFully(ctx, first), closeFully(ctx, second), r.verify(ctx))
}

// deadServer silences a server whose lease is new, and leaves its connections
// open, as when its machine loses power. All its players join another at once.
func (r *run) deadServer(ctx context.Context) error {
	proxy, err := pgtest.StartProxy(r.setup.URL)
	if err != nil {
		return err
	}
	defer proxy.Close()
	server := func(url string) (*contender.Runtime, error) {
		store := postgres.New(url, postgres.WithLease(r.Row.Lease))
		return contender.OpenRuntime(ctx, r.setup, savepoint.Config{Storage: store, Profile: r.setup.Kind.Schema()})
	}
	heir, err := server(r.setup.URL)
	if err != nil {
		return err
	}
	doomed, err := server(proxy.URL)
	if err != nil {
		return err
	}
	if err := inTurn(
		func() error { return r.joinAll(ctx, doomed) },
		func() error { return r.changeAll(doomed) },
		func() error { return doomed.SaveAll(ctx) },
		func() error { return awaitRenewal(ctx, r.setup.URL) },
	); err != nil {
		return err
	}
	span, err := r.timed("load", func() error {
		proxy.Silence()
		return each(r.Row.Players, r.Row.Players, func(player int) error { return heir.Join(ctx, player) })
	})
	if err != nil {
		return err
	}
	r.figures[workload.Span], r.figures[workload.PastLease] = ms(span), ms(span-r.Row.Lease)
	return errors.Join(r.checkAll(heir), closeFully(ctx, heir))
}

// awaitRenewal returns just after the server that owns the players has renewed
// its lease, which is the worst moment for it to die.
func awaitRenewal(ctx context.Context, url string) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	const expiry = `SELECT expires FROM savepoint_servers
		WHERE id = (SELECT server FROM savepoint_claims GROUP BY server ORDER BY count(*) DESC LIMIT 1)`
	var first, latest time.Time
	err = conn.QueryRow(ctx, expiry).Scan(&first)
	for err == nil && !latest.After(first) {
		time.Sleep(5 * time.Millisecond)
		err = conn.QueryRow(ctx, expiry).Scan(&latest)
	}
	return err
}

// walWritten returns the bytes that PostgreSQL has logged, or 0 for a row without it.
func (r *run) walWritten(ctx context.Context) (written float64, err error) {
	if !r.Row.Postgres {
		return 0, nil
	}
	conn, err := pgx.Connect(ctx, r.setup.URL)
	if err != nil {
		return 0, err
	}
	defer conn.Close(ctx)
	err = conn.QueryRow(ctx, `SELECT (pg_current_wal_insert_lsn() - '0/0')::float8`).Scan(&written)
	return written, err
}
