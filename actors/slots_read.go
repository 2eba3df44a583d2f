package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// SlotWork is one request's work on the storage. It runs on a pool, or for a
// question on its caller, while the slot writer begins no other. Its methods are
// in the files whose names start with "slots".
type SlotWork struct {
	*slots
	owner   *messages.Owner
	moved   movedOwner
	allLeft bool
	order   uint64
	// result goes back to the writer.
	result *messages.SlotsChanged
}

// slotMemory is what each piece of work leaves for the next. Only the one under
// way uses it, and never the writer. An order is a request's place among all.
type slotMemory struct {
	encoder state.Encoder
	// unkept has the slots that were loaded with fields that the game's types
	// lack, and have yet to go into history.
	unkept []storage.Key
	// A save's counter is counterBase plus its order. It is nil until the slots have been listed.
	counterBase *uint64
	// current has the current slots that are newer than what the settings hold, by owner.
	current map[string]currentSlot
	// savedAs has the order of the last whole save to each slot's record.
	savedAs map[string]uint64
	run     *activeRun // nil unless one is in play
}

// serve does any request but a save, a new game or a question. A load returns the state that it found.
func (w *SlotWork) serve(request *messages.SlotRequest) (root *state.Root, err error) {
	switch action := request.GetAction().(type) {
	case *messages.SlotRequest_Load:
		return w.load(action.Load)
	case *messages.SlotRequest_Delete:
		err = explainSlot("deleting", action.Delete.GetSlot(), w.remove(action.Delete.GetSlot()))
	case *messages.SlotRequest_Rename:
		err = explainSlot("renaming", action.Rename.GetFrom(), w.rename(action.Rename.GetFrom(), action.Rename.GetTo()))
	case *messages.SlotRequest_Restore:
		err = explainSlot("restoring", action.Restore.GetSlot(), w.restore(action.Restore.GetSlot(), action.Restore.GetVersion()))
	case *messages.SlotRequest_Pin:
		err = explainSlot("pinning a version of", action.Pin.GetSlot(), w.pin(action.Pin))
	case *messages.SlotRequest_Import:
		err = w.importSlot(action.Import)
	case *messages.SlotRequest_Move:
		err = w.moveAccountAndSlots(action.Move)
	case *messages.SlotRequest_Erase:
		err = w.eraseAccount(action.Erase)
	case *messages.SlotRequest_Export:
		err = w.exportFile(action.Export.GetSlot(), action.Export.GetFile())
	}
	return nil, err
}

func explainSlot(doing, slot string, err error) error {
	if err != nil {
		err = fmt.Errorf("%s slot %q: %w", doing, slot, err)
	}
	return err
}

// purpose is what a slot is looked up for.
type purpose uint8

const (
	toRead purpose = iota
	toChange
	toSave
)

// locate returns the record of an owner's slot of a name. Where profiles have their
// own slots, a new one's record is named for its owner too, so that two machines
// never give two profiles the same record. The plain record of the name is for a
// slot that is nobody's, or is there already. If that is not marked as its profile's
// own, it is from the first release, when all were shared, so anybody may still read it.
func (w *SlotWork) locate(name, owner string, use purpose) (storage.Key, error) {
	plain := names.Slot(name)
	if !w.Settings.Profiles.OwnSlots() || rules.IsAutomatic(name) {
		return plain, nil
	}
	own := names.OwnSlot(name, owner)
	if exists, err := w.vault.Exists(w.ctx(), own); exists || err != nil {
		return own, err
	}
	head, err := w.vault.Head(w.ctx(), plain, false)
	there, unreadable, gone := head.Header.GetSlot(), vault.Unreadable(err), errors.Is(err, errs.NotFound)
	switch {
	case gone && (owner == "" || use != toSave && names.IsHashedStem(name)): // an ID leads to its history
		return plain, nil
	case unreadable && use == toSave:
		return own, nil
	case unreadable || gone:
		there, err = w.lastReadable(plain)
	}
	switch {
	case err != nil: // it may be anybody's
	case gone && there == nil:
	case there.GetProfileKey() == owner, use != toSave && there.GetProfileKey() == "", use == toRead && !gone && !there.GetOwn():
		return plain, nil
	}
	return own, err
}

// lastReadable returns the details of a slot's newest version, which tell whose a damaged or lost slot is, or nil.
func (w *SlotWork) lastReadable(key storage.Key) (*messages.SlotHeader, error) {
	versions, err := w.queue.Shelf.List(w.ctx(), key)
	if at := slices.IndexFunc(versions, func(v history.Version) bool { return v.Header != nil }); at >= 0 {
		return versions[at].Header.GetSlot(), err
	}
	return nil, err
}

