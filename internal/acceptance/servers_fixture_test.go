package acceptance

import (
	"cmp"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

// goldMail adds its amount to the recipient's gold.
var goldMail = savepoint.NewMail("gold", func(s *savepoint.State, amount int) error {
	*gold.Edit(s) += amount
	return nil
})

// serverConfig saves nothing by time, so that a test decides what is stored.
func serverConfig() savepoint.Config {
	schema := savepoint.Schema{gold}
	return savepoint.Config{
		Profile: schema, World: schema, Game: schema, Settings: schema,
		Mail: []savepoint.MailKind{goldMail}, Profiles: savepoint.ProfileConfig{Autosave: -1},
	}
}

// onBothStores runs a test on a folder in virtual time, and on PostgreSQL in real time.
func onBothStores(t *testing.T, config savepoint.Config, test func(*fixture)) {
	t.Parallel()
	t.Run("folder", func(t *testing.T) { run(t, config, test) })
	t.Run("postgres", func(t *testing.T) { test(serverOn(t, pgtest.Database(t), config, 0)) })
}

// serverOn opens a runtime on PostgreSQL, in real time. Its crash loses what is
// unsaved, and gives up its records at once.
func serverOn(t *testing.T, url string, config savepoint.Config, lease time.Duration) *fixture {
	t.Helper()
	f := &fixture{t, rig.New(config)}
	f.Configure = func(c *savepoint.Config) {
		c.Storage = postgres.New(url, postgres.WithLease(cmp.Or(lease, time.Minute)))
	}
	t.Cleanup(f.Kill)
	f.open()
	return f
}

// until waits for something that has no Op, in virtual or real time.
func (f *fixture) until(what string, holds func() bool) {
	f.Helper()
	for start := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			f.Fatalf("waited a minute for %s", what)
		}
	}
}

func (f *fixture) comesToHave(h holder, want int) {
	f.Helper()
	f.until("the gold to arrive", func() bool { return get(f, h, gold) >= want })
	f.has(h, want)
}

// awaitEvent returns the first event of a type.
func awaitEvent[E event.Event](f *fixture) (first E) {
	f.Helper()
	f.until("an event", func() (found bool) {
		for _, e := range f.Events() {
			if first, found = e.(E); found {
				break
			}
		}
		return found
	})
	return first
}

func (f *fixture) room(name string, options ...savepoint.WorldOption) *savepoint.World {
	f.Helper()
	w := f.Runtime.OpenWorld(name, options...)
	f.done(w.Loaded())
	return w
}

// fundedAccount joins an account that has some gold, durably.
func (f *fixture) fundedAccount(key string, amount int) *savepoint.Player {
	f.Helper()
	p := f.account(key)
	f.give(p, amount)
	f.done(p.Save())
	return p
}

// getBusy saves more accounts than the folder keeps spare copies of. Until the
// next Open, a lone save then goes straight to its file, as on a server.
func (f *fixture) getBusy() {
	f.Helper()
	for n := range 65 {
		p := f.account(fmt.Sprint("crowd", n))
		f.give(p, get(f, p, gold)+1)
		f.done(p.Leave())
	}
	f.pass(2 * time.Second)
}

// storedGold reads an account without joining it; 0 if it has no profile.
func (f *fixture) storedGold(key string) (amount int) {
	f.Helper()
	err := f.Runtime.ViewAccount(f.Context(), key, func(s *savepoint.State) error {
		amount = gold.Get(s)
		return nil
	})
	if !errors.Is(err, savepoint.ErrNotFound) {
		f.ok(err)
	}
	return amount
}

func payGold(rt *savepoint.Runtime, from, to savepoint.Holder, amount int) *savepoint.Op {
	return rt.Transact(func(tx *savepoint.Tx) error {
		*gold.Edit(tx.Of(from)) -= amount
		*gold.Edit(tx.Of(to)) += amount
		return nil
	}, from, to)
}

// depositGold moves gold from players into a world, in one Update of it.
func depositGold(into holder, amount int, players ...*savepoint.Player) error {
	return into.Update(func(s *savepoint.State) error {
		for _, p := range players {
			purse, err := s.With(p)
			if err != nil {
				return err
			}
			*gold.Edit(purse) -= amount
			*gold.Edit(s) += amount
		}
		return nil
	})
}

// postGold moves gold from a player into a letter, in one Update.
func postGold(rt *savepoint.Runtime, from holder, to string, amount int) error {
	return from.Update(func(s *savepoint.State) error {
		*gold.Edit(s) -= amount
		return goldMail.SendIn(rt, s, to, amount)
	})
}
