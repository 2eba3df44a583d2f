//go:build !linux && !windows

package vfs

import (
	"os"
	"syscall"
)

func statOf(info os.FileInfo, err error) (id Identity, links uint64, _ error) {
	if err != nil {
		return id, 0, err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		id, links = Identity{uint64(stat.Dev), stat.Ino}, uint64(stat.Nlink)
	}
	return id, links, nil
}

// Identify implements FS.
func (OS) Identify(path string) (Identity, error) {
	id, _, err := statOf(os.Stat(path))
	return id, err
}

// links counts the file's names, or gives 0 if it cannot tell.
func (f osFile) links() uint64 {
	_, links, _ := statOf(f.Stat())
	return links
}

// computerID leaves it to the computer's name.
func computerID() string { return "" }
