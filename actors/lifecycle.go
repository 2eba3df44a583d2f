package actors

import (
	"sync"
	"time"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// gap is the lifecycle watcher's memory, which outlives its crashes.
type gap struct {
	mu       sync.Mutex
	lastSave time.Time
	putOff   platform.Timer
}

func (g *gap) begin(at time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if at.After(g.lastSave) {
		g.lastSave = at
	}
}

// cancelPutOff needs g.mu.
func (g *gap) cancelPutOff() {
	if g.putOff != nil {
		g.putOff.Stop()
		g.putOff = nil
	}
}

// announce tells the watcher of a moment. Its Op ends when the saves that the
// moment calls for have; asked ends as soon as they have been asked for.
func (s *System) announce(moment platform.Moment) (op, asked *Op) {
	op, asked = s.Env.Requests.Begin("the saves at", moment.String()), &Op{}
	op.Then(asked.Finish)
	s.lifecycle.Post(&messages.MomentCame{Moment: messages.Moment(moment)}, op, asked)
	return op, asked
}

// lifecycleWatcher is the actor that turns moments into saves.
func (s *System) lifecycleWatcher(r supervisors.Request[*Op]) *Op {
	m, ok := r.Message.(*messages.MomentCame)
	if !ok {
		panic(unexpected(r.Message))
	}
	now := s.Env.Clock.Now()
	s.gap.mu.Lock()
	response := s.Env.Settings.Lifecycle.Respond(platform.Moment(m.GetMoment()), s.gap.lastSave, now)
	if response.Save {
		if s.gap.cancelPutOff(); !response.OnlyIfChanged {
			s.gap.lastSave = now
		}
	} else if response.PutOff > 0 && s.Env.Err() == nil {
		s.gap.cancelPutOff()
		s.gap.putOff = s.Env.Clock.AfterFunc(response.PutOff, func() { s.announce(platform.FocusLost) })
	}
	s.gap.mu.Unlock()

	var saves []*Op
	if response.Save {
		var ifChanged func()
		if response.OnlyIfChanged {
			ifChanged = func() { s.gap.begin(now) }
		}
		saves = append([]*Op{s.Game.SaveForMoment(ifChanged)}, s.saveUnsaved(event.Lifecycle)...)
	}
	r.Cargo.Finish(nil)
	r.Op.Follow(saves...)
	return nil
}

// saveUnsaved saves the changed records, and the slots whose saves had failed.
func (s *System) saveUnsaved(cause event.Cause) (saves []*Op) {
	for _, w := range s.Game.Writers() {
		saves = append(saves, w.RetryNow())
	}
	for _, home := range s.Roster.Homes() {
		saves = append(saves, home.SaveAll(cause))
	}
	return saves
}
