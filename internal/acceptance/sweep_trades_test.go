package acceptance

import (
	"errors"
	"slices"
	"testing"

	"github.com/savepoint-runtime/savepoint"
)

// sweepOfGold sweeps a move among ann, bob and the cave, who have 10 each. They
// must end with one of the outcomes, and with the last once it is acknowledged.
func sweepOfGold(t *testing.T, move func(f *fixture, ann, bob *savepoint.Player, cave *savepoint.World) error, outcomes ...[3]int) {
	t.Parallel()
	sweep{
		config: serverConfig(),
		prepare: func(f *fixture) func() error {
			ann, bob, cave := f.fundedAccount("ann", 10), f.fundedAccount("bob", 10), f.room("cave")
			f.give(cave, 10)
			f.done(cave.Save())
			f.done(ann.Enter(cave))
			f.done(bob.Enter(cave))
			return func() error { return move(f, ann, bob, cave) }
		},
		check: func(f *fixture, acknowledged bool) {
			got := [3]int{get(f, f.account("ann"), gold), get(f, f.account("bob"), gold), get(f, f.room("cave"), gold)}
			unfinished := got == [3]int{10, 10, 10} || slices.Contains(outcomes, got)
			if got != outcomes[len(outcomes)-1] && (acknowledged || !unfinished) {
				f.Errorf("ann, bob and the cave have %v; acknowledged: %t", got, acknowledged)
			}
		},
	}.run(t)
}

func TestTradeThenLeaveIsConservedThroughEveryFault(t *testing.T) {
	sweepOfGold(t, func(f *fixture, ann, bob *savepoint.Player, _ *savepoint.World) error {
		trade := payGold(f.Runtime, ann, bob, 1)
		return errors.Join(f.wait(bob.Leave()), f.wait(trade))
	}, [3]int{9, 11, 10})
}

func TestChestMovesAreConservedThroughEveryFault(t *testing.T) {
	sweepOfGold(t, func(f *fixture, ann, bob *savepoint.Player, cave *savepoint.World) error {
		f.ok(depositGold(cave, 3, ann))
		f.ok(depositGold(cave, -2, bob))
		left := f.wait(bob.Leave())
		f.ok(depositGold(cave, 1, ann))
		return errors.Join(left, f.wait(ann.Save()))
	}, [3]int{7, 12, 11}, [3]int{6, 12, 12})
}

func TestMailIsSentAndAppliedOnceThroughEveryFault(t *testing.T) {
	sweepOfGold(t, func(f *fixture, ann, bob *savepoint.Player, _ *savepoint.World) error {
		f.ok(postGold(f.Runtime, ann, "bob", 4))
		sent := f.wait(ann.Save())
		f.ok(f.Runtime.Flush(f.Context()))
		return errors.Join(sent, f.wait(bob.Leave()))
	}, [3]int{6, 14, 10})
}
