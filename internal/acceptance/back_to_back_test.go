package acceptance

import (
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/platform/console"
)

func TestContinueFirstTriesTheSaveThatIsOwed(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		g := f.beginWith(1)
		f.done(g.Save("old"))
		f.give(g, 30)
		mend := f.failDisk(crashfs.ErrFull, isWrite)
		f.done(g.OpenLevel("title"))
		f.pass(10*time.Minute + time.Second) // by now the retries are far apart
		mend()
		f.continuesWith(30)
	})
}

func TestASaveByHandKeepsTheRunThatItReplaces(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		f.done(f.game().StartRun("Slot 1", "pit"))
		f.saveGold("Slot 1", 900)
		g := f.beginWith(3)
		f.done(g.Save("Slot 1"))
		versions, err := g.History(f.Context(), "Slot 1")
		f.ok(err)
		mustMatch(f, len(versions), 1)
		f.done(g.Restore("Slot 1", versions[0].ID))
		f.slotHolds("Slot 1", 900)
	})
}

func TestWhenTheFirstPlayerDropsOutTheOthersPlayOnInThatGame(t *testing.T) {
	for _, comesBack := range []bool{false, true} {
		run(t, underNames, func(f *fixture) {
			ann, bea := f.localUser(0), f.localUser(1)
			f.done(f.beginWith(900).Save("Slot 1"))
			annKey, beaKey, g := ann.Key(), bea.Key(), f.beginWith(1)
			if f.done(ann.Leave()); comesBack {
				f.join(savepoint.LocalUser(0).Using(annKey))
			}
			f.saveGold("Slot 1", 2)
			f.slotHolds("Slot 1", 2)
			if versions, err := g.History(f.Context(), "Slot 1"); err != nil || len(versions) != 1 {
				f.Fatalf("the owner's own save is not kept: %v, %v", versions, err)
			}
			f.give(g, 3)
			f.done(g.Checkpoint())
			f.continuesWith(3)
			f.give(g, 4)
			f.restart()
			p := f.join(savepoint.LocalUser(0).Using(annKey))
			f.continuesWith(4)
			f.done(p.UseProfile(beaKey))
			f.fails(f.game().Continue(), savepoint.ErrNotFound)
		})
	}
}

func TestWhatWasAskedBehindAFailedSwitchDoesNotReachTheOldProfile(t *testing.T) {
	run(t, underNames, func(f *fixture) {
		ann, bea, g := f.localUser(0), f.createNamed("Bea"), f.beginWith(1)
		f.done(g.Save("Slot 1"))
		f.give(ann, 5)
		gate := make(chan struct{})
		mend := f.failDisk(crashfs.ErrFull, func(call crashfs.Call) bool {
			<-gate
			return isWrite(call)
		})
		use, deleted, reset := ann.UseProfile(bea), g.Delete("Slot 1"), ann.Reset()
		close(gate)
		f.fails(use, savepoint.ErrLowStorage)
		f.fails(deleted, savepoint.ErrBusy)
		f.fails(reset, savepoint.ErrBusy)
		mend()
		f.has(ann, 5)
		f.slotHolds("Slot 1", 1)
		f.done(g.Delete("Slot 1"))
	})
}

func TestARunEndsWithItsRewardsAheadOfALaterLeaveOrSwitch(t *testing.T) {
	for name, then := range map[string]func(*fixture, *savepoint.Player){
		"leave":   func(_ *fixture, p *savepoint.Player) { p.Leave() },
		"discard": func(_ *fixture, p *savepoint.Player) { p.LeaveWithoutSaving() },
		"switch": func(f *fixture, p *savepoint.Player) {
			key, _ := f.Runtime.Profiles(0).Create("Other")
			p.UseProfile(key)
		},
	} {
		t.Run(name, func(t *testing.T) {
			runWithObjects(t, underNames, func(f *fixture, o *ownObjects, p *savepoint.Player) {
				key := p.Key()
				f.flushed(f.game().StartRun("run", "pit"))
				end := f.game().EndRun(func(s *savepoint.State) error {
					profile, err := s.With(p)
					if err != nil {
						return err
					}
					return giveGold(100)(profile)
				})
				then(f, p)
				f.pass(time.Second)
				f.restart()
				f.ok(end.Err())
				f.flushed(f.Runtime.Join(savepoint.LocalUser(0).Using(key)).Loaded())
				mustMatch(f, o.places[0], 100)
				f.fails(f.game().Load("run"), savepoint.ErrRunEnded)
			})
		})
	}
}

func TestAWarnedSignOutWaitsOutATravelAndSaves(t *testing.T) {
	o := &ownObjects{}
	runOnConsole(t, o.hook(savepoint.Config{}), []string{"ada"}, func(f *fixture, box *console.Console) {
		f.Runtime.Join(savepoint.LocalUser(0))
		f.flushed(f.game().New("cave"))
		o.game = 5
		f.game().Travel("forest")
		result := make(chan error, 1)
		go func() { result <- box.WarnAndSignOut(f.Context(), 0) }()
		f.frames(3 * time.Second)
		f.ok(<-result)
		box.SignIn(0, "ada")
		o.game = 0
		f.flushed(f.game().Continue())
		mustMatch(f, o.game, 5)
	})
}

func TestARunDoesNotEndInAnotherPlayersLedger(t *testing.T) {
	run(t, savepoint.Config{Slots: savepoint.SlotConfig{LedgerInProfile: true}}, func(f *fixture) {
		first := f.localUser(0)
		f.localUser(1)
		f.done(f.game().StartRun("run", "pit"))
		f.done(first.Leave())
		f.fails(f.game().EndRun(nil), savepoint.ErrInvalidInput)
		f.localUser(0)
		f.done(f.game().EndRun(nil))
	})
}

func TestTheNextPersonAtAPlaceGetsTheirOwnProviderAccount(t *testing.T) {
	config := savepoint.Config{ProfileKeys: savepoint.ByProvider}
	config.Profiles.Provider = func(_ int, person string) string { return "account:" + person }
	run(t, config, func(f *fixture) {
		f.done(f.Runtime.SignIn(0, "ann"))
		p := f.localUser(0)
		f.give(p, 5)
		f.done(f.Runtime.SignIn(0, "bob"))
		mustMatch(f, p.Key(), "account:bob")
		f.has(p, 0)
		f.done(f.Runtime.SignIn(0, "ann"))
		f.has(p, 5)
	})
}
