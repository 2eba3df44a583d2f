package postgres

import (
	"cmp"
	"context"
	"errors"
	"net"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/savepoint-runtime/savepoint/internal/errs"
)

// strayAt finds a URL whose password has an unescaped delimiter. Part of such a
// password would be taken for the host or database, and show in errors.
var strayAt = regexp.MustCompile(`^postgres(ql)?://.*[@/?#].*@`)

// parseURL never passes on pgx's error, which quotes the URL.
func parseURL(url string) (*pgxpool.Config, error) {
	url = strings.TrimSpace(url)
	if url == "" {
		return nil, errs.New(errs.InvalidInput, "the PostgreSQL URL is empty; give one like postgres://user@host/database, with the password in PGPASSWORD")
	}
	if strayAt.MatchString(url) {
		return nil, errs.New(errs.InvalidInput, "the PostgreSQL URL is ambiguous; within a password or setting write @ / ? # as %%40 %%2F %%3F %%23")
	}
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, errs.New(errs.InvalidInput, "the PostgreSQL URL (not shown, as it may hold a password) is malformed, or names a "+
			"setting or certificate file that cannot be used; give one like postgres://user@host/database, with the password in PGPASSWORD")
	}
	return config, nil
}

// network makes a session's connections, and can end them all without waiting
// for the other side.
type network struct {
	config  *pgxpool.Config
	direct  *pgxpool.Config // for notifications, or nil
	alive   context.Context
	sever   context.CancelFunc
	pools   []*pool
	sockets sync.WaitGroup
	// closing is set once close waits for the sockets, after which none may be added to them.
	// pgx can still dial then, to cancel what an interrupted connection was doing.
	mu      sync.Mutex
	closing bool
	// found is the address that last took a connection. It is tried first.
	found atomic.Pointer[string]
}

func newNetwork(config, direct *pgxpool.Config, callLimit time.Duration, writes bool) *network {
	n := &network{config: config, direct: direct}
	n.alive, n.sever = context.WithCancel(context.Background())
	n.adapt(config.ConnConfig, callLimit, writes)
	if direct != nil {
		n.adapt(direct.ConnConfig, callLimit, writes)
	}
	return n
}

func (n *network) adapt(conn *pgx.ConnConfig, callLimit time.Duration, writes bool) {
	conn.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe // no named statements, for poolers
	// The limit counts for each host, and a silent one must leave time for the rest.
	hosts := countHosts(&conn.Config)
	if hosts > 1 {
		callLimit = min(callLimit/time.Duration(hosts+1), longestSilence)
	}
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, callLimit)
	switch {
	case conn.ValidateConnect != nil: // the URL has chosen
	case writes:
		conn.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	case hosts > 1: // a backup of a replica that lags would pass for one of now
		conn.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsPrimary
	}
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "savepoint")
	conn.OnNotice = noteUnconfirmed
	dial := conn.DialFunc
	conn.DialFunc = func(ctx context.Context, kind, address string) (net.Conn, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(n.alive, cancel)()
		socket, err := dial(ctx, kind, address)
		if err != nil {
			return nil, err
		}
		done := n.countSocket()
		closeOnce := sync.OnceValue(func() error {
			defer done()
			return socket.Close()
		})
		return &severable{socket, closeOnce, context.AfterFunc(n.alive, func() { _ = closeOnce() })}, nil
	}
}

func (n *network) countSocket() (done func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closing {
		return func() {}
	}
	n.sockets.Add(1)
	return n.sockets.Done
}

type severable struct {
	net.Conn
	close  func() error
	forget func() bool
}

func (s *severable) Close() error {
	s.forget()
	return s.close()
}

func (n *network) newPool(size int32) (*pool, error) {
	config := n.config.Copy()
	config.MaxConns, config.MinConns = size, min(config.MinConns, size)
	// Behind a pooler, stray notifications reach these connections, and pgx would keep them all.
	config.ConnConfig.OnNotification = func(*pgconn.PgConn, *pgconn.Notification) {}
	config.BeforeConnect = func(ctx context.Context, conn *pgx.ConnConfig) error {
		n.preferFound(ctx, &conn.Config)
		return nil
	}
	conns, err := pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		return nil, failure("opening the store", err)
	}
	n.pools = append(n.pools, &pool{conns, n})
	return n.pools[len(n.pools)-1], nil
}

