package savepoint

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/actors"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/messages"
)

// Who says who joins.
type Who struct {
	account        string
	isLocal, guest bool
	place          int
	profile        string
}

// Account is a player known by a key of 1 to 1,024 characters, in which case matters.
// Any number of them can join.
func Account(key string) Who { return Who{account: key} }

// LocalUser is the local player at a place: the platform's user index, from 0.
func LocalUser(place int) Who { return Who{isLocal: true, place: place} }

// Guest is a local player without a platform user. Its profile is not stored,
// unless Profiles.KeepGuests is set.
func Guest() Who { return Who{isLocal: true, guest: true, place: actors.GuestPlace} }

// Using has a [LocalUser] join straight into a named profile.
func (w Who) Using(profileKey string) Who {
	w.profile = profileKey
	return w
}

// Player is somebody who has joined, and their profile.
type Player struct {
	record
	place int         // of a local player
	own   live.Handle // what record points to
}

// Join adds a player and starts to load the profile; wait for Loaded, which
// also gives any reason why the join was refused.
//
// A second Join of an account takes over from the first, unsaved changes
// included. A second Join at a place is [ErrInUse].
func (rt *Runtime) Join(who Who) *Player {
	p := &Player{place: who.place}
	p.record = record{rt: rt, handle: &p.own, local: who.isLocal}
	p.own.Shared, p.own.Hooks = &rt.system.Shared, hooksOf(p, rt.hooks.BeforeProfileSave, rt.hooks.AfterProfileLoad)
	if who.isLocal {
		join := &messages.JoinPlayer{Place: int32(who.place), Profile: who.profile}
		rt.system.JoinLocal(p.handle, cmp.Or(who.profile, names.UserKey(who.place)), join, rt.check(who))
	} else {
		rt.system.Open(p.handle, actors.AccountAt(who.account), rt.check(who))
	}
	return p
}

func (rt *Runtime) check(who Who) error {
	switch {
	case who.profile != "" && (!who.isLocal || who.guest):
		return errNoPlace
	case !who.isLocal:
		return actors.CheckAccount(who.account)
	case who.guest:
		return nil
	case who.profile != "":
		return cmp.Or(actors.CheckPlace(who.place), rt.checkNamed(who.profile))
	}
	return actors.CheckPlace(who.place)
}

var errNoPlace = errs.New(errs.InvalidInput, "named profiles are for players who join as LocalUser")

func (p *Player) held() *live.Handle {
	if p == nil {
		return nil
	}
	return p.handle
}

// Key returns the profile's key: an account's own, "player0" for the platform
// user at place 0, "guest1", or a named profile's. It is empty while a local
// player has no profile. In a hook it is that of the profile which the hook is for.
func (p *Player) Key() string { return p.handle.Name() }

// Place returns a local user's place. ok is false for accounts and guests.
func (p *Player) Place() (place int, ok bool) {
	if !p.local || p.place == actors.GuestPlace {
		return 0, false
	}
	return p.place, true
}

// IsNew reports whether the latest load found no progress, and gave the defaults.
func (p *Player) IsNew() bool { return p.handle.IsNew() }

// Settings returns the settings of the person at the player's place, as of now.
// With one folder, and for guests and accounts, they are [Runtime.Settings].
// They load apart from the profile, and have a Loaded of their own.
func (p *Player) Settings() *Settings {
	if !p.local {
		return p.rt.Settings()
	}
	return p.rt.settingsAt(p.place)
}

// Enter moves the player into a world, without loading the profile again. With nil
// the player is in no world. The Op ends once the changes that the player has made
// together with other players or a world are durable.
func (p *Player) Enter(w *World) *Op { return asOp(p.rt.system.Enter(p.handle, w.held())) }

// Leave saves the profile and ends the Player. If that save fails, the runtime
// keeps the profile and goes on trying. After a takeover it does no harm.
func (p *Player) Leave() *Op { return p.leave(false) }

// LeaveWithoutSaving ends the Player and drops its unsaved changes, unless they
// were made together with others' or with mail: those are saved.
func (p *Player) LeaveWithoutSaving() *Op { return p.leave(true) }

func (p *Player) leave(discard bool) *Op {
	if p.local {
		return asOp(p.rt.system.LeaveLocal(p.handle, discard))
	}
	return asOp(p.rt.system.Leave(p.handle, discard))
}

