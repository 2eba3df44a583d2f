package acceptance

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/platform/console"
)

// ownObjects is a game that keeps its gold outside the runtime. It has no lock,
// so the race detector sees a hook that runs off the test's goroutine.
type ownObjects struct {
	game   int
	level  string
	places [2]int
	causes []event.Cause
	// beforeSave, unless nil, runs in the game's before-save hook.
	beforeSave func(*savepoint.State) error
}

func (o *ownObjects) hook(config savepoint.Config) savepoint.Config {
	purse := func(p *savepoint.Player) *int {
		place, _ := p.Place()
		return &o.places[place]
	}
	config.Hooks = savepoint.Hooks{
		BeforeGameSave: func(s *savepoint.State, cause event.Cause) error {
			gold.Set(s, o.game)
			if o.causes = append(o.causes, cause); o.beforeSave != nil {
				return o.beforeSave(s)
			}
			return nil
		},
		AfterGameLoad: func(s *savepoint.State, level string) error {
			o.game, o.level = gold.Get(s), level
			return nil
		},
		BeforeProfileSave: func(p *savepoint.Player, s *savepoint.State, _ event.Cause) error {
			gold.Set(s, *purse(p))
			return nil
		},
		AfterProfileLoad: func(p *savepoint.Player, s *savepoint.State) error {
			*purse(p) = gold.Get(s)
			return nil
		},
	}
	return config
}

// runWithObjects is run for a game with hooks, once a player has joined at
// place 0 and a game has begun.
func runWithObjects(t *testing.T, config savepoint.Config, test func(*fixture, *ownObjects, *savepoint.Player)) {
	t.Helper()
	o := &ownObjects{}
	run(t, o.hook(config), func(f *fixture) {
		p := f.Runtime.Join(savepoint.LocalUser(0))
		f.flushed(p.Loaded())
		f.flushed(f.game().New("cave"))
		test(f, o, p)
	})
}

// flushed runs hooks until all has ended, and checks op's result.
func (f *fixture) flushed(op *savepoint.Op) {
	f.Helper()
	f.ok(f.Runtime.Flush(f.Context()))
	f.ok(op.Err())
}

// frames polls once a second.
func (f *fixture) frames(d time.Duration) {
	for range d / time.Second {
		f.pass(time.Second)
		f.Runtime.Poll()
	}
	synctest.Wait()
}

// resume is the next start of a game with hooks, after a power cut.
func (f *fixture) resume(o *ownObjects) {
	f.Helper()
	*o = ownObjects{}
	f.crash()
	f.Runtime.Join(savepoint.LocalUser(0))
	f.flushed(f.game().Continue())
}

func TestHooksCopyObjectsInAndOut(t *testing.T) {
	runWithObjects(t, savepoint.Config{}, func(f *fixture, o *ownObjects, _ *savepoint.Player) {
		o.game, o.places[0] = 1, 2
		f.flushed(f.game().Save("slot"))
		f.flushed(f.game().Checkpoint())
		f.ok(f.Runtime.Report(f.Context(), platform.Background))
		mustMatch(f, o.causes, []event.Cause{event.Request, event.Checkpoint, event.Lifecycle})
		f.resume(o)
		mustMatch(f, []any{o.game, o.places[0], o.level}, []any{1, 2, "cave"})
	})
}

func TestTheHookRunsBeforeTheTestForChanges(t *testing.T) {
	runWithObjects(t, savepoint.Config{}, func(f *fixture, o *ownObjects, _ *savepoint.Player) {
		f.frames(time.Minute)
		mustMatch(f, o.causes, []event.Cause{event.Timer})
		mustMatch(f, f.savesEnded(event.Timer)+len(eventsOf[event.Saved](f)), 0)
		o.places[0] = 2
		f.frames(11 * time.Second)
		mustMatch(f, len(eventsOf[event.Saved](f)), 1)
		o.game = 1
		f.frames(time.Minute)
		f.resume(o)
		mustMatch(f, []int{o.game, o.places[0]}, []int{1, 2})
	})
}

func TestSavesWaitForPollAndSaySo(t *testing.T) {
	runWithObjects(t, savepoint.Config{}, func(f *fixture, o *ownObjects, p *savepoint.Player) {
		slot, profile := f.game().Save("slot"), p.Save()
		f.pass(30 * time.Second)
		f.is(slot.Err(), savepoint.ErrPending)
		f.is(profile.Err(), savepoint.ErrPending)
		mustMatch(f, []int{len(o.causes), f.diagnosed(event.PollMissing)}, []int{0, 1})
		f.Runtime.Poll()
		f.done(slot)
		f.done(profile)
	})
}

