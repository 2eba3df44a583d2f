package actors

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"go.uber.org/zap"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/messages"
)

// This is the part of the game actor that decides when the game is saved.

// partingSave is the autosave on leaving play, a profile or a saving user.
var partingSave = &messages.SaveGame{Cause: messages.Cause_CAUSE_LEAVE}

// isAsked tells the saves that the game has asked for from the automatic ones.
func isAsked(cause messages.Cause) bool {
	return cause == messages.Cause_CAUSE_REQUEST || cause == messages.Cause_CAUSE_CHECKPOINT
}

func (g *game) admitSave(c *actorContext, m *messages.SaveGame) {
	var err error
	switch lifecycle := g.Settings.Lifecycle; {
	case isAsked(m.GetCause()):
		if err = cmp.Or(g.signedOut(g.saving), g.busy(false), g.blocked()); err == nil && len(g.line) >= rules.MaxBacklog {
			err = errOverloaded
		}
	case m.GetCause() != messages.Cause_CAUSE_LIFECYCLE:
	// A request in line may begin a game, so only with none is a skip certain.
	case g.whySkip(g.saving) == "" || len(g.line) > 0 && g.saving != nil && !lifecycle.Client:
		if err = g.busy(true); err == nil && lifecycle.RespectBlocks {
			err = g.blocked()
		}
	default:
		g.wants(c, g.stamp(c.Envelope), m)
		c.Finish(c.Op, nil)
		return
	}
	if err != nil {
		g.refuse(c, m, c.Op, err)
		return
	}
	g.enqueue(c.Envelope)
	if op, players := c.Op, g.line[len(g.line)-1].players; isAsked(m.GetCause()) && m.GetParts() == nil && g.Settings.Profiles.SaveWithGame {
		c.Do(func() {
			for _, player := range players {
				player.slotSave.Store(op)
			}
		})
	}
}

// withPlayersOf returns the local players' profiles, and those that were theirs when a request arrived.
func (g *Game) withPlayersOf(r gameRequest) []*liveRecord {
	players := g.roster.Load().storedPlayers()
	for _, earlier := range r.players {
		if earlier.Root() != nil && earlier.store.vault.Err() == nil && !slices.Contains(players, earlier) {
			players = append(players, earlier)
		}
	}
	return players
}

// refuse ends a save that never began.
func (g *game) refuse(c *actorContext, m *messages.SaveGame, op *Op, err error) {
	err = fmt.Errorf("saving the game: %w", err)
	c.Do(func() {
		g.Report.Log.Warn("a save was refused", zap.Error(err))
		g.Report.Send(event.SlotSaveEnded{Slot: m.GetSlot(), Cause: event.Cause(m.GetCause()), Err: err})
	})
	c.Finish(op, err)
}

func (g *game) blocked() error {
	if len(g.blocks) == 0 {
		return nil
	}
	return errs.New(errs.Blocked, "held by %q", slices.Sorted(maps.Keys(g.blocks)))
}

func (g *game) block(c *actorContext, m *messages.BlockSaves) {
	if g.blocks == nil {
		g.blocks = map[string]int{}
	}
	if !m.GetRelease() {
		g.blocks[m.GetName()]++
	} else if g.blocks[m.GetName()]--; g.blocks[m.GetName()] == 0 {
		delete(g.blocks, m.GetName())
	}
	if g.overdue && len(g.blocks) == 0 {
		g.autosave(c)
	}
}

func (g *game) restartTimer(c *actorContext) {
	if every := g.Settings.Slots.AutosaveEvery; every > 0 && g.Err() == nil && !g.Settings.Lifecycle.Client {
		c.SetTimer(every, &messages.AutosaveDue{})
	}
}

func (g *game) autosave(c *actorContext) {
	g.accrue(c) // so that a clock that is set back takes little play time with it
	if g.Err() == nil && (g.timed == nil || !g.timed.IsOpen()) {
		g.timed = g.begin(c, "save the game", "")
		g.enqueue(envelope{Message: &messages.SaveGame{Cause: messages.Cause_CAUSE_TIMER}, Op: g.timed})
	}
}

// paused returns why the game may not be saved in a storage, which may be nil.
func (g *game) paused(to *store) error {
	switch {
	case to == nil:
		return g.signedOut(to)
	case g.play == nil || g.home == to || g.Settings.Users.Follow:
		return to.vault.Err()
	}
	return errs.New(errs.SignedOut, "the saving user has changed since this game was begun or loaded; load a game or start a new one")
}

