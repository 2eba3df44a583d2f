package acceptance

import (
	"errors"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
)

// ending is a player or a world.
type ending interface{ Done() <-chan struct{} }

func isDone(e ending) bool {
	select {
	case <-e.Done():
		return true
	default:
		return false
	}
}

// purses are a server's own objects: the gold of each player and world. As the
// manual advises, an object is gone once its holder is Done.
type purses map[ending]int

func (o purses) hook(config savepoint.Config) savepoint.Config {
	copyIn := func(e ending, s *savepoint.State) {
		if !isDone(e) {
			gold.Set(s, o[e])
		}
	}
	copyOut := func(e ending, s *savepoint.State) { o[e] = gold.Get(s) }
	config.Hooks = savepoint.Hooks{
		BeforeProfileSave: func(p *savepoint.Player, s *savepoint.State, _ event.Cause) error {
			copyIn(p, s)
			return nil
		},
		AfterProfileLoad: func(p *savepoint.Player, s *savepoint.State) error {
			copyOut(p, s)
			return nil
		},
		BeforeWorldSave: func(w *savepoint.World, s *savepoint.State, _ event.Cause) error {
			copyIn(w, s)
			return nil
		},
		AfterWorldLoad: func(w *savepoint.World, s *savepoint.State) error {
			copyOut(w, s)
			return nil
		},
	}
	return config
}

// runWithPurses is run for a server with hooks, on which Ann has 100 gold, saved.
func runWithPurses(t *testing.T, test func(f *fixture, o purses, ann *savepoint.Player)) {
	t.Helper()
	o := purses{}
	run(t, o.hook(serverConfig()), func(f *fixture) {
		ann := f.hookedAccount("ann")
		o[ann] = 100
		f.flushed(ann.Save())
		test(f, o, ann)
	})
}

func (f *fixture) hookedAccount(key string) *savepoint.Player {
	f.Helper()
	p := f.Runtime.Join(savepoint.Account(key))
	f.flushed(p.Loaded())
	return p
}

func (f *fixture) hookedCave() *savepoint.World {
	f.Helper()
	w := f.Runtime.OpenWorld("cave")
	f.flushed(w.Loaded())
	return w
}

// isDoneOnlyAfterAPoll checks that the end of a holder waits for the game.
func (f *fixture) isDoneOnlyAfterAPoll(e ending) {
	f.Helper()
	f.pass(time.Second)
	if isDone(e) {
		f.Fatal("it is Done, and its last hook has not run")
	}
	f.frames(3 * time.Second)
	if !isDone(e) {
		f.Fatal("it is not Done after three Polls")
	}
}

func TestATakeoverGetsWhatTheObjectsHeld(t *testing.T) {
	runWithPurses(t, func(f *fixture, o purses, ann *savepoint.Player) {
		o[ann] -= 60
		again := f.Runtime.Join(savepoint.Account("ann"))
		f.isDoneOnlyAfterAPoll(ann)
		f.is(ann.Err(), savepoint.ErrTakenOver)
		f.flushed(again.Loaded())
		mustMatch(f, o[again], 40)
	})
}

func TestTwoTakeoversInOneFrameKeepWhatTheObjectsHeld(t *testing.T) {
	runWithPurses(t, func(f *fixture, o purses, ann *savepoint.Player) {
		o[ann] -= 60
		second := f.Runtime.Join(savepoint.Account("ann"))
		third := f.hookedAccount("ann")
		mustMatch(f, []any{o[third], isDone(ann), isDone(second)}, []any{40, true, true})
	})
}

func TestATakeoverByAnotherServerGetsWhatTheObjectsHeld(t *testing.T) {
	o := purses{}
	a, b, _ := twoServers(t, o.hook(serverConfig()), 0)
	ann := a.hookedAccount("ann")
	o[ann] = 40
	again := b.Runtime.Join(savepoint.Account("ann"))
	a.until("the handover", func() bool {
		a.Runtime.Poll()
		b.Runtime.Poll()
		return again.Loaded().Err() == nil && isDone(ann)
	})
	mustMatch(b, o[again], 40)
}

