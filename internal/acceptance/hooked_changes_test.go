package acceptance

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/savepointtest"
)

// These tests show that no hook undoes a change unseen.

func TestALetterReachesTheObjectsWheneverItArrives(t *testing.T) {
	send := func(f *fixture) { f.done(goldMail.Send(f.Runtime, "ann", 7)) }
	for name, deliver := range map[string]func(*fixture, *savepoint.Player) *savepoint.Player{
		"in play":       func(f *fixture, ann *savepoint.Player) *savepoint.Player { send(f); return ann },
		"behind a save": func(f *fixture, ann *savepoint.Player) *savepoint.Player { ann.Save(); send(f); return ann },
		"before a save": func(f *fixture, ann *savepoint.Player) *savepoint.Player { send(f); ann.Save(); return ann },
		"while away": func(f *fixture, ann *savepoint.Player) *savepoint.Player {
			f.flushed(ann.Leave())
			send(f)
			return f.hookedAccount("ann")
		},
		"during the join": func(f *fixture, ann *savepoint.Player) *savepoint.Player {
			f.flushed(ann.Leave())
			ann = f.Runtime.Join(savepoint.Account("ann"))
			f.pass(time.Second)
			send(f)
			return ann
		},
		"before a leave": func(f *fixture, ann *savepoint.Player) *savepoint.Player {
			send(f)
			f.flushed(ann.Leave())
			return f.hookedAccount("ann")
		},
		"before a takeover": func(f *fixture, _ *savepoint.Player) *savepoint.Player { send(f); return f.hookedAccount("ann") },
	} {
		t.Run(name, func(t *testing.T) {
			runWithPurses(t, func(f *fixture, o purses, ann *savepoint.Player) {
				o[ann] -= 60
				ann = deliver(f, ann)
				f.frames(5 * time.Second)
				mustMatch(f, o[ann], 47)
				f.flushed(ann.Save())
				mustMatch(f, f.diagnosed(event.HookOverwroteUpdate), 0)
				f.crash()
				ann = f.hookedAccount("ann")
				mustMatch(f, o[ann], 47)
			})
		})
	}
}

// payWithHooks is payGold for holders whose gold is in the game's objects.
func payWithHooks(rt *savepoint.Runtime, from, to savepoint.Holder, amount int) *savepoint.Op {
	return rt.TransactWithHooks(func(tx *savepoint.Tx) error {
		if gold.Get(tx.Of(from)) < amount {
			return errTooPoor
		}
		*gold.Edit(tx.Of(from)) -= amount
		*gold.Edit(tx.Of(to)) += amount
		return nil
	}, from, to)
}

var errTooPoor = errors.New("not enough gold")

func TestTransactWithHooksTradesWhatTheObjectsHoldAtTheNextPoll(t *testing.T) {
	runWithPurses(t, func(f *fixture, o purses, ann *savepoint.Player) {
		cave := f.hookedCave()
		first, second := payWithHooks(f.Runtime, ann, cave, 150), payWithHooks(f.Runtime, cave, ann, 5)
		f.pass(time.Second)
		f.is(first.Err(), savepoint.ErrPending)
		o[ann], o[cave] = 200, 1
		f.Runtime.Poll()
		mustMatch(f, []int{o[ann], o[cave]}, []int{55, 146})
		f.flushed(first)
		f.flushed(second)
		mustMatch(f, f.diagnosed(event.HookOverwroteUpdate), 0)
		f.crash()
		ann, cave = f.hookedAccount("ann"), f.hookedCave()
		mustMatch(f, []int{o[ann], o[cave]}, []int{55, 146})
	})
}

func TestARefusedTransactWithHooksLeavesTheObjectsAlone(t *testing.T) {
	runWithPurses(t, func(f *fixture, o purses, ann *savepoint.Player) {
		bob := f.hookedAccount("bob")
		o[ann], o[bob] = 10, 1
		trade := payWithHooks(f.Runtime, ann, bob, 50)
		f.frames(time.Second)
		f.is(trade.Err(), errTooPoor)
		mustMatch(f, []any{o[ann], o[bob], errors.Is(trade.Err(), savepoint.ErrNotDurable)}, []any{10, 1, false})
	})
}

func TestAFailingBeforeSaveHookStopsATransactWithHooks(t *testing.T) {
	refusal := errors.New("not now")
	config := serverConfig()
	config.Hooks.BeforeWorldSave = func(*savepoint.World, *savepoint.State, event.Cause) error { return refusal }
	run(t, config, func(f *fixture) {
		ann, cave := f.fundedAccount("ann", 100), f.room("cave")
		trade := payWithHooks(f.Runtime, ann, cave, 50)
		f.frames(time.Second)
		f.is(trade.Err(), refusal)
		f.has(ann, 100)
		f.has(cave, 0)
	})
}

func TestATransactWithHooksStandsInTheObjectsThoughItsSaveFails(t *testing.T) {
	runWithPurses(t, func(f *fixture, o purses, ann *savepoint.Player) {
		bob := f.hookedAccount("bob")
		mend := f.failDisk(crashfs.ErrIO, isWrite)
		trade := payWithHooks(f.Runtime, ann, bob, 60)
		f.frames(3 * time.Second)
		mustMatch(f, []int{o[ann], o[bob]}, []int{40, 60})
		f.is(trade.Err(), savepoint.ErrNotDurable)
		mend()
		f.frames(time.Minute)
		f.crash()
		mustMatch(f, []int{f.storedGold("ann"), f.storedGold("bob")}, []int{40, 60})
	})
}

