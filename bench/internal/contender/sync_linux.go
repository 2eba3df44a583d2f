package contender

import (
	"os"
	"syscall"
)

func syncDisks() { syscall.Sync() }

func syncData(f *os.File) error { return syscall.Fdatasync(int(f.Fd())) }
