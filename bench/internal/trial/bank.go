package trial

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/bench/internal/workload"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

const bankServers = 3

// coins is what a player has paid in, or what the bank has been paid.
var coins = savepoint.NewPart[int]("coins")

func (r *run) openBankServer(ctx context.Context) (*savepoint.Runtime, error) {
	schema := savepoint.Schema{coins}
	return savepoint.Open(ctx, savepoint.Config{Storage: postgres.New(r.setup.URL), Profile: schema, World: schema})
}

// guildBank has the players of three runtimes, which share nothing but the
// database, deposit into one world. Each waits until their deposit is durable.
func (r *run) guildBank(ctx context.Context) (err error) {
	var servers [bankServers]*savepoint.Runtime
	for i := range servers {
		if servers[i], err = r.openBankServer(ctx); err != nil {
			return err
		}
	}
	players, made := make([]*savepoint.Player, r.Row.Players), make([]int, r.Row.Players)
	err = each(r.Row.Players, r.Row.InFlight, func(i int) error {
		players[i] = servers[i%bankServers].Join(savepoint.Account(fmt.Sprint(i)))
		return players[i].Loaded().Wait(ctx)
	})
	if err != nil {
		return err
	}
	var latencies []time.Duration
	span, err := r.timed("load", func() (err error) {
		latencies, err = drive(r.Row, func(i int) error {
			made[i]++
			return servers[i%bankServers].EditWorld(ctx, "bank", func(bank *savepoint.State) error {
				purse, err := bank.With(players[i])
				if err == nil {
					*coins.Edit(purse)++
					*coins.Edit(bank)++
				}
				return err
			})
		})
		return err
	})
	if err != nil {
		return err
	}
	var shares [bankServers]int
	for i, count := range made {
		shares[i%bankServers] += count
	}
	r.figures.addLatencies(latencies)
	r.figures[workload.Deposits] = float64(len(latencies)) / span.Seconds()
	r.figures[workload.LeastShare] = 100 * float64(slices.Min(shares[:])) / float64(len(latencies))
	r.figures[workload.Longest] = ms(slices.Max(latencies))

	// Before the servers close, since Close would save whatever a deposit had not.
	err = r.auditBank(ctx, made, len(latencies))
	for _, server := range servers {
		err = errors.Join(err, server.Close(ctx))
	}
	return err
}

// auditBank checks that both sides of every deposit are stored.
func (r *run) auditBank(ctx context.Context, made []int, total int) error {
	auditor, err := r.openBankServer(ctx)
	if err != nil {
		return err
	}
	has := func(want int) func(*savepoint.State) error {
		return func(s *savepoint.State) error {
			if got := coins.Get(s); got != want {
				return fmt.Errorf("a record has %d coins after %d deposits", got, want)
			}
			return nil
		}
	}
	err = auditor.ViewWorld(ctx, "bank", has(total))
	for i, count := range made {
		if count > 0 && err == nil {
			err = auditor.ViewAccount(ctx, fmt.Sprint(i), has(count))
		}
	}
	return errors.Join(err, auditor.Close(ctx))
}