func TestAHookThatOverwritesAChangeIsDiagnosed(t *testing.T) {
	for name, c := range map[string]struct {
		change func(f *fixture, o purses, ann *savepoint.Player)
		want   int
	}{
		"an Update":  {func(f *fixture, _ purses, ann *savepoint.Player) { f.give(ann, 7) }, 1},
		"a Transact": {func(f *fixture, _ purses, ann *savepoint.Player) { payGold(f.Runtime, ann, f.hookedAccount("bob"), 7) }, 1},
		"an Update of a world": {func(f *fixture, _ purses, _ *savepoint.Player) {
			f.give(f.hookedCave(), 7)
		}, 1},
		"no Update": {func(_ *fixture, o purses, ann *savepoint.Player) { o[ann] = 7 }, 0},
		"an Update that the objects got too": {func(f *fixture, o purses, ann *savepoint.Player) {
			f.give(ann, 7)
			o[ann] = 7
		}, 0},
		"an Update that failed": {func(f *fixture, _ purses, ann *savepoint.Player) {
			f.is(ann.Update(func(s *savepoint.State) error { gold.Set(s, 7); return errTooPoor }), errTooPoor)
		}, 0},
		"an Update that a reset took back": {func(f *fixture, o purses, ann *savepoint.Player) {
			f.give(ann, 7)
			o[ann] = 7
			f.flushed(ann.Reset())
			o[ann] = 8
		}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			runWithPurses(t, func(f *fixture, o purses, ann *savepoint.Player) {
				c.change(f, o, ann)
				f.close()
				mustMatch(f, min(f.diagnosed(event.HookOverwroteUpdate), 1), c.want)
			})
		})
	}
}

func TestOnlyThePartsAndRowsThatAHookSetsCountAsOverwritten(t *testing.T) {
	doors := savepoint.NewTable[int]("doors")
	for name, c := range map[string]struct {
		change func(*savepoint.State)
		want   int
	}{
		"its part":        {func(s *savepoint.State) { gold.Set(s, 7) }, 1},
		"its row":         {func(s *savepoint.State) { doors.Set(s, "front", 7) }, 1},
		"its row deleted": {func(s *savepoint.State) { doors.Delete(s, "front") }, 1},
		"another part":    {func(s *savepoint.State) { diary.Set(s, []byte("rain")) }, 0},
		"another row":     {func(s *savepoint.State) { doors.Set(s, "back", 7) }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			saves := 0
			config := savepoint.Config{Game: savepoint.Schema{gold, diary, doors}}
			config.Hooks.BeforeGameSave = func(s *savepoint.State, _ event.Cause) error {
				saves++
				gold.Set(s, saves)
				doors.Set(s, "front", saves)
				return nil
			}
			run(t, config, func(f *fixture) {
				f.flushed(f.game().New("cave"))
				f.flushed(f.game().Save("main"))
				f.ok(f.game().Update(func(s *savepoint.State) error { c.change(s); return nil }))
				f.flushed(f.game().Save("main"))
				mustMatch(f, f.diagnosed(event.HookOverwroteUpdate), c.want)
			})
		})
	}
}

// reproaches is a game's test, which keeps its failures in place of failing.
type reproaches struct {
	testing.TB
	text     strings.Builder
	cleanups []func()
}

func (r *reproaches) Errorf(format string, args ...any) { fmt.Fprintf(&r.text, format, args...) }
func (r *reproaches) Error(args ...any)                 { fmt.Fprint(&r.text, args...) }
func (r *reproaches) Cleanup(cleanup func())            { r.cleanups = append(r.cleanups, cleanup) }

func TestAHookThatOverwritesAnUpdateFailsTheGamesTest(t *testing.T) {
	for updated, fails := range map[int]bool{0: false, 7: true} {
		synctest.Test(t, func(t *testing.T) {
			test := &reproaches{TB: t}
			m := savepointtest.Open(test, purses{}.hook(serverConfig()))
			ann := m.Join(savepoint.Account("ann"))
			if err := errors.Join(m.Flush(t.Context()), setGold(ann, updated), m.Close(t.Context())); err != nil {
				t.Error(err)
			}
			for i := len(test.cleanups) - 1; i >= 0; i-- {
				test.cleanups[i]()
			}
			if got := test.text.String(); strings.Contains(got, "gold") != fails {
				t.Errorf("with an Update to %d gold, the game's test failed with %q", updated, got)
			}
		})
	}
}

func TestALetterReachesTheObjectsOfALocalPlayerWithAnAccount(t *testing.T) {
	config := providedBy(func(int, string) string { return "ann" })
	config.Mail = serverConfig().Mail
	runWithObjects(t, config, func(f *fixture, o *ownObjects, _ *savepoint.Player) {
		o.places[0] = 40
		f.done(goldMail.Send(f.Runtime, "ann", 7))
		f.frames(time.Minute)
		mustMatch(f, o.places[0], 47)
	})
}

// With no after-load hook, nothing can show the letter to the objects.
func TestAHookThatOverwritesALetterIsDiagnosed(t *testing.T) {
	config := purses{}.hook(serverConfig())
	config.Hooks.AfterProfileLoad = nil
	run(t, config, func(f *fixture) {
		f.account("ann")
		f.done(goldMail.Send(f.Runtime, "ann", 7))
		f.frames(5 * time.Second)
		f.close()
		mustMatch(f, f.diagnosed(event.HookOverwroteUpdate), 1)
	})
}
