// Package vfs is the seam between Savepoint and the file system. Package
// crashfs is its twin for tests.
package vfs

import (
	"context"
	"errors"
	"io"
)

// FS is a file system. Errors match fs.ErrNotExist and fs.ErrExist where those
// apply. What it makes is private to its owner.
type FS interface {
	Open(path string, mode Mode) (File, error)
	Mkdir(path string) error
	// Remove removes a file or an empty folder.
	Remove(path string) error
	// Rename replaces any file at to.
	Rename(from, to string) error
	// ReadDir lists a folder in any order.
	ReadDir(path string) ([]Entry, error)
	// SyncDir makes the names in a folder durable.
	SyncDir(path string) error
	// OpenVolume gives errors.ErrUnsupported unless one call can make durable,
	// and report the errors of, everything later written under dir and under
	// those of its named subfolders that exist.
	OpenVolume(dir string, subfolders ...string) (Volume, error)
	// Lock makes and locks a file, or gives ErrLocked. Closing the lock removes
	// the file, unless another has taken its place. The lock falls with its process.
	Lock(path string) (io.Closer, error)
	// FreeSpace returns the bytes that can still be written under dir.
	FreeSpace(dir string) (uint64, error)
	// Identify tells which file or folder a path leads to now.
	Identify(path string) (Identity, error)
	// Computer tells which computer this is.
	Computer() Computer
}

// Identity is the same for two paths only if they lead to the same file or
// folder. Once that is removed and closed, another may get its Identity.
type Identity struct{ Volume, Number uint64 }

// Computer is the computer that a file system is in.
type Computer struct {
	// ID tells it from others with the same Name.
	ID   string
	Name string
}

// Mode says how a file is opened. No mode truncates. A file with other hard
// links, as some backup tools make, is parted from them before it is written.
type Mode uint8

// The modes.
const (
	Read   Mode = iota // an existing file
	Update             // read and write an existing file
	Create             // Update, making the file if there is none
)

// File is an open file.
type File interface {
	// ReadAt fills buffer, or gives io.EOF if the file ends first.
	ReadAt(offset int64, buffer []byte) error
	// WriteAt writes the pieces one after another. After an error, any part of
	// them may have been written.
	WriteAt(offset int64, pieces ...[]byte) error
	Size() (int64, error)
	Truncate(size int64) error
	// Sync makes the contents and size durable, but not the name. After an
	// error, a second Sync proves nothing until the data is written again.
	Sync() error
	Close() error
}

// Volume is a whole file system.
type Volume interface {
	Sync() error
	Close() error
}

// Entry is a name in a folder.
type Entry struct {
	Name  string
	IsDir bool
}

var (
	// ErrLocked says that somebody else holds a lock.
	ErrLocked = errors.New("locked by another process")
	// ErrSharing says that another program, such as a virus scanner, holds a file.
	ErrSharing = errors.New("the file is in use by another program")
)

type contextKey struct{}

// With returns a context whose users work on fsys in place of the real disk.
func With(ctx context.Context, fsys FS) context.Context {
	return context.WithValue(ctx, contextKey{}, fsys)
}

// From returns the context's file system, by default the real one. It retries
// sharing errors briefly.
func From(ctx context.Context) FS {
	if fsys, ok := ctx.Value(contextKey{}).(FS); ok {
		return patient{fsys}
	}
	return patient{OS{}}
}
