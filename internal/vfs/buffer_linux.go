package vfs

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// NewBuffer returns an empty buffer with at least a capacity, to write from.
// A large one asks for huge pages: the disk then takes it in a few stretches,
// not a page at a time, which is nearly twice as fast.
func NewBuffer(capacity int) []byte {
	const least, hugePage = 1 << 20, 2 << 20
	if capacity < least {
		return make([]byte, 0, capacity)
	}
	capacity = (capacity + hugePage - 1) &^ (hugePage - 1)
	room := make([]byte, capacity+hugePage)
	buffer := room[-uintptr(unsafe.Pointer(&room[0]))%hugePage:][:capacity:capacity]
	if unix.Madvise(buffer, unix.MADV_HUGEPAGE) == nil {
		_ = unix.Madvise(buffer, unix.MADV_DONTNEED) // it may have small pages already, and is all zeros
	}
	return buffer[:0]
}
