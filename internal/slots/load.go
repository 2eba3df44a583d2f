package slots

import (
	"cmp"
	"errors"
	"slices"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Load is a request to load, and what it found.
type Load struct {
	// Parts, unless nil, are all that is wanted from the slot.
	Parts []state.Definition

	Slot string
	Root *state.Root
	Play *Playthrough
}

func (w *Writer) read(key storage.Key) (storage.Record, *record.Record, error) {
	stored, err := w.Home.Vault.Read(w.ctx(), key)
	if err != nil {
		return stored, nil, err
	}
	parsed, err := w.Schema.Parse(stored.Data)
	return stored, parsed, err
}

// Load is the step that reads a slot, or with no name the newest.
func (w *Writer) Load(cargo *Cargo, slot string) (err error) {
	if w.Env.Settings.Profiles.OwnSlots() {
		// A flush releases saves. A load without the key would be somebody else's.
		cargo.found, cargo.key = cargo.search.Found(), nil
	}
	if slot == "" {
		if slot, err = w.newest(&cargo.First); err != nil {
			return err
		}
	}
	cargo.Load.Slot = slot
	return explain("loading", slot, w.load(cargo, slot))
}

func (w *Writer) load(cargo *Cargo, slot string) error {
	stored, parsed, err := w.read(names.Slot(slot))
	if errors.Is(err, errs.NotFound) {
		return errs.New(errs.NotFound, "there is no such save; take a name from Slots")
	} else if err != nil {
		return err
	}
	load, details := cargo.Load, parsed.Header.GetSlot()
	if load.Parts != nil && details.GetRunSave() > 0 {
		return ErrPartOfRun
	}
	if err := w.checkRun(&cargo.First, details, stored.Recovered); err != nil {
		return err
	}
	if load.Root, err = w.decode(names.Slot(slot), parsed); err != nil {
		return err
	}
	if name := parsed.Header.GetName(); rules.CheckSlot(name) == nil && names.Slot(name) == names.Slot(slot) {
		slot, load.Slot = name, name
	}
	w.Home.ReportCopies(w.Home.Record(event.Slot, slot), stored, parsed.Header)
	if load.Parts != nil {
		return nil
	}
	load.Play = &Playthrough{ID: details.GetPlaythrough(), Origin: parsed.Header}
	if load.Play.saves.Store(details.GetRunSave()); details.GetRunSave() > 0 {
		load.Play.slot.Store(&slot)
	}
	return w.Begin(cargo, load.Play, slot)
}

// decode returns a slot's state. If the game's types lack fields of it, the slot
// goes into history before the next save, whichever slot that is to.
func (w *Writer) decode(key storage.Key, parsed *record.Record) (*state.Root, error) {
	root, err := w.Schema.Decode(parsed)
	if root.NeedsHistory() && parsed.Header.GetSlot().GetRunSave() == 0 {
		w.unkept = append(w.unkept, key)
	}
	return root, err
}

// Begin is the step for a new game, and the end of a whole load from a slot.
func (w *Writer) Begin(cargo *Cargo, play *Playthrough, slot string) error {
	w.cancelRetries()
	w.active = play
	// An automatic slot is nothing to save back to, and the slot that was
	// current may be another playthrough's.
	if rules.IsAutomatic(slot) {
		slot = ""
	}
	w.storeCurrent(map[string]string{w.owner(&cargo.First): slot}, cargo.Order)
	return nil
}

// newest returns the slot to continue. It never passes over one that may be
// newer because that cannot be read just now, or by this build.
func (w *Writer) newest(first *First) (string, error) {
	all, err := w.List(w.ctx())
	if err != nil {
		return "", err
	}
	current, owner := w.Current(first), w.owner(first)
	var damaged error
	for _, listed := range all {
		if listed.Header != nil {
			continue
		}
		failure := explain("loading", listed.Name, listed.Err)
		if !errors.Is(failure, errs.Damaged) || current != "" && names.Slot(current) == listed.Key {
			return "", failure
		}
		damaged = failure
	}
	i := slices.IndexFunc(all, func(listed Listed) bool {
		details := listed.Header.GetSlot()
		if listed.Header == nil || w.Env.Settings.Profiles.OwnSlots() && details.GetProfileKey() != owner {
			return false
		}
		return !errors.Is(w.checkRun(first, details, true), errs.RunEnded)
	})
	if i < 0 {
		return "", cmp.Or(damaged, errs.New(errs.NotFound, "there is no save to continue; start a new game"))
	}
	if damaged != nil {
		w.Env.Report.Fail("reading a slot that Continue passed over", damaged)
	}
	return all[i].Name, nil
}
