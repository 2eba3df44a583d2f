package vfs

import (
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// statAt asks for no times, because Linux would then give the file's next write
// a new one, which a sync may have to store too. Old kernels have only the plain call.
func statAt(dir int, path string, flags int) (id Identity, links uint64, err error) {
	var brief unix.Statx_t
	if err = unix.Statx(dir, path, flags, unix.STATX_INO|unix.STATX_NLINK, &brief); err == nil {
		return Identity{unix.Mkdev(brief.Dev_major, brief.Dev_minor), brief.Ino}, uint64(brief.Nlink), nil
	}
	var full unix.Stat_t
	if err = unix.Fstatat(dir, path, &full, flags); err != nil {
		return id, 0, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return Identity{uint64(full.Dev), full.Ino}, uint64(full.Nlink), nil //nolint:unconvert // the types vary by processor
}

// Identify implements FS.
func (OS) Identify(path string) (Identity, error) {
	id, _, err := statAt(unix.AT_FDCWD, path, 0)
	return id, err
}

// links counts the file's names, or gives 0 if it cannot tell.
func (f *rawFile) links() uint64 {
	_, links, _ := statAt(f.fd, "", unix.AT_EMPTY_PATH)
	return links
}

func computerID() string {
	id, _ := os.ReadFile("/etc/machine-id")
	return strings.TrimSpace(string(id))
}
