package savepoint

import (
	"context"

	"github.com/savepoint-runtime/savepoint/supervisors"
)

// Op is an operation that has taken its place in line. It runs whether or not
// anybody waits for it, and ends exactly once. Saves that merge may share one.
type Op supervisors.Op

func ended(err error) *Op { return (*Op)(supervisors.Ended(err)) }

// Wait returns the operation's result. If ctx ends first, it returns an error
// that wraps ctx's, and the operation goes on.
func (op *Op) Wait(ctx context.Context) error { return (*supervisors.Op)(op).Wait(ctx) }

// Done returns a channel that is closed when the operation ends.
func (op *Op) Done() <-chan struct{} { return (*supervisors.Op)(op).Done() }

// Err returns the operation's result, or [ErrPending] until it has ended.
func (op *Op) Err() error { return (*supervisors.Op)(op).Err() }
