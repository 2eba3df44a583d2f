package acceptance

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
)

func TestAProfilesFailingHookFailsTheSaveOfWhatItsStateHeld(t *testing.T) {
	refusal := errors.New("not now")
	run(t, savepoint.Config{Hooks: savepoint.Hooks{BeforeProfileSave: func(_ *savepoint.Player, s *savepoint.State, _ event.Cause) error {
		gold.Set(s, 99)
		return refusal
	}}}, func(f *fixture) {
		p := f.account("ann")
		f.give(p, 1)
		save := p.Save()
		f.frames(time.Second)
		f.is(save.Err(), refusal)
		f.is(eventsOf[event.Saved](f)[0].Err, refusal)
		f.crash()
		f.has(f.account("ann"), 1)
	})
}

func TestANewGameWhoseHookFailsLeavesTheOldOne(t *testing.T) {
	missing := errors.New("no such level")
	run(t, savepoint.Config{Hooks: savepoint.Hooks{AfterGameLoad: func(_ *savepoint.State, level string) error {
		return map[string]error{"void": missing}[level]
	}}}, func(f *fixture) {
		f.flushed(f.game().New("cave"))
		f.give(f.game(), 1)
		begin := f.game().New("void")
		f.frames(time.Second)
		f.is(begin.Err(), missing)
		f.has(f.game(), 1)
		mustMatch(f, f.game().Level(), "cave")
	})
}

func TestAPanicInAnAfterLoadHookFailsThatLoadAlone(t *testing.T) {
	broken := false
	show := func() {
		if broken {
			panic("oops")
		}
	}
	run(t, savepoint.Config{Hooks: savepoint.Hooks{
		AfterGameLoad:    func(*savepoint.State, string) error { show(); return nil },
		AfterProfileLoad: func(*savepoint.Player, *savepoint.State) error { show(); return nil },
	}}, func(f *fixture) {
		g := f.game()
		f.flushed(g.New("cave"))
		f.saveGold("slot", 1)
		f.give(g, 2)
		broken = true
		load, p := g.Load("slot"), f.Runtime.Join(savepoint.Account("ann"))
		f.frames(time.Second)
		f.is(load.Err(), savepoint.ErrInvalidInput)
		f.is(p.Loaded().Err(), savepoint.ErrInvalidInput)
		f.is(setGold(p, 1), savepoint.ErrInvalidInput)
		f.has(g, 2)
		broken = false
		f.flushed(g.Load("slot"))
		f.has(g, 1)
		f.flushed(p.Reload())
		f.give(p, 1)
	})
}

func TestObjectsThatMissedALetterAreNotDroppedUnseen(t *testing.T) {
	refusal := errors.New("not now")
	for name, then := range map[string]func(*fixture, purses, *savepoint.Player){
		"leave": func(f *fixture, _ purses, ann *savepoint.Player) {
			left := ann.Leave()
			f.frames(time.Second)
			f.fails(left, refusal)
		},
		"close": func(f *fixture, _ purses, _ *savepoint.Player) { f.is(f.Runtime.Close(f.Context()), refusal) },
		"reload": func(f *fixture, o purses, ann *savepoint.Player) {
			f.flushed(ann.Reload())
			mustMatch(f, o[ann], 7)
			f.ok(f.Runtime.Health())
		},
	} {
		t.Run(name, func(t *testing.T) {
			o, failOnce := purses{}, false
			config := o.hook(serverConfig())
			fill := config.Hooks.AfterProfileLoad
			config.Hooks.AfterProfileLoad = func(p *savepoint.Player, s *savepoint.State) error {
				if failOnce {
					failOnce = false
					return refusal
				}
				return fill(p, s)
			}
			run(t, config, func(f *fixture) {
				ann := f.hookedAccount("ann")
				failOnce = true
				f.done(goldMail.Send(f.Runtime, "ann", 7))
				f.frames(5 * time.Second)
				f.is(f.Runtime.Health(), refusal)
				o[ann] = 500
				then(f, o, ann)
				f.pass(time.Second)
				f.crash()
				ann = f.hookedAccount("ann")
				mustMatch(f, o[ann], 7)
				versions, err := ann.History(f.Context())
				f.ok(err)
				kept := slices.IndexFunc(versions, func(v savepoint.Version) bool { return v.Reason == "reverted" })
				if kept < 0 {
					f.Fatal("what the objects had gained is not in history")
				}
				f.flushed(ann.Restore(versions[kept].ID))
				mustMatch(f, o[ann], 500)
			})
		})
	}
}

// A second hook could run after the discard, and put the objects back into the state.
func TestLeavingWithoutSavingRunsNoHookButThatOfAnEarlierSave(t *testing.T) {
	hooks := 0
	run(t, savepoint.Config{Hooks: savepoint.Hooks{BeforeProfileSave: func(_ *savepoint.Player, s *savepoint.State, _ event.Cause) error {
		hooks++
		gold.Set(s, hooks)
		return nil
	}}}, func(f *fixture) {
		p := f.account("ann")
		f.pass(0)
		saved, left := p.Save(), p.LeaveWithoutSaving()
		f.frames(time.Second)
		f.ok(errors.Join(saved.Err(), left.Err()))
		mustMatch(f, hooks, 1)
		mustMatch(f, f.storedGold("ann"), 1)
	})
}
