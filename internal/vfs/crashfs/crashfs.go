// Package crashfs is a file system in memory that can fail, stall, fill up and
// lose power at any call. It starts no goroutine and holds no lock while a hook
// runs, so it works under testing/synctest.
package crashfs

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/savepoint-runtime/savepoint/internal/vfs"
)

// Op is a kind of call.
type Op string

// The calls that a hook sees.
const (
	Open       Op = "open"   // vfs.Read or vfs.Update
	Create     Op = "create" // vfs.Create
	Read       Op = "read"
	Write      Op = "write"
	Size       Op = "size"
	Truncate   Op = "truncate"
	Sync       Op = "sync"
	Mkdir      Op = "mkdir"
	Remove     Op = "remove"
	Rename     Op = "rename" // Path is the new name
	ReadDir    Op = "readdir"
	SyncDir    Op = "syncdir"
	SyncVolume Op = "syncvolume"
	Lock       Op = "lock"
	FreeSpace  Op = "freespace"
)

// IsSync reports whether the call makes something durable.
func (op Op) IsSync() bool { return op == Sync || op == SyncDir || op == SyncVolume }

// Call is one call to the file system.
type Call struct {
	N    int // counts from 1
	Op   Op
	Path string
}

// Hook runs before each call, on the caller's goroutine, and may block. Its
// error fails the call: a write then leaves its first half behind, and a sync
// loses some of the unsynced data while marking all of it clean.
type Hook func(Call) error

var (
	// ErrSkip is for a hook to return: a call that changes something then does
	// nothing and reports success.
	ErrSkip = errors.New("call skipped")
	// ErrLate is for a hook to return: the call then takes effect and yet fails
	// with ErrIO. A call that opens something only fails.
	ErrLate = errors.New("call failed after it took effect")
	// ErrStopped is the result of every call after the machine has stopped.
	ErrStopped = errors.New("the machine has stopped")
	// ErrIO is a failing disk, for a hook to return.
	ErrIO error = syscall.EIO
	// ErrFull is a full disk.
	ErrFull error = syscall.ENOSPC
)

// FS is the file system. Relative and absolute paths start at the same root.
type FS struct {
	mu        sync.Mutex
	root      *node
	unsynced  [][]link // changes of names, oldest first; each lands whole or not at all
	locks     map[*node]bool
	hook      Hook
	calls     int
	stopAt    int
	stopped   bool
	portable  bool
	capacity  int64
	used      int64
	openFiles int
	computer  string
	numbered  uint64 // counts the nodes that have been identified
}

var _ vfs.FS = (*FS)(nil)

// New returns an empty file system of a terabyte.
func New() *FS { return &FS{root: newDir(), locks: map[*node]bool{}, capacity: 1 << 40} }

// begin counts a call and runs the hook. It returns with the mutex held.
func (f *FS) begin(op Op, path string) error {
	f.mu.Lock()
	f.calls++
	call := Call{N: f.calls, Op: op, Path: path}
	f.stopped = f.stopped || call.N == f.stopAt
	var err error
	if hook := f.hook; hook != nil && !f.stopped {
		f.mu.Unlock()
		err = hook(call)
		f.mu.Lock()
	}
	if f.stopped {
		return ErrStopped
	}
	return err
}

// do runs one call. If the hook fails it, botch runs in its place.
func (f *FS) do(op Op, path string, run func() error, botch func()) error {
	err := f.begin(op, path)
	defer f.mu.Unlock()
	switch {
	case err == nil:
		err = run()
	case errors.Is(err, ErrSkip):
		return nil
	case errors.Is(err, ErrLate):
		if err = ErrIO; op != Open && op != Create && op != Lock {
			_ = run()
		}
	case botch != nil && !f.stopped:
		botch()
	}
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	return &fs.PathError{Op: string(op), Path: path, Err: err}
}

