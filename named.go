package savepoint

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/messages"
)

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
	named, err := n.rt.system.Roster.List(ctx, n.place)
	if err != nil {
		return nil, err
	}
	infos := make([]ProfileInfo, len(named))
	for i, profile := range named {
		infos[i] = ProfileInfo(profile)
	}
	return infos, nil
}

// Create makes a profile with a name of 1 to 64 characters. Its key can be used at once.
func (n NamedProfiles) Create(name string) (key string, op *Op) {
	key = names.NewNamedKey()
	return key, n.change("create profile", key, checkProfileName(name), &messages.CreateProfile{Key: key, Name: name})
}

// Rename changes a profile's name, also while it is in use.
func (n NamedProfiles) Rename(key, name string) *Op {
	return n.change("rename profile", key, checkProfileName(name), &messages.RenameProfile{Key: key, Name: name})
}

// Delete removes a profile and its history. One that a player has is [ErrInUse].
func (n NamedProfiles) Delete(key string) *Op {
	return n.change("delete profile", key, nil, &messages.DeleteProfile{Key: key})
}

func checkProfileName(name string) error {
	return names.Check("profile name", name, names.MaxProfileName)
}

func (n NamedProfiles) change(verb, key string, fault error, request proto.Message) *Op {
	if err := cmp.Or(n.rt.system.Roster.CheckNamed(key), fault); err != nil {
		return ended(err)
	}
	return (*Op)(n.rt.system.Roster.Ask(n.place, verb, key, request, nil))
}

// ProfileName returns the name of the player's named profile, or "" while none
// is loaded. It does no I/O, so each frame may ask.
func (p *Player) ProfileName() string {
	if seat, ready := p.handle.Seat(); ready {
		return seat.Header().GetLabel()
	}
	return ""
}

// UseProfile saves the player's profile and loads a named one in its place. The
// choice holds at the next start. A profile that another player has is
// [ErrInUse]; after that, or a failure to save, the player keeps the old one.
func (p *Player) UseProfile(key string) *Op { return p.use(key, false) }

// UseProfileWithoutSaving is UseProfile, dropping the old one's unsaved changes.
func (p *Player) UseProfileWithoutSaving(key string) *Op { return p.use(key, true) }

func (p *Player) use(key string, discard bool) *Op {
	if p.local == nil {
		return ended(cmp.Or(p.Err(), errNoPlace))
	}
	return (*Op)(p.local.Use(key, discard))
}
