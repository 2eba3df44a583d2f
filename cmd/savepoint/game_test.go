package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"go.uber.org/zap"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/storage/folder"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

type oddities struct {
	ID    uint64
	Ratio float64
	Blob  []byte
	Note  string
}

var (
	gold     = savepoint.NewPart[int]("gold")
	odd      = savepoint.NewPart[oddities]("odd")
	chests   = savepoint.NewTable[bool]("chests", savepoint.PerLevel())
	byGold   = savepoint.NewIndex("gold", func(s *savepoint.State) (int, bool) { return gold.Get(s), true })
	nickname = savepoint.NewUnique("nickname")
	gift     = savepoint.NewMail("gift", func(s *savepoint.State, amount int) error {
		*gold.Edit(s) += amount
		return nil
	})
)

// game is a real runtime that a script drives, with "game VERB ARGS...".
type game struct {
	rt      *savepoint.Runtime
	joined  map[string]holder
	stop    context.CancelFunc
	trading sync.WaitGroup
}

type gameKey struct{}

type holder interface {
	Update(func(*savepoint.State) error) error
	View(func(*savepoint.State) error) error
}

type stored interface {
	holder
	savepoint.Holder
	Loaded() *savepoint.Op
	Save() *savepoint.Op
}

func wait(op *savepoint.Op) error { return op.Wait(context.Background()) }

// playGame takes Go's quotes round an argument, and puts an error on stderr.
func playGame(ts *testscript.TestScript, negated bool, args []string) {
	for i, arg := range args {
		if unquoted, err := strconv.Unquote(arg); err == nil {
			args[i] = unquoted
		}
	}
	err := ts.Value(gameKey{}).(*game).do(ts, args[0], args[1:])
	if err != nil {
		fmt.Fprintln(ts.Stderr(), err)
	}
	if negated != (err != nil) {
		ts.Fatalf("the game's result is %v", err)
	}
}

func number(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		panic(err)
	}
	return n
}

func (g *game) do(ts *testscript.TestScript, verb string, args []string) error {
	switch verb {
	case "open":
		return g.open(ts, args[0], args[1:])
	case "close":
		return g.close()
	case "sign-in":
		return wait(g.rt.SignIn(0, args[0]))
	case "switch": // NAME: gives the first player a new named profile
		return g.switchToNew(args[0])
	case "set": // HOLDER GOLD...: one save for each amount, but of the game
		return g.set(args[0], args[1:])
	case "has": // HOLDER GOLD
		amount, err := g.goldOf(args[0])
		if err == nil && amount != number(args[1]) {
			ts.Fatalf("%s has %d gold", args[0], amount)
		}
		return err
	case "mail": // ACCOUNT GOLD KEY
		return wait(gift.Send(g.rt, args[0], number(args[1]), savepoint.IdempotencyKey(args[2])))
	case "rekey": // FROM TO
		return wait(g.rt.Rekey(args[0], args[1]))
	case "claim": // ACCOUNT NICKNAME
		return wait(nickname.Claim(g.rt, args[0], args[1]))
	case "top": // ACCOUNT...: waits for the index to have these, in this order
		for began := time.Now(); time.Since(began) < time.Minute; time.Sleep(5 * time.Millisecond) {
			entries, _ := byGold.Top(context.Background(), g.rt, 10)
			if slices.EqualFunc(entries, args, func(e savepoint.Entry[int], account string) bool { return e.Account == account }) {
				return nil
			}
		}
		return errors.New("the index never came to have them")
	case "trade": // HOLDER...
		return g.trade(args)
	case "pay": // FROM TO... GOLD: one trade with each
		return g.pay(args[0], args[1:len(args)-1], number(args[len(args)-1]))
	case "total": // GOLD HOLDER...
		total := 0
		for _, name := range args[1:] {
			amount, err := g.goldOf(name)
			ts.Check(err)
			total += amount
		}
		if total != number(args[0]) {
			ts.Fatalf("they have %d gold", total)
		}
		return nil
	}
	return wait(g.slotOp(ts, verb, args))
}

func (g *game) slotOp(ts *testscript.TestScript, verb string, args []string) *savepoint.Op {
	switch slots := g.rt.Game(); verb {
	case "new":
		return slots.New("cave")
	case "save":
		return slots.Save(args[0], savepoint.WithTitle(strings.Join(args[1:], " ")))
	case "load":
		return slots.Load(args[0])
	case "continue":
		return slots.Continue()
	case "checkpoint":
		return slots.Checkpoint()
	case "start-run":
		return slots.StartRun(args[0], "cave")
	case "end-run":
		return slots.EndRun(nil)
	case "import":
		return slots.ImportBytes(args[1], []byte(ts.ReadFile(args[0])))
	}
	panic("no such verb: " + verb)
}

