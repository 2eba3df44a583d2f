package actors

import (
	"cmp"
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/codec/pause"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// save writes a state into its slot, in one commit with the players who share its storage.
func (w *SlotWork) save(m *messages.SaveSlot, root *state.Root) error {
	defer pause.Restore(pause.Allow())
	pause.Point() // so that none of the work is added to the frame that asked for it
	job, roster := &commit.Job{Cause: event.Cause(m.GetCause())}, w.game.roster.Load()
	for _, profile := range m.GetPlayers() {
		switch player := roster.recordOf(profile); {
		case player == nil: // they have left since, which saved them
		case player.Queue == w.queue && w.vault.IsContested(player.Key):
			// It is written even if it has not changed. Another machine may have turned this side
			// down meanwhile, and only a new save of the profile makes this play a side again.
			job.Along = append(job.Along, commit.Companion{Entry: &player.Entry, Amend: func(*messages.Header) {}})
		case player.Queue == w.queue:
			job.Along = append(job.Along, commit.Companion{Entry: &player.Entry})
		default:
			// Past its actor, as for those along: its hook has run already.
			saved := &Op{}
			player.Queue.Submit(&commit.Job{Along: []commit.Companion{{Entry: &player.Entry}}, Cause: job.Cause, Op: saved})
			defer saved.Result() //nolint:errcheck // A profile reports its own failure.
		}
	}
	key, run, err := w.choose(m)
	if err != nil {
		return err
	}
	return explainSlot("saving", w.result.GetSlot(), w.write(m, root, key, run, job))
}

// choose returns the slot that a save goes to, and its run if it is one.
func (w *SlotWork) choose(m *messages.SaveSlot) (key storage.Key, run *activeRun, err error) {
	slot, owner := m.GetSlot(), w.ownerKey(w.owner)
	switch target := m.GetTarget(); {
	case m.GetPlay().GetRunSlot() != "":
		// The writer knows best where the run in play is, since its slot may have been renamed.
		if run = w.memory.run; run == nil || run.play.GetInstance() != m.GetPlay().GetInstance() {
			run = runOf(m.GetPlay(), "")
			w.memory.run = cmp.Or(w.memory.run, run)
		}
		if slot = run.slot; run.record != "" {
			w.result.Slot, w.result.Record = slot, run.record
			return storage.Key{Space: storage.Local, Name: run.record}, run, nil
		}
	case target == messages.Target_TARGET_CHECKPOINT_SLOT || target == messages.Target_TARGET_RESUME_SLOT:
		slot = rules.AutomaticSlot(target, 0, owner)
	case target == messages.Target_TARGET_CURRENT_SLOT:
		slot = w.Current()
	}
	if slot == "" {
		if slot, err = w.rotate(owner); err != nil {
			return key, nil, err
		}
	}
	if key, err = w.find(slot, toSave); run != nil {
		run.record = w.result.GetRecord()
	}
	return key, run, explainSlot("saving", slot, err)
}

// rotate returns the first free autosave slot, or else the oldest.
func (w *SlotWork) rotate(owner string) (slot string, err error) {
	var oldest uint64
	for number := range w.Settings.Slots.AutosaveSlots {
		name := rules.AutomaticSlot(messages.Target_TARGET_AUTOSAVES, number+1, owner)
		head, failure := w.vault.Head(w.ctx(), names.Slot(name), false)
		switch counter := head.Header.GetSlot().GetCounter(); {
		case errors.Is(failure, errs.NotFound):
			return name, nil
		case failure != nil && !vault.Unreadable(failure):
			err = explainSlot("saving", name, failure)
		case slot == "" || counter < oldest:
			slot, oldest = name, counter
		}
	}
	if slot != "" {
		return slot, nil
	}
	return "", err
}

// occupant looks at what is in a slot. Only a thorough look finds damage past the header.
func (w *SlotWork) occupant(key storage.Key, thorough bool) (found rules.Occupant, err error) {
	var header *messages.Header
	if thorough {
		var parsed *record.Record
		if _, parsed, err = w.read(key); err == nil {
			header = parsed.Header
		}
	} else {
		var head record.Head
		if head, err = w.vault.Head(w.ctx(), key, false); err == nil {
			header, err = head.Header, w.game.plan.Check(head.Header)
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

// isByHand reports whether the player has chosen the slot of a save.
func isByHand(m *messages.SaveSlot) bool {
	return m.GetCause() == messages.Cause_CAUSE_REQUEST && m.GetPlay().GetRunSlot() == ""
}

func (w *SlotWork) write(m *messages.SaveSlot, root *state.Root, key storage.Key, run *activeRun, job *commit.Job) error {
	whole := m.GetParts() == nil
	if w.result.Overtaken = w.memory.savedAs[key.Name] > w.order; w.result.GetOvertaken() {
		return nil
	}
	thumbnail := w.thumbnailFor(m, root)
	base, err := w.baseOf(key)
	if err != nil {
		return err
	}
	byHand := isByHand(m)
	header, found, err := w.headerFor(m, root, key, byHand)
	if err != nil {
		return err
	}
	if !whole {
		if root, thumbnail, err = w.graft(m, root, key, header); err != nil {
			return err
		}
	}
	recordElsewhere := w.recordRun(run, found.Header.GetSlot(), header.GetSlot(), job)
	makeCurrent := func() {}
	if m.GetCause() == messages.Cause_CAUSE_REQUEST && whole {
		var along []commit.Companion
		along, makeCurrent = w.changeCurrent(map[string]string{w.ownerKey(w.owner): w.result.GetSlot()})
		job.Along = append(job.Along, along...)
	}
	// Before history is touched, so that a state which cannot be stored costs none.
	body, err := w.memory.encoder.Encode(root, w.game.plan.Limit)
	if err != nil {
		return err
	}
	w.diagnoseHeavy(w.memory.encoder.HeavyPart())
	for ; len(w.memory.unkept) > 0; w.memory.unkept = w.memory.unkept[1:] {
		if err := w.queue.Shelf.Keep(w.memory.unkept[0], rules.BeforeMigration); err != nil {
			return err
		}
	}
	if header.Stint = w.stint; w.isRival(key, found.Header, m.GetPlay()) {
		found.Keep = rules.LostFork
	}
	if err := w.queue.Shelf.BeforeSlotSave(key, header, found); err != nil {
		return err
	}
	pieces, err := record.Build(header, thumbnail, body, w.game.plan.Limit)
	if err != nil {
		return err
	}
	if err := w.commitSlot(job, storage.Write{Key: key, Base: base, Data: pieces}, found.Keep == rules.LostFork); err != nil {
		return err
	}
	if whole {
		w.memory.savedAs[key.Name] = w.order
	}
	makeCurrent()
	recordElsewhere()
	return nil
}

// headerFor returns a save's header, and what the save replaces.
func (w *SlotWork) headerFor(m *messages.SaveSlot, root *state.Root, key storage.Key, byHand bool) (*messages.Header, rules.Occupant, error) {
	counter, err := w.counter()
	if err != nil {
		return nil, rules.Occupant{}, err
	}
	found, err := w.occupant(key, !byHand)
	if err != nil {
		return nil, found, err
	}
	there, play := found.Header.GetSlot(), m.GetPlay()
	// A save that has come from another machine since the slots were listed. It is
	// kept, and ours must rank above it.
	foreign := there.GetCounter() > counter
	if foreign {
		w.memory.counterBase = new(there.GetCounter())
		counter = there.GetCounter() + w.order
	}
	header := rules.NextHeader(found.Header, w.result.GetSlot(), "", w.Clock.Now())
	w.game.plan.Stamp(header, play.GetOrigin())
	details := proto.CloneOf(m.GetDetails())
	details.Cause, details.Kind = m.GetCause(), rules.SlotKind(m.GetTarget(), m.GetCause())
	details.Level, details.ProfileKey = root.Level(), w.owner.GetProfile().GetAddress().GetName()
	// A run stays its owner's if it is saved with nobody joined, or in a record that is named for them.
	if play.GetRunSlot() != "" && (details.GetProfileKey() == "" || w.allLeft || rules.IsOwnSlot(key, found.Header)) {
		details.ProfileKey = cmp.Or(there.GetProfileKey(), details.GetProfileKey())
	}
	details.Counter, details.Playthrough, details.Line = counter, play.GetId(), play.GetLine()
	details.Own, header.Slot, w.result.Counter = w.Settings.Profiles.OwnSlots(), details, counter

	// A save by hand is the player's own choice to overwrite what they can see. But
	// a run has no other save, and an owner who has left is not there to see.
	chosen := byHand && !foreign && there.GetRunSave() == 0 && !w.ownerHasLeft()
	switch {
	case found.Unreadable:
		found.Keep = rules.Replaced
	case found.Header == nil || chosen || errors.Is(w.checkRun(there, true), errs.RunEnded):
	case there.GetPlaythrough() != play.GetId() || foreign:
		found.Keep = rules.Replaced
	case !byHand && there.GetLine() != play.GetLine() && there.GetRunSave() == 0:
		if newest, err := w.endsItsLine(there); newest || err != nil {
			found.Keep = rules.LeftBehind
		}
	}
	return header, found, nil
}

func (w *SlotWork) ownerHasLeft() bool {
	players := w.game.roster.Load().players
	return w.ownerKey(w.owner) != "" && len(players) > 0 && !sameProfile(players[0].profile, w.owner.GetProfile())
}

// graft puts a save's parts into what the slot holds, whose details stay. In
// an empty slot they are no whole game, so Continue takes that slot last.
func (w *SlotWork) graft(m *messages.SaveSlot, from *state.Root, key storage.Key, header *messages.Header) (root *state.Root, thumbnail []byte, err error) {
	plan := w.game.plan
	_, parsed, err := w.read(key)
	switch {
	case errors.Is(err, errs.NotFound):
		root, header.Slot.Counter = w.game.startIn(from.Level()), 0
	case err != nil:
		return nil, nil, err
	case parsed.Header.GetSlot().GetRunSave() > 0:
		return nil, nil, errPartOfRun
	default:
		header.Slot, thumbnail = cmp.Or(parsed.Header.GetSlot(), header.GetSlot()), parsed.Thumbnail
		plan.Stamp(header, parsed.Header)
		if root, err = w.decode(key, parsed); err != nil {
			return nil, nil, err
		}
	}
	root, err = root.WithParts(from, plan.partsNamed(m.GetParts()))
	return root, thumbnail, err
}
