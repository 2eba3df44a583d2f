package supervisors

import (
	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/internal/errs"
)

// Request is a message, and what waits for it outside the actor: the operation
// to end, and cargo that no message should carry, such as a snapshot.
type Request[Cargo any] struct {
	Message proto.Message
	Op      *Op
	Cargo   Cargo
}

// Handler handles a request, without blocking, and sees to it that its Op
// ends. If it returns an operation, the next request waits for that to end.
// If it panics, it gets the request again.
type Handler[Cargo any] func(Request[Cargo]) (awaited *Op)

// Actor is a supervised actor that takes its requests in order.
type Actor[Cargo any] struct {
	Node
	handle   Handler[Cargo]
	waiting  Line[Request[Cargo]]
	serving  bool // the front request has been begun
	failures int  // of the front request
}

// Start starts an actor under parent.
func Start[Cargo any](parent *Node, name string, handle Handler[Cargo]) *Actor[Cargo] {
	a := &Actor[Cargo]{}
	a.Start(parent, name, handle)
	return a
}

// Start starts a zero Actor in place.
func (a *Actor[Cargo]) Start(parent *Node, name string, handle Handler[Cargo]) {
	a.handle, a.inbox = handle, a
	parent.adopt(&a.Node, name)
}

// Post puts a request in line. op ends even if the actor has been stopped.
func (a *Actor[Cargo]) Post(message proto.Message, op *Op, cargo Cargo) {
	a.mu.Lock()
	stopped := a.stopped
	if stopped == nil {
		a.waiting.Push(Request[Cargo]{message, op, cargo})
		a.deliver()
	}
	a.mu.Unlock()
	if stopped != nil {
		op.Finish(stopped)
	}
}

// Backlog returns the number of requests that have not been begun.
func (a *Actor[Cargo]) Backlog() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.serving {
		return a.waiting.Len() - 1
	}
	return a.waiting.Len()
}

// Idle reports whether the actor runs, and every request so far has taken effect.
func (a *Actor[Cargo]) Idle() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.waiting.Len() == 0 && !a.held && a.stopped == nil
}

func (a *Actor[Cargo]) front() proto.Message {
	if a.waiting.Len() == 0 {
		return nil
	}
	return a.waiting.Front().Message
}

func (a *Actor[Cargo]) serve() {
	a.mu.Lock()
	if a.stopped != nil {
		a.mu.Unlock()
		return
	}
	request := a.waiting.Front()
	a.serving = true
	a.mu.Unlock()

	awaited := a.handle(request)

	a.mu.Lock()
	a.waiting.Pop()
	a.serving, a.delivered, a.held = false, false, awaited != nil
	a.failures, a.crashes = 0, 0
	a.deliver()
	a.mu.Unlock()
	if awaited != nil {
		awaited.Then(a.resume)
	}
}

func (a *Actor[Cargo]) resume(error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.held = false
	a.deliver()
}

func (a *Actor[Cargo]) crashed(cause error) {
	a.mu.Lock()
	a.serving = false
	a.failures++
	if a.waiting.Len() == 0 || a.failures < attempts && a.stopped == nil {
		a.mu.Unlock()
		return
	}
	a.failures = 0
	request := a.waiting.Pop()
	a.mu.Unlock()
	request.Op.Finish(errs.New(errs.StorageFailed, "%w; please report this", cause))
}

func (a *Actor[Cargo]) refuseAll() {
	a.mu.Lock()
	refused, reason := a.waiting.Drain(), a.stopped
	if a.serving {
		a.waiting.Push(refused[0])
		refused = refused[1:]
	}
	a.mu.Unlock()
	for _, request := range refused {
		request.Op.Finish(reason)
	}
}
