//go:build unix

package main

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/history/unique"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

func TestPlayersTakeDisplayNamesAndSeeTheLeaderboard(t *testing.T) {
	server := startServer(t, "-dir", t.TempDir())
	var last reply
	for _, account := range []string{"a", "b", "c", "d", "e", "f"} {
		player, err := dial(server.address)
		must(t, err)
		defer player.Close()
		ask := func(do verb, name string) string {
			last, err = player.ask(request{Do: do, Name: name}, 30*patience)
			must(t, err)
			return last.Error
		}
		if failure := ask(doJoin, account) + ask(doSave, ""); failure != "" {
			t.Fatal(failure)
		}
		if failure := ask(doName, map[bool]string{true: "Hero", false: "HERO"}[account == "a"]); (failure == "") != (account == "a") {
			t.Fatalf("%s asked for the one name, and got %q", account, failure)
		}
		ask(doLeaders, "")
	}
	want := []place{{1, "Hero", 100}, {2, "a stranger", 100}, {3, "a stranger", 100}, {5, "a stranger", 100}, {6, "a stranger", 100}}
	if !slices.Equal(last.Leaders, want) {
		t.Errorf("the leaderboard is %v, %s", last.Leaders, last.Error)
	}
	server.stopCleanly(t)
}

// checkFame compares the leaderboard with one worked out afresh from the stored
// profiles, and checks that no display name has two owners. Play may go on meanwhile.
// It returns how many entries and names there are.
func checkFame(t *testing.T, url string) (entries, named int) {
	t.Helper()
	ctx, config, store := t.Context(), gameConfig(), postgres.New(url)
	config.Storage = postgres.New(url)
	rt, err := savepoint.Open(ctx, config)
	must(t, err)
	must(t, store.Open(ctx, storage.Options{ReadOnly: true}))
	defer func() { must(t, errors.Join(rt.Close(ctx), store.Close(ctx))) }()

	top, err := richest.Top(ctx, rt, 1000)
	must(t, err)
	var accounts []string
	for _, entry := range top {
		accounts = append(accounts, entry.Account)
	}
	for account, err := range rt.Accounts(ctx) {
		must(t, err)
		accounts = append(accounts, account)
	}
	slices.Sort(accounts)
	accounts = slices.Compact(accounts)
	for _, account := range accounts {
		var want, got []savepoint.Entry[int]
		// Both are read again until no save has come between.
		for last := storage.Absent; ; {
			stored, err := store.Peek(ctx, names.Account(account), 0)
			if must(t, err); stored.Version == last {
				break
			}
			last, want = stored.Version, nil
			must(t, rt.ViewAccount(ctx, account, func(s *savepoint.State) error {
				if h := heroPart.Get(s); h.Outfitted {
					want = append(want, savepoint.Entry[int]{Account: account, Value: h.Gold})
				}
				return nil
			}))
			if got, _, err = richest.Around(ctx, rt, account, 0); !errors.Is(err, savepoint.ErrNotFound) {
				must(t, err)
			}
		}
		if entries += len(got); !slices.Equal(got, want) {
			t.Errorf("the index has %v, and the stored profile gives %v", got, want)
		}
	}

	owners := map[string]string{}
	must(t, store.Snapshot(ctx, func(view storage.Reader) error {
		for _, account := range accounts {
			values, err := unique.Listed(ctx, view, names.Account(account))
			must(t, err)
			for kind, name := range values {
				held, err := unique.Owner(ctx, view, kind, name)
				if other, taken := owners[strings.ToLower(name)]; taken || held.Account != account {
					t.Errorf("%s has the name %q, whose owner is %q, %v, and so does %q", account, name, held.Account, err, other)
				}
				owners[strings.ToLower(name)] = account
			}
		}
		return nil
	}))
	return entries, len(owners)
}
