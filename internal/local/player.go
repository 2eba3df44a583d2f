package local

import (
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/seats"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// Player is a local player.
type Player struct {
	*seats.Handle
	Place int

	roster   *Roster
	position int

	// mu also keeps an assignment from crossing a sign-out.
	mu     sync.Mutex
	search *Search // the latest
}

// NewPlayer returns a player that has yet to join.
func NewPlayer(handle *seats.Handle, place int) *Player {
	p := &Player{Handle: handle, Place: place}
	handle.Ended = func() {
		if r := p.roster; r != nil {
			r.mu.Lock()
			defer r.mu.Unlock()
			if r.players[0] == p {
				r.lastFirst, r.lastFirstIn = p, r.saving
			}
			r.players = slices.DeleteFunc(r.players, func(other *Player) bool { return other == p })
		}
	}
	return p
}

// Search is one request for a player's profile. Slot saves wait for the first
// player's, to record its key.
type Search struct {
	Player *Player
	// Loaded ends when the profile that it found has loaded, or failed to.
	Loaded *Op

	mu       sync.Mutex
	key      string
	ended    bool
	waiters  []chan string
	finding  bool    // a join's, which a Use replaces
	replaced *Search // by this
}

// Search returns the player's latest search, or nil.
func (p *Player) Search() *Search {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.search
}

// forgetSearch needs p.mu.
func (p *Player) forgetSearch() {
	if p.search != nil {
		p.search.end("")
		p.search = nil
	}
}

// Key returns a channel that gives the key that the search ends with; or ""
// if it finds none, or Release comes first. s may be nil.
func (s *Search) Key() <-chan string {
	key := make(chan string, 1)
	if s == nil {
		key <- ""
		return key
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		key <- s.key
	} else {
		s.waiters = append(s.waiters, key)
	}
	return key
}

// IsOpen reports whether the search has yet to end. s may be nil.
func (s *Search) IsOpen() bool {
	if s == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.ended
}

// Found waits for the key that the search ends with, past any Release. s may be nil.
func (s *Search) Found() string {
	for s.IsOpen() {
		<-s.Key()
	}
	return <-s.Key()
}

// Release answers those who wait for the key now, without one. s may be nil.
func (s *Search) Release() {
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.answer("")
	}
}

func (s *Search) answer(key string) {
	for _, waiter := range s.waiters {
		waiter <- key
	}
	s.waiters = nil
}

func (s *Search) end(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.ended {
		s.key, s.ended = key, true
		s.answer(key)
	}
}

// replaceWith ends a join's search that is still going, in favour of a choice.
func (s *Search) replaceWith(choice *Search) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.finding && !s.ended {
		s.replaced = choice
		choice.waiters, s.waiters = s.waiters, nil
	}
}

// successor returns the search that replaced s, or nil.
func (s *Search) successor() *Search {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.replaced
}

func (p *Player) find() *Op { return p.assign("find the profile of", &messages.FindProfile{}) }

// assign asks the coordinator for a profile, and is busy meanwhile.
func (p *Player) assign(verb string, request proto.Message) *Op {
	subject := names.UserKey(p.Place)
	use, chooses := request.(*messages.UseProfile)
	p.mu.Lock()
	errand, err := p.roster.errandAt(p.Place)
	if chooses {
		subject = use.GetKey()
	} else if p.Place == GuestPlace {
		subject = names.GuestKey(p.position)
		errand.Guest = subject
	}
	op, step := p.BeginLoad(verb, subject)
	_, finds := request.(*messages.FindProfile)
	search := &Search{Player: p, Loaded: p.Loaded(), finding: finds}
	if chooses && p.search != nil {
		p.search.replaceWith(search)
	}
	p.search, errand.Player, errand.Search = search, p, search
	step = step.Step(func(err error) error {
		search.end(p.Name())
		return err
	})
	if err == nil {
		p.roster.Coordinator.Post(request, step, errand)
	}
	p.mu.Unlock()
	if err != nil {
		step.Finish(err)
	}
	return op
}

// CheckNamed refuses a call on named profiles under other keys, or with a bad key.
func (r *Roster) CheckNamed(keys ...string) error {
	if r.Env.Settings.Profiles.Keys != rules.ByName {
		return errs.New(errs.InvalidInput, "named profiles need Config.ProfileKeys to be ByName")
	}
	for _, key := range keys {
		if !names.IsNamedKey(key) {
			return errs.New(errs.NotFound, "%.40q is no named profile's key; take one from Profiles", key)
		}
	}
	return nil
}

// Use switches the player to a named profile.
func (p *Player) Use(key string, discard bool) *Op {
	err := p.admit()
	if err == nil {
		err = p.roster.CheckNamed(key)
	}
	if err == nil && p.Place == GuestPlace {
		err = errs.New(errs.InvalidInput, "a guest has no named profiles; join with LocalUser")
	}
	if err != nil {
		return supervisors.Ended(err)
	}
	return p.assign("use profile", &messages.UseProfile{Key: key, Discard: discard})
}

func (p *Player) admit() error {
	if err := p.Err(); err != nil {
		return err
	}
	return p.Env.Admit(p.roster.Coordinator.Backlog())
}

// Reload reads the player's profile again, or searches again if it has none.
func (p *Player) Reload() *Op {
	if _, err := p.Resolve(); err == nil {
		return supervisors.Ended(nil)
	} else if err := p.admit(); err != nil {
		return supervisors.Ended(err)
	}
	return p.find()
}

// Reset starts the player's profile again, or finds one if it has none.
func (p *Player) Reset() *Op {
	if err := p.admit(); err != nil {
		return supervisors.Ended(err)
	}
	return p.assign("reset the profile of", &messages.ResetRecord{})
}

// Restore takes the player's profile back to a version in its history.
func (p *Player) Restore(version string) *Op {
	if err := p.admit(); err != nil {
		return supervisors.Ended(err)
	}
	return p.assign("restore the profile of", &messages.RestoreRecord{Version: version})
}
