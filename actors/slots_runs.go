package actors

import (
	"errors"
	"slices"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/messages"
)

var (
	// errPartOfRun refuses single parts, by which a run could be rewound.
	errPartOfRun = errs.New(errs.InvalidInput, "a run is saved and loaded whole, never by single parts")
	errJoinFirst = errs.New(errs.InvalidInput, "it is a run, and the ledger of runs is in the first local player's profile; Join first")
)

// activeRun is a run that is being saved. Its slot may have been renamed since it began.
type activeRun struct {
	play *messages.Playthrough
	// record is the name of the slot's record, once that is known.
	slot, record string
	saves        uint64 // the number of its last save
}

// runOf returns nil for a playthrough that is no run.
func runOf(play *messages.Playthrough, record string) *activeRun {
	if play.GetRunSlot() == "" {
		return nil
	}
	return &activeRun{play, play.GetRunSlot(), record, play.GetOrigin().GetSlot().GetRunSave()}
}

// hasEnded reports whether a run was ended here, whether or not a ledger says so yet.
func (s *slots) hasEnded(id uint64) bool { return slices.Contains(s.game.Status().endedRuns, id) }

// hasPaid reports whether one of the players has had a run's rewards. A sync may have
// brought their profile, and not yet the ledger.
func hasPaid(run uint64, players []*liveRecord) bool {
	return slices.ContainsFunc(players, func(r *liveRecord) bool { return slices.Contains(r.Header().GetPaidRuns(), run) })
}

func (w *SlotWork) isActiveRun(record string) bool {
	run := w.memory.run
	return run != nil && run.record == record && !w.hasEnded(run.play.GetId())
}

// ledgers returns the usable ledgers of a storage's runs, and why another is not.
// A person's runs are also recorded for the machine, so that an export cannot
// carry an ended run to somebody else. It never waits for a profile, whose load
// may need a Poll.
func (s *slots) ledgers(owner *messages.Owner, wait bool) (usable []*liveRecord, loading bool, err error) {
	roster := s.game.roster.Load()
	if s.Settings.Slots.LedgerInProfile {
		switch r := roster.recordOf(owner.GetProfile()); {
		case r != nil && r.Root() != nil:
			usable = append(usable, r)
		case r != nil:
			err = r.mishap()
		}
		return usable, owner != nil && !owner.GetFound(), err
	}
	for _, handle := range slices.Compact([]*live.Handle{&s.ledger, &roster.stores[0].ledger}) {
		r, failure := readyRecord(handle), handle.Loaded().Err()
		if wait {
			r, failure = s.awaitOwn(handle)
		}
		if r != nil {
			usable = append(usable, r)
		} else {
			loading, err = loading || errors.Is(failure, errs.Pending), errors.Join(err, failure)
		}
	}
	return usable, loading, err
}

// isLedger reports whether a record holds the ledger of the game's runs.
func (s *slots) isLedger(r *liveRecord) bool {
	ledgers, _, _ := s.ledgers(s.game.Status().owner, false)
	return slices.Contains(ledgers, r)
}

// lacksLedger reports whether the ledger is in a profile, and nobody has joined.
func (w *SlotWork) lacksLedger() bool { return w.Settings.Slots.LedgerInProfile && w.owner == nil }

// checkRun refuses a copy of a run that has ended or gone on. A damaged ledger
// refuses nothing: the run matters more than its record.
func (w *SlotWork) checkRun(slot *messages.SlotHeader, recovered bool) error {
	switch {
	case slot.GetRunSave() == 0:
		return nil
	case w.hasEnded(slot.GetPlaythrough()), hasPaid(slot.GetPlaythrough(), w.game.roster.Load().storedPlayers()):
		return rules.CheckRun(&messages.Run{Ended: true}, slot, recovered)
	case w.lacksLedger() && slot.GetProfileKey() != "":
		return errJoinFirst
	}
	ledgers, _, err := w.ledgers(w.owner, true)
	if errors.Is(err, errs.NewerVersion) || errors.Is(err, errs.StorageFailed) {
		return err
	}
	for _, ledger := range ledgers {
		if err := rules.CheckRun(ledger.Header().GetRuns()[slot.GetPlaythrough()], slot, recovered); err != nil {
			return err
		}
	}
	return nil
}

// MarkEnded marks the runs that have ended, and returns all.
func (w *SlotWork) MarkEnded(all []ListedSlot) []ListedSlot {
	for i := range all {
		all[i].RunEnded = errors.Is(w.checkRun(all[i].Header.GetSlot(), true), errs.RunEnded)
	}
	return all
}

// recordRun numbers a run's save, above the one that it replaces, and has the job
// record it. The call that it returns records it in other storages, after the
// commit: a copy ahead of its ledger is good, and one behind it is not.
func (w *SlotWork) recordRun(run *activeRun, replaced, slot *messages.SlotHeader, job *commit.Job) (elsewhere func()) {
	if run == nil {
		return func() {}
	}
	ledgers, _, err := w.ledgers(w.owner, true)
	if len(ledgers) == 0 || err != nil {
		w.Report.Diagnose(event.RunUnrecorded, "", "a run is saved without its ledger, which is unreadable or in a profile that is not loaded")
	}
	// The ledger may be in a profile that has left, and would refuse a number that went back.
	if replaced.GetPlaythrough() == run.play.GetId() {
		run.saves = max(run.saves, replaced.GetRunSave())
	}
	run.saves++
	for _, ledger := range ledgers {
		run.saves = max(run.saves, ledger.Header().GetRuns()[run.play.GetId()].GetNewestSave()+1)
	}
	slot.RunSave, slot.RunCopy = run.saves, run.play.GetOrigin().GetSlot().GetRunCopy()
	amend := rules.RecordRun(run.play.GetId(), &messages.Run{NewestSave: slot.GetRunSave(), Copy: slot.GetRunCopy()})
	var others []*liveRecord
	for _, ledger := range ledgers {
		if ledger.Queue == w.queue {
			job.Along = append(job.Along, commit.Companion{Entry: &ledger.Entry, Amend: amend})
		} else {
			others = append(others, ledger)
		}
	}
	return func() {
		for _, ledger := range others {
			_ = ledger.amend(amend).Result() // reported and retried by the ledger
		}
	}
}
