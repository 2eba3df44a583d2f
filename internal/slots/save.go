package slots

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/seats"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Save is the game as it was when a save was asked for.
type Save struct {
	Target rules.Target
	Slot   string // of ToNamedSlot
	Cause  event.Cause
	// Parts, unless nil, are all that is saved into the slot.
	Parts []state.Definition

	Play      *Playthrough
	Root      *state.Root
	Details   *messages.SlotHeader // title, location, play time and tags
	Thumbnail []byte
	// Players are saved too.
	Players []*seats.Seat
}

// aim is what a save is aimed at. Of two saves with one aim, the later counts.
type aim struct {
	target rules.Target
	slot   storage.Key
	parts  string
}

func (s *Save) aim() aim {
	if s.Play.IsRun() {
		return aim{target: rules.ToCurrentSlot}
	}
	a := aim{target: s.Target}
	if s.Target == rules.ToNamedSlot {
		a.slot = names.Slot(s.Slot)
	}
	var parts strings.Builder
	for _, part := range s.Parts {
		parts.WriteString(part.Name() + "\x00")
	}
	a.parts = parts.String()
	return a
}

// mergesWith keeps a save from vanishing into one for other players.
func (s *Save) mergesWith(later *Save) bool {
	return s.Play == later.Play && slices.Equal(s.Players, later.Players)
}

// PostSave puts a save in line, with the events that mark its start and end.
// It takes the place of one with the same aim that has not begun, and both get
// the result.
func (w *Writer) PostSave(save *Save, first First, op *Op) {
	cargo, cause := &Cargo{Save: save, First: first, went: save.Slot}, save.Cause
	w.Env.Report.Send(event.SlotSaveStarted{Cause: cause})
	own := cargo
	step := op.Step(func(err error) error {
		if WillRetry(err) && own.op != nil && !own.tried {
			w.noteResult(own, err) // its actor kept crashing
		}
		w.Env.Report.Send(event.SlotSaveEnded{Slot: cargo.went, Cause: cause, Err: err})
		return err
	})
	w.mu.Lock()
	earlier := w.waiting[save.aim()]
	if earlier == nil || !earlier.op.IsOpen() || !earlier.Save.mergesWith(save) {
		w.mu.Unlock()
		if w.Backlog() >= rules.MaxBacklog && save.Cause == event.Request {
			step.Finish(seats.ErrOverloaded)
		} else {
			w.Post(&messages.SaveSlot{}, step, cargo)
		}
		return
	}
	w.order++
	earlier.Save, earlier.First, earlier.Order = save, first, w.order
	w.mu.Unlock()
	cargo = earlier
	earlier.op.Then(step.Finish)
}

// Save is the step that writes a save, and has it tried again if it fails.
func (w *Writer) Save(cargo *Cargo) error {
	save := cargo.Save
	cargo.tried = true
	var err error
	if save.Parts != nil {
		// An older whole save must not land on top of these parts later.
		err = w.retry(aim{target: rules.ToNamedSlot, slot: names.Slot(save.Slot)})
	}
	if err == nil {
		err = w.attempt(cargo)
	}
	w.noteResult(cargo, err)
	return err
}

func (w *Writer) attempt(cargo *Cargo) error {
	save := cargo.Save
	cargo.profileKey()
	var along []commit.Companion
	var apart []*Op
	for _, player := range save.Players {
		if player.Queue == w.Home.Queue {
			along = append(along, commit.Companion{Entry: &player.Entry})
		} else {
			// Past its actor, as for those along: its hook has run already.
			saved := &Op{}
			player.Queue.Submit(&commit.Job{Along: []commit.Companion{{Entry: &player.Entry}}, Cause: save.Cause, Op: saved})
			apart = append(apart, saved)
		}
	}
	slot, err := w.choose(cargo)
	if err == nil {
		cargo.went = slot
		err = explain("saving", slot, w.write(cargo, slot, along))
	}
	for _, op := range apart {
		_ = op.Result() // a profile reports its own failure
	}
	if err != nil {
		w.Env.Report.SaveFailed(err)
	}
	return err
}

// choose returns the slot that a save goes to.
func (w *Writer) choose(cargo *Cargo) (string, error) {
	save, owner := cargo.Save, w.owner(&cargo.First)
	switch {
	case save.Play.IsRun():
		w.active = save.Play
		return save.Play.Slot(), nil
	case save.Target == rules.ToNamedSlot:
		return save.Slot, nil
	case save.Target == rules.ToCheckpointSlot, save.Target == rules.ToResumeSlot:
		return rules.AutomaticSlot(save.Target, 0, owner), nil
	case save.Target == rules.ToCurrentSlot:
		if current := w.Current(&cargo.First); current != "" {
			return current, nil
		}
	}
	return w.rotate(owner)
}

// rotate returns the first free autosave slot, or else the oldest.
func (w *Writer) rotate(owner string) (slot string, err error) {
	var oldest uint64
	for number := range w.Env.Settings.Slots.AutosaveSlots {
		name := rules.AutomaticSlot(rules.ToAutosaves, number+1, owner)
		head, failure := w.Home.Vault.Head(w.ctx(), names.Slot(name), false)
		switch counter := head.Header.GetSlot().GetCounter(); {
		case errors.Is(failure, errs.NotFound):
			return name, nil
		case failure != nil && !vault.Unreadable(failure):
			err = explain("saving", name, failure)
		case slot == "" || counter < oldest:
			slot, oldest = name, counter
		}
	}
	if slot != "" {
		return slot, nil
	}
	return "", err
}

