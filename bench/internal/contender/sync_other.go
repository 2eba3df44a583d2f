//go:build !linux

package contender

import "os"

// syncDisks leaves it to the system: no measured save depends on it.
func syncDisks() {}

func syncData(f *os.File) error { return f.Sync() }
