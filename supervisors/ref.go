package supervisors

import (
	"sync"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/platform"
)

// Envelope is a message and what rides beside it.
type Envelope[B any] struct {
	Message proto.Message
	// Op, unless nil, is the operation that a request is to end, or the one that
	// has ended with a result.
	Op     *Op
	Beside B
}

// Actor is an actor's state, with its handler. Receive never blocks, and
// changes nothing but that state.
//
// A crash puts back a shallow copy of the state. So an actor either never
// changes a map or slice in place, or has a method Unshare that clones them,
// which is called before each message.
type Actor[B any] interface{ Receive(*Context[B]) }

// Ref is an actor's address. Anybody may send to it once it has been spawned.
type Ref[B any] struct {
	name     string
	state    state[B]
	children []*Ref[B] // spawned with it
	tree     *Tree[B]
	parent   *Ref[B]
	pid      *actor.PID
	reason   atomic.Pointer[error] // why it was stopped
	mailbox  mailbox[B]

	// Only the actor itself uses these.
	spawner *spawner[B]
	timer   platform.Timer
	timerID uint32
}

// Define makes ref the address of an actor that is yet to be spawned. Its
// children are spawned with it.
func Define[B, S any, A interface {
	*S
	Actor[B]
}](ref *Ref[B], name string, initial A, children ...*Ref[B]) *Ref[B] {
	ref.name, ref.state, ref.children = name, revertible[B, S, A]{initial}, children
	return ref
}

// Send puts a message in the actor's mailbox. If the actor is idle, it handles
// the message now, on this goroutine, so the caller must hold no lock that the
// actor's effects take. If it has stopped, the Op ends with the reason.
func (r *Ref[B]) Send(e Envelope[B]) { r.post(&delivery[B]{Envelope: e}) }

// Tell sends a message that has nothing beside it.
func (r *Ref[B]) Tell(message proto.Message) { r.Send(Envelope[B]{Message: message}) }

// Ask sends a request, and returns op.
func (r *Ref[B]) Ask(message proto.Message, op *Op) *Op {
	r.Send(Envelope[B]{Message: message, Op: op})
	return op
}

// Call is Send, and returns once the actor has handled the message and any that
// it sent to itself for it. Handlers never block, so that is soon. It is for the
// game's calls, whose next line may rely on it; an actor's effects never use it.
func (r *Ref[B]) Call(e Envelope[B]) {
	r.await(&delivery[B]{Envelope: e})
	r.Settle()
}

// Settle is Call with no message: it waits for those that have been sent.
func (r *Ref[B]) Settle() {
	if !r.mailbox.isEmpty() {
		r.await(&delivery[B]{})
	}
}

// IsIdle reports whether the actor runs, and has handled every message sent so far.
func (r *Ref[B]) IsIdle() bool {
	busy := r.tree.options.Busy
	return r.mailbox.isIdle() && (busy == nil || !busy())
}

func (r *Ref[B]) await(d *delivery[B]) {
	d.handled = new(sync.WaitGroup)
	d.handled.Add(1)
	r.post(d)
	d.handled.Wait()
}

// post is how callers outside the actors send. Going by way of the PID, as actors
// do, cost each save two more cache misses: 2% of the time of one of 4 KiB.
func (r *Ref[B]) post(d *delivery[B]) {
	d.to = r
	r.mailbox.post(d)
}

func (r *Ref[B]) stop(reason error) {
	r.reason.CompareAndSwap(nil, &reason)
	r.tree.system.Root.Stop(r.pid)
}

// whyStopped returns the reason for which the actor, or one above it, was stopped.
func (r *Ref[B]) whyStopped() error {
	if reason := r.reason.Load(); reason != nil {
		return *reason
	}
	return r.parent.whyStopped()
}

func (r *Ref[B]) stopTimer() {
	if r.timerID++; r.timer != nil {
		r.timer.Stop()
		r.timer = nil
	}
}

// delivery is an envelope on its way through Proto.Actor.
type delivery[B any] struct {
	Envelope[B]
	to      *Ref[B]
	handled *sync.WaitGroup // nil unless a caller waits
	timerID uint32          // 0 unless a timer sent it
	crashes uint32
}

func (d *delivery[B]) refuse() { d.end(d.to.whyStopped()) }

// end follows the message's handling, or with an error stands in for it.
func (d *delivery[B]) end(err error) {
	if err != nil && d.Op != nil {
		d.Op.Finish(err)
	}
	if d.handled != nil {
		d.handled.Done()
	}
}
