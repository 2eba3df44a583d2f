package seats

import (
	"time"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/rules"
)

// A seat has one timer, for its autosave or a retry. It runs only while there
// may be something to save, so an idle player costs none.

// Changed implements live.Keeper.
func (s *Seat) Changed(at time.Time) {
	if s.Queue == nil {
		return
	}
	if s.unsavedSince.Load() == 0 {
		s.unsavedSince.Store(at.UnixNano())
	}
	if s.kind.Kind == event.Settings {
		s.SaveInTurn(event.Request)
	}
	s.armAutosave()
}

func (s *Seat) armAutosave() {
	every := s.home.Env.Settings.Profiles.Autosave
	if every == 0 || s.armed.Load() || s.Queue == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.armed.Load() {
		s.arm(rules.UntilAutosave(every, s.nth, s.Realm.Clock.Now()), event.Timer)
	}
}

func (s *Seat) retryLater() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures++
	delay := rules.Retries.After(int(s.failures))
	if every := s.home.Env.Settings.Profiles.Autosave; every > 0 {
		delay = min(delay, every)
	}
	s.arm(delay, event.Retry)
}

// arm needs s.mu.
func (s *Seat) arm(delay time.Duration, cause event.Cause) {
	if s.timer != nil {
		s.timer.Stop()
	}
	if s.retired {
		return
	}
	s.timerID++
	id := s.timerID
	s.armed.Store(true)
	s.timer = s.Realm.Clock.AfterFunc(delay, func() { s.tick(id, cause) })
}

func (s *Seat) tick(id uint32, cause event.Cause) {
	s.mu.Lock()
	due := id == s.timerID && !s.retired && s.Realm.Err() == nil && !s.deferToGroup(cause)
	if due {
		s.timer = nil
		s.armed.Store(false)
	}
	waiting := s.timed != nil && s.timed.IsOpen()
	s.mu.Unlock()
	if !due {
		return
	}
	if s.mailFailed.Swap(false) {
		s.expectMail()
	}
	var save *Op
	if s.adoptLingering() {
		save = s.begin("release", releaseRecord)
	} else if waiting {
		s.armAutosave()
		return
	} else if save = s.saveIfChanged(cause); save == nil {
		s.Trim()
		return
	}
	s.mu.Lock()
	s.timed = save
	s.mu.Unlock()
	s.armAutosave()
}

// deferToGroup leaves a group's timed save to the member that made the last
// one, and stands by in case that one has left. It needs s.mu.
func (s *Seat) deferToGroup(cause event.Cause) bool {
	every := s.home.Env.Settings.Profiles.Autosave
	left := every - s.Realm.Clock.Now().Sub(time.Unix(0, s.timedAt))
	if cause != event.Timer || s.timedAt == 0 || left < 0 || left > every {
		return false
	}
	const standBy = 50
	s.arm(left+every/standBy+1, cause)
	return true
}

// adoptLingering starts a tenancy for a seat that has none, because its last
// release failed.
func (s *Seat) adoptLingering() bool {
	s.home.mu.Lock()
	defer s.home.mu.Unlock()
	if s.tenancies > 0 || s.home.seats[s.Key] != s {
		return false
	}
	s.tenancies++
	return true
}

func (s *Seat) noteSaved(outcome commit.Outcome) {
	s.unsavedSince.Store(0)
	if s.Unsaved() {
		s.unsavedSince.Store(outcome.PinnedAt.UnixNano())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures, s.failure = 0, nil
	if outcome.Cause == event.Timer && !outcome.Asked && s.hooked.Load() == nil {
		s.timedAt = outcome.PinnedAt.UnixNano()
	}
}

func (s *Seat) stopTimers() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.retired = true; s.timer != nil {
		s.timer.Stop()
	}
}
