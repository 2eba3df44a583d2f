package vfs

import (
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The runtime keeps both of these for outside callers: go.dev/issue/67401.

//go:linkname entersyscallblock runtime.entersyscallblock
func entersyscallblock()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()

// awaitDisk makes a sync, or a pwritev2 of one vector, that is sure to sleep. In an
// ordinary call Go keeps the caller's processor idle until it notices, for up to
// 20 ms, so a few syncs at once could stop the whole game. This frees it at once.
//
// Between the first call and the last, the stack cannot grow and no
// instrumentation may run, so this must stay free of branches.
//
//go:nosplit
//go:norace
func awaitDisk(trap uintptr, fd int, vector *unix.Iovec, offset int64, flags uintptr) (int, syscall.Errno) {
	entersyscallblock()
	n, _, errno := syscall.RawSyscall6(trap, uintptr(fd), uintptr(unsafe.Pointer(vector)), 1, uintptr(offset), 0, flags)
	exitsyscall()
	runtime.KeepAlive(vector)
	return int(n), errno
}
