package crashfs

import (
	"slices"
	"strings"
)

// The methods here are the test's own: no hook sees them, and they count as no call.

func (f *FS) locked(run func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	run()
}

// SetHook replaces the hook. Nil removes it.
func (f *FS) SetHook(hook Hook) { f.locked(func() { f.hook = hook }) }

// SetPortable takes away the sync of a whole volume, which only Linux has.
func (f *FS) SetPortable(portable bool) { f.locked(func() { f.portable = portable }) }

// SetComputer names the computer that the disk is in. Its copies stay in that one.
func (f *FS) SetComputer(name string) { f.locked(func() { f.computer = name }) }

// SetFree sets the capacity so that this many more bytes fit. Names take no room.
func (f *FS) SetFree(free int64) { f.locked(func() { f.capacity = f.used + free }) }

// Calls returns the number of calls so far.
func (f *FS) Calls() (calls int) {
	f.locked(func() { calls = f.calls })
	return calls
}

// OpenFiles returns the number of files and locks that are open.
func (f *FS) OpenFiles() (open int) {
	f.locked(func() { open = f.openFiles + len(f.locks) })
	return open
}

// Files returns the sorted paths of all files under dir, each starting with dir.
func (f *FS) Files(dir string) (paths []string) {
	f.locked(func() {
		if at, err := f.existing(dir); err == nil {
			paths = at.node.appendPaths(nil, dir)
		}
	})
	slices.Sort(paths)
	return paths
}

// Get returns a copy of a file's contents, and whether there is such a file.
func (f *FS) Get(path string) (data []byte, found bool) {
	f.locked(func() {
		if at, err := f.openNode(path, false); err == nil {
			data, found = make([]byte, at.node.data.size), true
			at.node.data.read(0, data)
		}
	})
	return data, found
}

// Put durably sets a file's contents, making it and its folders if need be.
func (f *FS) Put(path string, data []byte) {
	f.locked(func() {
		n, names := f.root, strings.Split(plain(path), "/")
		for i, name := range names {
			child := n.names[name]
			if child == nil {
				if child = newDir(); i == len(names)-1 {
					child = &node{}
				}
				f.relink(link{n, name, child})
			}
			f.syncNames(func(dir *node) bool { return dir == n })
			n = child
		}
		f.used += int64(len(data) - n.data.size)
		n.data = contentsOf(data)
		n.durableData, n.dirty = n.data.clone(), nil
	})
}

// Delete durably removes a file, if there is one.
func (f *FS) Delete(path string) {
	f.locked(func() {
		if at, err := f.openNode(path, false); err == nil {
			f.unlink(at)
			f.syncNames(func(dir *node) bool { return dir == at.dir })
		}
	})
}

// Move durably renames a file or a folder, into a folder that exists. It panics
// if there is nothing at from.
func (f *FS) Move(from, to string) {
	f.locked(func() {
		source, _ := f.existing(from)
		target, _ := f.find(to)
		source.node, target.node = nil, source.node
		f.relink(source, target)
		f.syncNames(func(dir *node) bool { return dir == source.dir || dir == target.dir })
	})
}

// Damage durably inverts one byte of a file; a negative offset counts from the
// end. It panics if there is no such byte.
func (f *FS) Damage(path string, offset int) {
	data, _ := f.Get(path)
	if offset < 0 {
		offset += len(data)
	}
	data[offset] ^= 0xff
	f.Put(path, data)
}
