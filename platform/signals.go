package platform

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// Signals is a Source that answers SIGTERM and interrupt by reporting Quit. On
// Windows, closing the console, logging off and shutting down count as SIGTERM.
// Further signals do not cut the saves short.
type Signals struct {
	// Then follows the saves, with their result, on a goroutine of its own.
	// Without it the process exits: with status 0 if all was saved, or else 1.
	Then func(os.Signal, error)
}

// Watch implements Source.
func (s Signals) Watch(listener Listener) (stop func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// Nobody waits for this goroutine: Then may well close the runtime.
	go func() {
		for received := range signals {
			s.answer(listener, received)
		}
	}()
	return func() {
		signal.Stop(signals)
		close(signals)
	}
}

func (s Signals) answer(listener Listener, received os.Signal) {
	err := listener.Moment(context.Background(), Quit)
	switch {
	case s.Then != nil:
		s.Then(received, err)
	case err != nil:
		os.Exit(1) // the runtime has logged why
	default:
		os.Exit(0)
	}
}
