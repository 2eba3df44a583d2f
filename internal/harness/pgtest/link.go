package pgtest

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"strings"
	"sync/atomic"
)

// The types of protocol message that the proxy tells apart.
const (
	parse, execute = 'P', 'E'
	beforeSync     = "PBDE"
	notification   = 'A'
	ready          = 'Z'
	syncSize       = 5
)

// cancelRequest starts what pgx sends after losing a connection. The proxy loses
// that too, or it would stop the very call that is meant to arrive late.
var cancelRequest = binary.BigEndian.AppendUint32(nil, 80877102)

// link is one client's connection through the proxy.
type link struct {
	*Proxy
	client, server net.Conn
	mute           atomic.Bool // swallow the next answer, then hang up
}

func (p *Proxy) serve(client net.Conn) {
	defer client.Close()
	var links context.Context
	p.locked(func() { links = p.links })
	server, err := new(net.Dialer).DialContext(links, "unix", p.target)
	if err != nil {
		return
	}
	defer server.Close()
	defer context.AfterFunc(links, func() { _, _ = client.Close(), server.Close() })()

	l := &link{Proxy: p, client: client, server: server}
	answered := make(chan struct{})
	p.running.Go(func() {
		defer close(answered)
		l.relayAnswers()
		p.awaitSound()
		_ = client.Close()
	})
	caught, rest := l.relayRequests()
	if caught == nil {
		p.awaitSound()
		return
	}
	defer close(caught.answered)
	_ = client.Close()
	select {
	case <-caught.release:
		_, _ = server.Write(rest)
		<-answered
	case <-links.Done():
	}
}

// relayRequests passes on whole requests until the client leaves or a trap
// catches one, of which it returns the unsent part.
func (l *link) relayRequests() (caught *trap, rest []byte) {
	from := bufio.NewReader(l.client)
	request, err := readMessage(from, 0) // the first has no type
	if bytes.HasPrefix(request[min(4, len(request)):], cancelRequest) {
		return nil, nil
	}
	for err == nil {
		l.awaitSound()
		l.locked(func() { err = l.links.Err() }) // a Cut closes the sockets only a moment later
		if err != nil {
			break
		}
		if _, err = l.server.Write(request); err != nil {
			break
		}
		var executed string
		request, executed, err = readRequest(from)
		if caught = l.inspect(executed); caught != nil {
			sent := 0
			if caught.sendAllButEnd {
				sent, _ = l.server.Write(request[:len(request)-syncSize])
			}
			return caught, request[sent:]
		}
	}
	return nil, nil
}

// inspect applies the faults that wait for a statement.
func (l *link) inspect(statement string) (caught *trap) {
	l.locked(func() {
		switch {
		case l.trap != nil && strings.Contains(statement, "CALL "+l.trap.procedure):
			caught, l.trap = l.trap, nil
			l.mute.Store(true)
		case l.answersToDrop > 0 && strings.Contains(statement, "CALL savepoint_commit"):
			l.answersToDrop--
			l.dropped++
			l.mute.Store(true)
		}
	})
	return caught
}

func (l *link) relayAnswers() {
	from := bufio.NewReader(l.server)
	for {
		message, err := readMessage(from, 1)
		if err != nil {
			return
		}
		deaf, mute := l.awaitSound(), l.mute.Load()
		if mute && message[0] == ready {
			return
		}
		if mute || deaf && message[0] == notification {
			continue
		}
		if _, err := l.client.Write(message); err != nil {
			return
		}
	}
}

// readRequest reads up to the message after which a client waits, and returns
// the statement that those messages execute, if any.
func readRequest(from io.Reader) (request []byte, executed string, err error) {
	var parsed []byte
	for {
		message, err := readMessage(from, 1)
		if err != nil {
			return nil, "", err
		}
		request = append(request, message...)
		switch kind := message[0]; {
		case kind == parse:
			parsed = message
		case kind == execute:
			executed = string(parsed)
		case strings.IndexByte(beforeSync, kind) < 0:
			return request, executed, nil
		}
	}
}

// readMessage reads a type, a length that counts itself, and a body.
func readMessage(from io.Reader, typeSize int) ([]byte, error) {
	var message bytes.Buffer
	if _, err := io.CopyN(&message, from, int64(typeSize)+4); err != nil {
		return nil, err
	}
	_, err := io.CopyN(&message, from, int64(binary.BigEndian.Uint32(message.Bytes()[typeSize:]))-4)
	return message.Bytes(), err
}
