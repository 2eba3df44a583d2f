package crashfs

import (
	"maps"
	"math/rand/v2"
	"slices"
)

// Stop freezes the file system: every later call gives ErrStopped.
func (f *FS) Stop() { f.locked(func() { f.stopped = true }) }

// StopAt makes the file system stop in place of its nth call from now, from 1.
// PowerCut or Kill then gives what is left.
func (f *FS) StopAt(n int) { f.locked(func() { f.stopAt = f.calls + n }) }

// Stopped reports whether the file system has stopped.
func (f *FS) Stopped() (stopped bool) {
	f.locked(func() { stopped = f.stopped })
	return stopped
}

// Kill stops the file system and returns what the next process finds: all that
// was written, no more durable than it was, and no locks.
func (f *FS) Kill() *FS {
	f.Stop()
	return f.Clone()
}

// Clone returns an independent copy, without the hook, the locks or the count of
// calls. The original goes on.
func (f *FS) Clone() *FS {
	f.mu.Lock()
	defer f.mu.Unlock()
	clones := cloner{}
	twin := New()
	twin.root, twin.portable, twin.capacity, twin.used = clones.of(f.root), f.portable, f.capacity, f.used
	twin.computer = f.computer
	for _, links := range f.unsynced {
		links = slices.Clone(links)
		for i, l := range links {
			links[i] = link{clones.of(l.dir), l.name, clones.of(l.node)}
		}
		twin.unsynced = append(twin.unsynced, links)
	}
	return twin
}

type cloner map[*node]*node

func (c cloner) of(n *node) *node {
	if n != nil && c[n] == nil {
		c[n] = &node{
			names: c.ofNames(n.names), durableNames: c.ofNames(n.durableNames),
			data: n.data.clone(), durableData: n.durableData.clone(), dirty: slices.Clone(n.dirty),
		}
	}
	return c[n]
}

func (c cloner) ofNames(names map[string]*node) map[string]*node {
	names = maps.Clone(names)
	for name, n := range names {
		names[name] = c.of(n)
	}
	return names
}

// Seeds for PowerCut with one outcome throughout. Any other seed mixes these
// with garbage, name by name and sector by sector.
const (
	DropAll  uint64 = iota // nothing unsynced lands
	KeepAll                // everything lands
	ZeroData               // names and sizes land, and unsynced sectors are zeros
	KeepData               // data lands, and unsynced names do not
)

// PowerCut stops the file system and returns what is on the disk when power
// comes back. It can be called again with another seed.
func (f *FS) PowerCut(seed uint64) *FS {
	after := f.Kill()
	cut := powerCut{seed, rand.New(rand.NewPCG(seed, 0))}
	for _, links := range after.unsynced {
		if cut.lands(seed == KeepAll || seed == ZeroData) {
			for _, l := range links {
				l.applyTo(l.dir.durableNames)
			}
		}
	}
	after.root, after.unsynced, after.used = cut.survivor(after.root), nil, 0
	after.root.walk(func(n *node) { after.used += int64(n.data.size) })
	return after
}

type powerCut struct {
	seed   uint64
	random *rand.Rand
}

// lands tosses a coin, or gives the answer of a fixed seed.
func (c powerCut) lands(fixed bool) bool {
	if c.seed <= KeepData {
		return fixed
	}
	return c.random.IntN(2) == 0
}

func (c powerCut) survivor(n *node) *node {
	if !n.isDir() {
		data := c.survivingData(n)
		return &node{data: data, durableData: data.clone()}
	}
	dir := newDir()
	for _, name := range sortedNames(n.durableNames) {
		dir.names[name] = c.survivor(n.durableNames[name])
	}
	dir.durableNames = maps.Clone(dir.names)
	return dir
}

func (c powerCut) survivingData(n *node) contents {
	data := n.durableData.clone()
	if c.lands(c.seed != DropAll) {
		data.resize(n.data.size)
	}
	// Some files land whole, or no large write would ever survive a mixed cut.
	whole := c.lands(c.seed == KeepAll || c.seed == KeepData)
	for index, dirty := range n.dirty {
		switch {
		case !dirty:
		case whole || c.lands(false):
			data.take(n.data, index)
		case c.lands(c.seed == DropAll):
		case c.lands(true):
			data.write(index*SectorSize, blank[:data.span(index)])
		default:
			garbage := make([]byte, data.span(index))
			for i := range garbage {
				garbage[i] = byte(c.random.Uint32())
			}
			data.write(index*SectorSize, garbage)
		}
	}
	return data
}
