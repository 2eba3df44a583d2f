package acceptance

import (
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/memstore"
)

// richest leaves out those who have nothing.
var richest = savepoint.NewIndex("richest", func(s *savepoint.State) (int, bool) { return gold.Get(s), gold.Get(s) != 0 })

func indexedConfig(indexes ...savepoint.IndexKind) savepoint.Config {
	config := serverConfig()
	config.Indexes = indexes
	return config
}

func listed[K int | float64 | string](f *fixture, entries []savepoint.Entry[K], err error) string {
	f.Helper()
	f.ok(err)
	return strings.Trim(fmt.Sprint(entries), "[]")
}

func (f *fixture) top(index *savepoint.Index[int], want string) {
	f.Helper()
	entries, err := index.Top(f.Context(), f.Runtime, 100)
	if got := listed(f, entries, err); got != want {
		f.Fatalf("%s has %q, want %q", index.Name(), got, want)
	}
}

func (f *fixture) topComesTo(index *savepoint.Index[int], want string) {
	f.Helper()
	f.until(index.Name()+" to have "+want, func() bool {
		entries, err := index.Top(f.Context(), f.Runtime, 100)
		return err == nil && listed(f, entries, nil) == want
	})
}

func (f *fixture) restartWith(indexes ...savepoint.IndexKind) {
	f.Helper()
	f.Config.Indexes = indexes
	f.restart()
}

func TestAnIndexAgreesWithWhatIsStoredThroughCrashRestoreRekeyAndErase(t *testing.T) {
	onBothStores(t, indexedConfig(richest), func(f *fixture) {
		f.top(richest, "")
		ann, bob := f.fundedAccount("ann", 10), f.fundedAccount("bob", 5)
		f.done(f.fundedAccount("cy", 7).Leave())
		f.done(payGold(f.Runtime, ann, bob, 4))
		f.give(ann, 1000)
		f.top(richest, "{bob 9} {cy 7} {ann 6}")
		f.Kill()
		f.open()
		f.top(richest, "{bob 9} {cy 7} {ann 6}")

		bob = f.account("bob")
		f.done(bob.Reset())
		f.top(richest, "{cy 7} {ann 6}")
		_, err := richest.Rank(f.Context(), f.Runtime, "bob")
		f.is(err, savepoint.ErrNotFound)
		versions, err := bob.History(f.Context())
		f.ok(err)
		f.done(bob.Restore(versions[0].ID))
		f.done(f.Runtime.Rekey("ann", "Zoë"))
		f.done(f.Runtime.Erase("cy"))
		f.ok(f.Runtime.EditAccount(f.Context(), "Zoë", giveGold(3)))
		f.top(richest, "{Zoë 9} {bob 9}")
	})
}

func TestAnIndexIsPagedAndFetchedRoundAnAccount(t *testing.T) {
	onBothStores(t, indexedConfig(richest), func(f *fixture) {
		ctx := f.Context()
		for i := range 140 { // more than Range fetches at once
			f.give(f.account(fmt.Sprintf("p%03d", i)), []int{-5, 3, 3, 8}[min(i, 3)])
		}
		f.restart()
		rt := f.Runtime
		entries, err := richest.TopAfter(ctx, rt, savepoint.Entry[int]{Account: "p138", Value: 8}, 3)
		mustMatch(f, listed(f, entries, err), "{p139 8} {p001 3} {p002 3}")
		entries, first, err := richest.Around(ctx, rt, "p002", 2)
		mustMatch(f, fmt.Sprint(first, " ", listed(f, entries, err)), "137 {p139 8} {p001 3} {p002 3} {p000 -5}")
		rank, err := richest.Rank(ctx, rt, "p003")
		mustMatch(f, fmt.Sprint(rank, err), "1 <nil>")

		entries = nil
		for entry, err := range richest.Range(ctx, rt, 3, 8) {
			f.ok(err)
			entries = append(entries, entry)
		}
		mustMatch(f, fmt.Sprint(len(entries), entries[:3], entries[138]), "139 [{p001 3} {p002 3} {p003 8}] {p139 8}")
		for entry, err := range richest.RangeAfter(ctx, rt, entries[0], 3) {
			mustMatch(f, fmt.Sprint(entry, err), "{p002 3} <nil>")
		}
	})
}

