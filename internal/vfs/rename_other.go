//go:build !windows

package vfs

import "os"

// Rename implements FS.
func (OS) Rename(from, to string) error { return os.Rename(from, to) }