func TestAFailingHookFailsThatSaveAndChangesNothing(t *testing.T) {
	runWithObjects(t, savepoint.Config{}, func(f *fixture, o *ownObjects, _ *savepoint.Player) {
		refusal := errors.New("not now")
		o.game = 1
		for want, hook := range map[error]func(*savepoint.State) error{
			refusal:                   func(*savepoint.State) error { return refusal },
			savepoint.ErrInvalidInput: func(*savepoint.State) error { panic("oops") },
		} {
			o.beforeSave = hook
			save := f.game().Save("slot")
			f.Runtime.Poll()
			f.fails(save, want)
			f.has(f.game(), 0)
		}
		o.beforeSave = nil
		f.flushed(f.game().Save("slot"))
	})
}

func TestAHookAtCloseStillReachesPlayersAndSettings(t *testing.T) {
	runWithObjects(t, savepoint.Config{}, func(f *fixture, o *ownObjects, p *savepoint.Player) {
		nothing := func(*savepoint.State) error { return nil }
		o.game, o.places[0] = 1, 2
		o.beforeSave = func(s *savepoint.State) error {
			_, err := s.With(p)
			return errors.Join(err, p.View(nothing), f.Runtime.Settings().View(nothing), f.game().View(nothing))
		}
		f.close()
		f.is(p.View(nothing), savepoint.ErrClosed)
		f.resume(o)
		mustMatch(f, []int{o.game, o.places[0]}, []int{1, 2})
	})
}

func TestAHookCanDescribeTheSaveThatItRunsFor(t *testing.T) {
	runWithObjects(t, savepoint.Config{}, func(f *fixture, o *ownObjects, _ *savepoint.Player) {
		o.beforeSave = func(*savepoint.State) error {
			f.game().SetLocation("By the lake")
			f.game().HoldThumbnail([]byte("lake"))
			return nil
		}
		f.flushed(f.game().Save("slot"))
		mustMatch(f, []any{f.newestSlot().Location, f.newestSlot().HasThumbnail}, []any{"By the lake", true})
	})
}

func TestAMomentFromThePlatformRunsHooksAtTheGamesNextPoll(t *testing.T) {
	o := &ownObjects{}
	untimed := savepoint.Config{Profiles: savepoint.ProfileConfig{Autosave: -1}}
	runOnConsole(t, o.hook(untimed), adaAndBob, func(f *fixture, box *console.Console) {
		f.Runtime.Join(savepoint.LocalUser(0))
		f.Runtime.Join(savepoint.LocalUser(1))
		f.flushed(f.game().New("cave"))
		o.game, o.places = 1, [2]int{2, 3}
		result := make(chan error)
		go func() { result <- box.Report(f.Context(), platform.Background) }()
		f.pass(time.Second)
		mustMatch(f, len(o.causes), 0)
		f.Runtime.Poll()
		f.ok(<-result)
		f.resume(o)
		f.flushed(f.Runtime.Join(savepoint.LocalUser(1)).Loaded())
		mustMatch(f, []int{o.game, o.places[0], o.places[1]}, []int{1, 2, 3})
	})
}

func TestTheNextProfilesObjectsNeverReachTheLastProfile(t *testing.T) {
	for name, change := range map[string]func(*fixture, *savepoint.Player, string){
		"switch":  func(_ *fixture, p *savepoint.Player, key string) { p.UseProfile(key) },
		"discard": func(_ *fixture, p *savepoint.Player, key string) { p.Save(); p.UseProfileWithoutSaving(key) },
		"rejoin": func(f *fixture, p *savepoint.Player, key string) {
			p.Leave()
			f.Runtime.Join(savepoint.LocalUser(0).Using(key))
		},
	} {
		t.Run(name, func(t *testing.T) {
			runWithObjects(t, underNames, func(f *fixture, o *ownObjects, p *savepoint.Player) {
				old, other := p.Key(), f.createNamed("Other")
				o.places[0] = 5
				f.flushed(p.Save())
				// A slow request keeps the old profile's actor from its release.
				release := f.stallDisk(func(call crashfs.Call) bool { return strings.Contains(call.Path, "history") })
				if name != "switch" {
					p.Pin("none", true)
				}
				change(f, p, other)
				f.frames(3 * time.Second)
				release()
				f.frames(3 * time.Second)
				mustMatch(f, o.places[0], 0)
				f.flushed(f.Runtime.Join(savepoint.LocalUser(1).Using(old)).Loaded())
				mustMatch(f, o.places[1], 5)
			})
		})
	}
}

