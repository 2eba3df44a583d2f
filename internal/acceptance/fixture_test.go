package acceptance

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// projectRoot is where the manual and the sample stores are found.
const projectRoot = "../.."

// gold is in every schema that a test leaves empty.
var gold = savepoint.NewPart[int]("gold")

// fixture is a runtime on a simulated disk, in virtual time.
type fixture struct {
	*testing.T
	*rig.Rig
}

// run opens a runtime, runs test, and stops whatever runtime is left.
func run(t *testing.T, config savepoint.Config, test func(*fixture)) {
	t.Helper()
	runUnopened(t, config, func(f *fixture) {
		f.open()
		test(f)
	})
}

func runUnopened(t *testing.T, config savepoint.Config, test func(*fixture)) {
	t.Helper()
	for _, schema := range []*savepoint.Schema{&config.Profile, &config.Game, &config.World} {
		if *schema == nil {
			*schema = savepoint.Schema{gold}
		}
	}
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t, rig.New(config)}
		t.Cleanup(f.Kill)
		test(f)
	})
}

func (f *fixture) open() {
	f.Helper()
	f.ok(f.Open(f.Context()))
}

func (f *fixture) close() {
	f.Helper()
	f.ok(f.Runtime.Close(f.Context()))
}

// restart closes the runtime and opens another.
func (f *fixture) restart() {
	f.Helper()
	f.close()
	f.open()
}

// crash cuts the power, losing all that is unsynced, and opens another runtime.
func (f *fixture) crash() {
	f.Helper()
	f.CutPower(crashfs.DropAll)
	f.open()
}

// pass lets virtual time go by, and the runtime come to rest.
func (f *fixture) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (f *fixture) game() *savepoint.Game { return f.Runtime.Game() }

func (f *fixture) ok(err error) {
	f.Helper()
	f.is(err, nil)
}

func (f *fixture) is(err, want error) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Fatalf("got error %v, want %v", err, want)
	}
}

// wait returns an Op's result. An hour of virtual time is a hang.
func (f *fixture) wait(op *savepoint.Op) error {
	f.Helper()
	ctx, cancel := context.WithTimeout(f.Context(), time.Hour)
	defer cancel()
	err := op.Wait(ctx)
	if ctx.Err() != nil {
		f.Fatalf("the Op never ended: %v", err)
	}
	return err
}

func (f *fixture) done(op *savepoint.Op) {
	f.Helper()
	f.ok(f.wait(op))
}

func (f *fixture) fails(op *savepoint.Op, want error) {
	f.Helper()
	f.is(f.wait(op), want)
}

func (f *fixture) join(who savepoint.Who) *savepoint.Player {
	f.Helper()
	p := f.Runtime.Join(who)
	f.done(p.Loaded())
	return p
}

func (f *fixture) account(key string) *savepoint.Player {
	f.Helper()
	return f.join(savepoint.Account(key))
}

// holder is a player, a world, the settings or the game.
type holder interface {
	Update(func(*savepoint.State) error) error
	View(func(*savepoint.State) error) error
}

func setGold(h holder, amount int) error {
	return h.Update(func(s *savepoint.State) error {
		gold.Set(s, amount)
		return nil
	})
}

func giveGold(amount int) func(*savepoint.State) error {
	return func(s *savepoint.State) error {
		*gold.Edit(s) += amount
		return nil
	}
}

func (f *fixture) give(h holder, amount int) {
	f.Helper()
	f.ok(setGold(h, amount))
}

// get returns a copy of a part.
func get[T any](f *fixture, h holder, part *savepoint.Part[T]) (value T) {
	f.Helper()
	f.ok(h.View(func(s *savepoint.State) error {
		value = part.Get(s)
		return nil
	}))
	return value
}

func (f *fixture) has(h holder, want int) {
	f.Helper()
	if got := get(f, h, gold); got != want {
		f.Fatalf("has %d gold, want %d", got, want)
	}
}

// slots returns the names of the slots, newest first.
func (f *fixture) slots() (names []string) {
	f.Helper()
	infos, err := f.game().Slots(f.Context())
	f.ok(err)
	for _, info := range infos {
		names = append(names, info.Name)
	}
	return names
}

// files returns the paths of the files whose path holds text.
func (f *fixture) files(text string) (paths []string) {
	for _, path := range f.Disk.Files(rig.Dir) {
		if strings.Contains(filepath.ToSlash(path), text) {
			paths = append(paths, path)
		}
	}
	return paths
}

// eventsOf returns the events of one type since the last TakeEvents.
func eventsOf[E event.Event](f *fixture) (found []E) {
	synctest.Wait()
	for _, e := range f.Events() {
		if e, ok := e.(E); ok {
			found = append(found, e)
		}
	}
	return found
}

func (f *fixture) diagnosed(code event.Code) (times int) {
	for _, d := range eventsOf[event.Diagnostic](f) {
		if d.Code == code {
			times++
		}
	}
	return times
}

func isWrite(call crashfs.Call) bool { return call.Op == crashfs.Write }

// failDisk fails the calls that match, until mend is called.
func (f *fixture) failDisk(err error, match func(crashfs.Call) bool) (mend func()) {
	disk := f.Disk
	disk.SetHook(func(call crashfs.Call) error {
		if match(call) {
			return err
		}
		return nil
	})
	return func() { disk.SetHook(nil) }
}

// stallDisk holds the calls that match, until release is called or the test ends.
func (f *fixture) stallDisk(match func(crashfs.Call) bool) (release func()) {
	gate := make(chan struct{})
	f.Disk.SetHook(func(call crashfs.Call) error {
		if match(call) {
			<-gate
		}
		return nil
	})
	release = sync.OnceFunc(func() { close(gate) })
	f.Cleanup(release)
	return release
}