// find is resolve, and has the writer hear which slot that was.
func (w *SlotWork) find(name string, use purpose) (storage.Key, error) {
	key, err := w.resolve(name, use)
	if w.result.Slot = name; err == nil {
		w.result.Record = key.Name
	}
	return key, err
}

// resolve is locate for the request's owner. A slot's ID leads to it whoever asks.
// So does its name while nobody has joined, since there is nobody to mix up.
func (w *SlotWork) resolve(name string, use purpose) (storage.Key, error) {
	key, err := w.locate(name, w.ownerKey(w.owner), use)
	nobody := w.owner == nil || w.allLeft
	if err != nil || use == toSave || !w.Settings.Profiles.OwnSlots() || !nobody && !names.IsHashedStem(name) {
		return key, err
	}
	all, err := w.List(w.ctx())
	if slices.ContainsFunc(all, func(other ListedSlot) bool { return other.Key == key }) {
		return key, nil
	}
	all = slices.DeleteFunc(all, func(other ListedSlot) bool {
		return other.ID != name && (!nobody || names.Slot(other.Name) != names.Slot(name))
	})
	if len(all) > 1 && use == toChange {
		err = errs.New(errs.InvalidInput, "%d profiles have a slot of that name; join as one, or give its SlotInfo.ID", len(all))
	} else if len(all) > 0 {
		key = all[0].Key // of several, the newest
	}
	return key, err
}

// ListedSlot is a slot as its header shows it. Its Err may come with a header, if
// that is of a version too new.
type ListedSlot struct {
	Name, ID string
	vault.Listed
	RunEnded bool // set by MarkEnded
}

func shownName(key storage.Key, header *messages.Header) string {
	return names.SlotName(key, header.GetName(), header.GetSlot().GetProfileKey())
}

// List returns the slots, newest first.
func (w *SlotWork) List(ctx context.Context) ([]ListedSlot, error) {
	heads, err := w.vault.HeadsIn(ctx, storage.Local, "", isSlot)
	all := make([]ListedSlot, len(heads))
	for i, head := range heads {
		if all[i] = (ListedSlot{Name: shownName(head.Key, head.Header), Listed: head}); head.Err == nil {
			all[i].Err = w.game.plan.Check(head.Header)
		} else if head.Header == nil {
			all[i].Name = names.DamagedSlotName(head.Key, w.ownerKey(w.owner))
		}
		if owner := head.Header.GetSlot().GetProfileKey(); w.Settings.Profiles.OwnSlots() && head.Header != nil {
			all[i].ID, _ = names.SlotStem(names.OwnSlot(all[i].Name, owner))
		}
	}
	slices.SortFunc(all, func(a, b ListedSlot) int {
		return cmp.Or(rules.NewestFirst(a.Header, b.Header), cmp.Compare(a.Name, b.Name))
	})
	return all, err
}

// Thumbnail returns a slot's thumbnail, or nil if it has none.
func (w *SlotWork) Thumbnail(ctx context.Context, slot string) ([]byte, error) {
	key, err := w.find(slot, toRead)
	var head record.Head
	if err == nil {
		head, err = w.vault.Head(ctx, key, true)
	}
	return slices.Clone(head.Thumbnail), explainSlot("reading the thumbnail of", slot, err)
}

// History returns a slot's earlier versions.
func (w *SlotWork) History(ctx context.Context, slot string) (versions []history.Version, err error) {
	key, err := w.find(slot, toRead)
	if err == nil {
		versions, err = w.queue.Shelf.List(ctx, key)
	}
	return versions, explainSlot("listing the history of", slot, err)
}

func (w *SlotWork) read(key storage.Key) (storage.Record, *record.Record, error) {
	stored, parsed, err := w.vault.Parse(w.ctx(), key, w.game.plan.Limit)
	if err == nil {
		err = w.game.plan.Check(parsed.Header)
	}
	return stored, parsed, err
}

// load reads a slot, or with no name the newest. It changes nothing.
func (w *SlotWork) load(m *messages.LoadSlot) (root *state.Root, err error) {
	w.takeLater(false, &w.settings, &w.ledger) // another machine may have ended a run
	w.refreshLedger()
	var key storage.Key
	if m.GetSlot() != "" {
		key, err = w.find(m.GetSlot(), toRead)
	} else if key, err = w.newest(); err != nil {
		return nil, err
	}
	if err == nil {
		root, err = w.loadFrom(key, m.GetParts() == nil)
	}
	return root, explainSlot("loading", w.result.GetSlot(), err)
}

