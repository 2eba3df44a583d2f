package main

import (
	"context"
	"errors"

	"github.com/savepoint-runtime/savepoint"
)

var (
	displayName = savepoint.NewUnique("display-name")

	richest = savepoint.NewIndex("richest", func(s *savepoint.State) (int, bool) {
		h := heroPart.Peek(s)
		return h.Gold, h.Outfitted
	})
)

// place is a line of the leaderboard.
type place struct {
	Rank int
	Name string
	Gold int
}

// leaderboard returns the three richest players of the whole fleet, online or not,
// and then an account's own place and its neighbours.
func leaderboard(ctx context.Context, rt *savepoint.Runtime, account string) (places []place, err error) {
	top, err := richest.Top(ctx, rt, 3)
	if err != nil {
		return nil, err
	}
	near, first, err := richest.Around(ctx, rt, account, 1)
	if err != nil && !errors.Is(err, savepoint.ErrNotFound) { // a new player is not saved yet
		return nil, err
	}
	for i, entry := range append(top, near...) {
		rank := i + 1
		if i >= len(top) {
			if rank = first + i - len(top); rank <= len(top) {
				continue
			}
		}
		name, err := displayName.Of(ctx, rt, entry.Account)
		if errors.Is(err, savepoint.ErrNotFound) {
			name = "a stranger" // an account's key is not for other players
		} else if err != nil {
			return nil, err
		}
		places = append(places, place{rank, name, entry.Value})
	}
	return places, nil
}
