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
	finished chan struct{}
	err      error
}

// Start starts a machine. Close must be called on it.
func Start(options Options) *Remote {
	r := &Remote{calls: make(chan func(*Session)), finished: make(chan struct{})}
	go func() {
		defer close(r.finished)
		r.err = Run(options, func(s *Session) error {
			for call := range r.calls {
				call(s)
			}
			return nil
		})
	}()
	return r
}

// With runs call on the machine's goroutine. Only plain data may leave it. The
// error is ErrHung, if the machine has.
func (r *Remote) With(call func(*Session)) error {
	done := make(chan struct{})
	calls := r.calls
	for {
		select {
		case calls <- func(s *Session) { call(s); close(done) }:
			calls = nil
		case <-done:
			return nil
		case <-r.finished:
			return r.err
		}
	}
}

// Do runs one line, and returns its error. An async command that has not ended has none.
func (r *Remote) Do(line string) error {
	c, err := ParseLine(line)
	if err != nil {
		return err
	}
	hung := r.With(func(s *Session) {
		step := s.Do(c)
		if s.Settle(); c.Mode != Async || step.Ended() {
			err = step.Err()
		}
	})
	return errors.Join(err, hung)
}

// Close pulls the plug. To save first, Do "close".
func (r *Remote) Close() error {
	close(r.calls)
	<-r.finished
	return r.err
}
