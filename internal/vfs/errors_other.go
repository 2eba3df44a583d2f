//go:build !windows

package vfs

import (
	"errors"
	"syscall"
)

// IsFull reports whether err means that the disk or the quota is full.
func IsFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

func isSharing(err error) bool { return errors.Is(err, ErrSharing) }
