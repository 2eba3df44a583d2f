package acceptance

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/storage/folder"
)

// playThroughEveryActor sends each kind of actor its messages, and checks that
// all progress is there afterwards.
func playThroughEveryActor(f *fixture) {
	f.Configure = func(c *savepoint.Config) { c.Storage = folder.PerUser("saves") }
	f.open()
	f.done(f.Runtime.SignIn(0, "ann"))
	f.done(f.Runtime.SignIn(1, "bob"))
	ann, bob, remote := f.join(savepoint.LocalUser(0)), f.join(savepoint.LocalUser(1)), f.account("remote")
	f.give(ann, 1)
	f.give(bob, 2)
	f.give(remote, 3)
	f.done(f.game().New("start"))
	f.saveGold("one", 4)
	f.done(bob.Save())
	f.done(f.Runtime.SignOut(1))
	f.done(remote.Leave())
	f.slotHolds("one", 4)
	f.give(ann, 5)
	f.ok(f.Runtime.Report(f.Context(), platform.Background))
	f.give(f.game(), 6)
	f.restart()
	f.done(f.Runtime.SignIn(0, "ann"))
	f.done(f.Runtime.SignIn(1, "bob"))
	f.has(f.join(savepoint.LocalUser(0)), 5)
	f.has(f.join(savepoint.LocalUser(1)), 2)
	f.has(f.account("remote"), 3)
	f.done(f.game().Continue())
	f.has(f.game(), 6)
	f.close()
}

// Each run crashes one actor once: before a handler, or at some point inside it.
func TestAnyActorCanPanicAtAnyPointAndNothingIsLost(t *testing.T) {
	var crashed sync.Map
	for nth, reached := int32(1), true; reached; nth += int32(sweepStride()) {
		runUnopened(t, savepoint.Config{}, func(f *fixture) {
			var passed atomic.Int32
			f.Probes.Message = func(actor string, _ proto.Message) {
				if passed.Add(1) == nth {
					kind, _, _ := strings.Cut(actor, " ")
					crashed.Store(kind, true)
					panic("injected")
				}
			}
			f.Probes.Inside = f.Probes.Message
			playThroughEveryActor(f)
			reached = passed.Load() >= nth
		})
	}
	for _, kind := range []string{"coordinator", "user", "machine", "game", "profile", "slot", "lifecycle", "space", "shard", "settings"} {
		if _, ok := crashed.Load(kind); !ok && sweepStride() == 1 {
			t.Errorf("no %s actor was crashed", kind)
		}
	}
}

func TestEveryThirdMessageCanPanic(t *testing.T) {
	runUnopened(t, savepoint.Config{}, func(f *fixture) {
		var handled atomic.Int32
		f.Probes.Message = func(string, proto.Message) {
			if handled.Add(1)%3 == 0 {
				panic("injected")
			}
		}
		playThroughEveryActor(f)
		if restarts := eventsOf[event.ActorRestarted](f); len(restarts) < 20 {
			f.Fatalf("only %d restarts", len(restarts))
		}
	})
}

func TestAMessageThatAlwaysPanicsFailsItsOpAndLosesNothing(t *testing.T) {
	runUnopened(t, noAutosave, func(f *fixture) {
		var poisoned atomic.Bool
		f.Probes.Busy = poisoned.Load
		f.Probes.Message = func(_ string, message proto.Message) {
			if _, isSave := message.(*messages.SaveRecord); isSave && poisoned.Load() {
				panic("injected")
			}
		}
		f.open()
		p := f.account("ann")
		f.give(p, 1)
		poisoned.Store(true)
		f.fails(p.Save(), savepoint.ErrStorageFailed)
		poisoned.Store(false)
		f.restart()
		f.has(f.account("ann"), 1)
	})
}
