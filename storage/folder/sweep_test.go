package folder

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// run plays steps against a store and a model.
type run struct {
	disk  *crashfs.FS
	store *rig
	now   world

	mu      sync.Mutex
	model   model
	step    string
	failure error
}

// edit is a write of a size, or one of these.
type edit struct {
	key  storage.Key
	size int
}

const (
	erase = -1 - iota
	tweak // changes one piece
)

func (r *run) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *run) state() (m model, failed bool) {
	r.update(func() { m, failed = r.model, r.failure != nil })
	return m, failed
}

func (r *run) fail(what string, err error) {
	r.update(func() {
		if err != nil && r.failure == nil {
			r.failure = fmt.Errorf("in %q, %s: %w", r.step, what, err)
		}
	})
}

func (r *run) write(e edit) storage.Write {
	w := storage.Write{Key: e.key, Base: r.now[slices.Index(sweptKeys[:], e.key)], Delete: e.size == erase}
	switch previous := r.model.piecesOf(e.key, w.Base); {
	case e.size == tweak && previous != nil:
		w.Previous, w.Data = previous, [][]byte{previous[0], noise(100), previous[2]}
	case !w.Delete:
		size := max(e.size, 300)
		w.Data = [][]byte{noise(size / 2), noise(100), noise(size / 2)}
	}
	return w
}

// commit makes one call, with a commit for each list of edits.
func (r *run) commit(edits ...[]edit) {
	commits, before := make([]storage.Commit, len(edits)), r.model
	for i := range edits {
		commits[i].ID = newID()
		for _, e := range edits[i] {
			commits[i].Writes = append(commits[i].Writes, r.write(e))
		}
	}
	r.update(func() { r.model = before.with(commits, nil) })
	landed := map[storage.Version]bool{}
	for i, err := range r.store.Commit(context.Background(), commits) {
		did := err == nil
		if err != nil && !errors.Is(err, storage.ErrStorageFailed) && !errors.Is(err, storage.ErrLowStorage) {
			r.fail("Commit", err)
		}
		for try := 0; err != nil && try < 3; try++ {
			did, err = r.store.Settle(context.Background(), commits[i])
		}
		r.fail("Settle", err)
		if landed[commits[i].ID] = did; did {
			r.now, _ = r.now.after(commits[i])
		}
	}
	r.update(func() { r.model = before.with(commits, landed) })
}

func (r *run) open() {
	var err error
	for try := 0; try < 3 && (try == 0 || err != nil); try++ {
		if r.store, err = tryOpen(r.disk, testDir, storage.Options{}); err == nil {
			if r.now, err = r.model.observe(r.store); err != nil {
				r.store.close()
			}
		}
	}
	r.fail("Open", err)
}

// openUnread learns the state from a copy of the disk. A read after a kill syncs
// what it finds, and would leave the commits nothing to do about that.
func (r *run) openUnread() {
	copied := &run{disk: r.disk.Clone(), model: r.model}
	copied.open()
	copied.store.close()
	r.fail("a copy", copied.failure)
	var err error
	for try := 0; try < 3 && (try == 0 || err != nil); try++ {
		r.store, err = tryOpen(r.disk, testDir, storage.Options{})
	}
	r.now = copied.now
	r.fail("Open", err)
}

type step struct {
	name string
	play func(*run)
}

func together(name string, edits ...edit) step {
	return step{name, func(r *run) { r.commit(edits) }}
}

func apart(name string, edits ...edit) step {
	return step{name, func(r *run) { r.commit(slices.Collect(slices.Chunk(edits, 1))...) }}
}

func passing(name string, kind passKind) step {
	return step{name, func(r *run) { _ = r.store.pass(context.Background(), kind) }}
}

var (
	opening = step{"open", (*run).open}
	closing = step{"close", func(r *run) { r.store.close() }}
	// syncing is a power cut, after which a sync replaces all files but the spare copies.
	syncing = step{"lose all but the spare copies", func(r *run) {
		if r.store.noticed(storage.UpkeepFailed) != nil {
			return
		}
		disk := r.disk.Clone().PowerCut(crashfs.DropAll)
		for _, path := range disk.Files(testDir) {
			if !keptName.MatchString(path) {
				disk.Delete(path)
			}
		}
		after, err := tryOpen(disk, testDir, storage.Options{})
		r.fail("Open", err)
		defer after.close()
		if found, err := after.Read(context.Background(), slot); found.Version != r.now[slices.Index(sweptKeys[:], slot)] {
			r.fail("Read", errors.Join(errors.New("the slot's last save has no spare copy"), err))
		}
	}}
	sparing = step{"keep spare copies of accounts", func(r *run) { r.store.journal.locked(func() { r.store.limits.spared = 1 }) }}
	// A spare copy that came back after later saves would pass for progress that a sync has overwritten.
	outdating = step{"overwrite after a restart", func(r *run) {
		before := r.now
		r.commit([]edit{{ann, 1200}})
		for _, path := range r.disk.Clone().PowerCut(crashfs.DropAll).Files(testDir) {
			if r.now != before && strings.Contains(path, "spare-"+r.store.traces.hashOf(ann)) {
				r.fail("after a power cut", errors.New("an outdated spare copy is back"))
			}
		}
	}}
	erasing = step{"erase and scrub", func(r *run) {
		old := r.write(edit{bob, tweak}).Previous
		r.commit([]edit{{bob, erase}})
		if old != nil && r.now[2] == storage.Absent && r.store.Scrub(context.Background()) == nil {
			r.update(func() { r.model.scrubbed = append(r.model.scrubbed, old[0][:32]) })
		}
	}}
)

