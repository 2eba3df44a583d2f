package savepoint

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/savepoint-runtime/savepoint/actors"
	"github.com/savepoint-runtime/savepoint/internal/backup"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder"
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
	var o worldOptions
	for _, apply := range opts {
		apply(&o)
	}
	w := &World{record{rt: rt, handle: &live.Handle{Shared: &rt.system.Shared}}}
	w.handle.Hooks = hooksOf(w, rt.hooks.BeforeWorldSave, rt.hooks.AfterWorldLoad)
	at := &messages.Address{Kind: messages.RecordKind_RECORD_KIND_WORLD, Name: name, Unstored: o.ephemeral}
	rt.system.Open(w.handle, at, names.Check("world name", name, names.MaxWorldName))
	return w
}

func (w *World) held() *live.Handle {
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
func (w *World) Close() *Op { return asOp(w.rt.system.Leave(w.handle, false)) }

// Done returns a channel that is closed when the world has been closed, or lost
// to another server. With a before-save hook, that has run for the last time by then.
func (w *World) Done() <-chan struct{} { return w.handle.Done().Done() }

// Err returns nil until Done is closed, and then why.
func (w *World) Err() error { return w.handle.Err() }

// Accounts yields, in no order, the key of every account that has a stored
// profile. One whose key cannot be read yields an error, and the rest follow.
func (rt *Runtime) Accounts(ctx context.Context) iter.Seq2[string, error] {
	return rt.system.List(ctx, storage.Accounts)
}

// Worlds is [Runtime.Accounts] for the names of the stored worlds.
func (rt *Runtime) Worlds(ctx context.Context) iter.Seq2[string, error] {
	return rt.system.List(ctx, storage.Worlds)
}

// ViewAccount runs fn on an account's profile, read only, without joining it or
// disturbing whoever has. It sees what was last saved, or the live state if the
// account plays here. An account with no profile is [ErrNotFound].
//
// For a player with a before-save hook it waits up to 250 ms for a Poll to run
// that, and otherwise sees the state as of the last hook.
func (rt *Runtime) ViewAccount(ctx context.Context, key string, fn func(*State) error) error {
	return rt.system.View(ctx, actors.AccountAt(key), onScope(fn))
}

// ViewWorld is [Runtime.ViewAccount] for a world.
func (rt *Runtime) ViewWorld(ctx context.Context, name string, fn func(*State) error) error {
	return rt.system.View(ctx, actors.WorldAt(name), onScope(fn))
}

// EditAccount runs fn as an Update of an account, and returns nil once the change
// is durable. The account may be offline, or playing on this server. It gives
// [ErrInUse] if the account plays on another server, and [ErrNotFound] if it has
// no profile.
//
// After [ErrNotDurable] the change has been made, and its save is tried again, so
// do not repeat it. It is lost if this server stops first, or if another takes the
// record, which raises an [event.EditLost]. If a change must arrive even then, send
// it as a letter with an [IdempotencyKey], and repeat that until it succeeds.
//
// For a player with [Hooks], fn runs at the next Poll, between the two hooks. So do
// not call EditAccount on the goroutine that polls. Never call it from inside an
// Update or another edit.
func (rt *Runtime) EditAccount(ctx context.Context, key string, fn func(*State) error) error {
	return rt.system.Edit(ctx, actors.AccountAt(key), onScope(fn))
}

// EditWorld is [Runtime.EditAccount] for a world, such as a guild bank, which it
// makes if need be. Servers that edit one world take turns. One that another
// server has open is [ErrInUse].
//
// [State.With] takes any player of this runtime, and both commit as one. So in a
// game whose players have [Hooks], fn always runs at the next Poll.
func (rt *Runtime) EditWorld(ctx context.Context, name string, fn func(*State) error) error {
	return rt.system.Edit(ctx, actors.WorldAt(name), onScope(fn))
}

// Server says which server has an account or world open.
type Server struct {
	// Name is what postgres.WithServerName gave it. On a folder it is empty.
	Name string
	// Here says that it is this runtime.
	Here bool
}

// AccountServer returns the server that an account plays on, or [ErrNotFound].
// A server that has died counts until its lease lapses.
func (rt *Runtime) AccountServer(ctx context.Context, key string) (server Server, err error) {
	server.Name, server.Here, err = rt.system.Owner(ctx, actors.AccountAt(key))
	return server, err
}

// WorldServer is [Runtime.AccountServer] for the server that has a world open.
func (rt *Runtime) WorldServer(ctx context.Context, name string) (server Server, err error) {
	server.Name, server.Here, err = rt.system.Owner(ctx, actors.WorldAt(name))
	return server, err
}

// Rekey moves an account to an unused key, as when a guest signs in. Its profile,
// history, mail, slots and unique values move in one commit. Letters to the old key
// follow the account until somebody joins under that key, and Adopt never runs for
// that key again. A key that has unique values or slots, but no profile, can be moved too.
//
// It gives [ErrInUse] if either key is joined, if the new key has an account or
// slots, or if both keys have a value of the same [Unique]. Leave, Rekey and Join
// take effect in the order called, so there is no need to wait between them.
func (rt *Runtime) Rekey(from, to string) *Op { return asOp(rt.system.Rekey(from, to)) }

// Erase removes all that is held for an account: its profile, history, mail, slots and
// unique values, and what lingers of them in a journal. One that is joined is [ErrInUse].
// Letters sent before it go too, and Adopt does not run for that key again. If the game
// in play is the account's, it is saved no more, unless that account joins again.
//
// It leaves a salted hash of the key and the time, by which a recovery of package
// backup erases the account again. It removes a damaged journal that was set aside
// (event.JournalDamaged) if that names the account, though it may hold other players'
// only saves. It does not reach backups themselves, or a database's own logs.
func (rt *Runtime) Erase(key string) *Op { return asOp(rt.system.Erase(actors.AccountAt(key))) }

// EraseWorld is [Runtime.Erase] for a world and its history. One that is open is [ErrInUse].
func (rt *Runtime) EraseWorld(name string) *Op { return asOp(rt.system.Erase(actors.WorldAt(name))) }

// Backup makes a plain copy. For backups that upload only changes, see package backup.
// It copies all that is stored, as of one instant, into an empty store
// that is not open, and reads it back. Play and saving go on meanwhile. The
// backup holds every save that had ended before the call, and no half of a trade.
//
// A backup that was cut off cannot be opened, and resumes when Backup is given
// it again. A damaged record gives [ErrDamaged] once all the others are copied.
//
// With folder.PerUser, to must be one too; each person, signed in or not, is
// copied as of an instant of their own. Any other storage that keeps users
// apart cannot list them, and is [ErrInvalidInput].
func (rt *Runtime) Backup(ctx context.Context, to storage.Store) error {
	if err := rt.backup(ctx, to); err != nil {
		return fmt.Errorf("backing up: %w", err)
	}
	return nil
}

func (rt *Runtime) backup(ctx context.Context, to storage.Store) error {
	if err := rt.system.Err(); err != nil {
		return err
	} else if to == nil {
		return errs.New(errs.InvalidInput, "the destination is nil; give a store such as folder.New(dir)")
	}
	running := backup.RunningOf(rt)
	_, apart := rt.store.(storage.PerUser)
	if _, toFolder := to.(*folder.PerUserStore); running.CheckListable() != nil || apart && !toFolder {
		return errs.New(errs.InvalidInput, "the storage keeps users apart, and can be backed up whole only from one folder.PerUser to another")
	}
	ctx, cancel := running.UntilClosed(ctx)
	defer cancel()
	return running.WithStorages(func(all []backup.Storage) error {
		job := backup.Job{Namespace: running.Namespace}
		for _, from := range all {
			leg, err := backup.NewLeg(from.Name, from, to)
			if err != nil {
				return err
			}
			job.Legs = append(job.Legs, leg)
		}
		result, err := backup.Copy(ctx, nil, job)
		return errors.Join(err, result.Err())
	})
}

func init() {
	backup.RunningOf = func(runtime any) backup.Running {
		rt := runtime.(*Runtime)
		s := rt.system
		return backup.Running{Namespace: s.Settings.Namespace, Store: rt.store, Vault: s.Vault(), Clock: s.Clock, Report: s.Report}
	}
}
