package acceptance

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/internal/record"
)

// pair is two machines whose save folders are synced. Both start closed.
type pair struct {
	desk, deck *fixture
	cloud      rig.Cloud
}

func onTwoMachines(t *testing.T, config savepoint.Config, test func(p *pair, desk, deck *fixture)) {
	t.Helper()
	runUnopened(t, config, func(desk *fixture) {
		deck := &fixture{desk.T, rig.New(desk.Config)}
		desk.Cleanup(deck.Kill)
		desk.Disk.SetComputer("desk")
		deck.Disk.SetComputer("deck")
		test(&pair{desk: desk, deck: deck}, desk, deck)
	})
}

// sync lets the desk's file win where both have changed one, and loses the deck's.
func (p *pair) sync() { p.syncBy(rig.Sync{}) }

func (p *pair) syncBy(how rig.Sync) { p.cloud.Sync(p.desk.Disk, p.deck.Disk, how) }

// goOn opens the game, and continues or begins the first player's story.
func (f *fixture) goOn() *savepoint.Player {
	f.Helper()
	f.open()
	p := f.localUser(0)
	if f.wait(f.game().Continue()) != nil {
		f.done(f.game().New("start"))
	}
	f.game().SetAutosave(false)
	return p
}

// saveBoth gives the story and the profile the same gold, and saves them together.
func (f *fixture) saveBoth(p *savepoint.Player, slot string, amount int) {
	f.Helper()
	f.give(p, amount)
	f.saveGold(slot, amount)
}

// session plays for a time, saves each amount, and quits.
func (f *fixture) session(played time.Duration, slot string, amounts ...int) {
	f.Helper()
	p := f.goOn()
	f.pass(played)
	for _, amount := range amounts {
		f.saveBoth(p, slot, amount)
	}
	f.close()
}

// resumesWith opens the game, and checks that story and profile are from one save.
func (f *fixture) resumesWith(amount int) *savepoint.Player {
	f.Helper()
	p := f.goOn()
	f.has(f.game(), amount)
	f.has(p, amount)
	return p
}

// sides returns those of the only conflict, or nil.
func (f *fixture) sides() []savepoint.Side {
	f.Helper()
	conflicts, err := f.Runtime.Conflicts(f.Context())
	if f.ok(err); len(conflicts) == 0 {
		return nil
	}
	mustMatch(f, len(conflicts), 1)
	return conflicts[0].Sides
}

func (f *fixture) side(is func(savepoint.Side) bool) savepoint.Side {
	f.Helper()
	sides := f.sides()
	at := slices.IndexFunc(sides, is)
	if len(sides) != 2 || at < 0 {
		f.Fatalf("the sides are %+v", sides)
	}
	return sides[at]
}

func savedOn(machine string) func(savepoint.Side) bool {
	return func(side savepoint.Side) bool { return side.Machine == machine }
}

func notInUse(side savepoint.Side) bool { return !side.InUse }

func (f *fixture) resolve(is func(savepoint.Side) bool) {
	f.Helper()
	f.done(f.Runtime.Resolve(f.side(is).ID))
	f.hasNoConflict()
}

func (f *fixture) hasNoConflict() {
	f.Helper()
	if sides := f.sides(); sides != nil {
		f.Fatalf("there is a conflict: %+v", sides)
	}
}

func (f *fixture) wasTold(kind event.NoticeKind) bool {
	return slices.ContainsFunc(eventsOf[event.Notice](f), func(notice event.Notice) bool { return notice.Kind == kind })
}

// besidesMarker returns the files whose path holds text, but for one that holds no record.
func (f *fixture) besidesMarker(text string) []string {
	paths := f.files(text)
	if len(paths) == 1 {
		if data, _ := f.Disk.Get(paths[0]); !strings.Contains(string(data), record.Magic) {
			return nil
		}
	}
	return paths
}

func (f *fixture) remove(text string) {
	for _, path := range f.files(text) {
		f.Disk.Delete(path)
	}
}
