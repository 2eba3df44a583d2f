package crashfs

import (
	"cmp"
	"maps"
	"path"
	"slices"
)

// SectorSize is the unit in which unsynced writes land or are ruined.
const SectorSize = 512

// node is a file or folder, as programs see it and as the disk holds it.
type node struct {
	names, durableNames map[string]*node
	data, durableData   []byte
	dirty               map[int]bool // sectors written since the last sync
	failedSyncs         int          // on the root: of all files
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
func (n *node) walk(prefix string, visit func(path string, file *node)) {
	for name, child := range n.names {
		if child.isDir() {
			child.walk(path.Join(prefix, name), visit)
		} else {
			visit(path.Join(prefix, name), child)
		}
	}
}

func (n *node) soil(from, to int) {
	if n.dirty == nil {
		n.dirty = map[int]bool{}
	}
	for sector := from / SectorSize; sector*SectorSize < to; sector++ {
		n.dirty[sector] = true
	}
}

func (n *node) sync() {
	n.durableData = resized(n.durableData, len(n.data))
	for sector := range n.dirty {
		copy(sectorOf(n.durableData, sector), sectorOf(n.data, sector))
	}
	n.dirty = nil
}

func sectorOf(data []byte, sector int) []byte {
	return data[min(sector*SectorSize, len(data)):min((sector+1)*SectorSize, len(data))]
}

func resized(data []byte, size int) []byte {
	if size <= len(data) {
		return data[:size]
	}
	return append(data, make([]byte, size-len(data))...)
}

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }
