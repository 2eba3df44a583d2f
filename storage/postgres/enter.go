package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"go.uber.org/zap"

	"github.com/savepoint-runtime/savepoint/storage"
)

// longestLag is the most that a failover is taken to lose. A database that has
// gone back further was put back on purpose, as by point-in-time recovery.
const longestLag = 5 * time.Minute

var errClaimUndone = errors.New("the database went back to before this server had the record")

// entry is what a server knows of the run of the database that it entered.
// leases.sql says what the three marks tell apart.
type entry struct {
	run, lineage, tables string
	first                time.Time // when the server first entered any
	// outdated says that the database is in another run, which is yet to be entered.
	outdated bool
}

// admission is the answer of savepoint_enter.
type admission struct {
	entry
	losses int64
	unseen *time.Duration
	kept   []string
}

// askToEnter needs s.exchanging, unless the session has yet to start.
func (s *session) askToEnter(ctx context.Context) (a admission, err error) {
	var held struct {
		keys   []string
		epochs []int64
		sinces []time.Time
		briefs []bool
	}
	for key, g := range s.claims.grants() {
		held.keys, held.epochs = append(held.keys, s.keys.encode(key)), append(held.epochs, g.epoch)
		held.sinces, held.briefs = append(held.sinces, g.since), append(held.briefs, g.brief)
	}
	known := s.lease.entered
	var tables *string
	err = s.control.use(ctx, s.timing.transfer(len(held.keys)*writeOverhead), func(ctx context.Context, conn *pgx.Conn) error {
		s.turn++
		return conn.QueryRow(ctx, `CALL savepoint_enter($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)`,
			s.id, s.turn, s.timing.lease, s.name, s.options.ReadableBy, held.keys, held.epochs, held.sinces, held.briefs,
			known.run, known.lineage, s.lease.audited).Scan(&a.run, &a.lineage, &a.losses, &tables, &a.unseen, &a.kept)
	})
	switch {
	case err != nil:
		return a, failure("taking a lease", err)
	case tables == nil:
		return a, errForgotten
	}
	a.tables, a.first = *tables, known.first
	return a, nil
}

func (s *session) enter(ctx context.Context) error {
	began := time.Now()
	admitted, err := s.askToEnter(ctx)
	if err != nil {
		return err
	}
	s.lease.entered, s.lease.entered.first = admitted.entry, began
	s.trust(began)
	return nil
}

// enterAgain follows a restart, failover or restore of the database. It settles
// which claims are left, and has the runtime check all that it holds.
func (s *session) enterAgain(ctx context.Context) error {
	l := &s.lease
	l.entered.outdated = true
	l.until.Store(new(time.Now()))
	s.network.reset() // some connections may still lead to the old primary

	s.entering.Lock()
	defer s.entering.Unlock()
	s.exchanging.Lock()
	admitted, err := s.askToEnter(ctx)
	forgotten := errors.Is(err, errForgotten)
	var lost []storage.Key
	if err == nil || forgotten {
		lost = s.claims.keepOnly(s.keys.decodeAll(admitted.kept))
	}
	s.exchanging.Unlock()
	if err != nil {
		l.forgotten.Store(forgotten)
		s.reportLost(lost, nil)
		return err
	}

	notice, why := storage.Notice{Kind: storage.Rewound}, errClaimUndone
	switch {
	case admitted.tables != l.entered.tables || l.timeLost(admitted.unseen) > longestLag:
		notice.Kind = storage.Restored
		s.log.Warn("PostgreSQL has been restored; this server's records go back to what it has", zap.Int("lost", len(lost)))
	case admitted.lineage != l.entered.lineage:
		s.log.Warn("PostgreSQL has failed over; checking this server's records against it", zap.Int("lost", len(lost)))
	default:
		why = nil // it has only restarted, so a claim was lost in the usual way
	}
	l.entered, l.audited = admitted.entry, admitted.losses
	s.reportLost(lost, why)
	s.notify(notice)
	return nil
}

// onceEntered makes a call, and makes it again if it was turned away because the
// database is in another run. A restart thus fails no call that comes after it.
func (s *session) onceEntered(ctx context.Context, call func() error) error {
	err := call()
	if sqlState(err) != anotherRun {
		return err
	}
	if err := s.extend(ctx); err != nil {
		return err
	}
	return call()
}

// timeLost returns how far, at least, the database has gone back. unseen is nil
// if that is to before this server began.
func (l *lease) timeLost(unseen *time.Duration) time.Duration {
	if unseen == nil {
		return l.renewed.Sub(l.entered.first)
	}
	return *unseen - time.Since(l.renewed)
}
