package savepoint

import (
	"cmp"

	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/seats"
	"github.com/savepoint-runtime/savepoint/storage"
)

// World is a server's room or map: one live record, saved like a profile.
type World struct{ record }

// WorldOption is an option of [Runtime.OpenWorld].
type WorldOption func(*worldOptions)

type worldOptions struct{ ephemeral bool }

// Ephemeral makes a world, such as a match, that is never read or stored.
func Ephemeral() WorldOption { return func(o *worldOptions) { o.ephemeral = true } }

// OpenWorld starts to load a world, by a name of 1 to 1,024 characters; wait
// for Loaded. One that is open already, here or on another live server, is [ErrInUse].
func (rt *Runtime) OpenWorld(name string, opts ...WorldOption) *World {
	env := rt.system.Env
	if err := cmp.Or(env.Admit(0), names.Check("world name", name, names.MaxWorldName)); err != nil {
		return &World{record{rt.refused(err)}}
	}
	var o worldOptions
	for _, apply := range opts {
		apply(&o)
	}
	at := seats.Address{Key: names.World(name), Name: name, Kind: &env.World, Parent: rt.system.Shard()}
	if o.ephemeral {
		at.Key = storage.Key{}
	}
	w := &World{record{seats.NewHandle(env)}}
	w.handle.Hooks = hooksOf(w, rt.hooks.BeforeWorldSave, rt.hooks.AfterWorldLoad)
	rt.system.Roster.Root.Open(w.handle, at, false)
	return w
}

func (w *World) held() *seats.Handle {
	if w == nil {
		return nil
	}
	return w.handle
}

// Name returns the world's name.
func (w *World) Name() string { return w.handle.Name() }

// IsNew reports whether the latest load found no record, and gave the defaults.
func (w *World) IsNew() bool { return w.handle.IsNew() }

// Close saves the world and ends it. Its players stay joined, in no world.
func (w *World) Close() *Op { return (*Op)(w.handle.Leave(false)) }

// Done returns a channel that is closed when the world has been closed, or lost
// to another server.
func (w *World) Done() <-chan struct{} { return w.handle.Done() }

// Err returns nil until Done is closed, and then why.
func (w *World) Err() error { return w.handle.Err() }
