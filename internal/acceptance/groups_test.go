package acceptance

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/storage/folder"
)

func TestTransactIsDurableWhenItsOpEnds(t *testing.T) {
	onBothStores(t, serverConfig(), func(f *fixture) {
		ann, cave := f.fundedAccount("ann", 10), f.room("cave")
		op := payGold(f.Runtime, ann, cave, 4)
		f.has(cave, 4) // it has run by the time it returns
		f.done(op)
		f.crash()
		f.has(f.account("ann"), 6)
		f.has(f.room("cave"), 4)
	})
}

func TestTransactThatFailsOrPanicsChangesNobody(t *testing.T) {
	onBothStores(t, serverConfig(), func(f *fixture) {
		ann, bob, refusal := f.account("ann"), f.account("bob"), errors.New("too poor")
		trade := func(end func() error) *savepoint.Op {
			return f.Runtime.Transact(func(tx *savepoint.Tx) error {
				gold.Set(tx.Of(ann), 1)
				gold.Set(tx.Of(bob), 1)
				return end()
			}, ann, bob, ann)
		}
		f.fails(trade(func() error { return refusal }), refusal)
		func() {
			defer func() { f.is(recover().(error), refusal) }()
			trade(func() error { panic(refusal) })
		}()
		f.done(bob.Leave())
		f.fails(trade(func() error { return nil }), savepoint.ErrClosed)
		f.fails(payGold(f.Runtime, ann, nil, 1), savepoint.ErrInvalidInput)
		f.has(ann, 0)
		f.has(f.account("bob"), 0)
		f.give(ann, 2)
	})
}

func TestTransactReportsAFailedSaveAndTheTradeLandsOnceLater(t *testing.T) {
	run(t, serverConfig(), func(f *fixture) {
		ann, bob := f.fundedAccount("ann", 10), f.account("bob")
		mend := f.failDisk(crashfs.ErrIO, isWrite)
		f.fails(payGold(f.Runtime, ann, bob, 4), savepoint.ErrStorageFailed)
		mend()
		f.pass(time.Minute)
		f.crash()
		f.has(f.account("ann"), 6)
		f.has(f.account("bob"), 4)
	})
}

// A deadlock here ends in the test's time limit, with every goroutine's stack.
func TestNoOrderOfTransactWithAndEnterDeadlocksOrLosesGold(t *testing.T) {
	config := serverConfig()
	config.Profiles.Autosave = 10 * time.Millisecond
	onBothStores(t, config, func(f *fixture) {
		f.done(f.game().New("field"))
		worlds := []*savepoint.World{f.room("cave"), f.room("town")}
		var players []*savepoint.Player
		for i := range 4 {
			players = append(players, f.account(fmt.Sprint(i)))
		}
		var crowd sync.WaitGroup
		for seed := range uint64(8) {
			random := rand.New(rand.NewPCG(seed, 0))
			crowd.Go(func() {
				for range 1500 {
					if err := mingle(f.Runtime, random, worlds, players); err != nil && !errors.Is(err, savepoint.ErrInvalidInput) {
						f.Error(err)
					}
				}
			})
		}
		crowd.Wait()
		f.crash()
		total := get(f, f.room("cave"), gold) + get(f, f.room("town"), gold)
		for i := range players {
			total += f.storedGold(fmt.Sprint(i))
		}
		if total != 0 {
			f.Fatalf("%d gold was made", total)
		}
	})
}