func (g *game) open(ts *testscript.TestScript, store string, options []string) (err error) {
	config := savepoint.Config{
		Profile: savepoint.Schema{gold, odd}, Game: savepoint.Schema{gold, odd, chests}, World: savepoint.Schema{gold, odd},
		Mail: []savepoint.MailKind{gift}, Version: 7, Logger: zap.NewNop(),
		History: savepoint.HistoryConfig{Gap: -1},
		Slots:   savepoint.SlotConfig{LedgerInProfile: slices.Contains(options, "ledger-in-profile")},
	}
	if slices.Contains(options, "indexed") {
		config.Indexes = []savepoint.IndexKind{byGold}
	}
	if slices.Contains(options, "named") {
		config.ProfileKeys = savepoint.ByName
	}
	if slices.Contains(options, "provider") {
		config.ProfileKeys, config.Profiles.Provider = savepoint.ByProvider, func(int, string) string { return "steam-4242" }
	}
	if slices.Contains(options, "no-history") {
		config.History.Kept = -1
	}
	for _, option := range options {
		if prefix, found := strings.CutPrefix(option, "prefix="); found {
			config.FilePrefix = prefix
		} else if version, found := strings.CutPrefix(option, "version="); found {
			config.Version = number(version)
		}
	}
	switch {
	case strings.HasPrefix(store, "postgres:"):
		config.Storage = postgres.New(store)
	case slices.Contains(options, "per-user"):
		config.Storage = folder.PerUser(ts.MkAbs(store))
	default:
		config.Dir = ts.MkAbs(store)
	}
	g.joined = map[string]holder{}
	if g.rt, err = savepoint.Open(context.Background(), config); err == nil {
		g.rt.Game().SetAutosave(slices.Contains(options, "autosave"))
	}
	return err
}

func (g *game) close() error {
	if g.stop != nil {
		g.stop()
		g.trading.Wait()
	}
	if rt := g.rt; rt != nil {
		g.rt = nil
		return rt.Close(context.Background())
	}
	return nil
}

// holder takes "game", "player", "world:NAME" or an account's key.
func (g *game) holder(name string) (holder, error) {
	if name == "game" {
		return g.rt.Game(), nil
	}
	if g.joined[name] == nil {
		if world, found := strings.CutPrefix(name, "world:"); found {
			g.joined[name] = g.rt.OpenWorld(world)
		} else if name == "player" {
			g.joined[name] = g.rt.Join(savepoint.LocalUser(0))
		} else {
			g.joined[name] = g.rt.Join(savepoint.Account(name))
		}
	}
	return g.joined[name], wait(g.joined[name].(stored).Loaded())
}

func (g *game) switchToNew(name string) error {
	player, err := g.holder("player")
	if err != nil {
		return err
	}
	key, created := g.rt.Profiles(0).Create(name)
	if err := wait(created); err != nil {
		return err
	}
	return wait(player.(*savepoint.Player).UseProfile(key))
}

func (g *game) set(name string, amounts []string) error {
	h, err := g.holder(name)
	for _, amount := range amounts {
		err = errors.Join(err, h.Update(func(s *savepoint.State) error {
			gold.Set(s, number(amount))
			odd.Set(s, oddities{math.MaxUint64, math.NaN(), []byte{0, 255}, "\x1b[2J\u009b\u202e<é>"})
			if name == "game" {
				chests.Set(s, "chest "+amount, true)
			}
			return nil
		}))
		if record, ok := h.(stored); ok && err == nil {
			err = wait(record.Save())
		}
	}
	return err
}

func (g *game) goldOf(name string) (amount int, err error) {
	h, err := g.holder(name)
	if err == nil {
		err = h.View(func(s *savepoint.State) error {
			amount = gold.Get(s)
			return nil
		})
	}
	return amount, err
}

func (g *game) pay(payer string, payees []string, amount int) error {
	from, err := g.holder(payer)
	for _, name := range payees {
		to, joinErr := g.holder(name)
		if err = errors.Join(err, joinErr); err == nil {
			err = g.transfer(from.(stored), to.(stored), amount)
		}
	}
	return err
}

func (g *game) transfer(from, to stored, amount int) error {
	return wait(g.rt.Transact(func(tx *savepoint.Tx) error {
		*gold.Edit(tx.Of(from)) -= amount
		*gold.Edit(tx.Of(to)) += amount
		return nil
	}, from, to))
}

// trade passes gold round in a ring, and saves each holder alone too, until the game closes.
func (g *game) trade(names []string) error {
	var ring []stored
	for _, name := range names {
		h, err := g.holder(name)
		if err != nil {
			return err
		}
		ring = append(ring, h.(stored))
	}
	ctx, stop := context.WithCancel(context.Background())
	g.stop = stop
	g.trading.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			from, to := ring[i%len(ring)], ring[(i+1)%len(ring)]
			// Close reports whatever these leave unsaved.
			_ = g.transfer(from, to, i)
			_ = from.Update(func(s *savepoint.State) error {
				odd.Edit(s).ID++
				return nil
			})
			_ = wait(from.Save())
		}
	})
	return nil
}
