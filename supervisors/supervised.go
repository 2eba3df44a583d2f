package supervisors

import (
	"fmt"
	"sync"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/messages"
)

// How often a message may crash its actor before it is given up. A request then
// fails, and its sender hears. Any other message has nobody to tell, and its actor
// may be waiting for it, so only a fault that strikes every time drops one.
const requestAttempts, otherAttempts = 32, 1024

// resumeCrashed is every parent's policy. A crash has changed nothing, so there
// is no need for Proto.Actor's restart, which would stop the actor's children.
var resumeCrashed = actor.NewOneForOneStrategy(0, 0, func(any) actor.Directive { return actor.ResumeDirective })

// spawner is one set of Props for all the children of an actor.
type spawner[B any] struct {
	props *actor.Props
	next  *Ref[B]
}

func newSpawner[B any]() *spawner[B] {
	s := &spawner[B]{}
	s.props = actor.PropsFromProducer(func() actor.Actor { return supervised[B]{s.next} },
		actor.WithMailbox(func() actor.Mailbox { return &s.next.mailbox }), actor.WithSupervisor(resumeCrashed))
	return s
}

// spawn returns once the child, and those defined with it, have started.
func (s *spawner[B]) spawn(parent actor.SpawnerContext, child *Ref[B]) {
	s.next = child
	parent.Spawn(s.props)
	s.next = nil
}

// supervised is a Ref as Proto.Actor sees it.
type supervised[B any] struct{ *Ref[B] }

// Receive implements actor.Actor.
func (s supervised[B]) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *delivery[B]:
		if message.Message != nil && (message.timerID == 0 || message.timerID == s.timerID) {
			s.handle(ctx, message, true)
		}
	case *actor.Started:
		s.pid = ctx.Self()
		if s.tree.options.Listed {
			s.tree.listed.Store(s.Ref, true)
		}
		s.spawn(ctx, s.children)
	case *actor.Stopping:
		if s.state != nil {
			// A panic here would wedge the actor, so it gets no second try.
			last := &delivery[B]{Envelope: Envelope[B]{Message: &messages.Stopping{}, Op: Ended(s.whyStopped())}}
			s.guard(func() { s.handle(ctx, last, false) })
		}
		s.stopTimer()
		s.mailbox.close()
	case *actor.Stopped:
		if s.tree.options.Listed {
			s.tree.listed.Delete(s.Ref)
		}
		if s.parent == nil {
			s.tree.stopped.Finish(nil)
		}
	}
}

func (s supervised[B]) spawn(ctx actor.Context, children []*Ref[B]) {
	for _, child := range children {
		if s.spawner == nil {
			s.spawner = newSpawner[B]()
		}
		child.tree, child.parent = s.tree, s.Ref
		s.spawner.spawn(ctx, child)
	}
}

// spareContexts keeps a message from costing a Context and its list of effects.
var spareContexts sync.Pool

// handle runs the handler, and then its effects.
func (s supervised[B]) handle(ctx actor.Context, d *delivery[B], probed bool) {
	c, ok := spareContexts.Get().(*Context[B])
	if !ok {
		c = &Context[B]{}
	}
	c.Envelope, c.self, c.actor, c.probed = d.Envelope, s.Ref, ctx, probed
	if before := s.tree.options.Message; before != nil && probed {
		before(s.name, d.Message)
	}
	s.state.receive(c)
	if handled := s.tree.options.Handled; handled != nil {
		handled(s.name, d.Message, c.sent)
	}
	s.spawn(ctx, c.spawns)
	for _, effect := range c.effects {
		s.guard(effect)
	}
	clear(c.effects)
	*c = Context[B]{effects: c.effects[:0]}
	spareContexts.Put(c)
}

// guard keeps the panic of one effect from undoing the others.
func (r *Ref[B]) guard(effect func()) {
	defer func() {
		if cause := recover(); cause != nil {
			r.reportCrash(fmt.Errorf("actor %q panicked: %v", r.name, cause))
		}
	}()
	effect()
}

// reportCrash logs the stack, which Proto.Actor does not, and never a message's contents.
func (r *Ref[B]) reportCrash(err error) {
	r.tree.options.Logger.Error("an actor crashed, and goes on as it was", zap.Error(err), zap.Stack("stack"))
	r.tree.options.Crashed(r.name, err)
}

// crashed counts a panic of the handler, and returns an error once the message
// is to be given up.
func (d *delivery[B]) crashed(cause any) error {
	err := fmt.Errorf("actor %q panicked at %s: %v", d.to.name, proto.MessageName(d.Message), cause)
	d.to.reportCrash(err)
	if d.crashes++; d.crashes < requestAttempts || d.crashes < otherAttempts && (d.Op == nil || !d.Op.IsOpen()) {
		return nil
	}
	return errs.New(errs.StorageFailed, "%w: %w; please report this", errs.Crashed, err)
}

// state is an actor's state, whatever its type.
type state[B any] interface{ receive(*Context[B]) }

// revertible is a state that goes back to what it was if its handler panics.
type revertible[B, S any, A interface {
	*S
	Actor[B]
}] struct{ actor A }

func (r revertible[B, S, A]) receive(c *Context[B]) {
	before, returned := *r.actor, false
	defer func() {
		if !returned {
			*r.actor = before
		}
	}()
	if shared, ok := Actor[B](r.actor).(interface{ Unshare() }); ok {
		shared.Unshare()
	}
	r.actor.Receive(c)
	c.probe()
	returned = true
}
