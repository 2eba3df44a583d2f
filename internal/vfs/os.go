package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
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
		held, heldErr := lock.Stat()
		named, namedErr := os.Stat(path)
		if heldErr == nil && namedErr == nil && os.SameFile(held, named) {
			return lockFile{lock}, nil
		}
		if err := errors.Join(heldErr, IgnoreMissing(namedErr), lock.Unlock()); err != nil {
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
	} else {
		_ = os.Remove(l.lock.Path())
	}
	return l.lock.Unlock()
}
