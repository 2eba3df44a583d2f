package vfs

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"
)

// Rename implements FS. It writes through, since no folder can be synced after it.
func (OS) Rename(from, to string) error {
	source, err := longPath(from)
	if err != nil {
		return err
	}
	target, err := longPath(to)
	if err != nil {
		return err
	}
	if err := windows.MoveFileEx(source, target, windows.MOVEFILE_REPLACE_EXISTING|windows.MOVEFILE_WRITE_THROUGH); err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}

// longPath returns the form of path that is free of the 260-character limit.
func longPath(path string) (*uint16, error) {
	path, err := filepath.Abs(path)
	switch {
	case err != nil:
		return nil, err
	case strings.HasPrefix(path, `\\?\`), strings.HasPrefix(path, `\\.\`):
	case strings.HasPrefix(path, `\\`):
		path = `\\?\UNC` + path[1:]
	default:
		path = `\\?\` + path
	}
	return windows.UTF16PtrFromString(path)
}
