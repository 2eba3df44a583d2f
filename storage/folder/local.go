package folder

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder/internal/lineage"
)

// locals is what the store knows of its local records. The two copies and the
// journal are only some of the places where a version of one can lie: there are
// also the files that each machine puts by, and a sync client's conflict copies.
// Package lineage chooses among them all.
type locals struct {
	store    *Store
	here     lineage.Machine
	computer string
	// folding is held by whoever folds local records.
	folding chan struct{}

	// retry fires when spare copies that failed are due another try. The upkeep listens.
	retry *time.Timer

	// turn guards the rest. It is held while files are looked at, so it is a channel,
	// which lets virtual time pass. It is not held while a save is written. Take it
	// after entering the store's snapshots, and before holding a record.
	turn    chan struct{}
	records map[string]*local
	outcome lineage.Outcome
	scanned bool
	// owners has the name of the record that each file in the folder is of, or "".
	owners map[string]string
}

// local is one local record.
type local struct {
	lineage.Record
	key storage.Key
	// others are the names of its files besides the two copies.
	others  []string
	sources map[uint64]*source
	// earlier has the sources from before the files were last looked at, while they are.
	earlier map[uint64]*source
	// top is what the two copies and the journal come to; AnyVersion if unreadable.
	top     storage.Version
	missing [2]bool
	highest uint64 // of their sequences
	err     error  // why its files could not be looked at

	// given has the ancestry of each version that was read since the last write.
	given map[storage.Version]*lineage.Ancestry
	// seen is what a write over AnyVersion builds on. It is yet to be set if unseen.
	seen   *lineage.Ancestry
	unseen bool
	// usedSave is the save of the version that is Used.
	usedSave lineage.Save
	// issued is the number of this process's last try at a save.
	issued uint64
	// pending is a write that is under way if busy, and otherwise in doubt.
	pending *source
	busy    bool
	// last is this process's last write, for as long as its spare copy has not been
	// written. A sync may overwrite both copies before then.
	last *source
	// shelved are the versions that are known to be in History.
	shelved map[uint64]bool
	told    bool // that its files have vanished
}

// source is where one version lies.
type source struct {
	*lineage.Version
	// state has pieces only if the version is in memory. They start with its ancestry.
	state
	paths []string
	// parsed is the version as its first bytes gave it, and startSum their checksum.
	parsed   lineage.Version
	startSum uint32
	// chosen is set for a write that resolves a conflict, to the version that it repeats.
	chosen   *lineage.Ancestry
	wasInUse bool
}

func newLocals(s *Store) *locals {
	computer := s.fs.Computer()
	// The path is part of it, so that a copy of the folder is another machine.
	sum := sha256.Sum256([]byte(computer.ID + "\x00" + s.layout.root))
	retry := time.NewTimer(time.Hour)
	retry.Stop()
	return &locals{
		retry: retry, store: s, here: lineage.Machine(le.Uint64(sum[:]) | 1), computer: computer.Name,
		folding: make(chan struct{}, 1), turn: make(chan struct{}, 1), records: map[string]*local{},
	}
}

func (l *locals) lock()   { l.turn <- struct{}{} }
func (l *locals) unlock() { <-l.turn }

func (l *locals) record(name string) *local {
	r := l.records[name]
	if r == nil {
		r = &local{key: storage.Key{Space: storage.Local, Name: name}, unseen: !l.scanned}
		if _, isSlot := names.SlotStem(r.key); isSlot {
			r.Kind = lineage.Slot
		} else if r.key == names.Settings || r.key == names.Ledger {
			r.Kind = lineage.Merged
		}
		l.records[name] = r
	}
	return r
}

func (l *locals) sorted() []*local {
	return slices.SortedFunc(maps.Values(l.records), func(a, b *local) int { return strings.Compare(a.key.Name, b.key.Name) })
}

// inUse returns the version that a record loads at, which may be a marker, or nil.
func (l *locals) inUse(r *local) *lineage.Version { return l.outcome.InUse[r.key.Name] }

func isPresent(v *lineage.Version) bool { return v != nil && !v.Deleted }

func ancestryOf(v *lineage.Version) *lineage.Ancestry {
	if v == nil {
		return nil
	}
	return v.Ancestry
}

// publicID returns what a reader is told that a version is.
func publicID(v *lineage.Version) storage.Version {
	if !isPresent(v) {
		return storage.Absent
	}
	return storage.Version(v.ID)
}

// decide chooses the versions again, and tells of what is new.
func (l *locals) decide() {
	records := make(map[string]*lineage.Record, len(l.records))
	for name, r := range l.records {
		records[name] = &r.Record
	}
	was := l.outcome
	l.outcome = lineage.Decide(records, l.here)
	for _, r := range l.records {
		if r.unseen && r.err == nil {
			r.seen, r.unseen = ancestryOf(l.inUse(r)), false
		}
	}
	if len(l.outcome.Sides) > len(was.Sides) {
		l.store.notify(storage.Notice{Kind: storage.Conflicted})
	}
	if l.outcome.Incomplete && !was.Incomplete {
		l.store.notify(storage.Notice{Kind: storage.Incomplete})
	}
}

// CatchUp implements storage.Synced.
func (s *Store) CatchUp() {
	if l := s.locals; s.usable() == nil {
		l.lock()
		defer l.unlock()
		for _, r := range l.records {
			if !r.busy && r.err == nil {
				r.seen = ancestryOf(l.inUse(r))
			}
		}
	}
}

// Machine implements storage.Synced.
func (s *Store) Machine() string { return fmt.Sprintf("%016x", uint64(s.locals.here)) }

func (l *locals) stem(key storage.Key) string { return joinStem(l.store.layout.namespace, key.Name) }

// keptPrefix is how the names of the files that this machine puts by for a record begin.
func (l *locals) keptPrefix(key storage.Key) string {
	return fmt.Sprintf("%s%s%016x-", l.stem(key), workMark, uint64(l.here))
}