// plain returns a path from the root, with single slashes between its names.
func plain(path string) string {
	path = filepath.ToSlash(path[len(filepath.VolumeName(path)):])
	// Most paths are clean already, and looking is much quicker than cleaning.
	if strings.HasPrefix(path, ".") || strings.Contains(path, "/.") || strings.Contains(path, "//") {
		path = filepath.ToSlash(filepath.Clean(path))
	}
	if path = strings.Trim(path, "/"); path == "." {
		return ""
	}
	return path
}

// find returns the place of a path, whose node is nil if nothing is there.
func (f *FS) find(path string) (link, error) {
	at := link{node: f.root}
	for rest := plain(path); rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if at.node == nil {
			return link{}, fs.ErrNotExist
		}
		if !at.node.isDir() {
			return link{}, syscall.ENOTDIR
		}
		at = link{dir: at.node, name: name, node: at.node.names[name]}
	}
	return at, nil
}

func (f *FS) existing(path string) (link, error) {
	at, err := f.find(path)
	if err == nil && at.node == nil {
		err = fs.ErrNotExist
	}
	return at, err
}

func (f *FS) relink(links ...link) {
	for _, l := range links {
		l.applyTo(l.dir.names)
	}
	f.unsynced = append(f.unsynced, links)
}

func (f *FS) unlink(at link) {
	f.release(at.node)
	f.relink(link{dir: at.dir, name: at.name})
}

func (f *FS) release(n *node) {
	f.used -= int64(n.data.size)
	n.unlinked = true
}

func (f *FS) openNode(path string, create bool) (link, error) {
	at, err := f.find(path)
	switch {
	case err != nil:
	case at.node == nil && create:
		at.node = &node{}
		f.relink(at)
	case at.node == nil:
		err = fs.ErrNotExist
	case at.node.isDir():
		err = syscall.EISDIR
	}
	return at, err
}

// Open implements vfs.FS.
func (f *FS) Open(path string, mode vfs.Mode) (opened vfs.File, err error) {
	op := Open
	if mode == vfs.Create {
		op = Create
	}
	err = f.do(op, path, func() error {
		at, err := f.openNode(path, op == Create)
		if err == nil {
			f.openFiles++
			opened = &file{fs: f, node: at.node, path: path, writable: mode != vfs.Read, failures: at.node.failedSyncs}
		}
		return err
	}, nil)
	return opened, err
}

// Mkdir implements vfs.FS.
func (f *FS) Mkdir(path string) error {
	return f.do(Mkdir, path, func() error {
		at, err := f.find(path)
		if err != nil {
			return err
		}
		if at.node != nil {
			return fs.ErrExist
		}
		at.node = newDir()
		f.relink(at)
		return nil
	}, nil)
}

// Remove implements vfs.FS.
func (f *FS) Remove(path string) error {
	return f.do(Remove, path, func() error {
		at, err := f.existing(path)
		if err != nil {
			return err
		}
		if len(at.node.names) > 0 || at.dir == nil {
			return syscall.ENOTEMPTY
		}
		f.unlink(at)
		return nil
	}, nil)
}

// Rename implements vfs.FS, for files.
func (f *FS) Rename(from, to string) error {
	return f.do(Rename, to, func() error {
		source, err := f.openNode(from, false)
		if err != nil {
			return err
		}
		target, err := f.find(to)
		switch {
		case err != nil || target.node == source.node:
			return err
		case target.node != nil && target.node.isDir():
			return syscall.EISDIR
		case target.node != nil:
			f.release(target.node)
		}
		source.node, target.node = nil, source.node
		f.relink(source, target)
		return nil
	}, nil)
}

// ReadDir implements vfs.FS.
func (f *FS) ReadDir(path string) (entries []vfs.Entry, err error) {
	err = f.do(ReadDir, path, func() error {
		at, err := f.existing(path)
		if err != nil {
			return err
		}
		if !at.node.isDir() {
			return syscall.ENOTDIR
		}
		entries = slices.Grow(entries, len(at.node.names))
		for _, name := range sortedNames(at.node.names) {
			entries = append(entries, vfs.Entry{Name: name, IsDir: at.node.names[name].isDir()})
		}
		return nil
	}, nil)
	return entries, err
}