// mingle makes one call on some holders, in a random order.
func mingle(rt *savepoint.Runtime, random *rand.Rand, worlds []*savepoint.World, players []*savepoint.Player) error {
	order, w := random.Perm(len(players)), random.IntN(2)
	a, b := players[order[0]], players[order[1]]
	switch random.IntN(6) {
	case 0:
		payGold(rt, a, b, 1)
	case 1:
		rt.Transact(func(tx *savepoint.Tx) error {
			*gold.Edit(tx.Of(b))--
			*gold.Edit(tx.Of(worlds[w]))++
			a.Enter(worlds[w])
			return nil
		}, b, worlds[w], a, worlds[1-w])
	case 2:
		a.Enter(worlds[w])
	case 3:
		return rt.Game().Update(func(s *savepoint.State) error {
			from, err := s.With(a)
			to, other := s.With(b)
			if err = errors.Join(err, other); err == nil {
				*gold.Edit(from)--
				*gold.Edit(to)++
			}
			return err
		})
	default:
		return depositGold(worlds[w], 1, a, b)
	}
	return nil
}

// chainOfGroups joins ann, the cave and bob by two Updates, and saves nothing.
func chainOfGroups(f *fixture) (ann *savepoint.Player, cave *savepoint.World) {
	ann, cave = f.account("ann"), f.room("cave")
	bob := f.account("bob")
	f.done(ann.Enter(cave))
	f.done(bob.Enter(cave))
	f.ok(depositGold(cave, 1, ann))
	f.ok(depositGold(cave, 2, bob))
	return ann, cave
}

func wantChainStored(f *fixture) {
	f.Helper()
	f.crash()
	f.has(f.account("ann"), -1)
	f.has(f.account("bob"), -2)
	f.has(f.room("cave"), 3)
}

func TestAnyMemberCommitsItsWholeGroupAtOnce(t *testing.T) {
	for name, commit := range map[string]func(*savepoint.Player, *savepoint.World) *savepoint.Op{
		"save":    func(p *savepoint.Player, _ *savepoint.World) *savepoint.Op { return p.Save() },
		"leave":   func(p *savepoint.Player, _ *savepoint.World) *savepoint.Op { return p.Leave() },
		"discard": func(p *savepoint.Player, _ *savepoint.World) *savepoint.Op { return p.LeaveWithoutSaving() },
		"move":    func(p *savepoint.Player, _ *savepoint.World) *savepoint.Op { return p.Enter(nil) },
		"close":   func(_ *savepoint.Player, w *savepoint.World) *savepoint.Op { return w.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			onBothStores(t, serverConfig(), func(f *fixture) {
				f.give(f.account("bystander"), 1)
				f.done(commit(chainOfGroups(f)))
				if s := f.Runtime.Stats(); s.Commits != 1 || s.Records != 3 {
					f.Fatalf("%d commits of %d records", s.Commits, s.Records)
				}
				wantChainStored(f)
			})
		})
	}
}

func TestMoveWaitsForAGroupThatIsBeingWritten(t *testing.T) {
	run(t, serverConfig(), func(f *fixture) {
		ann, cave := chainOfGroups(f)
		release := f.stallDisk(isWrite)
		cave.Save()
		f.pass(time.Second)
		move := ann.Enter(nil)
		f.pass(time.Second)
		f.is(move.Err(), savepoint.ErrPending)
		release()
		f.done(move)
		wantChainStored(f)
	})
}

func TestGroupHasOneTimedSaveForAll(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		cave := f.room("cave")
		var players []*savepoint.Player
		for i := range 20 {
			players = append(players, f.account(fmt.Sprint(i)))
			f.done(players[i].Enter(cave))
		}
		for range 1000 {
			f.ok(depositGold(cave, 1, players...))
			f.pass(100 * time.Millisecond)
			if age := f.Runtime.Stats().OldestUnsaved; age > 11*time.Second {
				f.Fatalf("a change has waited %v", age)
			}
		}
		if commits := f.Runtime.Stats().Commits; commits < 10 || commits > 11 {
			f.Fatalf("%d commits in 100 s, want one each 10 s", commits)
		}
	})
}

