package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// patience is how long a bot waits for a reply before it tries another server.
	patience = 1500 * time.Millisecond
	thinking = 40 * time.Millisecond
)

// crowd is bots that play, hop between servers, and check what they find there.
type crowd struct {
	servers func() []string
	tally   tally
	bots    []*bot
}

// tally counts what the servers confirmed.
type tally struct{ joins, trades, chestMoves, saves atomic.Int64 }

func (t *tally) String() string {
	return fmt.Sprintf("%d joins, %d trades, %d chest moves, %d other acknowledged saves",
		t.joins.Load(), t.trades.Load(), t.chestMoves.Load(), t.saves.Load())
}

// play runs until ctx ends, or a bot finds that it has lost saved progress.
func (c *crowd) play(ctx context.Context, count int, seed uint64) error {
	playing, ctx := errgroup.WithContext(ctx)
	for i := range count {
		b := &bot{crowd: c, account: fmt.Sprint("bot", i), random: rand.New(rand.NewPCG(seed, uint64(i)))}
		c.bots = append(c.bots, b)
		playing.Go(func() error { return b.play(ctx) })
	}
	return playing.Wait()
}

type bot struct {
	*crowd
	account    string
	random     *rand.Rand
	savedDeeds int // as of the last save that a server acknowledged
	conn       net.Conn
	replies    *json.Decoder
}

func (b *bot) play(ctx context.Context) error {
	defer b.hangUp()
	for b.think(ctx) {
		if seen, joined := b.hop(); joined {
			if err := b.checkProgress(seen.Hero); err != nil {
				return err
			}
			b.visit(ctx, seen.Others)
		}
	}
	return nil
}

func (b *bot) checkProgress(found hero) error {
	if found.Deeds < b.savedDeeds {
		return fmt.Errorf("%s has %d deeds, and had saved %d", b.account, found.Deeds, b.savedDeeds)
	}
	return nil
}

func (b *bot) think(ctx context.Context) (goOn bool) {
	select {
	case <-time.After(time.Duration(b.random.Int64N(int64(thinking)))):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func (b *bot) hangUp() {
	if b.conn != nil {
		_ = b.conn.Close()
		b.conn = nil
	}
}

// hop joins some server, as often as not while still connected to the last.
func (b *bot) hop() (seen reply, joined bool) {
	if b.random.IntN(2) == 0 {
		b.hangUp()
	}
	servers := b.servers()
	conn, err := net.DialTimeout("tcp", pick(b.random, servers), patience)
	if err != nil {
		return seen, false
	}
	if last := b.conn; last != nil {
		defer last.Close()
	}
	b.conn, b.replies = conn, json.NewDecoder(conn)
	if seen, err = b.ask(request{Do: doJoin, Name: b.account}); err != nil || seen.Error != "" {
		return seen, false
	}
	b.tally.joins.Add(1)
	return seen, true
}

func (b *bot) ask(req request) (r reply, err error) {
	if err = b.conn.SetDeadline(time.Now().Add(patience)); err == nil {
		err = json.NewEncoder(b.conn).Encode(req)
	}
	if err == nil {
		err = b.replies.Decode(&r)
	}
	return r, err
}

// visit plays for a while, or until the server fails.
func (b *bot) visit(ctx context.Context, others []string) {
	for turns := 1 + b.random.IntN(40); turns > 0 && b.think(ctx); turns-- {
		req := b.choose(others)
		r, err := b.ask(req)
		if err != nil || r.Retry {
			return
		} else if r.Error != "" {
			continue // too poor, or the like
		}
		switch others = r.Others; req.Do {
		case doStore, doTake:
			b.tally.chestMoves.Add(1)
		case doBuy:
			b.tally.trades.Add(1)
			b.savedDeeds = max(b.savedDeeds, r.Hero.Deeds)
		case doSave:
			b.tally.saves.Add(1)
			b.savedDeeds = max(b.savedDeeds, r.Hero.Deeds)
		}
	}
}

func (b *bot) choose(others []string) request {
	return pick(b.random, []request{
		{Do: doWalk, X: b.random.IntN(roomWidth)}, {Do: doEnter, Name: pick(b.random, roomNames)},
		{Do: doStore}, {Do: doTake}, {Do: doCompete}, {Do: doSave},
		{Do: doBuy, Name: pick(b.random, others)},
	})
}

// pick returns one of some, or the zero value if there is none.
func pick[T any](random *rand.Rand, some []T) (one T) {
	if len(some) > 0 {
		one = some[random.IntN(len(some))]
	}
	return one
}
