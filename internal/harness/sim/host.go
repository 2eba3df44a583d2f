package sim

import (
	"cmp"
	"context"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
)

func (o Options) dir() string { return cmp.Or(o.Dir, rig.Dir) }

// Person returns who is signed in at a place, or "".
func (s *Session) Person(place int) string { return s.console.Users()[place] }

func (s *Session) open() error {
	s.booted, s.opened = true, s.setup
	config := s.build()
	if s.setup.Indexed {
		config.Indexes = indexes()
	}
	if config.Platform = s.console; s.setup.OneFolder {
		config.Dir = s.options.dir()
	} else {
		config.Storage = s.console.Storage()
	}
	if s.rig.Config = config; s.rig.Disk != nil {
		s.rig.Disk.SetPortable(s.setup.Portable)
		s.rig.Disk.SetHook(s.faults.hookFor(s.rig.Disk))
	}
	opening := s.aside(s.rig.Open)
	if s.await(opening) != nil {
		s.faults.release()
		<-opening.Done()
	}
	if opening.Err() == nil {
		s.news = s.rig.News()
		if s.setup.Hooked {
			s.objects.runtime = s.rig.Runtime
		}
	}
	return opening.Err()
}

// powerOff ends the game's process, by end.
func (s *Session) powerOff(end func()) {
	if s.rig.Disk != nil {
		s.rig.Disk.Stop()
	}
	if s.judge != nil {
		s.judge.Dying()
	}
	s.faults.release()
	s.cancel()
	end()
	s.rig.TakeEvents() // of calls that failed because the machine had stopped
	s.faults.disarm()
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.blocks, s.news, s.saving, s.objects = nil, nil, 0, newObjects()
}

// quit closes the runtime. The process then ends, whatever Close said.
func (s *Session) quit() error {
	err := s.await(s.blocking(s.rig.Runtime.Close))
	if s.Settle(); s.rig.Runtime != nil {
		s.powerOff(s.rig.Kill)
	}
	return err
}

// signIn ends when the player at that place, if any, has loaded.
func (s *Session) signIn(c *Step) *savepoint.Op {
	s.console.SignIn(c.Int("place"), c.Arg("person"))
	for _, m := range s.members {
		if m.runtime == s.rig.Runtime && m.Place == c.Int("place") && m.Player.Err() == nil {
			return m.Player.Loaded()
		}
	}
	return ended(nil)
}

func (s *Session) signOut(c *Step) *savepoint.Op {
	var err error
	if c.Has("warned") {
		warning := s.aside(func(ctx context.Context) error { return s.console.WarnAndSignOut(ctx, c.Int("place")) })
		err = s.await(warning)
		s.Settle() // if the power has failed, that ends the warning, which must not sign out whoever comes next
		<-warning.Done()
	}
	s.console.SignOut(c.Int("place"))
	return ended(err)
}
