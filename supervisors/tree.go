// Package supervisors runs Proto.Actor actors so that every request is
// answered, whatever crashes. It knows nothing of saves. Games do not need it.
//
// Proto.Actor drops the message in hand at a panic and a whole mailbox at a
// stop. So each actor has a Node that outlives it and holds its requests; a
// crashed actor is stopped, and its parent spawns a new one on the same Node.
package supervisors

import (
	"log/slog"
	"runtime"
	"slices"
	"sync"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/eventstream"
	"go.uber.org/zap"
	"go.uber.org/zap/exp/zapslog"
	"go.uber.org/zap/zapcore"
	"google.golang.org/protobuf/proto"
)

// Tree is an actor system under one root.
type Tree struct {
	Root *Node

	options    Options
	system     *actor.ActorSystem
	dispatcher *Pool
	alive      sync.WaitGroup
	retire     sync.Once
}

// Options configure a Tree.
type Options struct {
	Logger *zap.Logger
	// Crashed hears of each panic in an actor.
	Crashed func(actor string, cause error)
	// Probe, unless nil, runs in each actor but the root before each message.
	// Tests panic in it.
	Probe func(actor string, message proto.Message)
}

// idleSystems are those of closed trees. A new one takes 32,768 maps, which is
// most of the cost of a test that opens runtime after runtime.
var idleSystems = sync.Pool{New: func() any {
	system := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(slog.DiscardHandler)
	}))
	// The stock dead-letter subscriber starts a goroutine that outlives Close.
	// A dead letter needs no handling here: its Node still has the request.
	system.EventStream = eventstream.NewEventStream()
	// Every collection would walk those maps. This drops the entries of the two
	// processes in them, which nothing here looks up.
	registry := system.ProcessRegistry.LocalPIDs
	registry.LocalPIDs = slices.Clone(registry.LocalPIDs[:1])
	return system
}}

// NewTree starts a tree.
func NewTree(options Options) *Tree {
	t := &Tree{options: options, dispatcher: NewPool(runtime.GOMAXPROCS(0))}
	// Below warnings, Proto.Actor only chatters, and quotes whole messages.
	core := options.Logger.Core()
	if quiet, err := zapcore.NewIncreaseLevelCore(core, zap.WarnLevel); err == nil {
		core = quiet
	}
	t.system = idleSystems.Get().(*actor.ActorSystem)
	*t.system.Logger() = *slog.New(zapslog.NewHandler(core))
	t.Root = &Node{tree: t, name: "runtime"}
	newNursery(t.dispatcher).spawn(t.system.Root, t.Root)
	return t
}

// Close stops every actor, ends the requests they had not begun with reason,
// and waits until no goroutine of the tree is left.
func (t *Tree) Close(reason error) {
	t.Root.Stop(reason)
	t.alive.Wait()
	t.dispatcher.Close()
	t.retire.Do(func() {
		*t.system.Logger() = *slog.New(slog.DiscardHandler)
		idleSystems.Put(t.system)
	})
}
