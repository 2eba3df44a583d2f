package vfs

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/gofrs/flock"

	"github.com/savepoint-runtime/savepoint/platform"
)

const (
	privateFile = 0o600
	privateDir  = 0o700
)

var openFlags = [...]int{Read: os.O_RDONLY, Update: os.O_RDWR, Create: os.O_RDWR | os.O_CREATE}

// OS is the real file system.
type OS struct{}

// Open implements FS.
func (o OS) Open(path string, mode Mode) (File, error) {
	file, err := openFile(path, mode)
	if err != nil {
		return nil, err
	}
	if mode == Read || file.links() <= 1 {
		return file, nil
	}
	if err := errors.Join(file.Close(), o.unshare(path)); err != nil {
		return nil, err
	}
	return o.Open(path, mode)
}

// unshare gives a path a copy of its file, and leaves the file to its other names.
func (o OS) unshare(path string) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	data, err := ReadFile(o, target)
	if err != nil {
		return err
	}
	return WriteFile(patient{o}, target, data)
}

// Computer implements FS.
func (OS) Computer() Computer {
	name, _ := os.Hostname() // without one, the ID is all that tells
	return Computer{ID: cmp.Or(computerID(), name), Name: name}
}

// Mkdir implements FS.
func (OS) Mkdir(path string) error { return os.Mkdir(path, privateDir) }

// Remove implements FS.
func (OS) Remove(path string) error { return os.Remove(path) }

// FreeSpace implements FS.
func (OS) FreeSpace(dir string) (uint64, error) { return platform.FreeSpace(dir) }

// ReadDir implements FS.
func (OS) ReadDir(path string) ([]Entry, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	found, err := dir.ReadDir(0)
	entries := make([]Entry, len(found))
	for i, entry := range found {
		entries[i] = Entry{Name: entry.Name(), IsDir: entry.IsDir()}
		if entry.Type()&fs.ModeSymlink != 0 {
			target, err := os.Stat(filepath.Join(path, entry.Name()))
			entries[i].IsDir = err == nil && target.IsDir()
		}
	}
	return entries, err
}

// SyncDir implements FS. Windows has no such call: there, syncing a file covers
// its name, and Rename writes through.
func (OS) SyncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

// Lock implements FS.
func (OS) Lock(path string) (io.Closer, error) {
	for {
		lock := flock.New(path, flock.SetPermissions(privateFile))
		locked, err := lock.TryLock()
		if err != nil {
			return nil, err
		}
		if !locked {
			return nil, &fs.PathError{Op: "lock", Path: path, Err: ErrLocked}
		}
		// The last holder may have removed the file between our open and lock.
		named, err := isNamed(lock)
		if named {
			return lockFile{lock}, nil
		}
		if err := errors.Join(err, lock.Unlock()); err != nil {
			return nil, err
		}
	}
}

type lockFile struct{ lock *flock.Flock }

// Close ignores a failure to remove the file: an unlocked one stops nobody.
func (l lockFile) Close() error {
	if runtime.GOOS == "windows" {
		// Windows removes no open file, neither ours nor the next holder's.
		defer os.Remove(l.lock.Path())
	} else if named, _ := isNamed(l.lock); named {
		_ = os.Remove(l.lock.Path())
	}
	return l.lock.Unlock()
}

// isNamed reports whether a lock's path still leads to the file that is locked.
func isNamed(lock *flock.Flock) (bool, error) {
	held, heldErr := lock.Stat()
	named, namedErr := os.Stat(lock.Path())
	return heldErr == nil && namedErr == nil && os.SameFile(held, named), errors.Join(heldErr, IgnoreMissing(namedErr))
}
