package backup_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/backup"
	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/memstore"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

func TestEachBackupIsListedAndGivesItsOwnInstant(t *testing.T) {
	g, place := openGame(t, newFolder(t)), backup.Folder(t.TempDir())
	g.set("ann", 1)
	schedule := g.start(place, backup.Options{})
	first := now(t, schedule)
	g.set("ann", 2)
	g.set("bob", 3)
	second := now(t, schedule)

	all, err := backup.List(t.Context(), place)
	check(t, err)
	if len(all) != 3 || all[0].ID != second.ID || all[1].ID != first.ID || all[0].Err != nil || all[0].Bytes <= all[1].Bytes {
		t.Fatalf("listed %+v", all)
	}
	check(t, backup.Verify(t.Context(), place, first.ID))
	then, _ := recovered(t, place, first.ID, newFolder(t))
	then.expect(map[string]int{"ann": 1, "bob": noAccount})
	later, _ := recovered(t, place, second.ID, newFolder(t))
	later.expect(map[string]int{"ann": 2, "bob": 3})

	store, err := backup.Open(t.Context(), place, first.ID)
	check(t, err)
	stored, err := store.Read(t.Context(), names.Account("ann"))
	check(t, err)
	if parsed, err := record.Parse(stored.Data, 1<<20); err != nil || parsed.Header.GetName() != "ann" {
		t.Errorf("Ann's copy is %v, %v", parsed, err)
	}
	if _, err := store.Read(t.Context(), names.Account("bob")); !errors.Is(err, savepoint.ErrNotFound) {
		t.Errorf("reading Bob from before he joined: %v", err)
	}
}

// trade has players pay each other until stop is called.
func (g game) trade(accounts []string) (trades *atomic.Int64, stop func()) {
	var players []*savepoint.Player
	for _, account := range accounts {
		players = append(players, g.join(account))
	}
	ctx, cancel := context.WithCancel(g.t.Context())
	var traders sync.WaitGroup
	trades = new(atomic.Int64)
	for range 2 {
		traders.Go(func() {
			for ctx.Err() == nil {
				pair := rand.Perm(len(players))
				from, to := players[pair[0]], players[pair[1]]
				if err := g.Transact(func(tx *savepoint.Tx) error {
					*gold.Edit(tx.Of(from)) -= 7
					*gold.Edit(tx.Of(to)) += 7
					return nil
				}, from, to).Wait(context.Background()); err != nil {
					g.t.Error(err)
					return
				}
				trades.Add(1)
			}
		})
	}
	return trades, func() {
		cancel()
		traders.Wait()
	}
}

// expectWholeTrades recovers each backup, and counts the gold.
func expectWholeTrades(t *testing.T, place backup.Place, accounts []string, newStore func() storage.Store) {
	t.Helper()
	states := map[string]bool{}
	for _, made := range list(t, place) {
		then, _ := recovered(t, place, made.ID, newStore())
		total, state := 0, ""
		for _, account := range accounts {
			amount := then.goldOf(account)
			total, state = total+amount, fmt.Sprint(state, " ", amount)
		}
		if states[state] = true; total != 1000*len(accounts) {
			t.Errorf("%s has %d gold:%s", made.ID, total, state)
		}
		check(t, then.Close(t.Context()))
	}
	if len(states) < 2 {
		t.Error("no trade came between the backups")
	}
}

func (g game) fund(count int) (accounts []string) {
	for n := range count {
		accounts = append(accounts, fmt.Sprint("player", n))
		g.set(accounts[n], 1000)
	}
	return accounts
}

// awaitMore returns once there has been another trade.
func awaitMore(t *testing.T, trades *atomic.Int64) {
	for before := trades.Load(); trades.Load() == before && !t.Failed(); {
		runtime.Gosched()
	}
}

func TestBackupsUnderTradesRecoverThemWhole(t *testing.T) {
	onEachPlace(t, func(t *testing.T, place backup.Place) {
		g := openGame(t, newFolder(t))
		accounts := g.fund(12)
		trades, stop := g.trade(accounts)
		schedule := g.start(place, backup.Options{})
		for range 4 {
			awaitMore(t, trades)
			now(t, schedule)
		}
		stop()
		expectWholeTrades(t, place, accounts, func() storage.Store { return newFolder(t) })
	})
}

func TestTwoServersThatBackUpAtOnceUnderTradesGiveThemWhole(t *testing.T) {
	onEachPlace(t, func(t *testing.T, place backup.Place) {
		url := pgtest.Database(t)
		servers := []game{openGame(t, postgres.New(url)), openGame(t, postgres.New(url))}
		accounts := servers[0].fund(8)
		var both sync.WaitGroup
		for i, g := range servers {
			trades, stop := g.trade(accounts[4*i:][:4])
			schedule := g.start(place, backup.Options{KeepLast: 3})
			both.Go(func() {
				defer stop()
				for range 4 {
					awaitMore(t, trades)
					if _, err := schedule.Now(t.Context()); err != nil {
						t.Error(err)
					}
				}
			})
		}
		both.Wait()
		expectWholeTrades(t, place, accounts, func() storage.Store { return postgres.New(pgtest.Database(t)) })
	})
}

