//go:build !unix && !windows

package platform

import (
	"os"
	"syscall"
)

func endingSignals() []os.Signal { return []os.Signal{os.Interrupt, syscall.SIGTERM} }

func saveAt(_ os.Signal, listener Listener) error { return quit(listener) }

func watchSystem(func(os.Signal)) (stop func()) { return func() {} }
