package vfs

import (
	"errors"
	"slices"
	"syscall"

	"golang.org/x/sys/windows"
)

// IsFull reports whether err means that the disk or the quota is full.
func IsFull(err error) bool {
	return isAny(err, syscall.ENOSPC, windows.ERROR_DISK_FULL, windows.ERROR_HANDLE_DISK_FULL, windows.ERROR_DISK_QUOTA_EXCEEDED)
}

// Access is denied to a file whose removal waits for another program's handle.
func isSharing(err error) bool {
	return isAny(err, ErrSharing, windows.ERROR_SHARING_VIOLATION, windows.ERROR_LOCK_VIOLATION, windows.ERROR_ACCESS_DENIED)
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}
