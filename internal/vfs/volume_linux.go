package vfs

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// Before Linux 5.8, syncfs kept quiet about failed writes.
var syncfsReportsErrors = sync.OnceValue(func() bool {
	var name unix.Utsname
	if unix.Uname(&name) != nil {
		return false
	}
	var major, minor int
	_, err := fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor)
	return err == nil && (major > 5 || major == 5 && minor >= 8)
})

// volume is open before the writes, since syncfs reports the errors that came
// after its descriptor was opened.
type volume struct{ *rawFile }

// OpenVolume implements FS.
func (OS) OpenVolume(dir string, subfolders ...string) (Volume, error) {
	file, err := openRaw(dir, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	if v := (volume{file}); syncfsReportsErrors() && v.isLocal() && v.holds(subfolders) {
		return v, nil
	}
	_ = file.Close()
	return nil, errors.ErrUnsupported
}

// isLocal leaves out network and FUSE file systems, where syncfs or a synced
// write may return before the data is safe.
func (f *rawFile) isLocal() bool {
	var stat unix.Statfs_t
	if unix.Fstatfs(f.fd, &stat) != nil {
		return false
	}
	switch uint32(stat.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC:
		return true
	}
	return false
}

func (v volume) holds(subfolders []string) bool {
	own, err := v.stat()
	for _, name := range subfolders {
		var stat unix.Stat_t
		if unix.Stat(filepath.Join(v.path, name), &stat) == nil && stat.Dev != own.Dev {
			return false
		}
	}
	return err == nil
}

// Sync ends with an fsync, because syncfs writes some metadata after it has
// flushed the drive's cache.
func (v volume) Sync() error {
	if err := v.syncBy("syncfs", unix.SYS_SYNCFS); err != nil {
		return err
	}
	return v.syncBy("sync", unix.SYS_FSYNC)
}
