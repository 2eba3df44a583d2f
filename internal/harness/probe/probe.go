// Package probe lets tests and the simulation harness look inside a runtime,
// through the context given to Open, with no public API.
package probe

import (
	"context"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/schema"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// Probes are calls that a runtime makes. Any may be nil.
type Probes struct {
	supervisors.Probes
	// Published sees each state that an Update stores, or a callback is given.
	Published func(holder event.Record, root *state.Root)
	// Started is called at the end of Open.
	Started func(Controls)
}

// Controls reach into a running runtime.
type Controls struct {
	// Outline lists the actors.
	Outline func() supervisors.Outline
	// Abort stops the runtime with no save, as the end of its process would,
	// and waits until nothing of it is left. Every Op ends.
	Abort func()
}

// Part is an entry of a savepoint.Schema.
type Part interface{ Name() string }

// These reach into the root package's types, which sets them.
var (
	// Define returns what a Part stands for.
	Define func(Part) (state.Definition, error)
	// StateOf returns the *savepoint.State of a scope.
	StateOf func(*live.Scope) any
	// OpOf returns the *savepoint.Op of an operation.
	OpOf func(*supervisors.Op) any
)

// Schemas are what a game's Config says of its records.
type Schemas struct {
	// Namespace is that of the game's store.
	Namespace string
	// Of returns the schema of the record with a header, or nil if there is none.
	Of func(*messages.Header) *schema.Schema
}

// SchemasOf takes a savepoint.Config, which this package cannot name. The root package sets it.
var SchemasOf func(config any) (Schemas, error)

type key struct{}

// With returns a context that carries probes.
func With(ctx context.Context, probes Probes) context.Context {
	return context.WithValue(ctx, key{}, probes)
}

// From returns the probes that ctx carries.
func From(ctx context.Context) Probes {
	probes, _ := ctx.Value(key{}).(Probes)
	return probes
}
