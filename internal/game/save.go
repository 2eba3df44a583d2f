package game

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/seats"
	"github.com/savepoint-runtime/savepoint/internal/slots"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// Extras are what a save may be given.
type Extras struct {
	Title     *string
	Tags      map[string]string
	Thumbnail []byte
	Parts     []state.Definition
}

// request is a save that has yet to pin the game.
type request struct {
	slots.Save
	Extras
	writer *slots.Writer
	first  slots.First
	// wanted, unless nil, may skip the save. It has the game's turn and g.mu.
	wanted func() bool
	// result is that of the save on leaving play, which may not be needed.
	result *Op
}

// Save saves the game into a slot by hand.
func (g *Game) Save(slot string, extras Extras) *Op {
	if err := rules.CheckOwnSlot(slot); err != nil {
		return supervisors.Ended(err)
	}
	return g.saveAsked(&request{Save: slots.Save{Target: rules.ToNamedSlot, Slot: slot, Cause: event.Request}, Extras: extras})
}

// Checkpoint saves the game into the checkpoint slot.
func (g *Game) Checkpoint(extras Extras) *Op {
	r := &request{Save: slots.Save{Target: rules.ToCheckpointSlot, Cause: event.Checkpoint}, Extras: extras}
	if g.env.Settings.Slots.CheckpointToCurrent {
		r.Target = rules.ToCurrentSlot
	}
	return g.saveAsked(r)
}

func (g *Game) saveAsked(r *request) *Op {
	if err := g.env.Admit(0); err != nil {
		return supervisors.Ended(err)
	}
	var err error
	r.writer, err = g.Writer()
	g.mu.Lock()
	err = cmp.Or(err, g.busy(false), g.blocked())
	g.mu.Unlock()
	if err != nil {
		return supervisors.Ended(g.refuse(r, err))
	}
	return g.save(r)
}

// busy and blocked need g.mu.

func (g *Game) busy(travelToo bool) error {
	if g.loads > 0 || travelToo && g.travels > 0 {
		return errs.New(errs.Busy, "a load or a Travel is under way; wait for it")
	}
	return nil
}

func (g *Game) blocked() error {
	if len(g.blocks) == 0 {
		return nil
	}
	return errs.New(errs.Blocked, "held by %q", slices.Sorted(maps.Keys(g.blocks)))
}

// refuse reports a save that never began.
func (g *Game) refuse(r *request, err error) error {
	err = fmt.Errorf("saving the game: %w", err)
	g.env.Report.Log.Warn("a save was refused", zap.Error(err))
	g.env.Report.Send(event.SlotSaveEnded{Slot: r.Slot, Cause: r.Cause, Err: err})
	return err
}

func (g *Game) save(r *request) *Op {
	op := g.env.Requests.Begin("save the game", r.Slot)
	r.first = g.slots.FirstIn(r.writer.Home)
	g.inLine(op, g.captureFor(r.Cause, r.Extras.Parts == nil), func(hookErr error) { g.pin(r, hookErr, op) })
	return op
}

// captureFor returns the hooks to run ahead of a save, or nil.
func (g *Game) captureFor(cause event.Cause, withPlayers bool) func() error {
	if !g.polled {
		return nil
	}
	return func() error {
		if withPlayers {
			for _, player := range g.players() {
				_ = player.CaptureNow(cause) // a profile fails alone, and reports it
			}
		}
		if g.hooks.BeforeSave == nil || g.holder.Root() == nil {
			return nil
		}
		return live.Capture(&g.holder, func(s *live.Scope) error {
			g.setCapturing(true)
			defer g.setCapturing(false)
			return g.hooks.BeforeSave(s, cause)
		})
	}
}

func (g *Game) setCapturing(capturing bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.capturing = capturing
}

// players returns the profiles that are saved with the game.
func (g *Game) players() []*seats.Seat {
	if !g.env.Settings.Profiles.SaveWithGame {
		return nil
	}
	return g.storedPlayers()
}

func (g *Game) storedPlayers() (stored []*seats.Seat) {
	for _, p := range g.slots.Roster.Players() {
		if s, ready := p.Seat(); ready && s.Queue != nil {
			stored = append(stored, s)
		}
	}
	return stored
}

// pin takes the snapshot and hands it to the writer. It has the game's turn.
func (g *Game) pin(r *request, hookErr error, op *Op) {
	g.mu.Lock()
	// After a hook's failure the test for changes means nothing.
	if hookErr == nil && r.wanted != nil && !r.wanted() {
		g.mu.Unlock()
		op.Finish(nil)
		return
	}
	err := cmp.Or(hookErr, g.checkSavable(r))
	if err == nil {
		g.snapshot(r)
	}
	g.mu.Unlock()
	if err != nil {
		op.Finish(g.refuse(r, err))
		return
	}
	if r.Save.Parts == nil {
		r.Players = g.players()
	}
	root := r.Root
	r.writer.PostSave(&r.Save, r.first, op.Step(func(err error) error {
		g.mu.Lock()
		defer g.mu.Unlock()
		if err != nil && !slots.WillRetry(err) && g.saved == root {
			g.saved = nil
		}
		return err
	}))
}

func (g *Game) checkSavable(r *request) error {
	switch {
	case g.play == nil:
		return errNoGame
	case g.runEnded():
		return errs.New(errs.RunEnded, "start a new game")
	case r.Extras.Parts != nil && g.play.IsRun():
		return slots.ErrPartOfRun
	}
	return g.paused(r.writer)
}

func (g *Game) snapshot(r *request) {
	g.accrue()
	r.Play, r.Root, r.Save.Parts = g.play, g.holder.Root(), r.Extras.Parts
	if r.Save.Thumbnail = r.Extras.Thumbnail; r.Save.Thumbnail == nil {
		r.Save.Thumbnail = g.thumbnail
	}
	r.Details = &messages.SlotHeader{Title: text(*cmp.Or(r.Title, &g.title)), Location: g.location, PlayTime: int64(g.playTime)}
	for key, value := range r.Tags {
		if r.Details.Tags == nil {
			r.Details.Tags = map[string]string{}
		}
		r.Details.Tags[text(key)] = text(value)
	}
	if r.Save.Parts == nil {
		if g.saved = r.Root; r.Cause == event.Request || r.Cause == event.Checkpoint {
			g.status.Saved()
		}
	}
}

// changed needs g.mu.
func (g *Game) changed() bool { return g.saved == nil || !state.Same(g.saved, g.holder.Root()) }

// Block refuses saves until release is called.
func (g *Game) Block(name string) (release func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.blocks[name]++
	return sync.OnceFunc(func() {
		g.mu.Lock()
		if g.blocks[name]--; g.blocks[name] == 0 {
			delete(g.blocks, name)
		}
		overdue := g.overdue && len(g.blocks) == 0
		g.mu.Unlock()
		if overdue {
			g.autosaveByTimer()
		}
	})
}