func TestHoldersInDifferentStoragesCannotBeGrouped(t *testing.T) {
	runUnopened(t, serverConfig(), func(f *fixture) {
		f.Configure = func(c *savepoint.Config) { c.Storage = folder.PerUser("saves") }
		f.open()
		f.done(f.Runtime.SignIn(0, "ann"))
		ann, cave := f.join(savepoint.LocalUser(0)), f.room("cave")
		f.done(ann.Enter(cave))
		f.fails(payGold(f.Runtime, ann, cave, 1), savepoint.ErrInvalidInput)
		f.is(depositGold(cave, 1, ann), savepoint.ErrInvalidInput)
		f.is(postGold(f.Runtime, ann, "bob", 1), savepoint.ErrInvalidInput)
		f.has(ann, 0)
		f.has(cave, 0)
	})
}

func TestGameJoinsNoGroup(t *testing.T) {
	onBothStores(t, serverConfig(), func(f *fixture) {
		f.done(f.game().New("field"))
		f.done(f.game().Save("one"))
		ann, bob := f.account("ann"), f.account("bob")
		f.ok(depositGold(f.game(), 1, ann, bob))
		f.done(ann.Save())
		f.crash()
		f.done(f.game().Load("one"))
		f.has(f.game(), 0)
		f.has(f.account("bob"), -1)
	})
}

func TestRestoreOfOneMemberNamesTheOthers(t *testing.T) {
	config := serverConfig()
	config.History.Gap = -1
	onBothStores(t, config, func(f *fixture) {
		ann := f.fundedAccount("ann", 10)
		f.done(payGold(f.Runtime, ann, f.account("bob"), 4))
		versions, err := ann.History(f.Context())
		f.ok(err)
		f.done(ann.Restore(versions[0].ID))
		f.has(ann, 10)
		if with := awaitEvent[event.Restored](f).CommittedWith; !slices.Equal(with, []string{"bob"}) {
			f.Fatalf("the event names %q", with)
		}
	})
}

func TestFallbackOfOneMemberNamesTheOthers(t *testing.T) {
	run(t, serverConfig(), func(f *fixture) {
		f.fundedAccount("ann", 10)
		f.restart()
		f.done(payGold(f.Runtime, f.account("ann"), f.account("bob"), 4))
		f.close()
		f.Disk.Damage(f.files("ann")[1], -1)
		f.open()
		f.has(f.account("ann"), 10)
		if with := awaitEvent[event.Recovered](f).CommittedWith; !slices.Equal(with, []string{"bob"}) {
			f.Fatalf("the event names %q", with)
		}
	})
}

func TestAGroupWithAMemberThatCannotBeEncodedIsNotWrittenApart(t *testing.T) {
	config := serverConfig()
	config.Profile = savepoint.Schema{gold, temper}
	run(t, config, func(f *fixture) {
		ann, bob := f.fundedAccount("ann", 5), f.fundedAccount("bob", 0)
		f.provoke(bob, true)
		f.fails(payGold(f.Runtime, ann, bob, 5), savepoint.ErrInvalidInput)
		f.give(ann, 1)
		f.fails(ann.Save(), savepoint.ErrInvalidInput)
		mustMatch(f, f.Runtime.Stats().Commits, 2)
		f.provoke(bob, false)
		f.done(ann.Save())
		f.crash()
		f.has(f.account("ann"), 1)
		f.has(f.account("bob"), 5)
	})
}

func TestWithGivesOneStateForAPlayerAndNoneToAnotherPlayer(t *testing.T) {
	run(t, serverConfig(), func(f *fixture) {
		cave, ann, bob := f.room("cave"), f.account("ann"), f.account("bob")
		f.done(ann.Enter(cave))
		f.ok(depositGold(cave, 1, ann, ann))
		f.has(ann, -2)
		f.is(depositGold(bob, 1, ann), savepoint.ErrInvalidInput)
		f.fails(f.Runtime.Transact(func(tx *savepoint.Tx) error {
			_, err := tx.Of(cave).With(ann)
			return err
		}, cave), savepoint.ErrInvalidInput)
	})
}
