// Package supervisors runs Proto.Actor actors so that a panic loses nothing and
// every request is answered. It knows nothing of saves. Games do not need it.
//
// A handler changes only its actor's state. All else that it wants done it
// gives to its [Context], which does it once the handler has returned. So a
// handler that panics has done nothing: its actor's state is put back, its
// supervisor resumes it, and it gets the same message again.
package supervisors

import (
	"cmp"
	"log/slog"
	"slices"
	"sync"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/eventstream"
	"go.uber.org/zap"
	"go.uber.org/zap/exp/zapslog"
	"go.uber.org/zap/zapcore"
	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/platform"
)

// Tree is an actor system under one root. B is what rides beside its messages.
type Tree[B any] struct {
	options Options
	system  *actor.ActorSystem
	root    Ref[B]
	stopped Op
	listed  sync.Map // every running *Ref[B], if Options.Listed is set
}

// Options configure a Tree.
type Options struct {
	Logger *zap.Logger
	Clock  platform.Clock
	// Crashed hears of each panic in an actor.
	Crashed func(actor string, cause error)
	Probes
}

// Probes let tests look inside the actors. Any may be left out.
type Probes struct {
	// Message runs before each handler. Inside runs within it, at each thing that
	// it asks of its Context, and at its end. A panic in either crashes the actor.
	Message, Inside func(actor string, message proto.Message)
	// Handled is told of each message that was handled, and of those sent for it.
	Handled func(actor string, message proto.Message, sent []Sent)
	// Busy can have an idle actor count as busy, so that no caller goes round it.
	Busy func() bool
	// Listed keeps the list of actors that Outline needs.
	Listed bool
}

// Sent is a message that a handler sent, and the name of the actor that it is for.
type Sent struct {
	To      string
	Message proto.Message
}

// idleSystems are those of closed trees. A new one takes 32,768 maps, which is
// most of the cost of a test that opens runtime after runtime.
var idleSystems = sync.Pool{New: func() any {
	system := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(slog.DiscardHandler)
	}))
	// The stock subscriber to dead letters logs whole messages, and starts a
	// goroutine that outlives Close. Ours ends the request.
	system.EventStream = eventstream.NewEventStream()
	system.EventStream.Subscribe(func(event any) {
		if dead, ok := event.(*actor.DeadLetterEvent); ok {
			if undelivered, ok := dead.Message.(interface{ refuse() }); ok {
				undelivered.refuse()
			}
		}
	})
	// Every collection would walk those 32,768 maps. This drops the entries of the
	// two processes in them, which nothing here looks up.
	registry := system.ProcessRegistry.LocalPIDs
	registry.LocalPIDs = slices.Clone(registry.LocalPIDs[:1])
	return system
}}

// Start starts a tree with the given actors under its root.
func Start[B any](options Options, actors ...*Ref[B]) *Tree[B] {
	t := &Tree[B]{options: options, system: idleSystems.Get().(*actor.ActorSystem)}
	// Below warnings, Proto.Actor only chatters, and quotes whole messages.
	core := options.Logger.Core()
	if quiet, err := zapcore.NewIncreaseLevelCore(core, zap.WarnLevel); err == nil {
		core = quiet
	}
	*t.system.Logger() = *slog.New(zapslog.NewHandler(core))
	t.root.name, t.root.tree, t.root.children = "runtime", t, actors
	newSpawner[B]().spawn(t.system.Root, &t.root)
	return t
}

// Close stops every actor, and ends the requests that they hold with reason. It
// is called once.
func (t *Tree[B]) Close(reason error) {
	t.root.stop(reason)
	<-t.stopped.Done()
	*t.system.Logger() = *slog.New(slog.DiscardHandler)
	idleSystems.Put(t.system)
}

// Outline describes an actor and those below it.
type Outline struct {
	Name     string
	Children []Outline
}

// Outline returns the running actors, sorted by name.
func (t *Tree[B]) Outline() Outline {
	children := map[*Ref[B]][]*Ref[B]{}
	for listed := range t.listed.Range {
		ref := listed.(*Ref[B])
		children[ref.parent] = append(children[ref.parent], ref)
	}
	return outlineOf(&t.root, children)
}

func outlineOf[B any](ref *Ref[B], children map[*Ref[B]][]*Ref[B]) Outline {
	outline := Outline{Name: ref.name}
	for _, child := range children[ref] {
		outline.Children = append(outline.Children, outlineOf(child, children))
	}
	slices.SortFunc(outline.Children, func(a, b Outline) int { return cmp.Compare(a.Name, b.Name) })
	return outline
}
