package actors

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/report"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// liveRecord is a record in memory, as Updates and the commit queue see it. It
// turns what they do into messages to the record's profile actor.
type liveRecord struct {
	live.Holder
	store   *store
	kind    *Kind
	address *messages.Address
	nth     uint64 // spreads the autosaves
	actor   ref
	// passedOn counts the requests that the parent has passed on. It is the parent's.
	passedOn uint64

	// atRest is the actor's word that a handle has the record, and that no request is under way.
	atRest atomic.Bool
	// changeTold spares the actor a message for each Update after the first.
	changeTold   atomic.Bool
	unsavedSince atomic.Int64          // a live.Uptime
	failure      atomic.Pointer[error] // of the last save
	absence      atomic.Pointer[error] // what took the state away, or kept it from loading
	// slotSave is the last save of the game that was asked for while a local player had the record.
	slotSave atomic.Pointer[Op]
}

var errLeft = errs.New(errs.Closed, "it has been left or closed")

func (s *store) newRecord(at *messages.Address, key storage.Key) *liveRecord {
	// One allocation, since a server has one for each player.
	both := new(struct {
		liveRecord
		state profile
	})
	r := &both.liveRecord
	r.store, r.kind, r.address, r.nth = s, s.kinds.of(at.GetKind()), at, s.opened.Add(1)
	r.Shared, r.Keeper, r.Owner = &s.Shared, r, r
	r.Key, r.Name, r.Person, r.Schema = key, at.GetName(), s.person, &r.kind.Schema
	if !at.GetUnstored() || r.kind == &s.kinds.Outbox {
		r.Queue = s.queue
	}
	r.Owned = s.vault.IsShared() && r.Queue != nil && (r.kind == &s.kinds.Profile || r.kind == &s.kinds.World)
	title := r.kind.Kind.String()
	if r.Name != "" {
		title += " " + r.Name
	}
	both.state = profile{liveRecord: r, freed: true}
	supervisors.Define(&r.actor, title, &both.state)
	return r
}

func (k *Kinds) of(kind messages.RecordKind) *Kind {
	switch kind {
	case messages.RecordKind_RECORD_KIND_WORLD:
		return &k.World
	case messages.RecordKind_RECORD_KIND_SETTINGS:
		return &k.GameSettings
	case messages.RecordKind_RECORD_KIND_LEDGER:
		return &k.Ledger
	case messages.RecordKind_RECORD_KIND_LETTER:
		return &k.Outbox
	}
	return &k.Profile
}

// recordOf returns the record that a holder is, or nil for none or the game's.
func recordOf(holder *live.Holder) *liveRecord {
	if holder == nil {
		return nil
	}
	r, _ := holder.Keeper.(*liveRecord)
	return r
}

// readyRecord returns a handle's record if its state is ready, or else nil.
func readyRecord(handle *live.Handle) *liveRecord {
	if holder, ready := handle.Holder(); ready {
		return recordOf(holder)
	}
	return nil
}

func (r *liveRecord) retire(c *actorContext) {
	c.Do(func() { r.store.records.Remove(&r.Holder) })
	c.Stop(&r.actor, errLeft)
}

func (r *liveRecord) name() string { return report.Name(r.Record()) }

func (r *liveRecord) errInUse() error {
	return errs.New(errs.InUse, "%s is open already; leave or close it first", r.name())
}

func (r *liveRecord) explain(doing string, err error) error {
	if err != nil {
		err = fmt.Errorf("%s %s: %w", doing, r.name(), err)
	}
	return err
}

func loadError(published *atomic.Pointer[error]) error {
	if err := published.Load(); err != nil {
		return *err
	}
	return nil
}

// send sends the actor a request, after any Update that is running.
func (r *liveRecord) send(request envelope) {
	r.After(func() {
		r.NextSave.Store(nil) // a later save must not share one from before this
		r.actor.Send(request)
	})
}

