package sim

import (
	"context"
	"errors"
	"fmt"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Member is a player or world, under the name that the scenario gave it.
type Member struct {
	Name string
	// One of Player and World is set.
	Player *savepoint.Player
	World  *savepoint.World
	// Place is a local user's, or -1.
	Place int
	Guest bool
	// Key and Person are those of the profile that it last had.
	Key, Person string

	runtime *savepoint.Runtime
}

// Member returns the player or world that last took a name, or nil.
func (s *Session) Member(name string) *Member {
	for _, m := range s.members {
		if m.Name == name {
			return m
		}
	}
	return nil
}

func (s *Session) member(name string) (*Member, error) {
	if m := s.Member(name); m != nil {
		return m, nil
	}
	return nil, fmt.Errorf("%w: %q is no player or world", savepoint.ErrInvalidInput, name)
}

// present is member, for one of the runtime that is open.
func (s *Session) present(name string) (*Member, error) {
	m, err := s.member(name)
	if err == nil && m.runtime != s.rig.Runtime {
		return nil, fmt.Errorf("%w: %s has not joined since the game last started", savepoint.ErrClosed, name)
	}
	return m, err
}

func (s *Session) admit(m Member) {
	m.runtime = s.rig.Runtime
	m.refresh(s)
	if old := s.Member(m.Name); old != nil {
		*old = m
	} else {
		s.members = append(s.members, &m)
	}
}

func (m *Member) refresh(s *Session) {
	switch {
	case m.runtime != s.rig.Runtime:
	case m.World != nil:
		m.Key = m.World.Name()
	case m.Player.Err() == nil && m.Player.Key() != "":
		if m.Key = m.Player.Key(); m.Place >= 0 && !s.opened.OneFolder && s.Person(m.Place) != "" {
			m.Person = s.Person(m.Place)
		}
	}
}

// stored returns its record, and whose storage that is in.
func (m *Member) stored(setup Setup) (key storage.Key, person string) {
	switch {
	case m.World != nil:
		return names.World(m.Key), ""
	case m.Guest || m.Place >= 0 && (setup.ProfileKeys != savepoint.ByProvider || m.Key == names.UserKey(m.Place)):
		return names.Local(m.Key), m.Person
	}
	return names.Account(m.Key), m.Person
}

type holder interface {
	Update(func(*savepoint.State) error) error
	View(func(*savepoint.State) error) error
}

// record is a holder other than the game.
type record interface {
	holder
	Loaded() *savepoint.Op
	Save() *savepoint.Op
	Reload() *savepoint.Op
	Reset() *savepoint.Op
	Restore(version string) *savepoint.Op
	Pin(version string, pinned bool) *savepoint.Op
	History(context.Context) ([]savepoint.Version, error)
}

// History is Glance at the earlier versions of a player, a world or the settings.
func (s *Session) History(name string) ([]savepoint.Version, error) {
	r, err := s.record(name)
	if err != nil {
		return nil, err
	}
	return Glance(s, func(ctx context.Context, _ *savepoint.Runtime) ([]savepoint.Version, error) { return r.History(ctx) })
}

func (s *Session) holder(name string) (holder, error) {
	if name == GameName && s.rig.Runtime != nil {
		return s.rig.Runtime.Game(), nil
	}
	return s.record(name)
}

func (s *Session) record(name string) (record, error) {
	switch {
	case s.rig.Runtime == nil:
		return nil, ErrOff
	case name == SettingsName:
		return s.rig.Runtime.Settings(), nil
	}
	m, err := s.present(name)
	switch {
	case err != nil:
		return nil, err
	case m.World != nil:
		return m.World, nil
	}
	return m.Player, nil
}

func (s *Session) player(name string) (*savepoint.Player, error) {
	m, err := s.present(name)
	if err != nil {
		return nil, err
	}
	if m.Player == nil {
		return nil, fmt.Errorf("%w: %q is no player", savepoint.ErrInvalidInput, name)
	}
	return m.Player, nil
}

func (s *Session) world(name string) (*savepoint.World, error) {
	m, err := s.present(name)
	if err != nil {
		return nil, err
	}
	if m.World == nil {
		return nil, fmt.Errorf("%w: %q is no world", savepoint.ErrInvalidInput, name)
	}
	return m.World, nil
}

// Values returns what a holder has now.
func (s *Session) Values(name string) (values Values, err error) {
	h, err := s.holder(name)
	if err != nil {
		return values, err
	}
	err = h.View(func(state *savepoint.State) (err error) {
		values, err = read(state, name == GameName)
		return err
	})
	return values, err
}

// Earn adds gold to the state of a profile or world, and returns what it had.
func Earn(state *savepoint.State, gold int) (had int) {
	money := wallet.Edit(state)
	money.Gold += gold
	return money.Gold - gold
}

// ValuesOf returns what the state of a profile or world has.
func ValuesOf(state *savepoint.State) (Values, error) { return read(state, false) }

// Status is how a holder stands.
type Status string

// The statuses.
const (
	Loading   Status = "loading"
	Playing   Status = "playing"
	SignedOut Status = "signed-out"
	Unusable  Status = "unusable" // its load failed, or no game has begun
	Gone      Status = "gone"     // it left, was taken over, or its process ended
)

func statusOf(err error) Status {
	switch {
	case err == nil:
		return Playing
	case errors.Is(err, savepoint.ErrBusy):
		return Loading
	case errors.Is(err, savepoint.ErrSignedOut):
		return SignedOut
	case errors.Is(err, savepoint.ErrClosed), errors.Is(err, savepoint.ErrTakenOver):
		return Gone
	}
	return Unusable
}

// Present reports whether a member is of the runtime that is open.
func (s *Session) Present(m *Member) bool { return m.runtime == s.rig.Runtime }
