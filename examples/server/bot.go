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
	// forgiving is for a database that may lose saves, as in a failover to a replica that lags.
	forgiving bool
	tally     tally
	bots      []*bot
}

// tally counts what the servers confirmed.
type tally struct{ joins, trades, chestMoves, bankMoves, saves atomic.Int64 }

func (t *tally) String() string {
	return fmt.Sprintf("%d joins, %d trades, %d chest moves, %d bank moves, %d other acknowledged saves",
		t.joins.Load(), t.trades.Load(), t.chestMoves.Load(), t.bankMoves.Load(), t.saves.Load())
}

// play runs until ctx ends, or a bot finds that it has lost saved progress, or
// plays on two servers.
func (c *crowd) play(ctx context.Context, count int, seed uint64) error {
	playing, ctx := errgroup.WithContext(ctx)
	for i := range count {
		b := &bot{crowd: c, account: botAccount(i), random: rand.New(rand.NewPCG(seed, uint64(i)))}
		c.bots = append(c.bots, b)
		playing.Go(func() error { return b.play(ctx) })
	}
	return playing.Wait()
}

func botAccount(i int) string { return fmt.Sprint("bot", i) }

type bot struct {
	*crowd
	account    string
	random     *rand.Rand
	savedDeeds int // as of the last save that a server acknowledged
	link       *link
}

// link is a connection to a server.
type link struct {
	net.Conn
	replies *json.Decoder
}

func dial(address string) (*link, error) {
	conn, err := net.DialTimeout("tcp", address, patience)
	if err != nil {
		return nil, err
	}
	return &link{conn, json.NewDecoder(conn)}, nil
}

func (l *link) ask(req request, limit time.Duration) (r reply, err error) {
	if err = l.SetDeadline(time.Now().Add(limit)); err == nil {
		err = json.NewEncoder(l).Encode(req)
	}
	if err == nil {
		err = l.replies.Decode(&r)
	}
	return r, err
}

func (b *bot) play(ctx context.Context) error {
	defer b.hangUp()
	for b.think(ctx) {
		seen, joined, err := b.hop()
		if err != nil {
			return err
		}
		if joined {
			b.visit(ctx, seen.Others)
		}
	}
	return nil
}

func (b *bot) checkProgress(found hero) error {
	if found.Deeds < b.savedDeeds && !b.forgiving {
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
	if b.link != nil {
		_ = b.link.Close()
		b.link = nil
	}
}

// hop joins some server, as often as not while still connected to the last.
// fault is what it finds wrong there.
func (b *bot) hop() (seen reply, joined bool, fault error) {
	if b.random.IntN(2) == 0 {
		b.hangUp()
	}
	next, err := dial(pick(b.random, b.servers()))
	if err != nil {
		return seen, false, nil
	}
	last := b.link
	if b.link = next; last != nil {
		defer last.Close()
	}
	if seen, err = next.ask(request{Do: doJoin, Name: b.account}, patience); err != nil || seen.Error != "" {
		b.hangUp()
		return seen, false, nil
	}
	b.tally.joins.Add(1)
	if last != nil {
		if r, err := last.ask(request{Do: doWalk}, patience/10); err == nil && r.Error == "" {
			return seen, true, fmt.Errorf("%s has joined again, and can still play where it was", b.account)
		}
	}
	return seen, true, b.checkProgress(seen.Hero)
}

// visit plays for a while, or until the server fails.
func (b *bot) visit(ctx context.Context, others []string) {
	for turns := 1 + b.random.IntN(40); turns > 0 && b.think(ctx); turns-- {
		req := b.choose(others)
		r, err := b.link.ask(req, patience)
		if err != nil {
			b.hangUp() // a late reply would be taken for the next one
			return
		}
		if r.Retry {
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
		case doDeposit, doWithdraw:
			b.tally.bankMoves.Add(1)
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
		{Do: doStore}, {Do: doTake}, {Do: doCompete}, {Do: doSave}, {Do: doDeposit}, {Do: doWithdraw},
		{Do: doBuy, Name: pick(b.random, others)},
		pick(b.random, []request{{Do: doLeaders}, {Do: doName, Name: pick(b.random, []string{"Hero ", "HERO "}) + fmt.Sprint(b.random.IntN(30))}}),
	})
}

// pick returns one of some, or the zero value if there is none.
func pick[T any](random *rand.Rand, some []T) (one T) {
	if len(some) > 0 {
		one = some[random.IntN(len(some))]
	}
	return one
}
