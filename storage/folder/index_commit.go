package folder

import (
	"errors"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// The table takes in a commit behind it, while the next one waits for the disk.
// Whoever uses the table takes in the rest first, so no answer lacks a save that has ended.

// mostLanded is how far the table may fall behind, before commits wait for it.
const mostLanded = 1024

// landing is a write of an account in a commit.
type landing struct {
	*recent
	commit  int
	version storage.Version
	write   storage.Write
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
	switch before, after := x.end(flights, results); {
	case after > mostLanded:
		x.keepUp()
	case before == 0 && after > 0:
		go x.keepUp()
	}
	return results
}

func isAccount(key storage.Key) bool {
	return key.Space == storage.Accounts && checkKey(key) == nil
}

func (x *indexes) begin(commits []storage.Commit) (flights []landing, mustNote bool) {
	flights = make([]landing, 0, len(commits))
	for i, commit := range commits {
		for _, w := range commit.Writes {
			if isAccount(w.Key) {
				flights = append(flights, landing{commit: i, version: commit.ID, write: w})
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
	return flights, mustNote
}

// end returns how many writes were waiting for the table, and how many are now.
func (x *indexes) end(flights []landing, results []error) (before, after int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, f := range flights {
		err := results[f.commit]
		if f.flying = err != nil && !errors.Is(err, errs.Conflict); err == nil && f.write.Delete {
			x.deletes++
		}
	}
	flights = slices.DeleteFunc(flights, func(f landing) bool { return results[f.commit] != nil })
	if before = len(x.landed); before > 0 {
		flights = append(x.landed, flights...)
	}
	x.landed = flights
	return before, len(flights)
}

// keepUp has the table take in what has landed, and lets commits go on meanwhile.
func (x *indexes) keepUp() {
	x.tableMu.Lock()
	defer x.tableMu.Unlock()
	x.takeIn(x.takeLanded())
}

// takeLanded needs tableMu, so that writes are taken in in their order.
func (x *indexes) takeLanded() (landed []landing) {
	x.mu.Lock()
	defer x.mu.Unlock()
	landed, x.landed = x.landed, nil
	return landed
}

// takeIn needs tableMu.
func (x *indexes) takeIn(landed []landing) {
	names := make([]string, len(landed))
	for i := range landed {
		names[i] = landed[i].write.Key.Name
	}
	x.table.Prefetch(names)
	for i := range landed {
		x.table.Apply(landed[i].version, &landed[i].write)
	}
}
