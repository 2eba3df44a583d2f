package sim

import (
	"cmp"
	"context"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/rig"
	"github.com/savepoint-runtime/savepoint/storage/folder"
)

// host is the platform. Its users stay signed in when the game restarts.
type host struct {
	people [maxPlace + 1]string
}

// Person returns who is signed in at a place, or "".
func (s *Session) Person(place int) string { return s.host.people[place] }

func (s *Session) open() error {
	s.booted, s.opened = true, s.setup
	config, dir := s.setup.Config, cmp.Or(s.options.Dir, rig.Dir)
	if s.setup.OneFolder {
		config.Dir = dir
	} else {
		config.Storage = folder.PerUser(dir)
	}
	if s.rig.Config = config; s.rig.Disk != nil {
		s.rig.Disk.SetPortable(s.setup.Portable)
		s.rig.Disk.SetHook(s.faults.hookFor(s.rig.Disk))
	}
	opening := s.aside(s.rig.Open)
	if _ = s.await(opening); opening.Err() != nil {
		s.faults.release()
		<-opening.Done()
	}
	if err := opening.Err(); err != nil {
		return err
	}
	for place, person := range s.host.people {
		if person != "" {
			s.rig.Runtime.SignIn(place, person)
		}
	}
	return nil
}

// powerOff ends the game's process, by end.
func (s *Session) powerOff(end func()) {
	if s.rig.Disk != nil {
		s.rig.Disk.Stop()
	}
	s.faults.release()
	s.cancel()
	end()
	s.faults.disarm()
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.blocks, s.saving = nil, 0
}

// quit closes the runtime. The process then ends, whatever Close said.
func (s *Session) quit() error {
	err := s.await(s.aside(s.rig.Runtime.Close))
	if s.Settle(); s.rig.Runtime != nil {
		s.powerOff(s.rig.Kill)
	}
	return err
}

func (s *Session) signIn(place int, person string) *savepoint.Op {
	if s.host.people[place] = person; s.rig.Runtime == nil {
		return ended(nil)
	}
	return s.rig.Runtime.SignIn(place, person)
}

func (s *Session) signOut(place int) *savepoint.Op {
	if s.host.people[place] = ""; s.rig.Runtime == nil {
		return ended(nil)
	}
	return s.rig.Runtime.SignOut(place)
}
