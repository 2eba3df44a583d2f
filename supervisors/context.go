package supervisors

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"
)

// Context is the message in hand, and takes what the handler wants done: its
// effects. They are done in order once it has returned, and never if it panics.
type Context[B any] struct {
	Envelope[B]

	self    *Ref[B]
	actor   actor.Context
	probed  bool
	spawns  []*Ref[B]
	effects []func()
	sent    []Sent
}

// Err returns the error of a result.
func (c *Context[B]) Err() error { return c.Op.Err() }

// Now returns the time.
func (c *Context[B]) Now() time.Time {
	c.probe()
	return c.self.tree.options.Clock.Now()
}

// Do adds an effect, which must not block. It sees the actor's state as the
// handler left it, and must not keep the Context.
func (c *Context[B]) Do(effect func()) {
	c.probe()
	c.effects = append(c.effects, effect)
}

func (c *Context[B]) probe() {
	if inside := c.self.tree.options.Inside; inside != nil && c.probed {
		inside(c.self.name, c.Message)
	}
}

// Send sends a message to an actor.
func (c *Context[B]) Send(to *Ref[B], e Envelope[B]) {
	if c.self.tree.options.Handled != nil {
		c.sent = append(c.sent, Sent{to.name, e.Message})
	}
	sender, d := c.actor, &delivery[B]{Envelope: e, to: to}
	c.Do(func() { sender.Send(to.pid, d) })
}

// Tell sends a message that has nothing beside it.
func (c *Context[B]) Tell(to *Ref[B], message proto.Message) {
	c.Send(to, Envelope[B]{Message: message})
}

// Ask sends a request, and returns op.
func (c *Context[B]) Ask(to *Ref[B], message proto.Message, op *Op) *Op {
	c.Send(to, Envelope[B]{Message: message, Op: op})
	return op
}

// Finish ends an operation, unless it is nil.
func (c *Context[B]) Finish(op *Op, err error) {
	if op != nil {
		c.Do(func() { op.Finish(err) })
	}
}

// When sends the actor a result once op has ended.
func (c *Context[B]) When(op *Op, result proto.Message) {
	self := c.self
	c.Do(func() { op.Then(func(error) { self.Ask(result, op) }) })
}

// Go runs a job that may block on a pool, and then sends the actor the result,
// which the job fills in. It returns the job's operation.
func (c *Context[B]) Go(pool *Pool, result proto.Message, job func(beside *B) error) *Op {
	self, d := c.self, &delivery[B]{Envelope: Envelope[B]{Message: result}}
	d.Op = &Op{first: func(error) { self.post(d) }}
	c.Do(func() { pool.Do(d.Op, func() error { return job(&d.Beside) }) })
	return d.Op
}

// SetTimer sends the actor a message after a delay. An actor has one timer, so
// this replaces the last, even one whose message is in the mailbox already.
func (c *Context[B]) SetTimer(delay time.Duration, message proto.Message) {
	self := c.self
	c.Do(func() {
		self.stopTimer()
		d := &delivery[B]{Envelope: Envelope[B]{Message: message}, timerID: self.timerID}
		self.timer = self.tree.options.Clock.AfterFunc(delay, func() { self.post(d) })
	})
}

// StopTimer cancels the actor's timer.
func (c *Context[B]) StopTimer() { c.Do(c.self.stopTimer) }

// Spawn starts a child, ahead of all other effects.
func (c *Context[B]) Spawn(child *Ref[B]) {
	c.probe()
	c.spawns = append(c.spawns, child)
}

// Stop stops an actor and all below it. Their requests end with reason.
func (c *Context[B]) Stop(ref *Ref[B], reason error) { c.Do(func() { ref.stop(reason) }) }
