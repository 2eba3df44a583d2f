package savepoint

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/actors"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/messages"
)

// record is what players, worlds and the settings have in common.
type record struct {
	rt     *Runtime
	handle *live.Handle
	local  bool // it is a local player's
}

// Update runs fn as a transaction: if it returns an error or panics, nothing
// changes. It waits for other Updates of the same state, never for the storage.
// While a load is under way it gives [ErrBusy], and after a failed one that error.
func (r *record) Update(fn func(*State) error) error {
	if err := r.rt.system.Err(); err != nil {
		return err
	}
	return update(r.handle, fn)
}

// View runs fn on a read-only snapshot of the state. It never waits.
func (r *record) View(fn func(*State) error) error { return view(r.handle, fn) }

// Loaded returns the Op of the latest load. If nothing was stored, the load
// gives the defaults, and ends with nil.
func (r *record) Loaded() *Op { return asOp(r.handle.Loaded()) }

// Save saves now, without waiting for the autosave. If the Op ends with nil, every
// Update so far survives a power cut. After a failure the changes stay in memory,
// and the save is tried again.
func (r *record) Save() *Op { return asOp(r.rt.system.Save(r.handle)) }

// Reload tries a failed load again. It does nothing if the record is usable.
func (r *record) Reload() *Op {
	if r.rt.system.IsUsable(r.handle) {
		return ended(nil)
	}
	return r.load("load", &messages.LoadRecord{})
}

// Reset starts again from the defaults. What was stored goes into history first,
// even if it cannot be read. On a local Player who has no profile, it makes one.
func (r *record) Reset() *Op { return r.load("reset", &messages.ResetRecord{}) }

// History returns the earlier versions, newest first, also if the load failed.
func (r *record) History(ctx context.Context) ([]Version, error) {
	versions, err := r.rt.system.History(ctx, r.handle)
	return convert(versions, versionOf), err
}

// Pin keeps a version in history however old it gets, or stops doing so.
func (r *record) Pin(versionID string, pinned bool) *Op {
	return asOp(r.rt.system.Pin(r.handle, versionID, pinned))
}

// Restore goes back to a version in history, and puts the present one there.
func (r *record) Restore(versionID string) *Op {
	return r.load("restore", &messages.RestoreRecord{Version: versionID})
}

// load sends a request that replaces the state. A local player's goes by way of
// the coordinator, so that it does not overtake a switch of profiles.
func (r *record) load(verb string, request proto.Message) *Op {
	if r.local {
		return asOp(r.rt.system.Coordinate(r.handle, verb+" the profile", r.handle.Name(), request, r.handle.Ended()))
	}
	return asOp(r.rt.system.Load(r.handle, verb, request))
}

// Settings is one record outside every slot and profile, for volume, keys and
// the like. It saves itself as soon as it changes.
type Settings struct{ record }

// Settings returns the settings, which have loaded by the time Open returns.
//
// Where the storage keeps users apart, it returns those of the present saving user.
// They have loaded once SignIn ends, and give [ErrSignedOut] after a sign-out.
func (rt *Runtime) Settings() *Settings { return rt.settingsAt(actors.GuestPlace) }

func (rt *Runtime) settingsAt(place int) *Settings {
	return &Settings{record{rt: rt, handle: rt.system.SettingsAt(place)}}
}

// Version is an earlier version of a slot, profile or world.
type Version struct {
	// ID is what Pin and Restore take.
	ID string
	// Reason is why it was kept: "timed", "migration", "reset", "restore",
	// "edit", "replaced", "left", "reverted", "fork" or "repair".
	Reason      string
	Pinned      bool
	SavedAt     time.Time
	DataVersion int
	Size        int64
	// PlayTime, Level and Location are a slot's, as in [SlotInfo].
	PlayTime        time.Duration
	Level, Location string
	// Err says why it cannot be restored.
	Err error
}

func versionOf(v history.Version) Version {
	slot := v.Header.GetSlot()
	return Version{
		ID: v.ID, Reason: string(v.Reason), Pinned: v.Pinned, SavedAt: savedAt(v.Header),
		DataVersion: int(v.Header.GetDataVersion()), Size: v.Size, Err: v.Err,
		PlayTime: time.Duration(slot.GetPlayTime()), Level: slot.GetLevel(), Location: slot.GetLocation(),
	}
}

// convert returns the public form of each item of a list.
func convert[Inner, Public any](list []Inner, of func(Inner) Public) []Public {
	public := make([]Public, len(list))
	for i, item := range list {
		public[i] = of(item)
	}
	return public
}

func savedAt(header *messages.Header) time.Time {
	if header.GetSavedAt() == 0 {
		return time.Time{}
	}
	return time.Unix(0, header.GetSavedAt())
}