func TestFloatsAndStringsOrderAlikeInBothStoresAndInSQL(t *testing.T) {
	floats := []float64{math.NaN(), math.Inf(-1), -2.5, math.Copysign(0, -1), 0, 5e-324, 0.1, math.MaxFloat64}
	texts := []string{strings.Repeat("x", 1025), "b", "B", "", "é", "a\x00", "\xff", "a"}
	byFloat := savepoint.NewIndex("float", func(s *savepoint.State) (float64, bool) { return floats[gold.Get(s)-1], true })
	byText := savepoint.NewIndex("text", func(s *savepoint.State) (string, bool) { return texts[gold.Get(s)-1], true })
	byUint := savepoint.NewIndex("uint", func(s *savepoint.State) (uint64, bool) { return math.MaxUint64 / uint64(gold.Get(s)), gold.Get(s) < 3 })
	byInt := savepoint.NewIndex("int", func(s *savepoint.State) (int8, bool) { return int8(3 - 2*gold.Get(s)), gold.Get(s) < 3 })
	config := indexedConfig(byFloat, byText, byUint, byInt)
	check := func(f *fixture) {
		for i := range floats {
			f.fundedAccount(fmt.Sprint("p", i), i+1)
		}
		numbers, err := byFloat.Top(f.Context(), f.Runtime, 10)
		mustMatch(f, listed(f, numbers, err), "{p7 1.7976931348623157e+308} {p6 0.1} {p5 5e-324} {p3 0} {p4 0} {p2 -2.5} {p1 -Inf}")
		words, err := byText.Top(f.Context(), f.Runtime, 10)
		mustMatch(f, listed(f, words, err), "{p6 \xff} {p4 é} {p1 b} {p5 a\x00} {p7 a} {p2 B} {p3 }")
		mustMatch(f, awaitEvent[event.Diagnostic](f).Code, event.IndexFailed)
		for _, err := range byFloat.Range(f.Context(), f.Runtime, math.NaN(), 1) {
			f.is(err, savepoint.ErrInvalidInput)
		}
	}
	run(t, config, check)
	url := pgtest.Database(t)
	f := serverOn(t, url, config, 0)
	check(f)

	conn, err := pgx.Connect(t.Context(), url)
	f.ok(err)
	defer conn.Close(t.Context())
	var got string
	f.ok(conn.QueryRow(t.Context(), `
SELECT string_agg(account || '=' || coalesce(text, CASE type WHEN 'float64' THEN number::float8::text ELSE number::text END), ' '
	ORDER BY name, value_order DESC, account_order) FROM savepoint_index_values WHERE namespace = 'save' AND NOT stale`).Scan(&got))
	mustMatch(f, got, `p7=1.7976931348623157e+308 p6=0.1 p5=5e-324 p3=0 p4=0 p2=-2.5 p1=-Infinity p0=1 p1=-1 `+
		`p6=\377 p4=é p1=b p5=a\000 p7=a p2=B p3= p0=18446744073709551615 p1=9223372036854775807`)
}

func TestANewIndexIsBuiltBehindTheGameAndIsBusyUntilThen(t *testing.T) {
	onBothStores(t, serverConfig(), func(f *fixture) {
		f.fundedAccount("ann", 1)
		f.fundedAccount("bob", 2)
		gate := make(chan struct{})
		release := sync.OnceFunc(func() { close(gate) })
		defer release()
		var built atomic.Int64
		slow := savepoint.NewIndex("slow", func(s *savepoint.State) (int, bool) {
			if gold.Get(s) < 3 {
				built.Add(1)
				<-gate
			}
			return gold.Get(s), true
		})
		f.restartWith(slow)
		f.until("the build to begin", func() bool { return built.Load() > 0 })
		_, err := slow.Top(f.Context(), f.Runtime, 1)
		f.is(err, savepoint.ErrBusy)
		f.done(f.fundedAccount("ann", 30).Leave())
		release()
		f.topComesTo(slow, "{ann 30} {bob 2}")

		f.Kill()
		f.open()
		f.top(slow, "{ann 30} {bob 2}")
		mustMatch(f, built.Load(), 2)
		f.done(f.Runtime.Rekey("bob", "cy"))
		f.top(slow, "{ann 30} {cy 2}")
	})
}

func TestAnIndexIsBuiltAgainForANewVersionOrTypeAndMendedAfterABuildWithoutIt(t *testing.T) {
	onBothStores(t, indexedConfig(richest), func(f *fixture) {
		f.fundedAccount("ann", 1)
		f.fundedAccount("bob", 2)
		f.top(richest, "{bob 2} {ann 1}")
		f.restartWith()
		f.fundedAccount("ann", 3)
		f.fundedAccount("cy", 4)
		_, err := richest.Top(f.Context(), f.Runtime, 1)
		f.is(err, savepoint.ErrInvalidInput)
		f.restartWith(richest)
		f.topComesTo(richest, "{cy 4} {ann 3} {bob 2}")

		f.Config.Version = 1
		f.Config.Migrations = []savepoint.Migration{{To: 1, Profile: func(old *savepoint.OldRecord) error {
			*gold.Edit(old.State) *= 100
			return nil
		}}}
		f.restart()
		f.topComesTo(richest, "{cy 400} {ann 300} {bob 200}")
		mustMatch(f, f.Runtime.Stats().Records, 0)

		asText := savepoint.NewIndex("richest", func(s *savepoint.State) (string, bool) { return fmt.Sprint(gold.Get(s)), true })
		f.restartWith(asText)
		f.until("the index of another type", func() bool {
			entries, err := asText.Top(f.Context(), f.Runtime, 1)
			return err == nil && entries[0].Value == "400"
		})
	})
}