// Done returns a channel that is closed when the player has left or been taken
// over. With a before-save hook, that has run for the last time by then.
func (p *Player) Done() <-chan struct{} { return p.handle.Done().Done() }

// Err returns nil until Done is closed, and then [ErrClosed] after a leave,
// [ErrTakenOver] after a takeover, or why the join was refused.
func (p *Player) Err() error { return p.handle.Err() }

// NamedProfiles is the named profiles in the storage of a place. All its calls
// but List are [ErrInvalidInput] unless ProfileKeys is [ByName].
type NamedProfiles struct {
	rt    *Runtime
	place int
}

// Profiles returns the named profiles that the user at a place can choose from.
// With one folder they are the same for every place.
func (rt *Runtime) Profiles(place int) NamedProfiles { return NamedProfiles{rt, place} }

// ProfileInfo describes a named profile.
type ProfileInfo struct {
	// Key is what calls take. Names may repeat.
	Key, Name string
	SavedAt   time.Time
	InUse     bool
	// Err says why it cannot be loaded, where its header shows that.
	Err error
}

// List returns the profiles in the order they were made.
func (n NamedProfiles) List(ctx context.Context) ([]ProfileInfo, error) {
	named, err := n.rt.system.NamedProfiles(ctx, n.place)
	if err != nil {
		return nil, err
	}
	return convert(named, func(profile rules.Named) ProfileInfo { return ProfileInfo(profile) }), nil
}

// Create makes a profile with a name of 1 to 64 characters. Its key can be used at once.
func (n NamedProfiles) Create(name string) (key string, op *Op) {
	key = names.NewNamedKey()
	return key, n.change("create profile", key, checkProfileName(name), &messages.CreateProfile{Place: int32(n.place), Key: key, Name: name})
}

// Rename changes a profile's name, also while it is in use.
func (n NamedProfiles) Rename(key, name string) *Op {
	return n.change("rename profile", key, checkProfileName(name), &messages.RenameProfile{Place: int32(n.place), Key: key, Name: name})
}

// Delete removes a profile and its history. One that a player has is [ErrInUse].
func (n NamedProfiles) Delete(key string) *Op {
	return n.change("delete profile", key, nil, &messages.DeleteProfile{Place: int32(n.place), Key: key})
}

func checkProfileName(name string) error {
	return names.Check("profile name", name, names.MaxProfileName)
}

func (n NamedProfiles) change(verb, key string, fault error, request proto.Message) *Op {
	fault = cmp.Or(n.rt.checkNamed(key), fault, actors.CheckPlace(n.place))
	return asOp(n.rt.system.Coordinate(nil, verb, key, request, fault))
}

// checkNamed refuses a call on named profiles under other keys, or with a bad key.
func (rt *Runtime) checkNamed(key string) error {
	if rt.system.Settings.Profiles.Keys != rules.ByName {
		return errs.New(errs.InvalidInput, "named profiles need Config.ProfileKeys to be ByName")
	}
	if !names.IsNamedKey(key) {
		return errs.New(errs.NotFound, "%.40q is no named profile's key; take one from Profiles", key)
	}
	return nil
}

// ProfileName returns the name of the player's named profile, or "" while none
// is loaded. It does no I/O, so each frame may ask.
func (p *Player) ProfileName() string { return p.handle.Label() }

// UseProfile saves the player's profile and loads a named one in its place. The
// choice holds at the next start. A profile that another player has is
// [ErrInUse]; after that, or a failure to save, the player keeps the old one.
//
// If it is the first player, the game in play is autosaved for the old profile,
// and play ends.
func (p *Player) UseProfile(key string) *Op { return p.use(key, false) }

// UseProfileWithoutSaving is UseProfile, dropping the old one's unsaved changes.
func (p *Player) UseProfileWithoutSaving(key string) *Op { return p.use(key, true) }

func (p *Player) use(key string, discard bool) *Op {
	fault := p.rt.checkNamed(key)
	if _, hasPlace := p.Place(); !hasPlace {
		fault = errNoPlace
	}
	use := &messages.UseProfile{Key: key, Discard: discard}
	return asOp(p.rt.system.Coordinate(p.handle, "use profile", key, use, cmp.Or(p.handle.Ended(), fault)))
}