// saveRecord holds the commonest requests, by cause, so that a save makes none.
var saveRecord, saveUnreverted = func() (unmarked, marked [event.Retry + 1]*messages.SaveRecord) {
	for cause := range unmarked {
		unmarked[cause] = &messages.SaveRecord{Cause: messages.Cause(cause)}
		marked[cause] = &messages.SaveRecord{Cause: messages.Cause(cause), Reverts: new(uint32)}
	}
	return unmarked, marked
}()

// askToSave saves the record and its group, with any Update that is running.
func (r *liveRecord) askToSave(cause event.Cause) *Op {
	if r.TryEnter() {
		defer r.Exit()
		return r.saveInTurn(cause)
	}
	if err := r.store.admit(); cause == event.Request && errors.Is(err, errs.Overloaded) {
		return supervisors.Ended(err)
	}
	op := r.store.requests.Begin("save", r.Name)
	r.After(func() { r.saveInTurn(cause).Then(op.Finish) })
	return op
}

// saveInTurn is askToSave for a caller who has the record's turn.
func (r *liveRecord) saveInTurn(cause event.Cause) *Op {
	if r.Queue == nil {
		return supervisors.Ended(errs.New(errs.InvalidInput, "%s is never stored: it is a guest's, or ephemeral", r.name()))
	}
	if next := r.NextSave.Load(); next != nil && next.IsOpen() {
		return next
	}
	if cause == event.Request {
		r.WantCapture()
	}
	op, request := r.store.requests.Begin("save", r.Name), saveRecord[cause]
	if cause == event.Request || cause == event.Leave {
		request = saveUnreverted[cause]
		if reverts := r.Mark(); reverts > 0 {
			request = &messages.SaveRecord{Cause: messages.Cause(cause), Reverts: new(reverts)}
		}
	}
	if cause == event.Request {
		r.NextSave.Store(op)
	}
	// With no hook to run and no request to wait for, the actor would only pass it on.
	// The detour took an eighth of the time of a small save.
	if r.actor.IsIdle() && r.atRest.Load() && !r.Hooked() && r.Root() != nil {
		r.Queue.Save(&r.Entry, request.Reverts, cause, op)
		return op
	}
	return r.actor.Ask(request, op)
}

// saveIfChanged returns nil if there is nothing to save. With unchangedToo it asks for any
// record that has been stored, and the queue writes that if it has vanished.
func (r *liveRecord) saveIfChanged(cause event.Cause, unchangedToo bool) *Op {
	if r.Queue == nil {
		return nil
	}
	if !r.TryEnter() {
		return r.askToSave(cause)
	}
	defer r.Exit()
	unchangedToo = unchangedToo && r.Root() != nil && r.Version() != storage.Absent
	if !r.Hooked() && !r.Unsaved() && !unchangedToo {
		return nil
	}
	return r.saveInTurn(cause)
}

// amend changes the record's header, and saves it.
func (r *liveRecord) amend(amend commit.Amend) *Op {
	if r.Queue.Publish(commit.Change{Entry: &r.Entry, Amend: amend}) != nil {
		return supervisors.Ended(r.Absence())
	}
	op := r.store.requests.Begin("save", r.Name)
	r.Queue.Save(&r.Entry, nil, event.Request, op)
	return op
}

// Refusal implements live.Keeper.
func (r *liveRecord) Refusal() error {
	if !r.Owned {
		return nil
	}
	return r.store.vault.Leased()
}

// Absence implements live.Keeper.
func (r *liveRecord) Absence() error {
	if err := r.mishap(); err != nil {
		return err
	}
	return errs.New(errs.Busy, "%s is not loaded", r.name())
}

// mishap returns what took the state away or kept it from loading, or nil.
func (r *liveRecord) mishap() error { return cmp.Or(r.store.vault.Err(), loadError(&r.absence)) }

var recordChanged = &messages.RecordChanged{}

