package sim

import (
	"context"
	"fmt"
	"slices"
	"testing/synctest"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// View is what can be seen of a machine without reading its disk. It is plain data.
type View struct {
	Now       time.Duration
	Running   bool
	OneFolder bool
	// Machine is the one that the session is at, once it has used a second.
	Machine string
	Disk    DiskState
	// People says who is signed in, by place.
	People []string
	// Members are in the order in which their names were first used.
	Members []HolderView
	Game    HolderView
	Level   string
	InPlay  bool
	RunSlot string
	// Saving says that a slot save has started and not ended.
	Saving bool
	// Pending counts the commands that have not ended.
	Pending int
	Actors  supervisors.Outline
	// Timeline is shared with the session, which only appends to it.
	Timeline []Entry
}

// HolderView is what can be seen of a player, a world or the game.
type HolderView struct {
	Name           string
	IsWorld, Guest bool
	Place          int // or -1
	Key, Person    string
	ProfileName    string
	Status         Status
	Err            error // why it is not Playing
	Values
}

// View returns what can be seen once the runtime is at rest. No time passes.
func (s *Session) View() View {
	s.Settle()
	look := func(h HolderView) HolderView {
		h.Values, h.Err = s.Values(h.Name)
		h.Status = statusOf(h.Err)
		return h
	}
	v := View{
		Now: s.Now(), Running: s.rig.Runtime != nil, OneFolder: s.opened.OneFolder, Disk: s.Disk(),
		Game: look(HolderView{Name: GameName, Place: -1}), Pending: len(s.untold), Timeline: slices.Clip(s.timeline),
	}
	if s.machines.other != nil {
		v.Machine = machineNames[s.machines.at]
	}
	for place := range maxPlace + 1 {
		v.People = append(v.People, s.Person(place))
	}
	for _, m := range s.members {
		h := look(HolderView{Name: m.Name, IsWorld: m.World != nil, Guest: m.Guest, Place: m.Place, Key: m.Key, Person: m.Person})
		if m.Player != nil {
			h.ProfileName = m.Player.ProfileName()
		}
		v.Members = append(v.Members, h)
	}
	if v.Running {
		v.Level, v.InPlay, v.RunSlot, v.Saving = s.game().Level(), s.game().InPlay(), s.game().RunSlot(), s.saving > 0
		v.Actors = s.rig.Controls.Outline()
	}
	return v
}

// Slots lists the slots. No time passes, so on a stalled or slow disk it is ErrPending.
func (s *Session) Slots() ([]savepoint.SlotInfo, error) {
	return Glance(s, func(ctx context.Context, rt *savepoint.Runtime) ([]savepoint.SlotInfo, error) {
		return rt.Game().Slots(ctx)
	})
}

// Profiles is Slots for the named profiles of a place.
func (s *Session) Profiles(place int) ([]savepoint.ProfileInfo, error) {
	return Glance(s, func(ctx context.Context, rt *savepoint.Runtime) ([]savepoint.ProfileInfo, error) {
		return rt.Profiles(place).List(ctx)
	})
}

// Glance puts a question to the runtime with no time passing, and no hook run.
// If that brings no answer, it gives ErrPending.
func Glance[T any](s *Session, question func(context.Context, *savepoint.Runtime) (T, error)) (T, error) {
	var answer, none T
	rt := s.rig.Runtime
	if rt == nil {
		return none, ErrOff
	}
	if disk := s.Disk(); disk.Stalled || disk.Slow {
		return none, fmt.Errorf("%w: the disk is stalled or slow", savepoint.ErrPending)
	}
	op := s.aside(func(ctx context.Context) (err error) {
		answer, err = question(ctx, rt)
		return err
	})
	if synctest.Wait(); op.Err() != nil {
		return none, op.Err()
	}
	return answer, nil
}
