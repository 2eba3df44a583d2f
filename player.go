package savepoint

import (
	"cmp"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/local"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/seats"
)

// Who says who joins.
type Who struct {
	account        string
	isLocal, guest bool
	place          int
	profile        string
}

// Account is a player known by a key of 1 to 1,024 characters, taken exactly.
// Any number of them can join.
func Account(key string) Who { return Who{account: key} }

// LocalUser is the local player at a place: the platform's user index, from 0.
func LocalUser(place int) Who { return Who{isLocal: true, place: place} }

// Guest is a local player without a platform user. Its profile is not stored,
// unless Profiles.KeepGuests is set.
func Guest() Who { return Who{isLocal: true, guest: true, place: local.GuestPlace} }

// Using has a [LocalUser] join straight into a named profile.
func (w Who) Using(profileKey string) Who {
	w.profile = profileKey
	return w
}

// Player is somebody who has joined, and their profile.
type Player struct {
	record
	rt    *Runtime
	local *local.Player // nil for an account
	own   seats.Handle  // what record points to
}

// Join adds a player and starts to load the profile; wait for Loaded, which
// also gives any reason why the join was refused.
//
// A second Join of an account takes over from the first, unsaved changes
// included. A second Join at a place is [ErrInUse].
func (rt *Runtime) Join(who Who) *Player {
	p := &Player{rt: rt, own: seats.Handle{Env: rt.system.Env}}
	p.handle = &p.own
	p.handle.Hooks = hooksOf(p, rt.hooks.BeforeProfileSave, rt.hooks.AfterProfileLoad)
	switch err := cmp.Or(rt.system.Env.Admit(0), rt.check(who)); {
	case err != nil:
		p.handle.End(err)
	case who.isLocal:
		p.local = local.NewPlayer(p.handle, who.place)
		rt.system.Roster.Join(p.local, who.profile)
	default:
		rt.system.Roster.Root.Open(p.handle, rt.accountAt(who.account), true)
	}
	return p
}

func (rt *Runtime) check(who Who) error {
	switch {
	case who.profile != "" && (!who.isLocal || who.guest):
		return errNoPlace
	case !who.isLocal:
		return checkAccount(who.account)
	case who.guest:
		return nil
	case who.profile != "":
		return cmp.Or(local.CheckPlace(who.place), rt.system.Roster.CheckNamed(who.profile))
	}
	return local.CheckPlace(who.place)
}

var errNoPlace = errs.New(errs.InvalidInput, "named profiles are for players who join as LocalUser")

func checkAccount(key string) error { return names.Check("account key", key, names.MaxAccountKey) }

func (rt *Runtime) accountAt(key string) seats.Address {
	return seats.Address{Key: names.Account(key), Name: key, Kind: &rt.system.Env.Profile, Parent: rt.system.Shard(), Account: true}
}

func (p *Player) held() *seats.Handle {
	if p == nil {
		return nil
	}
	return p.handle
}

// Key returns the profile's key: an account's own, "player0" for the platform
// user at place 0, "guest1", or a named profile's. It is empty while a local
// player has no profile.
func (p *Player) Key() string { return p.handle.Name() }

// Place returns a local user's place. ok is false for accounts and guests.
func (p *Player) Place() (place int, ok bool) {
	if p.local == nil || p.local.Place == local.GuestPlace {
		return 0, false
	}
	return p.local.Place, true
}

// IsNew reports whether the latest load found no progress, and gave the defaults.
func (p *Player) IsNew() bool { return p.handle.IsNew() }

// Reload reads again a profile whose load failed, or looks again for one. A
// usable profile is left as it is.
func (p *Player) Reload() *Op {
	if p.local != nil {
		return (*Op)(p.local.Reload())
	}
	return p.record.Reload()
}

// Reset puts the stored profile, readable or not, into history, and starts
// again from the defaults. A local player who has no profile gets one.
func (p *Player) Reset() *Op {
	if p.local != nil {
		return (*Op)(p.local.Reset())
	}
	return p.record.Reset()
}

// Restore goes back to a version in history, and puts the present one there.
func (p *Player) Restore(versionID string) *Op {
	if p.local != nil {
		return (*Op)(p.local.Restore(versionID))
	}
	return p.record.Restore(versionID)
}

// Settings returns the settings of the person at the player's place, as of now.
// With one folder, and for guests and accounts, they are [Runtime.Settings].
// They load apart from the profile, and have a Loaded of their own.
func (p *Player) Settings() *Settings {
	if p.local == nil {
		return p.rt.Settings()
	}
	return p.rt.settingsIn(p.rt.system.Roster.HomeAt(p.local.Place))
}

// Enter moves the player into a world, or with nil out of any, with no reload.
// The Op ends once what it changed together with others is durable.
func (p *Player) Enter(w *World) *Op { return (*Op)(p.handle.Enter(w.held())) }

// Leave saves the profile and ends the Player. If that save fails, the runtime
// keeps the profile and goes on trying. After a takeover it does no harm.
func (p *Player) Leave() *Op { return p.leave(false) }

// LeaveWithoutSaving ends the Player and drops its unsaved changes, unless they
// were made together with others' or with mail: those are saved.
func (p *Player) LeaveWithoutSaving() *Op { return p.leave(true) }

func (p *Player) leave(discard bool) *Op {
	if p.local != nil {
		return (*Op)(p.rt.system.Roster.Leave(p.local, discard))
	}
	return (*Op)(p.handle.Leave(discard))
}

// Done returns a channel that is closed when the player has left or been taken over.
func (p *Player) Done() <-chan struct{} { return p.handle.Done() }

// Err returns nil until Done is closed, and then [ErrClosed] after a leave,
// [ErrTakenOver] after a takeover, or why the join was refused.
func (p *Player) Err() error { return p.handle.Err() }
