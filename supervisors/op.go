package supervisors

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/savepoint-runtime/savepoint/internal/errs"
)

// Op is an operation that ends exactly once. The zero value is an open one
// that is in no table, for a step of another.
type Op struct {
	table         *Requests
	older, newer  *Op
	verb, subject string

	mu    sync.Mutex
	ended atomic.Bool
	err   error
	done  chan struct{}
	first func(error) // most operations have one follower at most
	then  *[]func(error)
	face  any
}

// Named returns an open operation that is in no table, and has a name for errors.
func Named(verb, subject string) *Op { return &Op{verb: verb, subject: subject} }

// Twin returns another open operation of the same name, which is in no table.
func (op *Op) Twin() *Op { return Named(op.verb, op.subject) }

// Ended returns an operation that has ended with err.
func Ended(err error) *Op {
	op := &Op{err: err}
	op.ended.Store(true)
	return op
}

// Finish ends the operation, unless it has ended.
func (op *Op) Finish(err error) {
	op.mu.Lock()
	if op.ended.Load() {
		op.mu.Unlock()
		return
	}
	op.err = err
	op.ended.Store(true)
	if op.table != nil {
		op.table.remove(op)
	}
	done, first, then := op.done, op.first, op.then
	op.done, op.first, op.then = nil, nil, nil
	op.mu.Unlock()
	if done != nil {
		close(done)
	}
	if first != nil {
		first(err)
	}
	if then != nil {
		for _, next := range *then {
			next(err)
		}
	}
}

var errExited = errs.New(errs.StorageFailed, "its goroutine was ended from within")

// Run ends the operation with the result of job, however job ends.
func (op *Op) Run(job func() error) {
	err := errExited
	defer func() { op.Finish(err) }()
	err = errs.Guard(errs.StorageFailed, "the operation", job)
}

// Then calls next with the result, on the goroutine that ends the operation,
// or at once if it has ended. next must not block.
func (op *Op) Then(next func(error)) {
	op.mu.Lock()
	if !op.ended.Load() {
		switch {
		case op.first == nil:
			op.first = next
		case op.then == nil:
			op.then = &[]func(error){next}
		default:
			*op.then = append(*op.then, next)
		}
		op.mu.Unlock()
		return
	}
	op.mu.Unlock()
	next(op.err)
}

// Step returns an operation whose result passes through settle and then ends
// op. It is for tidying up that must happen however a request ends, and before
// its caller hears.
func (op *Op) Step(settle func(error) error) *Op {
	return &Op{first: func(err error) { op.Finish(settle(err)) }}
}

// Follow ends op, once all the others have ended, with the first of their errors.
func (op *Op) Follow(others ...*Op) { op.FollowExcusing(nil, others...) }

// FollowExcusing is Follow, for which excused is no error.
func (op *Op) FollowExcusing(excused error, others ...*Op) {
	var left atomic.Int64
	left.Store(int64(len(others)) + 1)
	count := func(error) {
		if left.Add(-1) > 0 {
			return
		}
		for _, other := range others {
			if other.err != nil && !errors.Is(other.err, excused) {
				op.Finish(other.err)
				return
			}
		}
		op.Finish(nil)
	}
	for _, other := range others {
		other.Then(count)
	}
	count(nil)
}

// IsOpen reports whether the operation has yet to end.
func (op *Op) IsOpen() bool { return !op.ended.Load() }

// Err returns the result, or errs.Pending.
func (op *Op) Err() error {
	if op.IsOpen() {
		return errs.Pending
	}
	return op.err
}

// Done returns a channel that is closed when the operation ends.
func (op *Op) Done() <-chan struct{} {
	op.mu.Lock()
	defer op.mu.Unlock()
	if op.ended.Load() {
		return closed
	}
	if op.done == nil {
		op.done = make(chan struct{})
	}
	return op.done
}

var closed = make(chan struct{})

func init() { close(closed) }

// Result waits for the result.
func (op *Op) Result() error {
	if op.IsOpen() {
		<-op.Done()
	}
	return op.err
}

// Wait waits for the result, or for ctx to end, which leaves op running.
func (op *Op) Wait(ctx context.Context) error {
	if op.IsOpen() && ctx.Done() != nil {
		select {
		case <-op.Done():
		case <-ctx.Done():
			if op.IsOpen() {
				return fmt.Errorf("stopped waiting for %v, which goes on: %w", op, ctx.Err())
			}
		}
	}
	return op.Result()
}

// Face returns what stands for an operation in the public API. wrap makes it
// once, so that callers who share an operation can see that they do.
func Face[T any](op *Op, wrap func(*Op) *T) *T {
	op.mu.Lock()
	defer op.mu.Unlock()
	if op.face == nil {
		op.face = wrap(op)
	}
	return op.face.(*T)
}

// Subject returns what the operation is about.
func (op *Op) Subject() string { return op.subject }

// String names the operation.
func (op *Op) String() string {
	switch {
	case op.verb == "":
		return "an operation"
	case op.subject == "":
		return op.verb
	}
	return fmt.Sprintf("%s %q", op.verb, op.subject)
}