var script = []step{
	opening,
	together("first save in the journal", edit{letter, 300}, edit{bob, erase}),
	passing("first fold", foldAll),
	together("first save", edit{slot, 900}),
	together("second save", edit{slot, 2000}),
	together("overwrite", edit{slot, 600}), syncing,
	apart("large first saves", edit{ann, 4000}, edit{arena, 7000}),
	apart("large overwrites", edit{ann, 3500}, edit{slot, 4000}),
	together("trade with a first save", edit{ann, tweak}, edit{bob, 700}, edit{letter, 300}),
	apart("small saves", edit{arena, tweak}, edit{bob, 800}),
	passing("fold the ripe", foldRipe),
	together("changes after that", edit{arena, tweak}, edit{ann, tweak}),
	passing("turn over", turnOver),
	apart("saves in the next generation", edit{ann, tweak}, edit{bob, 900}),
	passing("turn over, sparing a fold", turnOver),
	together("delete with a save", edit{letter, erase}, edit{ann, tweak}),
	passing("fold", foldAll),
	together("save after a fold", edit{ann, 1000}),
	together("delete", edit{slot, erase}),
	together("save after a delete", edit{slot, 500}),
	closing, opening,
	sparing, together("a game's change", edit{ann, tweak}),
	closing, opening,
	outdating,
	together("large bodies", edit{bob, 7000}, edit{arena, 8000}),
	erasing,
	together("trade", edit{bob, 700}, edit{slot, tweak}), syncing,
	erasing,
	closing,
}

// afterKill builds on whatever a killed process left.
var afterKill = []step{
	{"open", (*run).openUnread}, together("overwrite", edit{ann, 700}), apart("changes", edit{slot, 700}, edit{arena, tweak}, edit{letter, 300}),
}

// stride thins the sweeps where they would take minutes.
var stride = func() int {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return 11
	}
	return 1
}()

// sweep is one way of running the script.
type sweep struct {
	script   []step
	portable bool
	// tamper sees every call first, on every disk.
	tamper crashfs.Hook
}

// play runs steps, and calls visit before each call and after each step.
func (s sweep) play(disk *crashfs.FS, m model, steps []step, visit func(*run, crashfs.Call) error) error {
	r := &run{disk: disk, model: m}
	disk.SetPortable(s.portable)
	disk.SetHook(func(call crashfs.Call) error {
		if err := visit(r, call); err != nil || s.tamper == nil {
			return err
		}
		return s.tamper(call)
	})
	for _, step := range steps {
		if _, failed := r.state(); !failed {
			r.update(func() { r.step = step.name })
			step.play(r)
			_ = visit(r, crashfs.Call{N: -disk.Calls()})
		}
	}
	disk.Stop()
	r.store.close()
	if open := disk.OpenFiles(); open != 0 {
		r.fail("at the end", fmt.Errorf("%d files are open", open))
	}
	return r.failure
}

func (r *run) cut(call crashfs.Call, seeds ...uint64) {
	m, failed := r.state()
	if failed {
		return
	}
	disk := r.disk.Clone()
	for _, seed := range seeds {
		r.fail(fmt.Sprintf("power cut %d at %v", seed, call), m.check(disk.PowerCut(seed), (seed+uint64(call.N))%3 == 0))
	}
}

func mixed(call crashfs.Call) uint64 { return 100 + uint64(max(call.N, -call.N)) }

// reads says that a call changes nothing, so a crash before it is a crash after it.
func reads(call crashfs.Call) bool {
	return slices.Contains([]crashfs.Op{crashfs.Open, crashfs.Read, crashfs.Size, crashfs.ReadDir}, call.Op)
}

func (s sweep) cutPower() error {
	return s.play(crashfs.New(), newModel(), s.script, func(r *run, call crashfs.Call) error {
		if !reads(call) && call.N%stride == 0 {
			r.cut(call, crashfs.DropAll, crashfs.KeepAll, crashfs.ZeroData, crashfs.KeepData, mixed(call), mixed(call)<<16)
		}
		return nil
	})
}

// crashTwice kills the process or cuts the power before each sync, and then cuts
// the power throughout the recovery and the saves that follow it.
func (s sweep) crashTwice() error {
	return s.play(crashfs.New(), newModel(), s.script, func(r *run, first crashfs.Call) error {
		m, failed := r.state()
		if !first.Op.IsSync() || failed || first.N%stride != 0 {
			return nil
		}
		disk := r.disk.Clone()
		if first.N%4 == 0 && first.Op == crashfs.Sync {
			r.fail(fmt.Sprint("after a power cut at ", first), s.play(disk.Clone().PowerCut(mixed(first)), m, afterKill[:1], cutOnce))
		}
		r.fail(fmt.Sprint("after a kill at ", first), s.play(disk, m, afterKill, cutOnce))
		return nil
	})
}

