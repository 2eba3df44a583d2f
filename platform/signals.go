package platform

import (
	"context"
	"os"
	"os/signal"
)

// Signals is a Source that saves when the system is about to end the process.
//
// It reports Quit at an interrupt, at SIGTERM, and at a hang-up unless the process
// was ignoring those, as under nohup. While it watches, a write to a closed
// standard output or error fails, where it would have ended the process.
//
// On Windows it reports SessionEnd when the console is closed, the user logs off
// or the machine shuts down, and gives Then SIGTERM. It waits no longer than Windows does.
//
// Further signals do not cut the saves short.
type Signals struct {
	// Then follows the saves, with their result, on a goroutine of its own.
	// Without it the process exits: with status 0 if all was saved, or else 1.
	Then func(os.Signal, error)
}

// Watch implements Source.
func (s Signals) Watch(listener Listener) (stop func()) {
	answer := func(received os.Signal) { s.finish(received, saveAt(received, listener)) }
	stopSignals, stopSystem := notify(answer, endingSignals()...), watchSystem(answer)
	return func() {
		stopSignals()
		stopSystem()
	}
}

// notify calls answer for one signal at a time.
func notify(answer func(os.Signal), signals ...os.Signal) (stop func()) {
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, signals...)
	// Nobody waits for this goroutine: Then may well close the runtime.
	go func() {
		for received := range caught {
			answer(received)
		}
	}()
	return func() {
		signal.Stop(caught)
		close(caught)
	}
}

func quit(listener Listener) error { return listener.Moment(context.Background(), Quit) }

func (s Signals) finish(received os.Signal, err error) {
	switch {
	case s.Then != nil:
		s.Then(received, err)
	case err != nil:
		os.Exit(1) // the runtime has logged why
	default:
		os.Exit(0)
	}
}
