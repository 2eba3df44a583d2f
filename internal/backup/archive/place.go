// Package archive keeps a store's backups as objects in a folder or a bucket.
// docs/backups.md describes the objects.
//
// An object is written once and never changed. A backup uploads its packs of
// records, then its index, and last the manifest that names them, so one that is
// cut off is no backup and harms no other.
package archive

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
)

// Place holds objects. The public package backup documents it.
type Place interface {
	Put(ctx context.Context, name string, data []byte) error
	Get(ctx context.Context, name string, offset, length int64) ([]byte, error)
	List(ctx context.Context, folder string) (map[string]int64, error)
	Delete(ctx context.Context, name string) error
	String() string
}

// Folder is a Place with a file for each object, and the path of its folder.
type Folder string

func (f Folder) String() string { return string(f) }

func (f Folder) path(name string) string { return filepath.Join(string(f), filepath.FromSlash(name)) }

// HasSeries reports whether the folder has backups, without listing all that is in it.
func (f Folder) HasSeries() bool {
	found, _ := fs.Glob(os.DirFS(string(f)), "*/"+manifestDir+"/*") // the pattern is sound
	return slices.ContainsFunc(found, func(name string) bool {
		_, object, _ := strings.Cut(name, "/")
		_, id := parseName(object)
		return id != ""
	})
}

// check keeps an empty path from standing for the current folder.
func (f Folder) check(ctx context.Context) error {
	if f == "" {
		return errs.New(errs.InvalidInput, `the backups' folder has no name; give one, or "." for the current folder`)
	}
	return context.Cause(ctx)
}

// Put implements Place. What a crash leaves of it is listed, and so swept up
// with the other objects that no backup needs.
func (f Folder) Put(ctx context.Context, name string, data []byte) error {
	if err := f.check(ctx); err != nil {
		return err
	}
	// A folder above that is missing may be a disk that is not mounted.
	if _, err := os.Stat(filepath.Dir(filepath.Clean(string(f)))); err != nil {
		return fileFailure(err)
	}
	fsys, path := vfs.From(ctx), f.path(name)
	// Before a manifest this also syncs the folders that a killed process may have made.
	if _, err := os.Stat(filepath.Dir(path)); err != nil || filepath.Base(filepath.Dir(path)) == manifestDir {
		if err := vfs.MkdirAll(fsys, filepath.Dir(path)); err != nil {
			return fileFailure(err)
		}
	}
	return fileFailure(vfs.WriteFile(fsys, path, data))
}

// Get implements Place.
func (f Folder) Get(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	if err := f.check(ctx); err != nil {
		return nil, err
	}
	file, err := os.Open(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errs.New(errs.NotFound, "%w", err)
	} else if err != nil {
		return nil, fileFailure(err)
	}
	defer file.Close()
	data := make([]byte, length)
	n, err := file.ReadAt(data, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return data[:n], fileFailure(err)
}

// List implements Place.
func (f Folder) List(ctx context.Context, folder string) (map[string]int64, error) {
	if err := f.check(ctx); err != nil {
		return nil, err
	}
	sizes := map[string]int64{}
	if folder == "" {
		folder = "."
	}
	err := fs.WalkDir(os.DirFS(string(f)), folder, func(name string, entry fs.DirEntry, err error) error {
		if name == "lost+found" { // at the top of a disk of its own, and closed to all but root
			return fs.SkipDir
		}
		if err != nil || entry.IsDir() {
			return vfs.IgnoreMissing(err)
		}
		info, err := os.Stat(f.path(name))
		if err == nil {
			sizes[name] = info.Size()
		}
		return vfs.IgnoreMissing(err)
	})
	return sizes, fileFailure(err)
}

// Delete implements Place. It syncs, so that no crash brings a manifest back without its packs.
func (f Folder) Delete(ctx context.Context, name string) error {
	if err := f.check(ctx); err != nil {
		return err
	}
	fsys, path := vfs.From(ctx), f.path(name)
	if err := fsys.Remove(path); err != nil {
		return fileFailure(vfs.IgnoreMissing(err))
	}
	return fileFailure(fsys.SyncDir(filepath.Dir(path)))
}

func fileFailure(err error) error {
	switch {
	case err == nil:
		return nil
	case vfs.IsFull(err):
		return errs.New(errs.LowStorage, "%w; free some space for the backups", err)
	}
	return errs.New(errs.StorageFailed, "%w; check the backups' folder and its permissions", err)
}
