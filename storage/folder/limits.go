package folder

import (
	"cmp"
	"time"
)

// limits say which way a save goes, and bound memory and the journal.
type limits struct {
	body          int   // this many bytes stay out of the journal: they go to the record's file, or one of their own
	direct        int   // so do this many, where they can, once the journal is crowded
	patched       int   // a record of this many bytes is not written whole for a small change
	crowded       int64 // bytes of unfolded records
	volumeFiles   int   // this many files are synced by one call, where there is one
	closingFiles  int   // the same at Close, since that call also waits for other programs' writes
	closingFolds  int   // Close folds this many records, and leaves more in a sealed log
	cachedLog     int64 // a sealed log of more bytes is written past the page cache
	minGeneration int64 // bytes that a generation of the journal takes before the next begins
	maxGeneration int64
	overlay       int64 // bytes of unfolded records at which all are folded
	cachedRecords int
	spared        int           // accounts that a run can save and keep spare copies of
	sparedWorlds  int           // the same for worlds, of which one player's game may have many
	quiet         time.Duration // without a journal write, before records are folded

	fewAccounts    int // below this, the indexes are checked against every account before their first answer
	recentAccounts int // this many more are written between two settlings of the indexes' file
}

var defaultLimits = limits{
	body:          256 << 10,
	direct:        32 << 10,
	patched:       8 << 10, // below that, a file takes hardly more blocks than a group of the journal
	crowded:       384 << 20,
	volumeFiles:   16,
	closingFiles:  512,
	closingFolds:  1000,
	cachedLog:     256 << 20,
	minGeneration: 32 << 20,
	maxGeneration: 1 << 30,
	overlay:       768 << 20,
	cachedRecords: 256 << 10,
	spared:        64,
	sparedWorlds:  1000,
	quiet:         time.Second,

	fewAccounts:    1000,
	recentAccounts: 50_000,
}

const (
	lightLoadAge = 30 * time.Second // longest that a ripe record stays unfolded under a trickle
	heavyLoadAge = 5 * time.Minute  // and under a load that fills generations
	trimTime     = time.Minute      // without a journal write, before its files shrink
	watchTime    = time.Minute      // between two looks at whether the folder is still there
	firstRetry   = time.Second
	longestRetry = 30 * time.Second
)

// defaultGap is for a caller that gives no storage.Options.Gap.
const defaultGap = time.Hour

// patience is the longest that any record stays unfolded. The older of its copies
// lacks the changes of two such spans, and the third leaves time for the folds.
func (l limits) patience(gap time.Duration) time.Duration {
	return max(cmp.Or(gap, defaultGap)/3, l.quiet)
}

// generationSize lets a generation take every unfolded record several times, so
// that most are in the next one too, and need no fold when this one retires.
func (l limits) generationSize(overlay int64) int64 {
	return min(max(4*overlay, l.minGeneration), l.maxGeneration)
}
