package vfs

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"
)

// IgnoreMissing returns err, unless it says that there is no such file.
func IgnoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// WriteFile durably replaces the file at path with the joined pieces. A crash
// leaves the old file or the new, and perhaps a hidden ".tmp" file beside it.
func WriteFile(fsys FS, path string, pieces ...[]byte) error {
	dir := filepath.Dir(path)
	temp := filepath.Join(dir, "."+rand.Text()+".tmp")
	file, err := fsys.Open(temp, Create)
	if err != nil {
		return err
	}
	if err = file.WriteAt(0, pieces...); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = fsys.Rename(temp, path)
	}
	if err != nil {
		_ = fsys.Remove(temp)
		return err
	}
	return fsys.SyncDir(dir)
}

// WriteDurably is WriteAt and then Sync, except that earlier writes may stay unsynced.
func WriteDurably(file File, offset int64, data []byte) error {
	if quick, ok := file.(interface {
		writeDurably(int64, []byte) (int, error)
	}); ok {
		if n, err := quick.writeDurably(offset, data); err != nil || n == len(data) {
			return err
		}
	}
	if err := file.WriteAt(offset, data); err != nil {
		return err
	}
	return file.Sync()
}

// Allocate gives a file room for a stretch without writing it, and reports whether
// it could. What it adds reads as zeros.
func Allocate(file File, offset, length int64) bool {
	quick, ok := file.(interface{ allocate(int64, int64) error })
	return ok && quick.allocate(offset, length) == nil
}

// ReadSome reads the start of a file in one call, with no need to know its size. It
// returns the bytes that it got: nearly always all that fit, but none where the
// system has no such call, or the read fails.
func ReadSome(file File, buffer []byte) []byte {
	if quick, ok := file.(interface{ readSome([]byte) int }); ok {
		return buffer[:quick.readSome(buffer)]
	}
	return nil
}

// ReadFile returns a whole file. It is for files whose size is known to be fair.
func ReadFile(fsys FS, path string) ([]byte, error) {
	file, err := fsys.Open(path, Read)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	size, err := file.Size()
	if err != nil {
		return nil, err
	}
	data := make([]byte, size)
	return data, file.ReadAt(0, data)
}

// MkdirAll durably makes a folder and its missing parents. It syncs those that
// exist too, since a killed process may have made them.
func MkdirAll(fsys FS, dir string) error {
	dir = filepath.Clean(dir)
	parent := filepath.Dir(dir)
	if parent == dir {
		return nil
	}
	above := MkdirAll(fsys, parent)
	made := fsys.Mkdir(dir)
	if isDiskFault(above) || made != nil && !errors.Is(made, fs.ErrExist) {
		return cmp.Or(above, made)
	}
	// The folders that were there may be somebody else's, and closed to us.
	if err := fsys.SyncDir(parent); made == nil || isDiskFault(err) {
		return err
	}
	return nil
}

func isDiskFault(err error) bool { return errors.Is(err, syscall.EIO) || IsFull(err) }

// Anchor returns a clean path that names the same place after the process has
// changed its working directory. Only the real file system has one.
func Anchor(fsys FS, path string) (string, error) {
	if fsys == (patient{OS{}}) {
		return filepath.Abs(path)
	}
	return filepath.Clean(path), nil
}
