package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/anishathalye/porcupine"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

const (
	racers       = 4
	raceAccounts = 3
	raceSlots    = 3
)

// race is goroutines that call a runtime at once, and the history of their calls.
type race struct {
	rt    *savepoint.Runtime
	clock atomic.Int64

	mu      sync.Mutex
	history [raceAccounts + 1][]porcupine.Operation // each account's, then the slots'
	fault   error
}

// stage is what the linear model holds: an account's gold, or the title of each slot.
type stage struct {
	gold   int
	titles [raceSlots]string
}

// call is an operation with its answer. It reports whether that fits a stage, which it then changes.
type call func(*stage) bool

var linear = porcupine.Model{
	Init: func() any { return stage{} },
	Step: func(before, input, _ any) (bool, any) {
		after := before.(stage)
		return input.(call)(&after), after
	},
}

// Race implements sim.Judge. It uses accounts and slots of its own.
func (j *judge) Race(calls int, seed uint64) error {
	if !j.session.Setup().OneFolder {
		return fmt.Errorf(`%w: a race needs "set storage folder"`, errMalformed)
	}
	j.raced = true
	r := &race{rt: j.session.Runtime()}
	_, err := sim.Ask(j.session, func(ctx context.Context) (struct{}, error) {
		if err := r.rt.Game().New("race").Wait(ctx); err != nil {
			return struct{}{}, err
		}
		var all sync.WaitGroup
		for i := range uint64(racers) {
			all.Go(func() { r.run(ctx, rand.New(rand.NewPCG(seed, i)), (calls+racers-1)/racers) })
		}
		all.Wait()
		return struct{}{}, r.fault
	})
	for i := 0; err == nil && i < len(r.history); i++ {
		if !porcupine.CheckOperations(linear, r.history[i]) {
			err = fmt.Errorf("no order of the %d calls on %s explains their answers", len(r.history[i]), subjectName(i))
		}
	}
	return err
}

func subjectName(subject int) string {
	if subject == raceAccounts {
		return "the slots"
	}
	return "racer-" + strconv.Itoa(subject)
}

func (r *race) note(subject int, began int64, c call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history[subject] = append(r.history[subject], porcupine.Operation{Input: c, Call: began, Return: r.clock.Add(1)})
}

// check notes any error but those that racing explains, and reports whether there was none at all.
func (r *race) check(what string, err error, explained ...error) (ok bool) {
	for _, sentinel := range explained {
		if errors.Is(err, sentinel) {
			return false
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil && r.fault == nil {
		r.fault = fmt.Errorf("%s ended with an error that racing does not explain: %w", what, err)
	}
	return err == nil
}

func (r *race) run(ctx context.Context, random *rand.Rand, calls int) {
	var players [raceAccounts]*savepoint.Player
	for range calls {
		if random.IntN(3) == 0 {
			r.slotCall(ctx, random)
		} else {
			r.accountCall(ctx, random, &players)
		}
		if random.IntN(2) == 0 {
			runtime.Gosched()
		}
	}
}

func earned(had, more int) call {
	return func(s *stage) bool {
		fits := s.gold == had
		s.gold += more
		return fits
	}
}

// accountCall uses the racer's own handles, which the other racers take over.
func (r *race) accountCall(ctx context.Context, random *rand.Rand, players *[raceAccounts]*savepoint.Player) {
	gone := []error{savepoint.ErrTakenOver, savepoint.ErrClosed}
	a := random.IntN(raceAccounts)
	b := (a + 1 + random.IntN(raceAccounts-1)) % raceAccounts
	kind, amount := random.IntN(8), 1+random.IntN(1000)
	const firstTrade = 6
	for _, i := range []int{a, b} {
		if (players[i] == nil || players[i].Err() != nil) && (i == a || kind >= firstTrade) {
			players[i] = r.rt.Join(savepoint.Account(subjectName(i)))
			if !r.check("a join", players[i].Loaded().Wait(ctx), gone...) {
				return
			}
		}
	}
	var had, otherHad int
	switch began := r.clock.Add(1); kind {
	case 0, 1, 2:
		if r.check("an Update", players[a].Update(func(s *savepoint.State) error {
			had = sim.Earn(s, amount)
			runtime.Gosched()
			return nil
		}), gone...) {
			r.note(a, began, earned(had, amount))
		}
	case 3:
		if r.check("a View", players[a].View(func(s *savepoint.State) error {
			values, err := sim.ValuesOf(s)
			had = values.Gold
			return err
		}), gone...) {
			r.note(a, began, earned(had, 0))
		}
	case 4:
		r.check("a save", players[a].Save().Wait(ctx), gone...)
	case 5:
		r.check("a leave", players[a].Leave().Wait(ctx))
	default:
		if r.check("a trade", r.rt.Transact(func(tx *savepoint.Tx) error {
			had, otherHad = sim.Earn(tx.Of(players[a]), -amount), sim.Earn(tx.Of(players[b]), amount)
			return nil
		}, players[a], players[b]).Wait(ctx), gone...) {
			r.note(a, began, earned(had, -amount))
			r.note(b, began, earned(otherHad, amount))
		}
	}
}

func raceSlot(slot int) string { return "race " + strconv.Itoa(slot) }

func (r *race) slotCall(ctx context.Context, random *rand.Rand) {
	game, slot, began := r.rt.Game(), random.IntN(raceSlots), r.clock.Add(1)
	var c call
	switch random.IntN(5) {
	case 0, 1:
		title := strconv.FormatInt(began, 10)
		r.check("a slot save", game.Save(raceSlot(slot), savepoint.WithTitle(title)).Wait(ctx))
		c = func(s *stage) bool {
			s.titles[slot] = title
			return true
		}
	case 2:
		found := r.check("a delete", game.Delete(raceSlot(slot)).Wait(ctx), savepoint.ErrNotFound)
		c = func(s *stage) bool {
			fits := found == (s.titles[slot] != "")
			s.titles[slot] = ""
			return fits
		}
	case 3:
		to := (slot + 1) % raceSlots
		moved := r.check("a rename", game.Rename(raceSlot(slot), raceSlot(to)).Wait(ctx), savepoint.ErrNotFound, savepoint.ErrSlotExists)
		c = func(s *stage) bool {
			fits := moved == (s.titles[slot] != "" && s.titles[to] == "")
			if moved {
				s.titles[slot], s.titles[to] = "", s.titles[slot]
			}
			return fits
		}
	default:
		listed, err := game.Slots(ctx)
		r.check("a list", err)
		var titles [raceSlots]string
		for _, info := range listed {
			for i := range titles {
				if info.Name == raceSlot(i) {
					titles[i] = info.Title
				}
			}
		}
		c = func(s *stage) bool { return s.titles == titles }
	}
	r.note(raceAccounts, began, c)
}
