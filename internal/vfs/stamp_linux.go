package vfs

import (
	"cmp"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// openDir is the folder of the last file asked about, which spares the kernel
// the walk down to it for the next.
type openDir struct {
	path string // empty if none is open
	fd   int
}

func (d *openDir) stat(path string) (fileState, error) {
	dir, name := filepath.Split(path)
	if dir = cmp.Or(dir, "."); dir != d.path {
		d.close()
		fd, err := unix.Open(dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			return fileState{}, err
		}
		d.path, d.fd = dir, fd
	}
	var info unix.Stat_t
	if err := unix.Fstatat(d.fd, cmp.Or(name, "."), &info, 0); err != nil {
		return fileState{}, err
	}
	return fileState{int64(info.Ino), info.Size, info.Mtim.Nano(), info.Ctim.Nano()}, nil
}

func (d *openDir) close() {
	if d.path != "" {
		_ = unix.Close(d.fd)
		d.path = ""
	}
}
