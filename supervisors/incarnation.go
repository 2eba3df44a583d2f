package supervisors

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/messages"
)

// incarnation is the Proto.Actor actor that serves a Node until it crashes.
type incarnation struct {
	node     *Node
	stopping bool // a parent that spawns while stopping never finishes
	mailbox  mailbox
	children map[string]*Node // by PID
	nursery  *nursery
}

// nursery is one set of Props for all the actors that a parent spawns.
type nursery struct {
	props *actor.Props
	next  *incarnation
}

var stopCrashed = actor.NewOneForOneStrategy(0, 0, func(any) actor.Directive { return actor.StopDirective })

func newNursery(dispatcher *Pool) *nursery {
	y := &nursery{}
	y.props = actor.PropsFromProducer(func() actor.Actor { return y.next },
		actor.WithMailbox(func() actor.Mailbox { return &y.next.mailbox }),
		actor.WithDispatcher(dispatcher), actor.WithSupervisor(stopCrashed))
	return y
}

func (y *nursery) spawn(parent actor.SpawnerContext, n *Node) *actor.PID {
	if y.next = &n.first; n.first.node != nil {
		y.next = &incarnation{}
	}
	y.next.node = n
	n.tree.alive.Add(1)
	pid := parent.Spawn(y.props)
	y.next = nil
	return pid
}

func (in *incarnation) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *actor.Started:
		in.start()
	case *actor.Stopping:
		in.stopping = true
		in.node.vacate()
	case *actor.Stopped:
		in.node.tree.alive.Done()
	case *actor.Terminated:
		in.replace(message.Who)
	case *messages.Retire:
		ctx.Stop(ctx.Self())
	case proto.Message:
		if !in.stopping {
			in.handle(ctx, message)
		}
	}
}

func (in *incarnation) start() {
	n := in.node
	n.mu.Lock()
	defer n.mu.Unlock()
	n.current = in
	if n.stopped != nil {
		n.send(retire)
		return
	}
	if len(n.children) > 0 {
		n.unborn = slices.Collect(maps.Keys(n.children))
		n.send(spawnChildren)
	}
	n.deliver()
}

func (n *Node) vacate() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.current, n.delivered = nil, false
}

func (in *incarnation) handle(ctx actor.Context, message proto.Message) {
	n := in.node
	defer func() {
		if cause := recover(); cause != nil {
			in.stopping = true
			n.crash(message, cause)
			panic(cause)
		}
	}()
	if probe := n.tree.options.Probe; probe != nil && n.parent != nil {
		probe(n.name, message)
	}
	if message == spawnChildren {
		in.spawn(ctx)
	} else {
		n.inbox.serve()
	}
}

// crash logs the stack, which Proto.Actor does not, and never the message's
// contents.
func (n *Node) crash(message proto.Message, cause any) {
	n.mu.Lock()
	n.current = nil
	n.crashes++
	n.mu.Unlock()
	err := fmt.Errorf("actor %q panicked at %s: %v", n.name, proto.MessageName(message), cause)
	n.tree.options.Logger.Error("an actor crashed and will be replaced", zap.Error(err), zap.Stack("stack"))
	n.tree.options.Crashed(n.name, err)
	if message != spawnChildren {
		n.inbox.crashed(err)
	}
}

func (in *incarnation) spawn(ctx actor.Context) {
	n := in.node
	n.mu.Lock()
	unborn := n.unborn
	n.unborn, n.crashes = nil, 0
	n.mu.Unlock()
	if in.children == nil {
		in.children, in.nursery = map[string]*Node{}, newNursery(n.tree.dispatcher)
	}
	for _, child := range unborn {
		if child.spawnedBy != in {
			child.spawnedBy = in
			in.children[in.nursery.spawn(ctx, child).Id] = child
		}
	}
}

// replace respawns a child that ended without being stopped. A stopping parent
// leaves that to its own successor.
func (in *incarnation) replace(ended *actor.PID) {
	n, child := in.node, in.children[ended.Id]
	delete(in.children, ended.Id)
	child.spawnedBy = nil
	child.mu.Lock()
	defer child.mu.Unlock()
	if in.stopping || child.stopped != nil {
		return
	}
	child.respawn = time.AfterFunc(restarts.After(child.crashes), func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.askToSpawn(child)
	})
}