func cutOnce(r *run, call crashfs.Call) error {
	if call.N < 0 {
		r.cut(call, crashfs.DropAll)
		// Close removes several files, and any of those removals may be the ones that land.
		for seed := uint64(0); seed < 16 && r.step == closing.name; seed++ {
			r.cut(call, mixed(call)+seed)
		}
	} else if call.Op.IsSync() {
		r.cut(call, crashfs.ZeroData, mixed(call))
	}
	return nil
}

// failCalls fails each chosen call in a run of its own. The power is cut after
// that step, after the next, and at the end.
func (s sweep) failCalls(fault error, chosen func(crashfs.Op) bool) error {
	for target := 1; ; target += stride {
		var mu sync.Mutex
		count, stepsSince := 0, 0
		err := s.play(crashfs.New(), newModel(), s.script, func(r *run, call crashfs.Call) error {
			mu.Lock()
			defer mu.Unlock()
			if call.N > 0 && chosen(call.Op) {
				if count++; count == target {
					return fault
				}
			} else if call.N < 0 && count >= target {
				if stepsSince++; stepsSince <= 2 || r.step == closing.name {
					r.cut(call, crashfs.DropAll)
				}
				if stepsSince == 1 {
					r.cut(call, crashfs.KeepAll)
				}
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("with %w at call %d: %w", fault, target, err)
		}
		if count < target {
			return nil
		}
	}
}

func onBothPaths(t *testing.T, test func(*testing.T, sweep)) {
	t.Parallel()
	for name, portable := range map[string]bool{"volume sync": false, "portable": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// A heap this small would be collected at nearly every copy of the disk.
			ballast := make([]byte, 16<<20)
			test(t, sweep{script: script, portable: portable})
			runtime.KeepAlive(ballast)
		})
	}
}

func sweeping(t *testing.T, with func(sweep) error) {
	onBothPaths(t, func(t *testing.T, s sweep) {
		if err := with(s); err != nil {
			t.Fatal(err)
		}
	})
}

func TestPowerCutAtAnyCallLosesNothing(t *testing.T) { sweeping(t, sweep.cutPower) }

func TestPowerCutDuringRecoveryLosesNothing(t *testing.T) { sweeping(t, sweep.crashTwice) }

func TestIOErrorAtAnyCallLosesNothing(t *testing.T) {
	sweeping(t, func(s sweep) error { return s.failCalls(crashfs.ErrIO, func(crashfs.Op) bool { return true }) })
}

func TestNoSpaceAtAnyCallLosesNothing(t *testing.T) {
	sweeping(t, func(s sweep) error {
		return s.failCalls(crashfs.ErrFull, func(op crashfs.Op) bool { return !reads(crashfs.Call{Op: op}) })
	})
}

func (s sweep) failLate() error {
	return s.failCalls(crashfs.ErrLate, func(op crashfs.Op) bool { return op.IsSync() || op == crashfs.Rename })
}

// syncSite names the line that asked for the running sync. For a flush, which
// several share, it adds the line that used the flush.
func syncSite() (site string) {
	callers := make([]uintptr, 24)
	frames := runtime.CallersFrames(callers[:runtime.Callers(1, callers)])
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		file := filepath.Base(frame.File)
		if strings.HasSuffix(file, "_test.go") || strings.Contains(frame.Function, "/crashfs.") || file == "patient.go" {
			continue
		}
		if site += fmt.Sprintf("%s:%d ", file, frame.Line); !strings.HasSuffix(frame.Function, ".sync") && !strings.HasSuffix(frame.Function, ".finish") {
			break
		}
	}
	return site
}

func TestSweepsNoticeAnySkippedSync(t *testing.T) {
	if stride > 1 {
		t.Skip("the race detector thins the sweeps")
	}
	onBothPaths(t, func(t *testing.T, s sweep) {
		var mu sync.Mutex
		sites := map[string]bool{}
		s.tamper = func(call crashfs.Call) error {
			if call.Op.IsSync() {
				mu.Lock()
				defer mu.Unlock()
				sites[syncSite()] = true
			}
			return nil
		}
		recovery := func(r *run) { r.fail("after a kill", s.play(r.disk.Clone(), r.model, afterKill, cutOnce)) }
		err := errors.Join(s.failLate(), s.play(crashfs.New(), newModel(), append(script[:2:2], step{"kill", recovery}), cutOnce))
		if err != nil || len(sites) < 10 {
			t.Fatalf("found %d sites: %v", len(sites), err)
		}
		for _, site := range slices.Sorted(maps.Keys(sites)) {
			s.tamper = func(call crashfs.Call) error {
				if call.Op.IsSync() && syncSite() == site {
					return crashfs.ErrSkip
				}
				return nil
			}
			if s.play(crashfs.New(), newModel(), script, cutOnce) == nil && s.crashTwice() == nil && s.failLate() == nil {
				t.Errorf("no sweep misses the sync at %s", site)
			}
		}
	})
}
