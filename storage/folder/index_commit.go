package folder

import (
	"errors"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/indextable"
)

// The table takes in a commit behind it, while the next one waits for the disk.
// Whoever uses the table takes in the rest first, so no answer lacks a save that has ended.

// mostLanded is how far the table may fall behind, before commits wait for it.
const mostLanded = 1024

// flight is a write of an account in a commit that is under way.
type flight struct {
	*recent
	commit int
	write  *storage.Write
}

// around runs commits. First the file names each account that it does not name
// yet, so a player's first save costs a second sync, and their later ones nothing.
func (x *indexes) around(commits []storage.Commit, apply func([]storage.Commit) []error) (results []error) {
	if !x.active.Load() {
		return apply(commits)
	}
	flights, mustNote := x.begin(commits)
	var err error
	if mustNote {
		err = x.withFile(x.note)
	}
	if err == nil {
		results = apply(commits)
	} else {
		results = slices.Repeat([]error{failure(err, "keeping the indexes of", x.store.dir)}, len(commits))
	}
	if behind := x.end(flights, commits, results); behind > mostLanded {
		x.keepUp()
	}
	return results
}

func isAccount(key storage.Key) bool {
	return key.Space == storage.Accounts && checkKey(key) == nil
}

func (x *indexes) begin(commits []storage.Commit) (flights []flight, mustNote bool) {
	flights = make([]flight, 0, len(commits))
	for i := range commits {
		for w := range commits[i].Writes {
			if write := &commits[i].Writes[w]; isAccount(write.Key) {
				flights = append(flights, flight{commit: i, write: write})
			}
		}
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	for i := range flights {
		f := &flights[i]
		f.recent = x.recentOf(f.write.Key.Name)
		if f.flying, f.touched = true, true; !f.noted {
			x.unnoted, mustNote = append(x.unnoted, f.write.Key.Name), true
		}
	}
	x.underWay++
	x.keepUpBehind()
	return flights, mustNote
}

// end returns how many writes are waiting for the table.
func (x *indexes) end(flights []flight, commits []storage.Commit, results []error) int {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, f := range flights {
		err := results[f.commit]
		f.flying = err != nil && !errors.Is(err, errs.Conflict)
		if err != nil {
			continue
		}
		if f.write.Delete {
			x.deletes++
		}
		x.landed = append(x.landed, indextable.LandedOf(commits[f.commit].ID, f.write))
	}
	if x.underWay--; x.underWay == 0 {
		x.keepUpBehind() // there may be no next commit
	}
	return len(x.landed)
}

// keepUpBehind needs mu.
func (x *indexes) keepUpBehind() {
	if len(x.landed) > 0 && !x.summoned {
		x.summoned = true
		go x.keepUp()
	}
}

// keepUp has the table take in what has landed, and lets commits go on meanwhile.
func (x *indexes) keepUp() {
	x.tableMu.Lock()
	defer x.tableMu.Unlock()
	x.takeIn()
}

// takeIn needs tableMu, so that writes are taken in in their order.
func (x *indexes) takeIn() {
	x.mu.Lock()
	x.landed, x.taken, x.summoned = x.taken, x.landed, false
	x.mu.Unlock()
	x.apply(&x.taken)
}

// apply needs tableMu. It empties the list, and keeps its room.
func (x *indexes) apply(landed *[]indextable.Landed) {
	x.table.ApplyAll(*landed)
	clear(*landed)
	*landed = (*landed)[:0]
}