func TestAFleetBuildsAnIndexOnceAndTakesNoPlayerFromAServerWithoutIt(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	old := serverOn(t, url, serverConfig(), 0)
	ann := old.fundedAccount("ann", 1)
	old.fundedAccount("bob", 2)
	var calls atomic.Int64
	gate := make(chan struct{})
	release := sync.OnceFunc(func() { close(gate) })
	defer release()
	counted := savepoint.NewIndex("counted", func(s *savepoint.State) (int, bool) {
		calls.Add(1)
		<-gate
		return gold.Get(s), true
	})
	first := serverOn(t, url, indexedConfig(counted), 0)
	first.until("the build to begin", func() bool { return calls.Load() > 0 })
	second := serverOn(t, url, indexedConfig(counted), 0)
	_, err := counted.Top(t.Context(), second.Runtime, 1)
	second.is(err, savepoint.ErrBusy)
	release()
	second.topComesTo(counted, "{bob 2} {ann 1}")
	mustMatch(second, calls.Load(), 2)

	old.give(ann, 5)
	old.done(ann.Save())
	second.topComesTo(counted, "{ann 5} {bob 2}")
	old.ok(ann.Err())
	old.give(ann, 6)
	second.account("ann")
	second.topComesTo(counted, "{ann 6} {bob 2}")
}

func TestAnIndexFunctionThatPanicsCostsOnlyItsOwnEntry(t *testing.T) {
	fragile := savepoint.NewIndex("fragile", func(s *savepoint.State) (int, bool) { return 12 / (gold.Get(s) - 1), true })
	run(t, indexedConfig(fragile, richest), func(f *fixture) {
		f.fundedAccount("ann", 3)
		f.fundedAccount("bob", 4)
		f.fundedAccount("ann", 1)
		f.top(fragile, "{bob 4}")
		f.top(richest, "{bob 4} {ann 1}")
		mustMatch(f, f.diagnosed(event.IndexFailed), 1)
	})
}

func TestAProfileThatCannotBeLoadedHoldsUpNoBuild(t *testing.T) {
	run(t, serverConfig(), func(f *fixture) {
		f.fundedAccount("ann", 1)
		f.fundedAccount("bob", 2)
		f.close()
		for _, path := range f.files("id_bob") {
			f.Disk.Put(path, []byte("ruined"))
		}
		f.Config.Indexes = []savepoint.IndexKind{richest}
		f.open()
		f.topComesTo(richest, "{ann 1}")
		mustMatch(f, f.diagnosed(event.IndexFailed), 1)
	})
}

func TestIndexesThatCannotWorkAreRefusedAtOpen(t *testing.T) {
	none := func(*savepoint.State) (int, bool) { return 0, false }
	for want, config := range map[string]savepoint.Config{
		"holds nil":       indexedConfig(nil),
		"no function":     indexedConfig(savepoint.NewIndex[int]("empty", nil)),
		"must be 1 to 64": indexedConfig(savepoint.NewIndex("high score", none)),
		"two indexes":     indexedConfig(richest, savepoint.NewIndex("richest", none)),
		"storage.Indexer": indexedConfig(richest),
	} {
		config.Storage = struct{ storage.Store }{memstore.New()}
		runUnopened(t, config, func(f *fixture) {
			err := f.Open(f.Context())
			if f.is(err, savepoint.ErrInvalidInput); !strings.Contains(err.Error(), want) {
				f.Errorf("%q does not say %q", err, want)
			}
		})
	}
}

func TestARekeyWithoutTheIndexLeavesItsEntryToBeWorkedOutAgain(t *testing.T) {
	onBothStores(t, indexedConfig(richest), func(f *fixture) {
		f.done(f.fundedAccount("guest", 6).Leave())
		f.top(richest, "{guest 6}")
		f.restartWith()
		f.done(f.Runtime.Rekey("guest", "ann"))
		// The header's value may be of a function from before the index was dropped and built again.
		tenfold := savepoint.NewIndex(richest.Name(), func(s *savepoint.State) (int, bool) { return 10 * gold.Get(s), true })
		f.restartWith(tenfold)
		f.topComesTo(tenfold, "{ann 60}")
	})
}
