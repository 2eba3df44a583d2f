package crashfs

import (
	"maps"
	"path/filepath"
	"slices"
)

// node is a file or folder, as programs see it and as the disk holds it.
type node struct {
	names, durableNames map[string]*node
	data, durableData   contents
	dirty               []bool // by sector: written since the last sync
	failedSyncs         int    // on the root: of all files
	unlinked            bool
	number              uint64 // its identity, or 0 until somebody asks
}

// link gives a name in a folder to a node, or to nothing.
type link struct {
	dir  *node
	name string
	node *node
}

func (l link) applyTo(names map[string]*node) {
	if l.node == nil {
		delete(names, l.name)
	} else {
		names[l.name] = l.node
	}
}

func newDir() *node { return &node{names: map[string]*node{}, durableNames: map[string]*node{}} }

func (n *node) isDir() bool { return n.names != nil }

// walk visits the files under a folder.
func (n *node) walk(visit func(file *node)) {
	for _, child := range n.names {
		if child.isDir() {
			child.walk(visit)
		} else {
			visit(child)
		}
	}
}

// appendPaths adds the paths of the files under a folder, each starting with dir.
func (n *node) appendPaths(paths []string, dir string) []string {
	for name, child := range n.names {
		if child.isDir() {
			paths = child.appendPaths(paths, filepath.Join(dir, name))
		} else {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

func (n *node) soil(from, to int) {
	n.dirty = resized(n.dirty, max(len(n.dirty), sectorsIn(to)))
	for index := from / SectorSize; index < sectorsIn(to); index++ {
		n.dirty[index] = true
	}
}

func (n *node) sync() {
	n.durableData.resize(n.data.size)
	for index, dirty := range n.dirty {
		if dirty {
			n.durableData.take(n.data, index)
		}
	}
	n.dirty = nil
}

func sortedNames(names map[string]*node) []string {
	sorted := slices.AppendSeq(make([]string, 0, len(names)), maps.Keys(names))
	slices.Sort(sorted)
	return sorted
}
