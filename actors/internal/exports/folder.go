// Package exports keeps exported saves as files in a folder that players can
// reach. Anything at all may lie in that folder.
package exports

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/messages"
)

// mostListed bounds the files that a list opens.
const mostListed = 1000

// Folder is the folder of one person's exports. It is made at the first Write.
type Folder struct {
	FS  vfs.FS
	Dir string
	rules.Sharing
}

// File is an export as its header shows it, or why that cannot be read.
type File struct {
	Name string
	record.Head
	Err error
}

// entry is a file with the extension, and the name that it is listed under.
type entry struct{ file, name string }

var errForeign = errors.New("not an export")

// Write durably replaces the export of a name that has passed names.CheckFile.
func (f Folder) Write(name string, pieces [][]byte) error {
	file := name + "." + f.Extension
	if err := vfs.MkdirAll(f.FS, f.Dir); err != nil {
		return f.failure(err)
	}
	found, err := f.FS.ReadDir(f.Dir)
	if err != nil {
		return f.failure(err)
	}
	// Names that some file systems take for one are one here, on all of them.
	for _, there := range found {
		if names.Fold(there.Name) != names.Fold(file) {
			continue
		}
		if err = errForeign; !there.IsDir {
			_, err = f.head(there.Name)
		}
		if errors.Is(err, errForeign) {
			return errs.New(errs.NameCollision, "%q in %q is no exported save; choose another name, or move it away", there.Name, f.Dir)
		} else if errors.Is(err, errs.StorageFailed) {
			return err
		}
		file = there.Name
		break
	}
	return f.failure(vfs.WriteFile(f.FS, filepath.Join(f.Dir, file), pieces...))
}

// List returns the exports among the first files by name, newest first.
func (f Folder) List(ctx context.Context) ([]File, error) {
	entries, err := f.entries()
	var files []File
	for _, e := range entries[:min(len(entries), mostListed)] {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		if head, err := f.head(e.file); !errors.Is(err, errForeign) && !errors.Is(err, errs.NotFound) {
			files = append(files, File{e.name, head, err})
		}
	}
	// Counters from several machines cannot be compared.
	slices.SortStableFunc(files, func(a, b File) int { return cmp.Compare(b.Header.GetSavedAt(), a.Header.GetSavedAt()) })
	return files, err
}

// Read returns an export, unless it is too large. name is only compared with
// what the folder holds, so it leads nowhere else.
func (f Folder) Read(name string) (data []byte, err error) {
	file, err := f.find(name)
	if err != nil {
		return nil, err
	}
	err = f.open(file, func(opened vfs.File, size int64) error {
		if err := f.CheckImportSize(size); err != nil {
			return err
		}
		data = make([]byte, size)
		return f.failure(opened.ReadAt(0, data))
	})
	return data, err
}

// find takes a name as listed, or else in any case and with its extension or not.
func (f Folder) find(name string) (file string, err error) {
	entries, err := f.entries()
	if err != nil {
		return "", err
	}
	var alike []string
	for _, e := range entries {
		if e.name == name {
			return e.file, nil
		} else if folded := names.Fold(e.file); folded == names.Fold(name) || folded == names.Fold(name+"."+f.Extension) {
			alike = append(alike, e.file)
		}
	}
	switch len(alike) {
	case 0:
		return "", errs.New(errs.NotFound, "there is no export %q in %q; Exports lists those there are", name, f.Dir)
	case 1:
		return alike[0], nil
	}
	return "", errs.New(errs.InvalidInput, "%q could be %q or %q; give the name as Exports lists it", name, alike[0], alike[1])
}

// entries returns the files with the extension, in any case, by name. Each is
// named without it, unless that name is another's.
func (f Folder) entries() (entries []entry, err error) {
	found, err := f.FS.ReadDir(f.Dir)
	if err != nil {
		return nil, f.failure(vfs.IgnoreMissing(err))
	}
	found = slices.DeleteFunc(found, func(e vfs.Entry) bool {
		return e.IsDir || !strings.EqualFold(filepath.Ext(e.Name), "."+f.Extension)
	})
	slices.SortFunc(found, func(a, b vfs.Entry) int { return cmp.Compare(a.Name, b.Name) })
	taken := map[string]bool{"": true}
	for _, e := range slices.Backward(found) { // lower case sorts last
		name := strings.TrimSuffix(e.Name, filepath.Ext(e.Name))
		if taken[name] {
			name = e.Name
		}
		taken[name] = true
		entries = append(entries, entry{e.Name, name})
	}
	slices.Reverse(entries)
	return entries, nil
}

// head reads a file's header and no more, or gives errForeign.
func (f Folder) head(file string) (head record.Head, err error) {
	err = f.open(file, func(opened vfs.File, size int64) error {
		for need := len(record.Magic); need > 0; {
			prefix := make([]byte, min(size, int64(need)))
			if err := opened.ReadAt(0, prefix); err != nil {
				return f.failure(err)
			}
			if !strings.HasPrefix(string(prefix), record.Magic) {
				return errForeign
			}
			if len(prefix) < need {
				return errs.New(errs.Damaged, "it is cut off before the end of its header")
			}
			if head, need, err = record.ParseHead(prefix); err != nil {
				return err
			}
			if err := rules.CheckSharedHeader(need); err != nil {
				return err
			}
		}
		if head.Header.GetKind() != messages.RecordKind_RECORD_KIND_SLOT {
			return errForeign
		} else if head.Size != size {
			return errs.New(errs.Damaged, "it has %d bytes and should have %d", size, head.Size)
		}
		return nil
	})
	return head, err
}

func (f Folder) open(file string, use func(opened vfs.File, size int64) error) error {
	opened, err := f.FS.Open(filepath.Join(f.Dir, file), vfs.Read)
	if errors.Is(err, fs.ErrNotExist) {
		return errs.New(errs.NotFound, "%q has gone from %q", file, f.Dir)
	} else if err != nil {
		return f.failure(err)
	}
	defer opened.Close()
	size, err := opened.Size()
	if err != nil {
		return f.failure(err)
	}
	return use(opened, size)
}

func (f Folder) failure(err error) error {
	switch {
	case err == nil:
		return nil
	case vfs.IsFull(err):
		return errs.New(errs.LowStorage, "in %q: %w; free some space and try again", f.Dir, err)
	}
	return errs.New(errs.StorageFailed, "in %q: %w; check the disk and the folder's permissions, then try again", f.Dir, err)
}
