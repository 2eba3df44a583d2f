package vfs

import (
	"syscall"
	_ "unsafe" // for go:linkname
)

// The runtime keeps both of these for outside callers: go.dev/issue/67401.

//go:linkname entersyscallblock runtime.entersyscallblock
func entersyscallblock()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()

// awaitDisk makes a system call that is sure to sleep, on a descriptor. After an
// ordinary call Go keeps the caller's processor idle until it notices, for up to
// 20 ms, so a few syncs at once could stop the whole game. This frees it at once.
//
// Between the first call and the last, the stack cannot grow and no
// instrumentation may run, so this must stay free of branches.
//
//go:nosplit
//go:norace
func awaitDisk(trap uintptr, fd int) syscall.Errno {
	entersyscallblock()
	_, _, errno := syscall.RawSyscall(trap, uintptr(fd), 0, 0)
	exitsyscall()
	return errno
}
