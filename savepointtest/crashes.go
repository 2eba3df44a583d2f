package savepointtest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
)

// Trial is a game's own actions and invariant, for [RandomCrashes]. Its functions
// get the test of the run that they are part of.
type Trial struct {
	// Setup, unless nil, runs on the empty disk. All that it does is saved.
	Setup func(t *testing.T, m *Machine)
	// Actions are chosen from at random. Each joins the players that it needs, since
	// the runtime may be new, and takes its choices from random.
	Actions []func(t *testing.T, m *Machine, random *rand.Rand)
	// Invariant runs after each crash, and returns what is wrong with the saves.
	Invariant func(t *testing.T, m *Machine) error
	// Runs (20) start from an empty disk each, and have Crashes (5) power cuts each.
	Runs, Crashes int
}

// RandomCrashes plays a trial's actions on a [Machine], in virtual time, and cuts
// the power at random calls to the disk, so also in the middle of a save. What was
// not synced then lands, vanishes or turns to garbage, sector by sector.
//
// Each run is a subtest, named for the seed of its choices. Call it outside
// synctest.Test, which it uses itself.
func RandomCrashes(t *testing.T, config savepoint.Config, trial Trial) {
	t.Helper()
	if len(trial.Actions) == 0 || trial.Invariant == nil || trial.Runs < 0 || trial.Crashes < 0 {
		t.Fatal("savepointtest: a Trial needs Actions and an Invariant, and no negative count")
	}
	for seed := range cmp.Or(trial.Runs, 20) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { must(t, trial.run(t, config, uint64(seed))) })
		})
	}
}

func (trial Trial) run(t *testing.T, config savepoint.Config, seed uint64) error {
	m, random := Open(t, config), rand.New(rand.NewPCG(seed, 0))
	if trial.Setup != nil {
		trial.Setup(t, m)
		m.Restart()
	}
	for crash := range cmp.Or(trial.Crashes, 5) {
		played := trial.playUntilCut(t, m, random)
		m.boot()
		if err := trial.Invariant(t, m); err != nil {
			return fmt.Errorf("after crash %d, which ended the actions %v: %w", crash+1, played, err)
		}
	}
	return nil
}

// Between two crashes there are at most so many calls to the disk, and actions.
const mostCalls, mostActions = 60, 40

// playUntilCut returns the numbers of the actions that it ran. The disk is copied
// at the moment of the cut, and the action that is under way ends on the original.
// So no action has to cope with a machine that dies under it.
func (trial Trial) playUntilCut(t *testing.T, m *Machine, random *rand.Rand) (played []int) {
	disk := m.rig.Disk
	var callsLeft atomic.Int64
	var atCut atomic.Pointer[crashfs.FS]
	callsLeft.Store(1 + random.Int64N(mostCalls))
	disk.SetHook(func(call crashfs.Call) error {
		if callsLeft.Add(-1) == 0 {
			atCut.Store(disk.Clone())
		}
		return m.failIfAsked(call)
	})
	for atCut.Load() == nil && len(played) < mostActions {
		action := random.IntN(len(trial.Actions))
		played = append(played, action)
		trial.Actions[action](t, m, random)
		if random.IntN(3) == 0 {
			time.Sleep(time.Duration(random.Int64N(int64(time.Minute)))) // autosaves fall due
		}
		synctest.Wait()
		m.Poll()
	}
	atCut.CompareAndSwap(nil, disk.Clone())
	m.rig.Kill()
	m.rig.Disk = atCut.Load().PowerCut(random.Uint64())
	return played
}
