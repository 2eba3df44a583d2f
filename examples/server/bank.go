package main

import (
	"context"

	"github.com/savepoint-runtime/savepoint"
)

// bankName is the world that holds the guild bank. All servers share it.
const bankName = "guild bank"

// visitBank moves gold between a player and the bank, in one commit. It waits
// while another server has its turn, and returns once the move is durable.
func visitBank(ctx context.Context, rt *savepoint.Runtime, p *savepoint.Player, move func(purse, bank *int) error) error {
	return rt.EditWorld(ctx, bankName, func(s *savepoint.State) error {
		player, err := s.With(p)
		if err != nil {
			return err
		}
		h := heroPart.Edit(player)
		h.Deeds++
		return move(&h.Gold, bankGold.Edit(s))
	})
}

func deposit(purse, bank *int) error { return moveGold(purse, bank, bankAmount) }

func withdraw(purse, bank *int) error { return moveGold(bank, purse, bankAmount) }
