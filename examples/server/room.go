package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/savepoint-runtime/savepoint"
)

const (
	ticksPerSecond = 30
	matchTicks     = ticksPerSecond / 2
	flagAt         = roomWidth / 2
)

var roomNames = []string{"town", "cave"}

// room is a world, and the players who are in it.
type room struct {
	rt    *savepoint.Runtime
	world *savepoint.World

	mu      sync.Mutex
	players map[string]*savepoint.Player
}

// openRoom waits out the lease of a server that died with the room open.
func openRoom(ctx context.Context, rt *savepoint.Runtime, name string) (*room, error) {
	for {
		world := rt.OpenWorld(name)
		err := world.Loaded().Wait(ctx)
		if !errors.Is(err, savepoint.ErrInUse) {
			return &room{rt: rt, world: world, players: map[string]*savepoint.Player{}}, err
		}
		select {
		case <-time.After(200 * time.Millisecond):
		case <-ctx.Done():
			return nil, err
		}
	}
}

func (r *room) add(p *savepoint.Player) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.players[p.Key()] = p
}

func (r *room) remove(p *savepoint.Player) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.players[p.Key()] == p { // not one who has reconnected meanwhile
		delete(r.players, p.Key())
	}
}

func (r *room) present() map[string]*savepoint.Player {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.players)
}

// run ticks until ctx ends, or the world is lost to another server.
func (r *room) run(ctx context.Context) error {
	ticker := time.NewTicker(time.Second / ticksPerSecond)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			// While the database is out of reach Update refuses, and the room stands still.
			_ = r.world.Update(r.tick)
		case <-r.world.Done():
			return r.world.Err()
		case <-ctx.Done():
			return nil
		}
	}
}

func (r *room) tick(s *savepoint.State) error {
	now, nearest := matchPart.Peek(s), roomWidth
	leader := now.Leader
	for account, p := range r.present() {
		player, err := s.With(p)
		if err != nil {
			continue // on their way in or out
		}
		if h := heroPart.Peek(player); h.X != h.Goal {
			heroPart.Edit(player).X += min(max(h.Goal-h.X, -1), 1)
		}
		x := heroPart.Peek(player).X
		if away := max(x-flagAt, flagAt-x); away < nearest && slices.Contains(now.Entrants, account) {
			leader, nearest = account, away
		}
	}
	if now.Pot == 0 {
		return nil
	}
	m := matchPart.Edit(s)
	if m.Leader = leader; m.TicksLeft > 0 {
		m.TicksLeft--
		return nil
	}
	// The letter and the emptied pot are one commit. While the winner's mailbox
	// is full, the match goes on.
	won := prize{Match: fmt.Sprint(r.world.Name(), "#", m.Number), Winner: leader, Gold: m.Pot}
	if prizeMail.SendIn(r.rt, s, won.Winner, won) == nil {
		results.Set(s, won.Match, won)
		*m = match{Number: m.Number + 1}
	}
	return nil
}

// act changes the room and one of its players together.
func (r *room) act(p *savepoint.Player, deed func(*savepoint.State, *hero) error) error {
	return r.world.Update(func(s *savepoint.State) error {
		player, err := s.With(p)
		if err != nil {
			return err
		}
		h := heroPart.Edit(player)
		h.Deeds++
		return deed(s, h)
	})
}

func store(s *savepoint.State, h *hero) error { return moveItem(&h.Items, chest.Edit(s)) }

func take(s *savepoint.State, h *hero) error { return moveItem(chest.Edit(s), &h.Items) }

func (r *room) compete(p *savepoint.Player) error {
	return r.act(p, func(s *savepoint.State, h *hero) error {
		m := matchPart.Edit(s)
		if m.Pot == 0 {
			m.Leader, m.TicksLeft = p.Key(), matchTicks
		}
		m.Entrants, h.Goal = append(m.Entrants, p.Key()), flagAt
		return moveGold(&h.Gold, &m.Pot, entryFee)
	})
}
