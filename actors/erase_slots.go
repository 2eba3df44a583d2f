package actors

import (
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/messages"
)

// Where accounts have slots, an Erase runs in the slot writer's turn, as a Rekey does.

// accountsHaveSlots reports whether the slots of this storage can belong to accounts.
func (s *store) accountsHaveSlots() bool {
	return s.slots != nil && s.Settings.Profiles.Keys == rules.ByProvider
}

// holdSlotsFor has a player who joins during an Erase or a Rekey count as found only
// once their profile has loaded, which is after it. Their saves would otherwise
// overtake it, and be erased or moved.
func (s *store) holdSlotsFor(op *Op) {
	if s.accountsHaveSlots() {
		s.slots.holds.Add(1)
		op.Then(func(error) { s.slots.holds.Add(-1) })
	}
}

// eraseWithSlots does the work of an EraseRecord through the slot writer.
func (p *profile) eraseWithSlots(c *actorContext, m *messages.EraseRecord) {
	p.writing = &Op{}
	c.When(p.writing, &messages.StepEnded{})
	c.Ask(&p.store.slots.writer, &messages.SlotJob{Request: &messages.SlotRequest{Action: &messages.SlotRequest_Erase{Erase: m}}}, p.writing)
}

// eraseAccount is the slot writer's side of that. The account's actor is waiting for it.
func (w *SlotWork) eraseAccount(m *messages.EraseRecord) error {
	r := w.store.find(keyOf(m.GetAddress()))
	slots, err := history.SlotsByAccount(w.ctx(), w.vault)
	if err != nil {
		return r.explain("erasing", err)
	}
	for _, slot := range slots[r.Key] {
		w.result.Erased = append(w.result.Erased, slot.Key.Name)
	}
	if err := r.erase(m); err != nil {
		return err
	}
	for _, record := range w.result.GetErased() {
		delete(w.memory.savedAs, record)
	}
	w.storeCurrent(map[string]string{r.Name: ""})
	return nil
}

// erasedOwner is an account that has been erased, and the game that was in play then.
type erasedOwner struct {
	key      string
	instance uint64
}

// accountErased drops all that the writer holds for an account.
func (w *slotWriter) accountErased(m *messages.EraseRecord, records []string, err error) {
	w.notIn(records...) // also after a failure, since the commit may have landed
	if err != nil {
		return
	}
	key := m.GetAddress().GetName()
	w.retries = slices.DeleteFunc(w.retries, func(owed slotRequest) bool { return w.ownerKey(owed.owner) == key })
	isTheirSave := func(r slotRequest) bool { return r.GetSave() != nil && w.ownerKey(r.owner) == key }
	if w.ownerKey(w.game.Status().owner) == key || slices.ContainsFunc(w.line, isTheirSave) {
		w.erased = erasedOwner{key, w.instance}
	}
}

// isOfErased reports whether a request would save the game of an erased account, as the
// save at quit does. That lasts until the account joins again.
func (w *slotWriter) isOfErased(r slotRequest) bool {
	return r.GetSave() != nil && w.erased.key != "" && w.erased == erasedOwner{w.ownerKey(r.owner), r.GetSave().GetPlay().GetInstance()}
}

// refuseErased ends such a save. It fails unless it is automatic and nobody plays on.
func (w *slotWriter) refuseErased(c *actorContext, r slotRequest) {
	if cause := r.GetSave().GetCause(); cause == messages.Cause_CAUSE_LEAVE || r.allLeft && !isAsked(cause) {
		w.end(c, r, "", nil)
		return
	}
	err := errs.New(errs.NotFound, "the game is not saved, since the account that it belongs to has been erased; start a new game")
	c.Do(func() { w.Report.SaveFailed(err) })
	w.end(c, r, "", err)
}
