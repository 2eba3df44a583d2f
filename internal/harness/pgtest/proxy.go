package pgtest

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// Proxy stands between a client and a Server, and breaks the link on request.
type Proxy struct {
	// URL reaches the database through the proxy.
	URL string

	dir, target string
	listener    net.Listener
	running     sync.WaitGroup

	mu            sync.Mutex
	changed       *sync.Cond
	links         context.Context // its end closes every connection
	sever         context.CancelFunc
	silent, deaf  bool
	answersToDrop int
	dropped       int
	trap          *trap
}

// StartProxy returns a proxy to a database of a Server.
func StartProxy(databaseURL string) (*Proxy, error) {
	config, err := pgconn.ParseConfig(databaseURL)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "pgproxy")
	if err != nil {
		return nil, err
	}
	p := &Proxy{URL: socketURL(dir, config.Database), dir: dir, target: filepath.Join(config.Host, socketName)}
	if p.listener, err = net.Listen("unix", filepath.Join(dir, socketName)); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	p.changed = sync.NewCond(&p.mu)
	p.Restore()
	p.running.Go(p.accept)
	return p, nil
}

// NewProxy is StartProxy for a test, which closes it at the end.
func NewProxy(t testing.TB, databaseURL string) *Proxy {
	t.Helper()
	proxy, err := StartProxy(databaseURL)
	require(t, err)
	t.Cleanup(func() { require(t, proxy.Close()) })
	return proxy
}

// Close ends every connection and the proxy.
func (p *Proxy) Close() error {
	err := p.listener.Close()
	p.Cut()
	p.running.Wait()
	return errors.Join(err, os.RemoveAll(p.dir))
}

// Cut closes every connection, and each new one, until Restore.
func (p *Proxy) Cut() { p.locked(func() { p.sever(); p.silent = false }) }

// Silence keeps connections open and lets nothing through. What was sent
// meanwhile arrives after Restore.
func (p *Proxy) Silence() { p.locked(func() { p.silent = true }) }

// DropNotifications loses every notification until Restore.
func (p *Proxy) DropNotifications() { p.locked(func() { p.deaf = true }) }

// DropAnswers lets the next n commits run, and closes the connection of each
// in place of its answer.
func (p *Proxy) DropAnswers(n int) { p.locked(func() { p.answersToDrop = n }) }

// Dropped returns how many answers have been dropped.
func (p *Proxy) Dropped() (n int) {
	p.locked(func() { n = p.dropped })
	return n
}

// Restore ends Cut, Silence, DropNotifications and DropAnswers.
func (p *Proxy) Restore() {
	p.locked(func() {
		if p.links == nil || p.links.Err() != nil {
			p.links, p.sever = context.WithCancel(context.Background())
		}
		p.silent, p.deaf, p.answersToDrop = false, false, 0
	})
}

// trap catches one call of a stored procedure.
type trap struct {
	procedure         string
	sendAllButEnd     bool
	release, answered chan struct{}
}

// Delay keeps back the next call of a stored procedure and closes the client's
// connection. Deliver sends the call after all, and returns once it has run.
func (p *Proxy) Delay(procedure string) (deliver func()) { return p.setTrap(procedure, false) }

// Stall is Delay of only the message that ends the call, as when a client
// freezes while it sends.
func (p *Proxy) Stall(procedure string) (deliver func()) { return p.setTrap(procedure, true) }

func (p *Proxy) setTrap(procedure string, sendAllButEnd bool) func() {
	set := &trap{procedure, sendAllButEnd, make(chan struct{}), make(chan struct{})}
	p.locked(func() { p.trap = set })
	return func() {
		close(set.release)
		<-set.answered
	}
}

func (p *Proxy) locked(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
	p.changed.Broadcast()
}

// awaitSound waits out a Silence, and reports whether notifications are lost.
func (p *Proxy) awaitSound() (deaf bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.silent {
		p.changed.Wait()
	}
	return p.deaf
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.running.Go(func() { p.serve(client) })
	}
}
