package folder

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// syncWorkers is how many files are written and synced side by side.
const syncWorkers = 16

// flush makes a number of changes to files durable: with one sync of the volume
// where there are many and the system has one, and otherwise one by one.
type flush struct {
	fs     vfs.FS
	root   string
	volume vfs.Volume

	mu   sync.Mutex
	dirs map[string]bool
}

func (s *Store) beginFlush(files int) *flush {
	f := &flush{fs: s.fs, root: s.layout.root}
	if files >= s.limits.closingFiles || files >= s.limits.volumeFiles && !s.closing.Load() {
		if volume, err := s.fs.OpenVolume(f.root, spaceDirs[storage.Accounts:]...); err == nil {
			f.volume = volume
		}
	}
	return f
}

func (f *flush) close() {
	if f.volume != nil {
		_ = f.volume.Close()
	}
}

// each calls work for 0 to count-1, side by side.
func (f *flush) each(count int, work func(i int)) {
	workers := syncWorkers
	if f.volume != nil {
		workers = min(workers, runtime.GOMAXPROCS(0))
	}
	sideBySide(count, workers, work)
}

func sideBySide(count, workers int, work func(i int)) {
	if min(count, workers) <= 1 {
		for i := range count {
			work(i)
		}
		return
	}
	var next atomic.Int64
	var running sync.WaitGroup
	for range min(workers, count) {
		running.Go(func() {
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				work(i)
			}
		})
	}
	running.Wait()
}

// renamed notes that a file was made, renamed or removed. The folders above it
// are synced too: they may be new, or a killed process may have made them.
func (f *flush) renamed(path string) {
	if f.volume != nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.dirs == nil {
		f.dirs = map[string]bool{}
	}
	for path != f.root {
		path = filepath.Dir(path)
		f.dirs[path] = true
	}
}

// inFolder runs place, making the folders above path if it finds them missing.
// It tries more than once because a delete removes a folder that it leaves empty.
func (f *flush) inFolder(path string, place func() error) error {
	err := place()
	for try := 0; try < 8 && errors.Is(err, fs.ErrNotExist) && filepath.Dir(path) != f.root; try++ {
		dir := filepath.Dir(path)
		if err = f.inFolder(dir, func() error { return f.fs.Mkdir(dir) }); err == nil || errors.Is(err, fs.ErrExist) {
			err = place()
		}
	}
	return err
}

// open opens a file for writing, and makes it unless its name is known to be durable.
func (f *flush) open(path string, durable bool) (file vfs.File, err error) {
	if durable {
		if file, err = f.fs.Open(path, vfs.Update); !errors.Is(err, fs.ErrNotExist) {
			return file, err
		}
	}
	f.renamed(path)
	err = f.inFolder(path, func() error {
		file, err = f.fs.Open(path, vfs.Create)
		return err
	})
	return file, err
}

// fill replaces the contents of a file, and closes it.
func (f *flush) fill(file vfs.File, pieces [][]byte) error {
	var size int64
	for _, piece := range pieces {
		size += int64(len(piece))
	}
	old, err := file.Size()
	if err == nil {
		err = file.WriteAt(0, pieces...)
	}
	if err == nil && old > size {
		err = file.Truncate(size)
	}
	return f.finish(file, err)
}

// finish closes a file, which is durable after sync unless there is an error.
func (f *flush) finish(file vfs.File, err error) error {
	if err == nil && f.volume == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// create writes a file in the top folder. Its name is not made durable.
func (f *flush) create(path string, pieces [][]byte) error {
	file, err := f.fs.Open(path, vfs.Create)
	if err != nil {
		return err
	}
	return f.finish(file, file.WriteAt(0, pieces...))
}

// secure makes a file that is there durable, with its name.
func (f *flush) secure(path string) error {
	f.renamed(path)
	file, err := f.fs.Open(path, vfs.Update)
	if err == nil {
		err = f.finish(file, nil)
	}
	return vfs.IgnoreMissing(err)
}

func (f *flush) remove(path string) error {
	f.renamed(path)
	return vfs.IgnoreMissing(f.fs.Remove(path))
}

// sync makes everything so far durable.
func (f *flush) sync() error {
	if f.volume != nil {
		return f.volume.Sync()
	}
	if len(f.dirs) == 0 {
		return nil
	}
	dirs := slices.Sorted(maps.Keys(f.dirs))
	clear(f.dirs)
	failures := make([]error, len(dirs))
	f.each(len(dirs), func(i int) { failures[i] = vfs.IgnoreMissing(f.fs.SyncDir(dirs[i])) })
	return cmp.Or(failures...)
}

// removeDurably removes files in the order given, whatever crash comes.
func (s *Store) removeDurably(paths ...string) error {
	f := s.beginFlush(0)
	for _, path := range paths {
		if err := f.remove(path); err != nil {
			return err
		}
		if err := f.sync(); err != nil {
			return err
		}
	}
	return nil
}
