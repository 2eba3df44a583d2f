package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/savepoint-runtime/savepoint"
)

// session is one connection. A player who reconnects, here or to another
// server, takes over from it.
type session struct {
	rt     *savepoint.Runtime
	rooms  map[string]*room
	hangUp context.CancelFunc
	player *savepoint.Player
	room   *room
}

func (c *session) run(ctx context.Context, conn net.Conn) {
	ctx, c.hangUp = context.WithCancel(ctx)
	defer c.hangUp()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer c.leave()

	lines, replies := bufio.NewScanner(conn), json.NewEncoder(conn)
	lines.Buffer(nil, longestRequest)
	for lines.Scan() {
		if len(bytes.TrimSpace(lines.Bytes())) > 0 && replies.Encode(c.answer(ctx, lines.Bytes())) != nil {
			return
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		_ = replies.Encode(reply{Error: fmt.Sprintf("a request has at most %d bytes", longestRequest)})
	}
}

func (c *session) leave() {
	if c.room != nil {
		c.room.remove(c.player)
	}
	if c.player != nil {
		c.player.Leave() // saves, and goes on trying if that fails
	}
}

func (c *session) answer(ctx context.Context, line []byte) (r reply) {
	var req request
	err := json.Unmarshal(line, &req)
	if err == nil {
		err = c.handle(ctx, req, &r)
	}
	if err == nil {
		err = c.player.View(func(s *savepoint.State) error {
			r.Hero = heroPart.Get(s)
			return nil
		})
	}
	if err != nil {
		return reply{Error: err.Error(), Retry: errors.Is(err, savepoint.ErrStorageFailed) || errors.Is(err, savepoint.ErrTakenOver)}
	}
	for account := range c.room.present() {
		if account != c.player.Key() {
			r.Others = append(r.Others, account)
		}
	}
	slices.Sort(r.Others)
	return r
}

func (c *session) handle(ctx context.Context, req request, r *reply) (err error) {
	if req.Do == doJoin && c.player == nil {
		return c.join(ctx, req.Name)
	} else if c.room == nil {
		return errors.New("join first; after a failed join, connect again")
	}
	switch req.Do {
	case doEnter:
		return c.enter(req.Name)
	case doWalk:
		return c.player.Update(func(s *savepoint.State) error {
			heroPart.Edit(s).Goal = min(max(req.X, 0), roomWidth)
			return nil
		})
	case doStore:
		return c.room.act(c.player, store)
	case doTake:
		return c.room.act(c.player, take)
	case doCompete:
		return c.room.compete(c.player)
	case doBuy:
		return c.buy(ctx, c.room.present()[req.Name])
	case doDeposit:
		return visitBank(ctx, c.rt, c.player, deposit)
	case doWithdraw:
		return visitBank(ctx, c.rt, c.player, withdraw)
	case doName:
		return displayName.Claim(c.rt, c.player.Key(), req.Name).Wait(ctx)
	case doLeaders:
		r.Leaders, err = leaderboard(ctx, c.rt, c.player.Key())
		return err
	case doSave:
		return c.player.Save().Wait(ctx)
	}
	return fmt.Errorf("a player who has joined cannot %q", req.Do)
}

func (c *session) join(ctx context.Context, account string) error {
	p := c.rt.Join(savepoint.Account(account))
	c.player = p
	if err := p.Loaded().Wait(ctx); err != nil {
		return err
	}
	go func() {
		<-p.Done() // it has left, or joined again somewhere
		c.hangUp()
	}()
	err := p.Update(func(s *savepoint.State) error {
		if !heroPart.Peek(s).Outfitted {
			h := heroPart.Edit(s)
			h.Items, h.Outfitted = starterKit(account), true
		}
		return nil
	})
	if err != nil {
		return err
	}
	return c.enter(roomNames[0])
}

func (c *session) enter(name string) error {
	next := c.rooms[name]
	if next == nil {
		return fmt.Errorf("there is no room %q, only %q", name, roomNames)
	}
	c.player.Enter(next.world)
	cmp.Or(c.room, next).remove(c.player)
	c.room = next
	next.add(c.player)
	return nil
}

func (c *session) buy(ctx context.Context, seller *savepoint.Player) error {
	buyer := c.player
	if seller == nil || seller == buyer {
		return errors.New("nobody else of that name is in this room")
	}
	trade := c.rt.Transact(func(tx *savepoint.Tx) error {
		return buy(heroPart.Edit(tx.Of(buyer)), heroPart.Edit(tx.Of(seller)))
	}, buyer, seller)
	return trade.Wait(ctx)
}
