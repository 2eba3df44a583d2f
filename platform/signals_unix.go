//go:build unix

package platform

import (
	"os"
	"os/signal"
	"syscall"
)

func endingSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}

func saveAt(_ os.Signal, listener Listener) error { return quit(listener) }

// watchSystem catches SIGPIPE. Ctrl-C on "game | tee" ends tee first, and the next
// line of the log would otherwise end the game in the middle of its last save.
func watchSystem(func(os.Signal)) (stop func()) { return notify(func(os.Signal) {}, syscall.SIGPIPE) }
