package acceptance

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/platform/console"
)

// runOnConsole is run on a console where people sit at places 0, 1 and so on.
func runOnConsole(t *testing.T, config savepoint.Config, people []string, test func(*fixture, *console.Console)) {
	t.Helper()
	runUnopened(t, config, func(f *fixture) {
		box := f.plugIn(console.Options{})
		for place, person := range people {
			box.SignIn(place, person)
		}
		f.open()
		test(f, box)
	})
}

// plugIn has the runtimes from now on run on a new console.
func (f *fixture) plugIn(options console.Options) *console.Console {
	options.Dir = rig.Dir
	box := console.New(options)
	f.Configure = func(c *savepoint.Config) { c.Platform, c.Storage = box, box.Storage() }
	return box
}

func (f *fixture) localUser(place int) *savepoint.Player {
	f.Helper()
	return f.join(savepoint.LocalUser(place))
}

// beginWith starts a game in the level "cave" with some gold, unsaved.
func (f *fixture) beginWith(amount int) *savepoint.Game {
	f.Helper()
	f.done(f.game().New("cave"))
	f.give(f.game(), amount)
	return f.game()
}

// continuesWith checks the gold in the newest save.
func (f *fixture) continuesWith(amount int) {
	f.Helper()
	f.done(f.game().Continue())
	f.has(f.game(), amount)
}

func (f *fixture) newestSlot() savepoint.SlotInfo {
	f.Helper()
	infos, err := f.game().Slots(f.Context())
	if f.ok(err); len(infos) == 0 {
		f.Fatal("there is no slot")
	}
	return infos[0]
}

// savesEnded counts the slot saves with a cause that have ended, well or not.
func (f *fixture) savesEnded(cause event.Cause) int {
	return len(slices.DeleteFunc(eventsOf[event.SlotSaveEnded](f), func(e event.SlotSaveEnded) bool { return e.Cause != cause }))
}

func (f *fixture) pauseNotices() int {
	return len(slices.DeleteFunc(eventsOf[event.Notice](f), func(n event.Notice) bool { return n.Kind != event.NoticeSavingPaused }))
}

func mustMatch[T any](f *fixture, got, want T) {
	f.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.Fatalf("(-want +got):\n%s", diff)
	}
}

// inFolderOf matches a person's own folder.
func inFolderOf(person, path string) bool { return strings.Contains(path, names.Safe(person)) }

func writesOf(person string) func(crashfs.Call) bool {
	return func(call crashfs.Call) bool { return isWrite(call) && inFolderOf(person, call.Path) }
}

func opensOf(text string) func(crashfs.Call) bool {
	return func(call crashfs.Call) bool { return call.Op == crashfs.Open && strings.Contains(call.Path, text) }
}

// spoil damages every copy of the records whose path holds text.
func (f *fixture) spoil(text string) {
	f.Helper()
	paths := f.files(text)
	if len(paths) == 0 {
		f.Fatalf("no file is named like %q", text)
	}
	for _, path := range paths {
		f.Disk.Put(path, []byte("scribbles"))
	}
}
