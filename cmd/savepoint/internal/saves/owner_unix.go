//go:build unix

package saves

import (
	"errors"
	"os"
	"syscall"
)

// actAsOwner has root act as the owner of a folder until undo, so that the owner
// can read what is written there, and no link in it leads where the owner cannot go.
func actAsOwner(dir string) (undo func() error, err error) {
	undo = func() error { return nil }
	if dir == "" || os.Geteuid() != 0 {
		return undo, nil
	}
	info, err := os.Stat(dir)
	if err != nil {
		return undo, nil //nolint:nilerr // opening the store says what is wrong
	}
	owner, group := info.Sys().(*syscall.Stat_t), os.Getegid()
	if owner.Uid == 0 {
		return undo, nil
	}
	undo = func() error { return errors.Join(syscall.Seteuid(0), syscall.Setegid(group)) }
	if err = syscall.Setegid(int(owner.Gid)); err == nil {
		err = syscall.Seteuid(int(owner.Uid))
	}
	if err != nil {
		return nil, errors.Join(err, undo())
	}
	return undo, nil
}
