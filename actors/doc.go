// Package actors is the control plane of a runtime: who is signed in, who has
// which profile, and what is loaded, owed or due. Games use the root package.
//
//	runtime ─┬─ lifecycle watcher
//	         ├─ game
//	         ├─ coordinator ── user ─┬─ profile, settings, run ledger
//	         │                       └─ slot writer, space monitor
//	         └─ machine ─┬─ the same as a user, for the storage that is nobody's
//	                     ├─ post office
//	                     └─ shard ── profile, world
//
// Each actor is a struct with a Receive, in the file of its name. It owns its
// fields, so nothing here has a lock. What others need to read of it, it
// publishes as an immutable value. Work that blocks runs on a pool, and the
// game's hooks at a Poll; the results come back as messages.
package actors

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// Op is an operation.
type Op = supervisors.Op

// beside is what may ride beside a message, apart from its Op.
type beside struct {
	// sender is the Player, World or Settings that the request comes from.
	sender *live.Handle
	// root is a pinned state, which is too large to put into a message.
	root *state.Root
}

type (
	ref          = supervisors.Ref[beside]
	envelope     = supervisors.Envelope[beside]
	actorContext = supervisors.Context[beside]
)

// from returns a handle's request.
func from(sender *live.Handle, message proto.Message, op *Op) envelope {
	return envelope{Message: message, Op: op, Beside: beside{sender: sender}}
}

// pinned returns a message with a state beside it.
func pinned(root *state.Root, message proto.Message, op *Op) envelope {
	return envelope{Message: message, Op: op, Beside: beside{root: root}}
}

func unexpected(message proto.Message) string {
	return "unexpected message " + string(proto.MessageName(message))
}

// host is what every actor of a runtime is given: the clock, the reports, the
// settings and the table of open operations.
type host struct {
	live.Shared
	Settings *rules.Settings
	requests supervisors.Requests
	// closing ends when Close begins.
	closing context.Context
	// obey has another server's order made, in the background.
	obey func(storage.Key)
}

var errOverloaded = errs.New(errs.Overloaded, "too many operations are waiting, most likely for the storage; try again when some have ended")

// admit returns why the runtime takes no new work now, or nil.
func (h *host) admit() error {
	if err := h.Err(); err != nil || h.requests.Len() < rules.MaxOpenOps {
		return err
	}
	return errOverloaded
}

// begin opens an operation of an actor's own, which Flush and Close wait for.
func (h *host) begin(c *actorContext, verb, subject string) *Op {
	op := supervisors.Named(verb, subject)
	c.Do(func() { h.requests.Add(op) })
	return op
}

// dropFirst removes the front of a line that its actor has unshared.
func dropFirst[T any](line []T) []T { return slices.Delete(line, 0, 1) }