func (w *SlotWork) loadFrom(key storage.Key, whole bool) (*state.Root, error) {
	stored, parsed, err := w.read(key)
	if errors.Is(err, errs.NotFound) {
		return nil, errs.New(errs.NotFound, "there is no such save; take a name from Slots")
	} else if err != nil {
		return nil, err
	}
	details := parsed.Header.GetSlot()
	if !whole && details.GetRunSave() > 0 {
		return nil, errPartOfRun
	}
	if err := w.checkRun(details, stored.Recovered); err != nil {
		return nil, err
	}
	root, err := w.decode(key, parsed)
	if err != nil {
		return nil, err
	}
	if name := shownName(key, parsed.Header); name == parsed.Header.GetName() {
		w.result.Slot = name
	}
	w.reportCopies(w.about(event.Slot, w.result.GetSlot()), key, stored, parsed.Header)
	if whole {
		w.result.Unsynced = stored.Unsynced
		w.result.Play = &messages.Playthrough{Instance: rand.Uint64(), Id: details.GetPlaythrough(), Line: details.GetLine(), Origin: parsed.Header}
		if details.GetRunSave() > 0 {
			w.result.Play.RunSlot = w.result.GetSlot()
		} else if newest, err := w.endsItsLine(details); !newest || err != nil || stored.Foreign {
			// Play goes on from an older save, or from one that another machine may have gone on from too.
			w.result.Play.Line = rand.Uint64()
		}
	}
	return root, nil
}

// decode returns a slot's state. If the game's types lack fields of it, the slot
// goes into history before the next save, whichever slot that is to.
func (w *SlotWork) decode(key storage.Key, parsed *record.Record) (*state.Root, error) {
	root, err := w.game.plan.Decode(parsed)
	if root.NeedsHistory() && parsed.Header.GetSlot().GetRunSave() == 0 && !slices.Contains(w.memory.unkept, key) {
		w.memory.unkept = append(w.memory.unkept, key)
	}
	return root, err
}

// endsItsLine reports whether no slot holds a later save of a save's line.
func (w *SlotWork) endsItsLine(save *messages.SlotHeader) (bool, error) {
	all, err := w.List(w.ctx())
	return !slices.ContainsFunc(all, func(other ListedSlot) bool { return rules.Follows(other.Header.GetSlot(), save) }), err
}

// newest returns the slot to continue. It never passes over one that may be
// newer because that cannot be read just now, or by this build.
func (w *SlotWork) newest() (none storage.Key, err error) {
	all, err := w.List(w.ctx())
	if err != nil {
		return none, err
	}
	current, owner := w.Current(), w.ownerKey(w.owner)
	var damaged error
	for _, listed := range all {
		if listed.Header != nil {
			continue
		}
		failure := explainSlot("loading", listed.Name, listed.Err)
		if !errors.Is(failure, errs.Damaged) || w.leadsTo(current, owner, listed.Key) {
			return none, failure
		}
		damaged = failure
	}
	continuable := func(listed ListedSlot) bool {
		details := listed.Header.GetSlot()
		if listed.Header == nil || w.Settings.Profiles.OwnSlots() && details.GetProfileKey() != owner {
			return false
		}
		return !errors.Is(w.checkRun(details, true), errs.RunEnded)
	}
	// An import may be somebody else's game, so it comes last until the player has loaded it.
	i := slices.IndexFunc(all, func(listed ListedSlot) bool {
		return continuable(listed) && (listed.Header.GetSlot().GetKind() != messages.SlotKind_SLOT_KIND_IMPORTED || w.leadsTo(current, owner, listed.Key))
	})
	if i < 0 {
		i = slices.IndexFunc(all, continuable)
	}
	if i < 0 {
		return none, cmp.Or(damaged, errs.New(errs.NotFound, "there is no save to continue; start a new game"))
	}
	if damaged != nil {
		w.Report.Fail("reading a slot that Continue passed over", damaged)
	}
	w.result.Slot, w.result.Record = all[i].Name, all[i].Key.Name
	return all[i].Key, nil
}

// leadsTo reports whether an owner's name for a slot, which may be empty, means a record.
func (w *SlotWork) leadsTo(name, owner string, record storage.Key) bool {
	if name == "" || names.Slot(name) != record && names.OwnSlot(name, owner) != record {
		return false
	}
	key, err := w.locate(name, owner, toRead)
	return key == record || err != nil
}
