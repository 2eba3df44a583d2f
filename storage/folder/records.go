package folder

import (
	"hash/maphash"
	"maps"
	"slices"
	"sync"

	"github.com/savepoint-runtime/savepoint/storage"
)

// record is what the writer knows of one record. Whoever holds it may use its
// fields and its files.
type record struct {
	key   storage.Key
	shard *shard
	pins  int32 // guarded by the shard, as held is
	held  bool

	loaded bool
	// The verdict has pieces only while it is unfolded.
	verdict
	// forked stays set from a replay until the next commit, so that a reader learns of it.
	forked, replayRecovered bool
	// durable says that a file's name, and for the kept one its contents too, are synced.
	durable [2]bool
	// maybeLeft has what a file held before the folds that have failed to write it, and so may still hold.
	maybeLeft []storage.Version

	// chain has the entries found at Open, until the record is first used.
	chain []entry
	// tookFromLog says that its entry in the sealed log has been put into its chain.
	tookFromLog bool
	// generation is the last with an entry for the record, or 0 if that has retired.
	generation uint64
	listing    listing
	// covered is a generation whose entries give the record without any before them.
	covered  uint64
	logged   int64  // bytes of its changes since it was last folded
	mustFold bool   // the files changed in a way that the newer entries do not tell
	deletes  uint32 // lets a fold see that its file was removed meanwhile
	// hasPartners says that it is guarded, and was committed with others since its last fold
	// began. If its fold waited, a sync would carry half of that commit.
	hasPartners bool

	writing bool // a commit is under way
	// unsure marks the file that a direct write has not finished with, and undo
	// is how to settle it if it failed.
	unsure [2]bool
	undo   func() error
}

// current returns the version that a commit must build on.
func (r *record) current() storage.Version {
	if r.unreadable != nil {
		return storage.AnyVersion
	}
	return r.version()
}

// cache holds the records that are in use or in the journal, and a bounded
// number of others, which then need no verifying before a write.
type cache struct {
	seed   maphash.Seed
	shards [64]shard
}

// shard's waiters use a sync.Cond, since records are held during I/O.
type shard struct {
	mu       sync.Mutex
	released sync.Cond
	records  map[storage.Key]*record
	limit    int
}

func newCache(limit int) *cache {
	c := &cache{seed: maphash.MakeSeed()}
	for i := range c.shards {
		shard := &c.shards[i]
		shard.released.L, shard.records, shard.limit = &shard.mu, map[storage.Key]*record{}, limit/len(c.shards)
	}
	return c
}

// hold returns a record, for the caller alone until release.
func (c *cache) hold(key storage.Key) *record {
	shard := &c.shards[maphash.String(c.seed, key.Name)%uint64(len(c.shards))]
	shard.mu.Lock()
	defer shard.mu.Unlock()
	r := shard.records[key]
	if r == nil {
		shard.makeRoom()
		r = &record{key: key, shard: shard}
		shard.records[key] = r
	}
	r.wait()
	return r
}

// all returns the records that are there now.
func (c *cache) all() (records []*record) {
	for i := range c.shards {
		shard := &c.shards[i]
		shard.mu.Lock()
		records = slices.AppendSeq(records, maps.Values(shard.records))
		shard.mu.Unlock()
	}
	return records
}

// hold is for a record that a commit or the journal keeps in the cache.
func (r *record) hold() {
	r.shard.mu.Lock()
	defer r.shard.mu.Unlock()
	r.wait()
}

func (r *record) wait() {
	for r.pins++; r.held; {
		r.shard.released.Wait()
	}
	r.held = true
}

func (r *record) release() {
	shard := r.shard
	shard.mu.Lock()
	defer shard.mu.Unlock()
	r.held = false
	if r.pins--; r.pins > 0 {
		shard.released.Broadcast()
	} else if !r.loaded && r.idle() && shard.records[r.key] == r {
		delete(shard.records, r.key)
	}
}

func (r *record) idle() bool { return r.pins == 0 && r.generation == 0 && !r.writing && r.undo == nil }

// makeRoom drops idle records from among a few taken at random.
func (h *shard) makeRoom() {
	if len(h.records) < h.limit {
		return
	}
	tries := 8
	for key, r := range h.records {
		if r.idle() {
			delete(h.records, key)
		}
		if tries--; tries == 0 || len(h.records) < h.limit {
			return
		}
	}
}
