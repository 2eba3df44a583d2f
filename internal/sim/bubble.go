package sim

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
)

// ErrHung says that goroutines were left waiting for each other for good.
var ErrHung = errors.New("the runtime hung, or left a goroutine behind")

// Run gives play a new machine, in virtual time, and then pulls its plug. The
// Session is for play's own goroutine.
func Run(options Options, play func(*Session) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // only synctest panics here
			err = errors.Join(err, fmt.Errorf("%w: %v", ErrHung, cause))
		}
	}()
	// The bubble gives every timer virtual time and tells exactly when all is at
	// rest. Nothing is reported through its T.
	synctest.Test(new(testing.T), func(*testing.T) {
		s := newSession(options)
		err = play(s)
		s.powerOff(s.rig.Kill)
	})
	return err
}

// Remote is a machine for callers that live in real time, such as a terminal
// UI. Its virtual time stands still between calls.
type Remote struct {
	calls    chan func(*Session)
	finished chan error
}

// Start starts a machine. Close must be called on it.
func Start(options Options) *Remote {
	r := &Remote{make(chan func(*Session)), make(chan error, 1)}
	go func() {
		r.finished <- Run(options, func(s *Session) error {
			for call := range r.calls {
				call(s)
			}
			return nil
		})
	}()
	return r
}

// With runs call on the machine's goroutine. Only plain data may leave it.
func (r *Remote) With(call func(*Session)) {
	done := make(chan struct{})
	r.calls <- func(s *Session) {
		defer close(done)
		call(s)
	}
	<-done
}

// Do runs one line, and returns its error. An async command that has not ended has none.
func (r *Remote) Do(line string) error {
	c, err := ParseLine(line)
	if err == nil {
		r.With(func(s *Session) {
			step := s.Do(c)
			if s.Settle(); c.Mode != Async || step.Ended() {
				err = step.Err()
			}
		})
	}
	return err
}

// View returns what can be seen of the machine now.
func (r *Remote) View() (view View) {
	r.With(func(s *Session) { view = s.View() })
	return view
}

// Close pulls the plug. To save first, Do "close".
func (r *Remote) Close() error {
	close(r.calls)
	return <-r.finished
}