// occupant looks at what is in a slot. Only a thorough look finds damage past
// the header.
func (w *Writer) occupant(key storage.Key, thorough bool) (found rules.Occupant, err error) {
	var header *messages.Header
	if thorough {
		var parsed *record.Record
		if _, parsed, err = w.read(key); err == nil {
			header = parsed.Header
		}
	} else {
		var head record.Head
		if head, err = w.Home.Vault.Head(w.ctx(), key, false); err == nil {
			header, err = head.Header, w.Schema.Check(head.Header)
		}
	}
	switch {
	case err == nil:
		found.Header = header
	case vault.Unreadable(err):
		found.Unreadable = true
	case !errors.Is(err, errs.NotFound):
		return found, err
	}
	return found, nil
}

func (w *Writer) write(cargo *Cargo, slot string, along []commit.Companion) error {
	save, key, now := cargo.Save, names.Slot(slot), w.Env.Clock.Now()
	counter, err := w.counter(cargo.Order)
	if err != nil {
		return err
	}
	byHand := save.Cause == event.Request && !save.Play.IsRun()
	found, err := w.occupant(key, !byHand)
	if err != nil {
		return err
	}
	there := found.Header.GetSlot()
	if save.Parts == nil && there.GetPlaythrough() == save.Play.ID && there.GetCounter() > counter {
		return nil // a later save got here first
	}
	found.RunEnded = errors.Is(w.checkRun(&cargo.First, there, true), errs.RunEnded)
	reason := w.Env.Settings.History.Keep(found.Header, w.Schema.Version, now)
	if found.Displaced(save.Play.ID, byHand) {
		reason = rules.Replaced
	}

	header := rules.NextHeader(found.Header, slot, reason, now)
	w.Schema.Stamp(header, save.Play.Origin)
	header.Slot = proto.CloneOf(save.Details)
	header.Slot.Cause, header.Slot.Kind = messages.Cause(save.Cause), rules.SlotKind(save.Target, messages.Cause(save.Cause))
	header.Slot.Level, header.Slot.ProfileKey = save.Root.Level(), cargo.profileKey()
	header.Slot.Counter, header.Slot.Playthrough = counter, save.Play.ID
	root, thumbnail := save.Root, save.Thumbnail
	if save.Parts != nil {
		if root, thumbnail, err = w.graft(save, key, header); err != nil {
			return err
		}
	}
	job := &commit.Job{Along: along, Cause: save.Cause}
	recordElsewhere := w.recordRun(cargo, header.Slot, job)
	makeCurrent := func() {}
	if save.Cause == event.Request && save.Parts == nil {
		along, makeCurrent = w.changeCurrent(map[string]string{w.owner(&cargo.First): slot}, cargo.Order)
		job.Along = append(job.Along, along...)
	}
	if job.Writes, err = w.encode(key, header, thumbnail, root); err != nil {
		return err
	}
	for ; len(w.unkept) > 0; w.unkept = w.unkept[1:] {
		if err := w.Home.Queue.Shelf.Keep(w.unkept[0], rules.BeforeMigration); err != nil {
			return err
		}
	}
	if err := w.Home.Queue.Shelf.Keep(key, reason); err != nil {
		return err
	}
	if err := w.Home.Queue.Do(job); err != nil {
		return err
	}
	makeCurrent()
	recordElsewhere()
	return nil
}

func (w *Writer) encode(key storage.Key, header *messages.Header, thumbnail []byte, root *state.Root) ([]storage.Write, error) {
	body, err := w.encoder.Encode(root, w.Schema.Limit)
	if err != nil {
		return nil, err
	}
	if part := w.encoder.HeavyPart(); part != "" {
		seats.DiagnoseHeavyPart(w.Env, part)
	}
	pieces, err := record.Build(header, thumbnail, body, w.Schema.Limit)
	return []storage.Write{history.Put(key, pieces...)}, err
}

// graft puts a save's parts into what the slot holds, whose details stay. In
// an empty slot they are no whole game, so Continue takes that slot last.
func (w *Writer) graft(save *Save, key storage.Key, header *messages.Header) (root *state.Root, thumbnail []byte, err error) {
	_, parsed, err := w.read(key)
	switch {
	case errors.Is(err, errs.NotFound):
		root, header.Slot.Counter = w.Schema.Layout.Defaults().AtLevel(save.Root.Level()), 0
	case err != nil:
		return nil, nil, err
	case parsed.Header.GetSlot().GetRunSave() > 0:
		return nil, nil, ErrPartOfRun
	default:
		header.Slot, thumbnail = cmp.Or(parsed.Header.GetSlot(), header.Slot), parsed.Thumbnail
		w.Schema.Stamp(header, parsed.Header)
		if root, err = w.decode(key, parsed); err != nil {
			return nil, nil, err
		}
	}
	root, err = root.WithParts(save.Root, save.Parts)
	return root, thumbnail, err
}

// ErrPartOfRun refuses single parts, by which a run could be rewound.
var ErrPartOfRun = errs.New(errs.InvalidInput, "a run is saved and loaded whole, never by single parts")