func TestOnePersonsObjectsNeverReachTheNext(t *testing.T) {
	o := &ownObjects{}
	runOnConsole(t, o.hook(savepoint.Config{}), []string{"ada"}, func(f *fixture, box *console.Console) {
		p := f.Runtime.Join(savepoint.LocalUser(0))
		f.flushed(p.Loaded())
		o.places[0] = 5
		save := p.Save()
		synctest.Wait()
		box.SignIn(0, "bob")
		f.frames(time.Minute)
		f.fails(save, savepoint.ErrSignedOut)
		f.has(p, 0)
		mustMatch(f, o.places[0], 0)
	})
}

func TestQuestionsDoNotHangOnThePollThatTheyHoldUp(t *testing.T) {
	runWithObjects(t, underNames, func(f *fixture, _ *ownObjects, p *savepoint.Player) {
		ctx, cancel := context.WithTimeout(f.Context(), time.Minute)
		defer cancel()
		use := p.UseProfile(f.createNamed("Other"))
		profiles, err := f.Runtime.Profiles(0).List(ctx)
		f.ok(err)
		mustMatch(f, len(profiles), 2)
		_, err = f.game().CurrentSlot(ctx) // whose it is depends on the switch
		f.is(err, savepoint.ErrBusy)
		f.flushed(use)
	})
}

func TestAQuitWaitsForTheAutosaveOfLeavingPlay(t *testing.T) {
	runWithObjects(t, savepoint.Config{}, func(f *fixture, o *ownObjects, _ *savepoint.Player) {
		o.game = 1
		time.AfterFunc(time.Second, f.stallDisk(isWrite))
		f.game().OpenLevel("title")
		f.ok(f.Runtime.Report(f.Context(), platform.Quit))
		mustMatch(f, f.savesEnded(event.Leave), 1)
		f.resume(o)
		mustMatch(f, o.game, 1)
	})
}

func TestLeavingPlayObeysTheBlocksOfItsOwnTime(t *testing.T) {
	runWithObjects(t, savepoint.Config{}, func(f *fixture, o *ownObjects, _ *savepoint.Player) {
		g := f.game()
		o.game = 1
		leave := g.OpenLevel("title")
		release := g.BlockSaves("menu")
		f.flushed(leave)
		release()
		f.flushed(g.Continue())
		o.game = 2
		g.SetAutosave(false)
		g.OpenLevel("title")
		g.SetAutosave(true)
		f.flushed(g.Continue())
		mustMatch(f, o.game, 1)
	})
}

func TestABlockBeforeThePollOnlyPutsOffAnAutosave(t *testing.T) {
	runWithObjects(t, savepoint.Config{}, func(f *fixture, o *ownObjects, _ *savepoint.Player) {
		o.game = 1
		f.pass(time.Minute)
		release := f.game().BlockSaves("fight")
		f.frames(time.Second)
		mustMatch(f, f.savesEnded(event.Timer), 0)
		release()
		f.frames(time.Second)
		mustMatch(f, f.savesEnded(event.Timer), 1)
	})
}

func TestTravelWithoutAGameRunsNoHook(t *testing.T) {
	o := &ownObjects{}
	run(t, o.hook(savepoint.Config{}), func(f *fixture) {
		travel := f.game().Travel("cave")
		f.Runtime.Poll()
		f.fails(travel, savepoint.ErrNoGame)
		mustMatch(f, o.level, "")
	})
}

func TestAWorldsHooksCopyItsObjectsInAndOut(t *testing.T) {
	chests := map[string]int{}
	run(t, savepoint.Config{Hooks: savepoint.Hooks{
		BeforeWorldSave: func(w *savepoint.World, s *savepoint.State, _ event.Cause) error {
			gold.Set(s, chests[w.Name()])
			return nil
		},
		AfterWorldLoad: func(w *savepoint.World, s *savepoint.State) error {
			chests[w.Name()] = gold.Get(s)
			return nil
		},
	}}, func(f *fixture) {
		f.flushed(f.Runtime.OpenWorld("cave").Loaded())
		chests["cave"] = 4
		f.frames(11 * time.Second)
		f.crash()
		clear(chests)
		f.flushed(f.Runtime.OpenWorld("cave").Loaded())
		mustMatch(f, chests["cave"], 4)
	})
}

func TestLoadingOnePartKeepsWhatTheObjectsHoldOfTheOthers(t *testing.T) {
	runWithObjects(t, savepoint.Config{Game: savepoint.Schema{gold, diary}}, func(f *fixture, o *ownObjects, _ *savepoint.Player) {
		o.game = 1
		f.flushed(f.game().Save("slot"))
		o.game = 2
		f.flushed(f.game().LoadParts("slot", diary))
		mustMatch(f, o.game, 2)
		f.flushed(f.game().LoadParts("slot", gold))
		mustMatch(f, o.game, 1)
	})
}
