package postgres

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"go.uber.org/zap"

	"github.com/savepoint-runtime/savepoint/storage"
)

const (
	wantedSQL = `SELECT key FROM savepoint_claims WHERE server = $1 AND heir_until > now()`

	// The LIMIT keeps the planner to one index probe for each account or world.
	mailSQL = `
SELECT c.key FROM savepoint_claims c, LATERAL (
	SELECT FROM savepoint_records r
	WHERE r.key > $3 || split_part(c.key, '/', 3) || '.' AND r.key < $3 || split_part(c.key, '/', 3) || '0'
	ORDER BY r.key LIMIT 1) letter
WHERE c.server = $1 AND (starts_with(c.key, $2) OR starts_with(c.key, $4))`
)

// poll finds what notifications only hint at: servers that wait, and letters.
func (s *session) poll(ctx context.Context) {
	mailChecked := time.Now()
	for pause(ctx, s.timing.poll, s.wantedHint) {
		if s.claims.none() {
			continue
		}
		s.announce(ctx, storage.Wanted, wantedSQL, s.id)
		if time.Since(mailChecked) >= s.timing.renew {
			s.announce(ctx, storage.MailArrived, mailSQL, s.id, s.keys.prefix(storage.Accounts), s.keys.prefix(storage.Mail), s.keys.prefix(storage.Worlds))
			mailChecked = time.Now()
		}
	}
}

// announce sends a notice for each key that a query gives.
func (s *session) announce(ctx context.Context, kind storage.NoticeKind, sql string, args ...any) {
	var keys []string
	if err := s.control.use(ctx, s.timing.call, column(&keys, sql, args...)); err != nil {
		s.log.Debug("polling PostgreSQL failed", zap.Error(err)) // renewals report an outage
	}
	for _, key := range keys {
		s.notifyOwner(kind, key)
	}
}

func (s *session) notifyOwner(kind storage.NoticeKind, encoded string) {
	if key := s.keys.decode(encoded); s.claims.owns(key) {
		s.notify(storage.Notice{Kind: kind, Key: key})
	}
}

// listen takes hints for as long as the store is open. Nothing depends on them
// but speed.
func (s *session) listen(ctx context.Context) {
	for wait := time.Duration(0); pause(ctx, wait, nil); wait = s.timing.poll {
		conn, err := s.network.connectForHints(ctx)
		if err == nil {
			err = s.takeHints(ctx, conn)
			s.listening.Store(false)
			s.hangUp(conn)
		}
		if errors.Is(err, errPooled) {
			s.log.Info("PostgreSQL is behind a pooler, so handovers and mail are found by polling; postgres.WithNotificationURL makes them prompt")
			return
		}
		s.log.Debug("not listening to PostgreSQL", zap.Error(err))
	}
}

var errPooled = errors.New("the connection goes through a pooler")

// refusePooler keeps a LISTEN off a pooler's connection, where it would stay for
// the next client. A pooler makes up the process number that it gives at login.
func (s *session) refusePooler(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, s.timing.call)
	defer cancel()
	var process uint32
	if err := answer(&process, `SELECT pg_backend_pid()`)(ctx, conn); err != nil || process == conn.PgConn().PID() {
		return err
	}
	return errPooled
}

// takeHints repeats its LISTEN now and then, which shows up a dead connection.
func (s *session) takeHints(ctx context.Context, conn *pgx.Conn) error {
	if s.network.direct == nil {
		if err := s.refusePooler(ctx, conn); err != nil {
			return err
		}
	}
	for {
		limited, cancel := context.WithTimeout(ctx, s.timing.call)
		_, err := conn.Exec(limited, fmt.Sprint("LISTEN savepoint_", s.id))
		s.listening.Store(err == nil)
		for err == nil {
			err = s.takeHint(limited, conn)
		}
		cancel()
		if ctx.Err() != nil || conn.IsClosed() || !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
}

func (s *session) takeHint(ctx context.Context, conn *pgx.Conn) error {
	hint, err := conn.WaitForNotification(ctx)
	if err != nil {
		return err
	}
	switch word, claim, _ := strings.Cut(hint.Payload, " "); word {
	case "free":
		s.exchangeDue.raise()
	case "wanted":
		// A late hint must not oust a player who has come back since, under another epoch.
		epoch, encoded, _ := strings.Cut(claim, " ")
		if key := s.keys.decode(encoded); s.claims.owns(key) && epoch == strconv.FormatInt(s.claims.epoch(key), 10) {
			s.notify(storage.Notice{Kind: storage.Wanted, Key: key})
		} else {
			s.wantedHint.raise()
		}
	default:
		s.notifyOwner(storage.MailArrived, hint.Payload)
	}
	return nil
}

// hangUp closes a connection that is outside the pools.
func (s *session) hangUp(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), s.timing.retry)
	defer cancel()
	_ = conn.Close(ctx) // the socket closes either way
}