// connect makes a connection outside the pools.
func (n *network) connect(ctx context.Context) (*pgx.Conn, error) {
	config := n.config.ConnConfig.Copy()
	n.preferFound(ctx, &config.Config)
	return pgx.ConnectConfig(ctx, config)
}

func (n *network) connectForHints(ctx context.Context) (*pgx.Conn, error) {
	if n.direct == nil {
		return n.connect(ctx)
	}
	return pgx.ConnectConfig(ctx, n.direct.ConnConfig)
}

// reset has the pools replace all their connections.
func (n *network) reset() {
	for _, pool := range n.pools {
		pool.conns.Reset()
	}
}

// close gives connections a moment to say goodbye. On a silent network pgx
// alone would wait 15 s.
//
// The goodbye of a connection that was interrupted includes a request to cancel.
// PgBouncer 1.18 drops other clients, or crashes, if the sender of one does not stay for the answer.
func (n *network) close() {
	defer n.sever()
	defer time.AfterFunc(time.Second, n.sever).Stop()
	for _, pool := range n.pools {
		pool.conns.Close()
	}
	n.mu.Lock()
	n.closing = true
	n.mu.Unlock()
	n.sockets.Wait()
}

// work is something to do on a connection.
type work func(context.Context, *pgx.Conn) error

func statement(sql string, args ...any) work {
	return func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sql, args...)
		return err
	}
}

// column reads a query's one column into values.
func column[T any](values *[]T, sql string, args ...any) work {
	return func(ctx context.Context, conn *pgx.Conn) (err error) {
		rows, _ := conn.Query(ctx, sql, args...) // the rows carry its error
		*values, err = pgx.CollectRows(rows, pgx.RowTo[T])
		return err
	}
}

// answer reads the one value that a query or procedure gives.
func answer[T any](value *T, sql string, args ...any) work {
	return func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, sql, args...).Scan(value)
	}
}

// pool runs work on a free connection, always within a time limit.
type pool struct {
	conns   *pgxpool.Pool
	network *network
}

// unconfirmed marks a connection on which a commit has stopped waiting for its
// synchronous standby, as at a statement_timeout. PostgreSQL only warns of that,
// and the call succeeds. The warning's text depends on the language; its source does not.
const unconfirmed = "savepoint.unconfirmed"

var errUnconfirmed = errors.New("the synchronous standby did not confirm the commit in time")

func noteUnconfirmed(conn *pgconn.PgConn, notice *pgconn.Notice) {
	if notice.Routine == "SyncRepWaitForLSN" {
		conn.CustomData()[unconfirmed] = true
	}
}

func (p *pool) use(ctx context.Context, limit time.Duration, do work) error {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	conn, err := p.conns.Acquire(limited)
	if err != nil {
		return err
	}
	defer conn.Release()
	err = do(limited, conn.Conn())
	if marks := conn.Conn().PgConn().CustomData(); marks[unconfirmed] != nil {
		delete(marks, unconfirmed)
		err = errUnconfirmed
	}
	switch {
	case conn.Conn().IsClosed() && ctx.Err() == nil:
		p.conns.Reset() // whatever broke this connection has probably broken the idle ones
	case sqlState(err) == readOnly:
		p.network.reset() // another host has become the primary
	}
	return err
}

// useAgain is for work that can safely run twice. It hides a connection that
// broke while it was idle.
func (p *pool) useAgain(ctx context.Context, limit time.Duration, do work) error {
	err := p.use(ctx, limit, do)
	if err != nil && ctx.Err() == nil && !errors.Is(err, context.DeadlineExceeded) {
		err = p.use(ctx, limit, do)
	}
	return err
}
