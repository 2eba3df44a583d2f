//go:build !linux

package contender

import "os"

func syncData(f *os.File) error { return f.Sync() }
