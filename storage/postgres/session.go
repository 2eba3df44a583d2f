package postgres

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.uber.org/zap"

	"github.com/savepoint-runtime/savepoint/storage"
)

// session is a store from one Open to its Close. To the database it is a server.
type session struct {
	id      int64
	name    string
	options storage.Options
	keys    keyspace
	timing  timing
	log     *zap.Logger

	network *network
	data    *pool
	control *pool // apart, so that a flood of saves delays no renewal or handover
	reader  *reader
	owners  batcher[string, *storage.Owner]

	// beforeUpgrade says that a read-only store has found the tables of the first release.
	beforeUpgrade atomic.Bool

	lease  lease
	claims *claims
	lanes  lanes
	// exchanging keeps an audit from seeing claims that are still being granted.
	exchanging sync.Mutex
	turn       int64 // of the last call down the claims' lane; guarded by exchanging
	// entering is held from asking to enter again until the runtime has been told.
	entering sync.Mutex

	exchangeDue, wantedHint signal
	listening               atomic.Bool // hints are arriving

	stop       context.CancelFunc
	background sync.WaitGroup
}

// timing is every interval that follows from the lease.
type timing struct {
	lease   time.Duration
	trusted time.Duration // of a lease, counted from before it was asked for
	renew   time.Duration // between renewals, and between looks for mail
	retry   time.Duration // after a failure, and between a waiting claim's tries
	turn    time.Duration // between a borrower's tries, where there are no hints
	poll    time.Duration // between looks for servers that wait
	control time.Duration // the limit of a renewal
	call    time.Duration // the limit of any other small call
}

func timingFor(lease time.Duration) timing {
	lease = min(max(lease, time.Second), time.Hour)
	return timing{
		lease:   lease,
		trusted: lease * 4 / 5,
		renew:   min(lease/5, 2*time.Second),
		retry:   100 * time.Millisecond,
		turn:    10 * time.Millisecond,
		poll:    250 * time.Millisecond,
		control: min(lease*2/5, 10*time.Second),
		call:    min(max(lease, 3*time.Second), 30*time.Second),
	}
}

// transfer is the limit of a call that moves size bytes: a second more for each MiB.
func (t timing) transfer(size int) time.Duration {
	return t.call + time.Duration(size>>10)*time.Millisecond
}

func openSession(ctx context.Context, store *Store, options storage.Options) (*session, error) {
	config, err := store.config()
	if err != nil {
		return nil, err
	}
	var direct *pgxpool.Config
	if store.hintConfig != nil {
		if direct, err = store.hintConfig(); err != nil {
			return nil, fmt.Errorf("for notifications: %w", err)
		}
	}
	lease := store.lease
	keys, err := newKeyspace(cmp.Or(options.Namespace, storage.DefaultNamespace))
	if err != nil {
		return nil, err
	}
	s := &session{
		id:          1 + rand.Int64N(math.MaxInt64),
		name:        cmp.Or(store.name, processName()),
		options:     options,
		keys:        keys,
		timing:      timingFor(cmp.Or(lease, 10*time.Second)),
		log:         cmp.Or(options.Logger, zap.NewNop()),
		claims:      newClaims(),
		exchangeDue: newSignal(),
		wantedHint:  newSignal(),
	}
	if lease != 0 && lease != s.timing.lease {
		s.log.Warn("the PostgreSQL lease is out of range", zap.Duration("given", lease), zap.Duration("used", s.timing.lease))
	}
	s.network = newNetwork(config, direct, s.timing.call, !options.ReadOnly)
	if s.data, err = s.network.newPool(config.MaxConns); err == nil {
		s.control, err = s.network.newPool(3) // one each for renewals, exchanges and polls
	}
	if err == nil {
		err = s.prepareSchema(ctx)
	}
	if err == nil && !options.ReadOnly {
		err = s.enter(ctx)
	}
	if err != nil {
		s.network.close()
		return nil, err
	}
	s.start()
	return s, nil
}

func processName() string {
	host, _ := os.Hostname() // the process's number will do without it
	return fmt.Sprintf("%s/%d", host, os.Getpid())
}

func (s *session) start() {
	var running context.Context
	running, s.stop = context.WithCancel(context.Background())
	s.reader = s.newReader(running, &s.background, s.data.useAgain)
	s.owners.spawn = s.background.Go
	s.owners.query = func(keys []string) ([]*storage.Owner, error) { return s.fetchOwners(running, keys) }
	if s.options.ReadOnly {
		return
	}
	for _, loop := range []func(context.Context){s.keepLease, s.exchangeClaims, s.poll, s.listen} {
		s.background.Go(func() { loop(running) })
	}
}

func (s *session) close(ctx context.Context) error {
	defer s.network.close()
	s.stop()
	s.background.Wait()
	if s.options.ReadOnly {
		return nil
	}
	if err := s.control.useAgain(ctx, s.timing.call, statement(`CALL savepoint_leave($1)`, s.id)); err != nil {
		return failure("releasing this server's records, which are free when its lease lapses", err)
	}
	return nil
}

func (s *session) notify(notice storage.Notice) {
	if s.options.Notify != nil {
		s.options.Notify(notice)
	}
}

// signal wakes a loop. Signals raised while it is busy count as one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// pause waits for a time or a signal, which may be nil, and reports whether to go on.
func pause(ctx context.Context, wait time.Duration, early signal) bool {
	select {
	case <-time.After(wait):
	case <-early:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
