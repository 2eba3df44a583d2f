package savepointtest_test

import (
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/savepointtest"
)

// recorder is a test whose failures are kept.
type recorder struct {
	testing.TB
	failures []string
	cleanups []func()
}

func (r *recorder) Cleanup(cleanup func()) { r.cleanups = append(r.cleanups, cleanup) }

func (r *recorder) Errorf(format string, args ...any) {
	r.failures = append(r.failures, fmt.Sprintf(format, args...))
}

func (r *recorder) Fatalf(format string, args ...any) {
	r.Errorf(format, args...)
	runtime.Goexit()
}

func failuresOf(t *testing.T, test func(testing.TB)) []string {
	r, done := &recorder{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		test(r)
	}()
	<-done
	for _, cleanup := range r.cleanups {
		cleanup()
	}
	return r.failures
}

var (
	route   = savepoint.NewPart[[]int]("route", savepoint.PerLevel())
	scores  = savepoint.NewPart[map[string]int]("scores")
	message = savepoint.NewPart[*structpb.Struct]("message")
	badges  = savepoint.NewTable[struct{}]("badges")
	guarded = savepoint.Config{Profile: savepoint.Schema{Wallet, Bag, scores, message, badges}, World: savepoint.Schema{Bag}, Game: savepoint.Schema{route}}
)

func always(use func(*savepoint.State)) func(*savepoint.State) error {
	return func(s *savepoint.State) error {
		use(s)
		return nil
	}
}

func TestAChangeFromOutsideAnUpdateFailsTheTest(t *testing.T) {
	for name, c := range map[string]struct {
		want    string
		mistake func(testing.TB, *savepointtest.Machine)
	}{
		"a pointer kept from Edit": {`profile "ann": part "wallet" was`, func(t testing.TB, m *savepointtest.Machine) {
			var kept *Purse
			must(t, join(t, m, "ann").Update(always(func(s *savepoint.State) { kept = Wallet.Edit(s) })))
			kept.Gold++
		}},
		"a map shared with the game, long before the end": {`profile "ann": part "scores" was`, func(t testing.TB, m *savepointtest.Machine) {
			ann, own := join(t, m, "ann"), map[string]int{}
			must(t, ann.Update(always(func(s *savepoint.State) { *scores.Edit(s) = own })))
			own["best"] = 9
			for range 2000 {
				must(t, ann.Update(always(func(s *savepoint.State) { (*scores.Edit(s))["games"]++ })))
			}
		}},
		"a write through Peek to what was loaded": {`profile "ann": table "bag", row "potion" was`, func(t testing.TB, m *savepointtest.Machine) {
			must(t, join(t, m, "ann").Update(buyPotion))
			m.Restart()
			must(t, join(t, m, "ann").View(always(func(s *savepoint.State) { *Bag.Peek(s, "potion") = 99 })))
			m.Crash()
		}},
		"a write through Peek to a default": {`profile "ann": part "wallet" was`, func(t testing.TB, m *savepointtest.Machine) {
			join(t, m, "bob")
			must(t, join(t, m, "ann").View(always(func(s *savepoint.State) { Wallet.Peek(s).Gold++ })))
		}},
		"a row of a large table, changed in a Transact": {`world "town": table "bag", row "777" was`, func(t testing.TB, m *savepointtest.Machine) {
			town := m.OpenWorld("town")
			must(t, town.Loaded().Wait(t.Context()))
			var rows []*int
			must(t, m.Transact(func(tx *savepoint.Tx) error {
				for i := range 2000 {
					rows = append(rows, Bag.Edit(tx.Of(town), strconv.Itoa(i)))
				}
				return nil
			}, town, join(t, m, "ann")).Wait(t.Context()))
			*rows[777]++
		}},
		"a slice kept by the after-load hook": {`the game: part "route", in level "meadow" was`, func(t testing.TB, m *savepointtest.Machine) {
			must(t, m.Game().New("meadow").Wait(t.Context()))
			must(t, m.Game().Update(always(func(s *savepoint.State) { route.Set(s, []int{1}) })))
			var kept []int
			m.Config.Hooks.AfterGameLoad = func(s *savepoint.State, _ string) error {
				kept = *route.Peek(s)
				return nil
			}
			m.Restart()
			load := m.Game().Continue()
			must(t, errors.Join(m.Flush(t.Context()), load.Err()))
			kept[0]++
		}},
	} {
		t.Run(name, func(t *testing.T) {
			got := failuresOf(t, func(t testing.TB) { c.mistake(t, savepointtest.Open(t, guarded)) })
			if len(got) != 1 || !strings.Contains(got[0], c.want) {
				t.Errorf("got %q, want one failure that says %q", got, c.want)
			}
		})
	}
}

func TestCopiesMayBeChangedFreely(t *testing.T) {
	m := savepointtest.Open(t, guarded)
	own, fields := map[string]int{}, &structpb.Struct{Fields: map[string]*structpb.Value{}}
	for round := range 3 {
		ann := join(t, m, "ann")
		for i := range 150 {
			id := strconv.Itoa(i % 40)
			must(t, ann.Update(always(func(s *savepoint.State) {
				scores.Set(s, own)
				message.Set(s, fields)
				badges.Set(s, id, struct{}{})
				*Bag.Edit(s, id) += round
			})))
			own[id]++
			fields.Fields[id] = structpb.NewNumberValue(float64(i))
		}
		must(t, ann.View(always(func(s *savepoint.State) { clear(scores.Get(s)) })))
		m.Restart()
	}
}