// Changed implements live.Keeper.
func (r *liveRecord) Changed(at live.Uptime) {
	if r.Queue == nil {
		return
	}
	if r.unsavedSince.Load() == 0 {
		r.unsavedSince.Store(int64(at))
	}
	if r.kind.Kind == event.Settings {
		r.saveInTurn(event.Request)
	}
	r.tellChanged()
}

func (r *liveRecord) tellChanged() {
	if !r.changeTold.Load() && !r.changeTold.Swap(true) {
		r.actor.Tell(recordChanged)
	}
}

// rest follows a timer that found nothing to save.
func (r *liveRecord) rest() {
	r.changeTold.Store(false)
	if r.Unsaved() { // an Update has come since, and found the change told
		r.tellChanged()
	}
}

// Saved implements commit.Owner. An ordinary save gives the actor nothing to
// decide, and so sends it no message.
func (r *liveRecord) Saved(outcome commit.Outcome) {
	if err := outcome.Err; err != nil {
		r.failure.Store(new(err))
		r.Shared.Report.Saved(r.Record(), outcome.Cause, err)
		r.actor.Tell(&messages.SaveFailed{})
		return
	}
	r.unsavedSince.Store(0)
	if r.Unsaved() {
		r.unsavedSince.Store(int64(r.Shared.UptimeAt(outcome.PinnedAt)))
	}
	recovered := r.failure.Load() != nil && r.failure.Swap(nil) != nil
	if outcome.Cause == event.Timer && !outcome.Asked && !r.Hooked() {
		r.actor.Tell(&messages.SaveLanded{GroupSavedAt: outcome.PinnedAt.UnixNano()})
	} else if recovered {
		r.actor.Tell(&messages.SaveLanded{})
	}
	if !r.kind.Quiet && (outcome.Wrote || outcome.Asked && outcome.Cause == event.Request) {
		r.Shared.Report.Saved(r.Record(), outcome.Cause, nil)
	}
	r.store.diagnoseHeavy(outcome.HeavyPart)
	r.store.lettersLanded(outcome.Carried)
}

// diagnoseHeavy points from a large part that is edited often, if any, to Table.
func (h *host) diagnoseHeavy(part string) {
	if part != "" {
		h.Report.Diagnose(event.HeavyPart, part,
			"part %q is large and edited often, and each Update copies all of it; a Table copies only the rows that change", part)
	}
}

// Lost implements commit.Owner.
func (r *liveRecord) Lost(reason error) {
	r.Shared.Report.Lost.Add(1)
	r.absence.Store(&reason)
	r.Unhook()
	r.Shared.Report.Fail("keeping "+r.name(), reason)
	if undone, ok := errors.AsType[*commit.Undone](reason); ok {
		r.Dropped(undone.Held)
	}
	r.actor.Ask(&messages.RecordLost{}, supervisors.Ended(reason))
}

// Reverted implements commit.Owner.
func (r *liveRecord) Reverted(group []string, held commit.Held) {
	r.Unhook()
	r.Dropped(held)
	r.unsavedSince.Store(0)
	r.Shared.Report.Reverted.Add(1)
	r.Shared.Report.Warn("a record went back to what is stored, after a failover or because its group lost a member", r.Record(), event.Reverted{Record: r.Record(), Group: group})
	r.actor.Tell(&messages.RecordReverted{})
	if slots := r.store.slots; slots != nil && slots.isLedger(r) {
		slots.game.actor.Tell(&messages.LedgerReverted{})
	}
	if r.Unsaved() {
		r.actor.Tell(&messages.StoreRewound{}) // it has yet to be compared with what is stored
	}
}

// EditLost implements commit.Owner.
func (r *liveRecord) EditLost() {
	r.Shared.Report.Warn("an edit was lost before it could be saved", r.Record(), event.EditLost{Record: r.Record()})
}

// Forked implements commit.Owner.
func (r *liveRecord) Forked() { r.store.reportFork(r.Record()) }