func TestALeavingPlayerIsDoneOnlyAfterTheLastHook(t *testing.T) {
	for name, who := range map[string]savepoint.Who{"account": savepoint.Account("bob"), "local user": savepoint.LocalUser(0)} {
		t.Run(name, func(t *testing.T) {
			runWithPurses(t, func(f *fixture, o purses, _ *savepoint.Player) {
				p := f.Runtime.Join(who)
				f.flushed(p.Loaded())
				o[p] = 40
				left := p.Leave()
				f.isDoneOnlyAfterAPoll(p)
				f.done(left)
				f.crash()
				p = f.Runtime.Join(who)
				f.flushed(p.Loaded())
				mustMatch(f, o[p], 40)
			})
		})
	}
}

func TestAJoinStraightAfterALeaveGetsWhatTheObjectsHeld(t *testing.T) {
	runWithPurses(t, func(f *fixture, o purses, ann *savepoint.Player) {
		o[ann] -= 60
		ann.Leave()
		again := f.hookedAccount("ann")
		mustMatch(f, o[again], 40)
	})
}

func TestAClosingWorldIsDoneOnlyAfterTheLastHook(t *testing.T) {
	runWithPurses(t, func(f *fixture, o purses, _ *savepoint.Player) {
		cave := f.hookedCave()
		o[cave] = 40
		closed := cave.Close()
		f.isDoneOnlyAfterAPoll(cave)
		f.done(closed)
		f.crash()
		cave = f.hookedCave()
		mustMatch(f, o[cave], 40)
	})
}

func TestCloseRunsTheLastHooksBeforeAnybodyIsDone(t *testing.T) {
	runWithPurses(t, func(f *fixture, o purses, ann *savepoint.Player) {
		cave := f.hookedCave()
		o[ann], o[cave] = 40, 60
		ann.Leave()
		f.restart()
		ann, cave = f.hookedAccount("ann"), f.hookedCave()
		mustMatch(f, []int{o[ann], o[cave]}, []int{40, 60})
	})
}

func TestASaveThatIsStillInLineFailsWithTheLastHook(t *testing.T) {
	o, broken, failing := purses{}, errors.New("the purse is torn"), false
	config := o.hook(serverConfig())
	copyIn := config.Hooks.BeforeProfileSave
	config.Hooks.BeforeProfileSave = func(p *savepoint.Player, s *savepoint.State, cause event.Cause) error {
		if failing {
			failing = false
			return broken
		}
		return copyIn(p, s, cause)
	}
	run(t, config, func(f *fixture) {
		ann := f.hookedAccount("ann")
		f.flushed(ann.Save())
		release := f.stallDisk(func(crashfs.Call) bool { return true })
		ann.Pin("a version", true) // which holds up the line
		o[ann], failing = 509, true
		save := ann.Save()
		again := f.Runtime.Join(savepoint.Account("ann"))
		f.frames(time.Second)
		release()
		f.flushed(again.Loaded())
		f.is(save.Err(), broken)
		f.flushed(again.Save())
	})
}

func TestTheLastHookOfASwitchSeesTheKeyOfTheProfileThatItSaves(t *testing.T) {
	purses := map[[2]string]int{}
	whose := func(p *savepoint.Player) [2]string { return [2]string{p.Key(), p.ProfileName()} }
	config := savepoint.Config{ProfileKeys: savepoint.ByName}
	config.Hooks.BeforeProfileSave = func(p *savepoint.Player, s *savepoint.State, _ event.Cause) error {
		gold.Set(s, purses[whose(p)])
		return nil
	}
	run(t, config, func(f *fixture) {
		p := f.localUser(0)
		first, bea := p.Key(), f.createNamed("Bea")
		purses[whose(p)] = 500
		f.flushed(p.UseProfile(bea))
		mustMatch(f, p.Key(), bea)
		f.flushed(p.UseProfile(first))
		f.has(p, 500)
	})
}