// SyncDir implements vfs.FS.
func (f *FS) SyncDir(path string) error {
	return f.do(SyncDir, path, func() error {
		at, err := f.existing(path)
		if err == nil {
			f.syncNames(func(dir *node) bool { return dir == at.node })
		}
		return err
	}, nil)
}

func (f *FS) syncNames(in func(dir *node) bool) {
	remaining := f.unsynced[:0]
	for _, links := range f.unsynced {
		rest := links[:0]
		for _, l := range links {
			if in(l.dir) {
				l.applyTo(l.dir.durableNames)
			} else {
				rest = append(rest, l)
			}
		}
		if len(rest) > 0 {
			remaining = append(remaining, rest)
		}
	}
	f.unsynced = remaining
}

// OpenVolume implements vfs.FS.
func (f *FS) OpenVolume(dir string, _ ...string) (vfs.Volume, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.portable {
		return nil, errors.ErrUnsupported
	}
	return &volume{fs: f, path: dir, failures: f.root.failedSyncs}, nil
}

type volume struct {
	fs       *FS
	path     string
	failures int
}

func (v *volume) Close() error { return nil }

// Sync also fails if any sync has lost data since the volume was opened.
func (v *volume) Sync() error {
	f := v.fs
	return f.do(SyncVolume, v.path, func() error {
		f.syncAll()
		if v.failures != f.root.failedSyncs {
			v.failures = f.root.failedSyncs
			return ErrIO
		}
		return nil
	}, func() {
		f.root.walk(func(n *node) { f.botchSync(n) })
	})
}

func (f *FS) syncAll() {
	f.syncNames(func(*node) bool { return true })
	f.root.walk(func(n *node) { n.sync() })
}

// botchSync loses some of a file's unsynced sectors, and marks them all clean.
func (f *FS) botchSync(n *node) {
	if len(n.dirty) == 0 {
		return
	}
	for sector := range n.dirty {
		if f.calls%2 == 0 || sector%2 == 0 {
			n.dirty[sector] = false
		}
	}
	n.sync()
	n.failedSyncs++
	f.root.failedSyncs++
}

// Lock implements vfs.FS.
func (f *FS) Lock(path string) (held io.Closer, err error) {
	err = f.do(Lock, path, func() error {
		at, err := f.openNode(path, true)
		if err != nil {
			return err
		}
		if f.locks[at.node] {
			return vfs.ErrLocked
		}
		f.locks[at.node] = true
		held = lock{f, at}
		return nil
	}, nil)
	return held, err
}

type lock struct {
	fs *FS
	at link
}

func (l lock) Close() error {
	l.fs.mu.Lock()
	defer l.fs.mu.Unlock()
	if !l.fs.stopped && l.at.dir.names[l.at.name] == l.at.node {
		l.fs.unlink(l.at)
	}
	delete(l.fs.locks, l.at.node)
	return nil
}

// FreeSpace implements vfs.FS.
func (f *FS) FreeSpace(dir string) (free uint64, err error) {
	err = f.do(FreeSpace, dir, func() error {
		free = uint64(f.room())
		_, err := f.existing(dir)
		return err
	}, nil)
	return free, err
}

// Identify implements vfs.FS. No hook sees it, and it counts as no call.
func (f *FS) Identify(path string) (vfs.Identity, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	at, err := f.existing(path)
	if err != nil {
		return vfs.Identity{}, &fs.PathError{Op: "identify", Path: path, Err: err}
	}
	if at.node.number == 0 {
		f.numbered++
		at.node.number = f.numbered
	}
	return vfs.Identity{Number: at.node.number}, nil
}

// Computer implements vfs.FS.
func (f *FS) Computer() (computer vfs.Computer) {
	f.locked(func() { computer = vfs.Computer{ID: f.computer, Name: f.computer} })
	return computer
}

func (f *FS) room() int64 { return max(f.capacity-f.used, 0) }
