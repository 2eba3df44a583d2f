package folder

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/vfs"
)

// journal lets concurrent commits share a sync. Whoever finds the file free
// writes for all who wait. Waiting is by sync.Cond, and no mutex is held during
// I/O, so that tests in virtual time can stall the disk.
type journal struct {
	fs     vfs.FS
	layout layout

	// witness is nil if it could not be made. Whoever uses the active file may use it.
	witness vfs.File
	// grew says that the journal has taken more of the disk since somebody last asked.
	grew atomic.Bool

	mu      sync.Mutex
	changed sync.Cond
	// active takes the groups. other holds the generation before it, or is empty
	// and waits to hold the next; only a pass touches its file.
	active, other *segment
	queue         []*batch // wait for a place in next
	next, spare   group
	busy          bool // somebody is using the active file
	wanted        int  // callers who need the active file to themselves
	lastWrite     time.Time
	// shown counts the batches whose records show their entries.
	shown uint64
	// damaged is the file that must be set aside before the journal takes writes.
	damaged *segment
	damage  error
}

func newJournal(fsys vfs.FS, l layout) *journal {
	j := &journal{fs: fsys, layout: l}
	j.changed.L = &j.mu
	j.reset()
	return j
}

func (j *journal) reset() {
	j.active = &segment{fs: j.fs, path: j.layout.journal(0), generation: 1, end: firstGroup}
	j.other = &segment{fs: j.fs, path: j.layout.journal(1), index: 1, generation: 2, end: firstGroup}
	j.damaged, j.damage = nil, nil
}

// append makes a batch durable. After success the caller must call published.
func (j *journal) append(b *batch) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.damage != nil {
		return j.damage
	}
	j.join(b)
	for !b.done {
		switch {
		case j.busy || j.wanted > 0:
			j.changed.Wait()
		case j.next.copying > 0:
			j.next.closed = true
			j.changed.Wait()
		default:
			j.writeGroup()
		}
	}
	return b.err
}

// join copies a batch into the next group. It lets go of j.mu meanwhile.
func (j *journal) join(b *batch) {
	j.queue = j.next.admit(append(j.queue, b))
	for b.place == nil {
		j.changed.Wait()
	}
	j.mu.Unlock()
	b.fill()
	j.mu.Lock()
	j.next.copying--
}

func (j *journal) writeGroup() {
	written, g := j.next, j.active
	j.next, j.spare, j.busy = j.spare, group{}, true
	if len(j.queue) > 0 {
		j.queue = j.next.admit(j.queue)
		j.changed.Broadcast()
	}
	j.mu.Unlock()
	size := g.size
	err := g.write(written.buffer, written.sum(), written.batches[0].urgent)
	if err == nil {
		j.testify(g)
	}
	if g.size > size || slices.ContainsFunc(written.batches, func(b *batch) bool { return b.bulk > 0 }) {
		j.grew.Store(true)
	}
	j.mu.Lock()
	for _, b := range written.batches {
		b.done, b.err = true, err
		if err == nil || g.doubtful {
			b.segment, g.bodies = g, append(g.bodies, b.bodies...)
		}
		if err == nil {
			g.unpublished++
			g.bytes += b.bulk
		}
	}
	if err == nil {
		g.bytes += roundUp(int64(len(written.buffer)))
		j.lastWrite = time.Now()
	}
	j.spare, j.busy = written.emptied(), false
	j.changed.Broadcast()
}

// dropBuffers lets a store at rest keep nothing of its last rush.
func (j *journal) dropBuffers() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.spare.drop()
	if len(j.next.batches) == 0 {
		j.next.drop()
	}
}

// published says that the records of a batch show its entries. Those that are
// new to the generation join its list.
func (j *journal) published(g *segment, joined []*record) {
	j.mu.Lock()
	defer j.mu.Unlock()
	g.records = append(g.records, joined...)
	j.shown++
	if g.unpublished--; g.unpublished == 0 && g != j.active {
		j.changed.Broadcast()
	}
}

// exclusively runs use while no group is being written.
func (j *journal) exclusively(use func(active *segment) error) error {
	j.mu.Lock()
	for j.wanted++; j.busy; {
		j.changed.Wait()
	}
	j.wanted--
	j.busy = true
	active := j.active
	j.mu.Unlock()
	defer j.locked(func() {
		j.busy = false
		j.changed.Broadcast()
	})
	return use(active)
}

func (j *journal) locked(run func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	run()
}

// rotate sends new groups to the other file, which must be empty.
func (j *journal) rotate() error {
	if err := j.other.ensureStarted(); err != nil {
		return err
	}
	return j.exclusively(func(active *segment) error {
		if err := active.void(); err != nil {
			return err
		}
		j.locked(func() {
			j.other.priorEnd = active.end
			j.active, j.other = j.other, active
		})
		return nil
	})
}

// retiring returns the generation before the active one once all its entries
// show in their records, or nil if there is none.
func (j *journal) retiring() *segment {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.other.generation > j.active.generation {
		return nil
	}
	for j.other.unpublished > 0 {
		j.changed.Wait()
	}
	return j.other
}

// listed returns the records of each generation. One may be in both.
func (j *journal) listed() [2][]*record {
	j.mu.Lock()
	defer j.mu.Unlock()
	return [2][]*record{j.other.records, j.active.records}
}

func (j *journal) removeBodies(bodies []uint64) (err error) {
	for _, body := range bodies {
		if failed := vfs.IgnoreMissing(j.fs.Remove(j.layout.numbered(bodyPrefix, body))); failed != nil {
			err = failed
		}
	}
	return err
}

func (j *journal) closeFiles() {
	j.active.close()
	j.other.close()
	j.closeWitness()
}

// removeFiles needs no sync of its own: should the files come back, they are empty.
func (j *journal) removeFiles() error {
	if err := j.dismissWitness(); err != nil {
		return err
	}
	for _, g := range [...]*segment{j.active, j.other} {
		if err := vfs.IgnoreMissing(j.fs.Remove(g.path)); err != nil {
			return err
		}
	}
	return nil
}
