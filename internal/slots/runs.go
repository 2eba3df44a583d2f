package slots

import (
	"errors"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/seats"
	"github.com/savepoint-runtime/savepoint/messages"
)

// Playthrough is a game from its New or its load until the next.
type Playthrough struct {
	// ID is shared by all saves that descend from one new game.
	ID uint64
	// Origin is the header of the slot that it was loaded from, or nil.
	Origin *messages.Header

	slot  atomic.Pointer[string] // nil unless it is a run
	saves atomic.Uint64
}

// NewPlaythrough returns a new game; a run if it has a slot.
func NewPlaythrough(runSlot string) *Playthrough {
	p := &Playthrough{ID: rand.Uint64()}
	if runSlot != "" {
		p.slot.Store(&runSlot)
	}
	return p
}

// IsRun reports whether the game is bound to one slot. p may be nil.
func (p *Playthrough) IsRun() bool { return p != nil && p.slot.Load() != nil }

// Slot returns a run's slot.
func (p *Playthrough) Slot() string { return *p.slot.Load() }

// NoteEnded has a run count as ended from now on, ahead of its ledger.
func (s *Shared) NoteEnded(p *Playthrough) { s.ended.Store(p.ID, true) }

// HasEnded reports whether a run has been ended in this runtime.
func (s *Shared) HasEnded(id uint64) bool {
	_, ended := s.ended.Load(id)
	return ended
}

// LedgerHandles returns what holds the ledgers of a storage's runs. A person's
// are also recorded for the machine, so that an export cannot carry an ended
// run to somebody else.
func (s *Shared) LedgerHandles(home *seats.Home, first *First) []*seats.Handle {
	switch {
	case !s.Env.Settings.Slots.LedgerInProfile:
		return slices.Compact([]*seats.Handle{home.Ledger, s.Roster.Root.Ledger})
	case first.search == nil:
		return nil
	}
	return []*seats.Handle{first.search.Player.Handle}
}

// ledgers waits for the ledgers to load, and returns the usable ones, and why
// another is not.
func (w *Writer) ledgers(first *First) (usable []*seats.Seat, err error) {
	for _, handle := range w.LedgerHandles(w.Home, first) {
		var s *seats.Seat
		var failure error
		if !w.Env.Settings.Slots.LedgerInProfile {
			s, failure = reload(handle)
		} else if key := first.profileKey(); key != "" {
			// Ended, not latest: a later switch must not lend another profile's ledger.
			failure = first.search.Loaded.Result()
			if seat, ready := handle.Seat(); ready && seat.Name == key && seat.Queue != nil {
				s = seat
			}
		}
		if s != nil {
			usable = append(usable, s)
		} else {
			err = errors.Join(err, failure)
		}
	}
	return usable, err
}

// lacksLedger reports whether the ledger is in a profile, and nobody has joined.
func (w *Writer) lacksLedger(first *First) bool {
	return w.Env.Settings.Slots.LedgerInProfile && first.search == nil
}

var errJoinFirst = errs.New(errs.InvalidInput, "it is a run, and the ledger of runs is in the first local player's profile; Join first")

// checkRun refuses a copy of a run that has ended or gone on. A damaged ledger
// refuses nothing: the run matters more than its record.
func (w *Writer) checkRun(first *First, slot *messages.SlotHeader, recovered bool) error {
	if slot.GetRunSave() == 0 {
		return nil
	}
	if w.HasEnded(slot.GetPlaythrough()) {
		return rules.CheckRun(&messages.Run{Ended: true}, slot, recovered)
	}
	if w.lacksLedger(first) && slot.GetProfileKey() != "" {
		return errJoinFirst
	}
	ledgers, err := w.ledgers(first)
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

// MarkEnded marks the runs that have ended, and returns all. It does not wait
// for a profile, whose load may need the Poll of the goroutine that asks.
func (w *Writer) MarkEnded(first *First, all []Listed) []Listed {
	loading := w.Env.Settings.Slots.LedgerInProfile && first.search != nil && first.search.Loaded.IsOpen()
	for i := range all {
		slot := all[i].Header.GetSlot()
		if loading {
			all[i].RunEnded = slot.GetRunSave() > 0 && w.HasEnded(slot.GetPlaythrough())
		} else {
			all[i].RunEnded = errors.Is(w.checkRun(first, slot, true), errs.RunEnded)
		}
	}
	return all
}

// recordRun numbers a run's save and has the job record it. The call that it
// returns records it in other storages, after the commit: a copy ahead of its
// ledger is good, and one behind it is not.
func (w *Writer) recordRun(cargo *Cargo, slot *messages.SlotHeader, job *commit.Job) (elsewhere func()) {
	play := cargo.Save.Play
	if !play.IsRun() {
		return func() {}
	}
	ledgers, err := w.ledgers(&cargo.First)
	if len(ledgers) == 0 || err != nil {
		w.Env.Report.Diagnose(event.RunUnrecorded, "", "a run is saved without its ledger, which is unreadable or in a profile that is not loaded")
	}
	slot.RunSave, slot.RunCopy = play.saves.Load()+1, play.Origin.GetSlot().GetRunCopy()
	for _, ledger := range ledgers {
		slot.RunSave = max(slot.RunSave, ledger.Header().GetRuns()[play.ID].GetNewestSave()+1)
	}
	play.saves.Store(slot.RunSave)
	amend := rules.RecordRun(play.ID, &messages.Run{NewestSave: slot.RunSave, Copy: slot.RunCopy})
	var others []*seats.Seat
	for _, ledger := range ledgers {
		if ledger.Queue == w.Home.Queue {
			job.Along = append(job.Along, commit.Companion{Entry: &ledger.Entry, Amend: amend})
		} else {
			others = append(others, ledger)
		}
	}
	return func() {
		for _, ledger := range others {
			_ = ledger.Amend(amend).Result() // reported and retried by the ledger
		}
	}
}
