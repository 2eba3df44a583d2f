package savepoint

import (
	"context"

	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/seats"
	"github.com/savepoint-runtime/savepoint/messages"
)

// record is what players, worlds and the settings have in common.
type record struct{ handle *seats.Handle }

// Update runs fn as a transaction: if it returns an error or panics, nothing
// changes. It waits for other Updates of the same state, never for the storage.
// While a load is under way it gives [ErrBusy], and after a failed one that error.
func (r *record) Update(fn func(*State) error) error {
	if err := r.handle.Env.Err(); err != nil {
		return err
	}
	return live.Update(r.handle, asState, fn)
}

// View runs fn on one whole state, read only. It waits for nobody.
func (r *record) View(fn func(*State) error) error { return live.View(r.handle, asState, fn) }

// Loaded returns the latest load. It ends with nil where there was no record, too.
func (r *record) Loaded() *Op { return (*Op)(r.handle.Loaded()) }

// Save saves now what would otherwise save itself soon. If the Op ends with
// nil, every Update so far survives a power cut. After a failure the changes
// stay in memory and are tried again.
func (r *record) Save() *Op { return (*Op)(r.handle.Save()) }

// Reload reads again a record whose load failed. One that is usable is left as it is.
func (r *record) Reload() *Op { return (*Op)(r.handle.Reload()) }

// Reset puts what is stored, readable or not, into history, and starts again
// from the defaults.
func (r *record) Reset() *Op { return (*Op)(r.handle.Replace("reset", &messages.ResetRecord{})) }

// History returns the earlier versions, newest first, also if the load failed.
func (r *record) History(ctx context.Context) ([]Version, error) {
	versions, err := r.handle.History(ctx)
	return versionsOf(versions), err
}

// Pin keeps a version in history however old it gets, or stops doing so.
func (r *record) Pin(versionID string, pinned bool) *Op {
	return (*Op)(r.handle.Pin(versionID, pinned))
}

// Restore goes back to a version in history, and puts the present one there.
func (r *record) Restore(versionID string) *Op {
	return (*Op)(r.handle.Replace("restore", &messages.RestoreRecord{Version: versionID}))
}

// Settings is one record outside every slot and profile, for volume, keys and
// the like. It saves itself as soon as it changes.
type Settings struct{ record }

// Settings returns the settings, which have loaded by the time Open returns.
// Where users are kept apart they are the saving user's as of now, have loaded
// when SignIn ends, and end with [ErrSignedOut].
func (rt *Runtime) Settings() *Settings { return rt.settingsIn(rt.system.Roster.Saving()) }

func (rt *Runtime) settingsIn(home *seats.Home, err error) *Settings {
	if err != nil {
		return &Settings{record{rt.refused(err)}}
	}
	return &Settings{record{home.Options}}
}

// refused returns a handle whose every use gives err.
func (rt *Runtime) refused(err error) *seats.Handle {
	handle := seats.NewHandle(rt.system.Env)
	handle.End(err)
	return handle
}