// wants reports whether a save is still called for. It is asked before the hooks, and again after.
func (g *game) wants(c *actorContext, r gameRequest, m *messages.SaveGame) bool {
	plays := g.inPlay() && g.paused(r.to) == nil && !g.Settings.Lifecycle.Client
	switch m.GetCause() {
	case messages.Cause_CAUSE_TIMER:
		g.overdue = len(g.blocks) > 0
		return plays && !g.autosaveOff && len(g.blocks) == 0 && len(g.loads) == 0
	case messages.Cause_CAUSE_LEAVE:
		// What the game stops or blocks while this waits for Poll has no say in it. A run must
		// not be rewound, and after a change of the saving user not even a quit can save the game.
		isLastChance := (g.play.GetRunSlot() != "" || r.to != g.saving) && !g.Settings.Lifecycle.RespectBlocks
		return plays && !r.autosaveOff && (!r.blocked || isLastChance)
	case messages.Cause_CAUSE_LIFECYCLE:
		why := g.whySkip(r.to)
		if why != "" {
			c.Do(func() { g.noteSkipped(why) })
		}
		return why == ""
	}
	return true
}

const (
	notBegun  = "no game has been begun or loaded"
	notInPlay = "no game is in play"
)

// whySkip returns why a moment does not save the game, or "".
func (g *game) whySkip(to *store) string {
	switch lifecycle := g.Settings.Lifecycle; {
	case lifecycle.Client:
		return "this machine is a client"
	case g.play == nil:
		return notBegun
	case g.runEnded():
		return "the run has ended"
	case !lifecycle.SavesIn(g.status, g.level):
		return notInPlay
	case g.autosaveOff:
		return "autosave is stopped"
	case g.paused(to) != nil:
		return "the saving user has signed out or changed"
	}
	return ""
}

func (g *Game) noteSkipped(why string) {
	g.Report.Log.Info("the game is not saved at this moment", zap.String("because", why))
	if lifecycle := g.Settings.Lifecycle; (why == notInPlay || why == notBegun && lifecycle.HasGame) && len(lifecycle.Unsaved) == 0 {
		g.Report.Diagnose(event.NotInPlay, "",
			"a lifecycle save was skipped because %s; play begins at New or a load, and OpenLevel ends it where Travel does not; to have this pass in silence, list the title screens in Lifecycle.LevelsWithoutAutosave", why)
	}
}

// capture returns the before-save hooks to run ahead of a request's save, or nil.
func (g *Game) capture(r gameRequest, cause event.Cause, withPlayers bool) func() error {
	withPlayers = withPlayers && g.plan.PlayersCapture && g.Settings.Profiles.SaveWithGame
	hook := g.plan.Hooks.BeforeSave
	if hook == nil && !withPlayers {
		return nil
	}
	return func() error {
		if withPlayers {
			for _, player := range g.withPlayersOf(r) {
				_ = player.Capture(cause) // a profile fails alone, and reports it
			}
		}
		if hook == nil || g.Root() == nil {
			return nil
		}
		return g.CaptureWith(func(s *live.Scope) error {
			g.capturing.Store(true)
			defer g.capturing.Store(false)
			return hook(s, cause)
		})
	}
}

func (g *game) checkSavable(to *store, someParts bool) error {
	switch {
	case g.play == nil:
		return errNoGame
	case g.runEnded():
		return errs.New(errs.RunEnded, "start a new game")
	case someParts && g.play.GetRunSlot() != "":
		return errPartOfRun
	}
	return g.paused(to)
}

// save hands the state as it is now to the slot writer.
func (g *game) save(c *actorContext, r gameRequest, m *messages.SaveGame) {
	whole := m.GetParts() == nil
	if err := cmp.Or(r.hookErr, g.checkSavable(r.to, !whole)); err != nil {
		g.refuse(c, m, r.Op, err)
		return
	}
	g.accrue(c)
	save := &messages.SaveSlot{
		Target: m.GetTarget(), Slot: m.GetSlot(), Cause: m.GetCause(), Parts: m.GetParts(), Play: g.play, Thumbnail: g.thumbnail,
		Details: &messages.SlotHeader{Title: text(*cmp.Or(m.Title, &g.title)), Location: g.location, PlayTime: int64(g.playTime), Tags: map[string]string{}},
	}
	if m.Thumbnail != nil {
		save.Thumbnail = m.GetThumbnail()
	} else {
		save.FreshThumbnail = rules.WantsFreshThumbnail(m.GetCause())
	}
	for key, value := range m.GetTags() {
		save.Details.Tags[text(key)] = text(value)
	}
	if whole && g.Settings.Profiles.SaveWithGame {
		for _, player := range g.withPlayersOf(r) {
			save.Players = append(save.Players, &messages.Profile{Storage: player.store.id, Address: player.address})
		}
	}
	if whole && isAsked(m.GetCause()) {
		g.status.Saved()
	}
	r.first, r.Beside.root = g.ownerFor(r), g.root
	g.passOn(c, r, &messages.SlotRequest{Action: &messages.SlotRequest_Save{Save: save}})
}