func TestAfterARecoveryAdoptPassesOverTheErasedAndStillRunsForTheMoved(t *testing.T) {
	onEachStore(t, func(t *testing.T, newStore func() storage.Store) {
		g, place := openGame(t, newStore()), backup.Folder(t.TempDir())
		g.set("cid", 2)
		schedule := g.start(place, backup.Options{})
		first := now(t, schedule)
		g.set("erased later", 1)
		g.set("moved later", 1)
		check(t, g.Erase("erased later").Wait(t.Context()))
		check(t, g.Erase("never joined").Wait(t.Context()))
		check(t, g.Rekey("moved later", "dee").Wait(t.Context()))
		now(t, schedule)

		then, _ := recovered(t, place, first.ID, newStore(), func(c *savepoint.Config) {
			c.Adopt = func(_ context.Context, _ string, s *savepoint.State) error {
				gold.Set(s, 500)
				return nil
			}
		})
		for account, want := range map[string]int{"erased later": 0, "never joined": 0, "moved later": 500} {
			check(t, then.join(account).View(func(s *savepoint.State) error {
				if got := gold.Get(s); got != want {
					t.Errorf("%q has %d gold, want %d", account, got, want)
				}
				return nil
			}))
		}
	})
}

func TestARecoveryErasesAgainWhoeverWasErasedSince(t *testing.T) {
	onEachStore(t, func(t *testing.T, newStore func() storage.Store) {
		adopt := func(c *savepoint.Config) {
			c.Adopt = func(_ context.Context, key string, s *savepoint.State) error {
				if key == "annabel" {
					gold.Set(s, 500)
				}
				return nil
			}
		}
		dir := t.TempDir()
		g, place := openGame(t, newStore()), backup.Folder(dir)
		for _, account := range []string{"annabel", "bob", "cid", "guest"} {
			g.set(account, 1)
			g.set(account, 2)
		}
		schedule := g.start(place, backup.Options{})
		first := now(t, schedule)
		check(t, g.Rekey("guest", "dee").Wait(t.Context()))
		for _, account := range []string{"annabel", "bob", "dee"} {
			check(t, g.Erase(account).Wait(t.Context()))
		}
		g.set("bob", 9) // a new account under the same key
		second := now(t, schedule)

		to := newStore()
		then, until := recovered(t, place, first.ID, to, adopt)
		then.expect(map[string]int{"annabel": noAccount, "bob": noAccount, "guest": noAccount, "cid": 2})
		if until.Before(first.Time) || until.After(second.Time) {
			t.Errorf("erasures are known until %v, and the newest backup is of %v", until, second.Time)
		}
		for _, space := range storage.Spaces() {
			for key, err := range to.List(t.Context(), space, "") {
				if err != nil || strings.Contains(key.String(), "annabel") {
					t.Errorf("the recovered store has %v: %v", key, err)
				}
			}
		}
		check(t, then.join("annabel").View(func(s *savepoint.State) error {
			if gold.Get(s) != 0 {
				t.Error("Adopt has brought her back")
			}
			return nil
		}))
		later, _ := recovered(t, place, second.ID, newStore())
		later.expect(map[string]int{"annabel": noAccount, "bob": 9})

		store, err := backup.Open(t.Context(), place, first.ID)
		check(t, err)
		if _, err := store.Read(t.Context(), names.Account("annabel")); !errors.Is(err, savepoint.ErrNotFound) {
			t.Errorf("reading her from the older backup gives %v", err)
		}
		lists, _ := filepath.Glob(filepath.Join(dir, "*", "erasures", "*"))
		if text, err := os.ReadFile(lists[0]); err != nil || !regexp.MustCompile(`^([0-9a-f]{16}-[0-9a-f]{16}-\d+-[0-9a-f]{10}\n){4}$`).Match(text) {
			t.Errorf("the list of erasures is %q: %v", text, err)
		}

		// The recovered store goes on in the same place, and its new Bob is not the erased one.
		then.set("bob", 30)
		third := now(t, then.start(place, backup.Options{}))
		last, _ := recovered(t, place, third.ID, newStore())
		last.expect(map[string]int{"bob": 30})
	})
}

func TestManyAccountsAreUploadedInAFewObjects(t *testing.T) {
	g, place := openGame(t, memstore.New()), backup.Folder(t.TempDir())
	g.fund(300)
	now(t, g.start(place, backup.Options{}))
	if objects, err := place.List(t.Context(), ""); err != nil || len(objects) > 6 { // of two backups
		t.Errorf("the place has %v: %v", objects, err)
	}
}

func TestReadingOneRecordNamesTheObjectThatIsDamagedOrMissing(t *testing.T) {
	dir := t.TempDir()
	g, place := openGame(t, memstore.New()), backup.Folder(dir)
	g.set("ann", 1)
	made := now(t, g.start(place, backup.Options{}))
	packs, _ := filepath.Glob(filepath.Join(dir, "*", "packs", "*"))
	for _, harm := range []func(string) error{func(path string) error { return os.WriteFile(path, make([]byte, 4<<10), 0o600) }, os.Remove} {
		check(t, harm(packs[0]))
		store, err := backup.Open(t.Context(), place, made.ID)
		if err == nil {
			_, err = store.Read(t.Context(), names.Account("ann"))
		}
		if !errors.Is(err, savepoint.ErrDamaged) || !strings.Contains(err.Error(), filepath.Base(packs[0])) {
			t.Errorf("got %v", err)
		}
	}
}

func TestTwoStoresLeaveDifferentTracesOfOneKey(t *testing.T) {
	hashes := map[string]bool{}
	for range 2 {
		store := newFolder(t)
		g := openGame(t, store)
		g.set("ann", 1)
		check(t, g.Erase("ann").Wait(t.Context()))
		for key, err := range store.List(t.Context(), storage.History, names.Erasures) {
			check(t, err)
			trace, _ := names.ParseErasure(key.Item)
			hashes[trace.Hash] = true
		}
	}
	if len(hashes) != 2 {
		t.Errorf("the traces are %v", hashes)
	}
}
