package actors

import (
	"errors"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Under provider keys a local player's profile is an account, and has slots of its
// own. Their headers name its key, and so do the names of its automatic slots and
// the records of some others. The settings have its current slot.

// moveAccountAndSlots is the work of a Rekey where accounts have slots.
func (w *SlotWork) moveAccountAndSlots(m *messages.MoveAccount) error {
	current := map[string]string{}
	if slot := w.currentSlots()[m.GetFrom()]; slot != "" {
		current[m.GetFrom()], current[m.GetTo()] = "", slot
	}
	along, makeCurrent := w.changeCurrent(current)
	if err := w.rekey(m.GetFrom(), m.GetTo(), func() ([]storage.Write, error) { return w.moveSlots(m) }, along...); err != nil {
		return err
	}
	makeCurrent()
	for from, to := range w.result.GetMoved() {
		if run := w.memory.run; run != nil && run.record == from {
			run.record = to
		}
		if order, saved := w.memory.savedAs[from]; saved {
			delete(w.memory.savedAs, from)
			w.memory.savedAs[to] = order
		}
	}
	return nil
}

// moveSlots returns the writes that give an account's slots, with their history,
// to its new key. A slot whose header cannot be read is nobody's, and stays.
func (w *SlotWork) moveSlots(m *messages.MoveAccount) (writes []storage.Write, err error) {
	all, err := w.List(w.ctx())
	if err != nil {
		return nil, err
	}
	// An autosave slot that has been deleted may have left versions to the others.
	moves := map[storage.Key]storage.Key{}
	for number := 1; number <= w.Settings.Slots.AutosaveSlots; number++ {
		name := rules.AutomaticSlot(messages.Target_TARGET_AUTOSAVES, number, m.GetFrom())
		moves[names.Slot(name)] = names.Slot(movedName(name, m))
	}
	w.result.Moved = map[string]string{}
	for _, slot := range all {
		switch owner := slot.Header.GetSlot().GetProfileKey(); {
		case slot.Err != nil && !vault.Unreadable(slot.Err) && !errors.Is(slot.Err, errs.NotFound):
			return nil, slot.Err
		case owner == m.GetTo():
			return nil, errs.New(errs.InUse, "that key has the slot %q already; delete its slots first", slot.Name)
		case owner != m.GetFrom():
			continue
		}
		to := slot.Key
		if slot.Key == names.OwnSlot(slot.Name, m.GetFrom()) {
			to = names.OwnSlot(slot.Name, m.GetTo())
		} else if name := movedName(slot.Name, m); name != slot.Name {
			to = names.Slot(name)
		}
		moves[slot.Key], w.result.Moved[slot.Key.Name] = to, to.Name
		if writes, err = w.reown(writes, slot.Key, to, m); err != nil {
			return nil, explainSlot("moving", slot.Name, err)
		}
	}
	for from, to := range moves {
		versions, err := w.vault.List(w.ctx(), storage.History, from.Name)
		if err != nil {
			return nil, err
		}
		for _, version := range versions {
			writes, err = w.reown(writes, version, storage.Key{Space: storage.History, Name: to.Name, Item: version.Item}, m)
			if err != nil && !vault.Unreadable(err) && !errors.Is(err, errs.NotFound) {
				return nil, err
			}
		}
	}
	return writes, nil
}

// movedName returns what a slot is called after the move. Only automatic ones change.
func movedName(slot string, m *messages.MoveAccount) string {
	if stem, isOwn := strings.CutSuffix(slot, ":"+names.Safe(m.GetFrom())); isOwn && rules.IsAutomatic(slot) {
		return stem + ":" + names.Safe(m.GetTo())
	}
	return slot
}

// reown adds the writes that move a slot or a version of it, and name its new
// owner. A version that named the old one would be lost to them once restored.
func (w *SlotWork) reown(writes []storage.Write, from, to storage.Key, m *messages.MoveAccount) ([]storage.Write, error) {
	stored, err := w.vault.Read(w.ctx(), from)
	if err != nil {
		return writes, err
	}
	parsed, err := record.Parse(stored.Data, w.game.plan.Limit)
	if err != nil {
		return writes, err
	}
	if details := parsed.Header.GetSlot(); details.GetProfileKey() == m.GetFrom() {
		parsed.Header.Name, details.ProfileKey = movedName(parsed.Header.GetName(), m), m.GetTo()
	}
	pieces, err := record.Build(parsed.Header, parsed.Thumbnail, parsed.Body, w.game.plan.Limit)
	switch {
	case err != nil:
		return writes, err
	case from == to:
		return append(writes, storage.Write{Key: to, Base: stored.Version, Data: pieces}), nil
	}
	return append(writes, history.Put(to, pieces...), storage.Write{Key: from, Base: stored.Version, Delete: true}), nil
}

// movedOwner is an account that has been moved, and the game that was in play then.
type movedOwner struct {
	*messages.MoveAccount
	instance uint64
}

// follow has a save of that game go to the account's new key. The autosave that
// follows a Leave may reach the writer only after the move.
func (o movedOwner) follow(owner *messages.Owner, play *messages.Playthrough) *messages.Owner {
	if o.MoveAccount == nil || play.GetInstance() != o.instance {
		return owner
	}
	return o.ownerAfter(owner)
}

func (o movedOwner) ownerAfter(owner *messages.Owner) *messages.Owner {
	if owner.GetProfile().GetAddress().GetName() != o.GetFrom() {
		return owner
	}
	owner = proto.CloneOf(owner)
	owner.Profile.Address = AccountAt(o.GetTo())
	return owner
}

// accountMoved has all that the writer holds for an account follow it.
func (w *slotWriter) accountMoved(m *messages.MoveAccount, records map[string]string) {
	move := movedOwner{m, w.instance}
	if w.game.Status().owner.GetProfile().GetAddress().GetName() == m.GetFrom() {
		w.moved = move
	}
	w.restamp(func(r *slotRequest) { r.owner = move.ownerAfter(r.owner) })
	for i, owed := range w.retries {
		if to, moved := records[owed.record]; moved {
			w.retries[i].record = to
		}
	}
	w.heldIn = slices.Clone(w.heldIn)
	for i, name := range w.heldIn {
		if to, moved := records[name]; moved {
			w.heldIn[i], w.made = to, slotRequest{} // made again, that save would be the old key's
		}
	}
}
