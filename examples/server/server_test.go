//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"
)

// startBots returns a call that stops them, and gives what they found amiss.
func startBots(t *testing.T, bots *crowd, count int, seed uint64) (stop func() error) {
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error, 1)
	go func() { result <- bots.play(ctx, count, seed) }()
	stop = sync.OnceValue(func() error {
		cancel()
		return <-result
	})
	t.Cleanup(func() {
		if err := stop(); err != nil {
			t.Log(err)
		}
	})
	return stop
}

// client is a player who types.
type client struct {
	t *testing.T
	net.Conn
	replies *json.Decoder
}

func connect(t *testing.T, server *process) client {
	conn, err := net.Dial("tcp", server.address)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	return client{t, conn, json.NewDecoder(conn)}
}

// say sends a line, and wants an error with that text, or none.
func (c client) say(line, wantError string) (r reply) {
	c.t.Helper()
	_, err := fmt.Fprint(c, line, "\r\n\r\n")
	must(c.t, err)
	must(c.t, c.replies.Decode(&r))
	if !strings.Contains(r.Error, wantError) || wantError == "" && r.Error != "" {
		c.t.Fatalf("%.50s gave the error %q, want %q", line, r.Error, wantError)
	}
	return r
}

func TestBotsPlayOnAFolderThroughAKill(t *testing.T) {
	config := gameConfig()
	config.Dir = t.TempDir()
	server := startServer(t, "-dir", config.Dir)
	var addresses directory
	bots := crowd{servers: addresses.list}
	stop := startBots(t, &bots, 8, 1)
	play := func() {
		addresses.set(0, server.address)
		trades := bots.tally.trades.Load()
		await(t, "trades", func() bool { return bots.tally.trades.Load() > trades+40 })
		addresses.set(0, "")
	}
	play()
	must(t, server.Process.Kill())
	_ = server.Wait()
	server = startServer(t, "-dir", config.Dir)
	play()
	if _, status := server.get("/healthz"); status != http.StatusOK || server.scrape()["commits_total"] == 0 {
		t.Errorf("health is %d, and the metrics are %v", status, server.scrape())
	}
	if page, status := server.get("/admin/worlds"); status != http.StatusOK || !strings.Contains(page, "main/"+roomNames[0]) {
		t.Errorf("the admin pages give %d: %s", status, page)
	}
	server.stopCleanly(t)
	must(t, stop())
	audit(t, config, []string{"main"}, bots.bots)
}

func TestSigtermSavesAHundredChangedPlayers(t *testing.T) {
	dir := t.TempDir()
	for _, wantItems := range []int{3, 2} {
		server := startServer(t, "-dir", dir)
		for i := range 100 {
			c := connect(t, server)
			if found := c.say(fmt.Sprintf(`{"Do":"join","Name":"player %d"}`, i), "").Hero; len(found.Items) != wantItems {
				t.Fatalf("player %d has %q", i, found.Items)
			}
			c.say(`{"Do":"store"}`, "")
		}
		server.stopCleanly(t)
	}
}

func TestReconnectTakesOverAndBadRequestsAreAnswered(t *testing.T) {
	server := startServer(t, "-dir", t.TempDir())
	first, second := connect(t, server), connect(t, server)
	first.say(`{"Do":"store"}`, "join first")
	first.say(`{"Do":"join","Name":"ann"}`, "")
	first.say(`store`, "invalid character")
	first.say(`{"Do":"fly"}`, `cannot "fly"`)
	first.say(`{"Do":"enter","Name":"moon"}`, "no room")
	first.say(`{"Do":"buy","Name":"ann"}`, "nobody else")
	first.say(`{"Do":"take"}`, "no item")
	first.say(`{"Do":"store"}`, "")
	if found := second.say(`{"Do":"join","Name":"ann"}`, "").Hero; len(found.Items) != 2 {
		t.Errorf("after reconnecting, ann has %q", found.Items)
	}
	if first.replies.Decode(new(reply)) == nil {
		t.Error("the first connection is still served")
	}
	second.say(strings.Repeat("x", longestRequest), "at most")
	connect(t, server).say(`{"Do":"join"}`, "account key")
	server.stopCleanly(t)
}

// directory is where the servers that are running listen.
type directory struct {
	mu        sync.Mutex
	addresses [3]string
}

func (d *directory) set(i int, address string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.addresses[i] = address
}

func (d *directory) list() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return strings.Fields(strings.Join(d.addresses[:], " "))
}
