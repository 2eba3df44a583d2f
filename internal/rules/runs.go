package rules

import (
	"maps"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/messages"
)

// CheckRun refuses a copy of a run that the ledger's entry, if any, rules out.
// A recovered save stands in for the newest, which is damaged, but only in the
// copy of the run that was played last.
func CheckRun(entry *messages.Run, slot *messages.SlotHeader, recovered bool) error {
	switch {
	case entry.GetEnded():
		return errs.New(errs.RunEnded, "no copy of it loads again; start a new run")
	case slot.GetRunSave() < entry.GetNewestSave() && (!recovered || slot.GetRunCopy() != entry.GetCopy()):
		return errs.New(errs.OlderCopy, "this is save %d of %d; use the newest", slot.GetRunSave(), entry.GetNewestSave())
	}
	return nil
}

// RecordRun returns the change to a ledger for a run's save, or its end.
// Neither is ever undone.
func RecordRun(id uint64, news *messages.Run) func(*messages.Header) {
	return func(ledger *messages.Header) {
		was, newest := ledger.GetRuns()[id], news
		if was.GetNewestSave() > news.GetNewestSave() {
			newest = was
		}
		ledger.Runs = With(ledger.GetRuns(), id, &messages.Run{
			NewestSave: newest.GetNewestSave(), Copy: newest.GetCopy(), Ended: news.GetEnded() || was.GetEnded(),
		})
	}
}

// mostPaidRuns is how many runs a profile remembers. It need only outlast a sync.
const mostPaidRuns = 32

// RecordPayment returns the change to a profile that gets a run's rewards. A sync can
// bring the profile without the ledger, and the run must not pay again then.
func RecordPayment(id uint64) func(*messages.Header) {
	return func(profile *messages.Header) {
		if paid := profile.GetPaidRuns(); !slices.Contains(paid, id) {
			profile.PaidRuns = slices.Concat(paid[max(0, len(paid)+1-mostPaidRuns):], []uint64{id})
		}
	}
}

// MergeRuns gives a ledger what a rival, from another machine, knows of runs, and
// reports whether that was anything.
func MergeRuns(header, rival *messages.Header) (changed bool) {
	for id, run := range rival.GetRuns() {
		was := header.GetRuns()[id]
		if was == nil || run.GetEnded() && !was.GetEnded() || run.GetNewestSave() > was.GetNewestSave() {
			RecordRun(id, run)(header)
			changed = true
		}
	}
	return changed
}

// With returns a copy of shared with one more entry.
func With[K comparable, V any](shared map[K]V, key K, value V) map[K]V {
	own := make(map[K]V, len(shared)+1)
	maps.Copy(own, shared)
	own[key] = value
	return own
}
