package actors

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
)

// This is the part of the game actor that begins, loads and moves the game.

var errNoGame = errs.New(errs.NoGame, "call New, Load or Continue first")

// hooksFor returns the hooks that must run before a request is served, or nil.
// An after-load hook sees the new state before it is put in place, so its
// failure changes nothing.
func (g *Game) hooksFor(r gameRequest, play *messages.Playthrough) func() error {
	var capture func() error
	var next func(*state.Root) (*state.Root, error)
	switch m := r.Message.(type) {
	case *messages.SaveGame:
		capture = g.capture(r, event.Cause(m.GetCause()), m.GetParts() == nil)
	case *messages.SetInPlay:
		if !m.GetInPlay() {
			capture = g.capture(r, event.Leave, true)
		}
	case *messages.NewGame:
		next = func(*state.Root) (*state.Root, error) {
			return g.moved(nil, &messages.ChangeLevel{Level: m.GetLevel()})
		}
	case *messages.ChangeLevel:
		capture = g.capture(r, event.Leave, true)
		next = func(root *state.Root) (*state.Root, error) { return g.moved(root, m) }
	case *messages.TakeLoad:
		if m.GetParts() != nil {
			capture = g.capture(r, event.Leave, false) // the other parts keep what the objects hold
		}
		next = func(root *state.Root) (*state.Root, error) { return g.loaded(root, play, m, r.Beside.root) }
	}
	if next == nil || g.plan.Hooks.AfterLoad == nil {
		return capture
	}
	return func() error {
		if capture != nil {
			if err := capture(); err != nil {
				return err
			}
		}
		root, err := next(g.Root())
		if err != nil {
			return err
		}
		return g.Show(g.plan.Hooks, root)
	}
}

func (g *Game) startIn(level string) *state.Root { return g.plan.Layout.Defaults().AtLevel(level) }

// moved returns the state after a change of level. root is nil before any game.
func (g *Game) moved(root *state.Root, m *messages.ChangeLevel) (*state.Root, error) {
	switch {
	case root != nil:
		return root.AtLevel(m.GetLevel()), nil
	case m.GetTravel():
		return nil, errNoGame
	}
	return g.startIn(m.GetLevel()), nil
}

// loaded returns the state after a load that found another.
func (g *Game) loaded(root *state.Root, play *messages.Playthrough, m *messages.TakeLoad, found *state.Root) (*state.Root, error) {
	from := g.roster.Load().numbered(m.GetStorage())
	switch {
	case from == nil:
		return nil, errs.New(errs.SignedOut, "its user has signed out")
	case from.vault.Err() != nil || m.GetParts() == nil:
		return found, from.vault.Err()
	case play == nil:
		return nil, errNoGame
	case play.GetRunSlot() != "":
		return nil, errPartOfRun
	}
	return root.WithParts(found, g.plan.partsNamed(m.GetParts()))
}

func (p *GamePlan) partsNamed(names []string) (parts []state.Definition) {
	for _, name := range names {
		parts = append(parts, p.Parts[name])
	}
	return parts
}

// setRoot replaces the state, while the actor has the turn.
func (g *game) setRoot(c *actorContext, root *state.Root) {
	g.root, g.level = root, root.Level()
	c.Do(func() {
		if g.SetRoot(root); g.plan.Hooks.BeforeSave != nil {
			g.Shown(root)
		}
	})
}

func (g *game) beginGame(c *actorContext, r gameRequest, m *messages.NewGame) {
	err := r.hookErr
	if m.GetRunSlot() != "" {
		err = cmp.Or(err, g.signedOut(r.to))
	}
	if err != nil {
		c.Finish(r.Op, fmt.Errorf("beginning a game: %w", err))
		return
	}
	// A run that lost its last changes could be rewound by beginning another game. No
	// hook runs for this save: the game may have cleared its objects for the new one.
	if g.play.GetRunSlot() != "" {
		g.saveOnParting(c, r)
	}
	play := &messages.Playthrough{Instance: rand.Uint64(), Id: rand.Uint64(), RunSlot: m.GetRunSlot()}
	g.install(c, g.startIn(m.GetLevel()), play, r.to, r.first)
	if r.to != nil {
		begun := r
		begun.Op, begun.Beside.root = g.begin(c, "begin a game", ""), g.root
		g.passOn(c, begun, beginRequest(play, ""))
	}
	if m.GetRunSlot() == "" {
		c.Finish(r.Op, nil)
	} else {
		g.save(c, r, &messages.SaveGame{Target: messages.Target_TARGET_NAMED_SLOT, Slot: m.GetRunSlot(), Cause: messages.Cause_CAUSE_REQUEST})
	}
}

var errLoadOvertaken = errs.New(errs.SignedOut, "the saving user has changed meanwhile, and the game is now theirs")

// isOvertaken reports whether a slow load from a former saving user would replace
// a game that can be saved with one that cannot.
func (g *game) isOvertaken(m *messages.TakeLoad) bool {
	return g.play != nil && g.saving != nil && g.home == g.saving && g.saving.id != m.GetStorage() && !g.Settings.Users.Follow
}

// takeLoad puts what a load has found in place. The slot writer, which waits for
// the answer, changes nothing of its own unless that is nil.
func (g *game) takeLoad(c *actorContext, r gameRequest, m *messages.TakeLoad) {
	root, err := g.loaded(g.root, g.play, m, r.Beside.root)
	switch err = cmp.Or(r.hookErr, err); {
	case err != nil:
		err = explainSlot("loading", m.GetSlot(), err)
	case m.GetParts() != nil:
		g.setRoot(c, root)
	default:
		g.install(c, root, m.GetPlay(), g.roster.Load().numbered(m.GetStorage()), m.GetOwner())
		if r.first.GetProfile() != nil {
			g.enqueue(envelope{Message: &messages.PlayersChanged{}}) // the first player may have changed during the load
		}
	}
	c.Finish(r.Op, err)
}

// install replaces the whole game.
func (g *game) install(c *actorContext, root *state.Root, play *messages.Playthrough, home *store, owner *messages.Owner) {
	g.setRoot(c, root)
	details := play.GetOrigin().GetSlot()
	g.play, g.home, g.owner, g.thumbnail, g.overdue = play, home, owner, nil, false
	g.ownerReplaced = false
	g.title, g.location, g.playTime = details.GetTitle(), details.GetLocation(), max(0, time.Duration(details.GetPlayTime()))
	g.accrued = c.Now()
	g.status.Begin()
	g.restartTimer(c)
	g.noteIfPaused(c)
}

func withRunSlot(play *messages.Playthrough, slot string) *messages.Playthrough {
	return &messages.Playthrough{Instance: play.GetInstance(), Id: play.GetId(), Line: play.GetLine(), Origin: play.GetOrigin(), RunSlot: slot}
}

// isOwned reports whether the game has a profile, or is waiting to hear which.
func (g *game) isOwned() bool {
	return g.owner != nil && (!g.owner.GetFound() || g.owner.GetProfile() != nil)
}

// ownerFor returns whose save a request makes. Where profiles share their slots,
// that only labels the save, and is whoever plays first; but a run stays with
// the profile that has its ledger.
func (g *game) ownerFor(r gameRequest) *messages.Owner {
	hasLedger := g.Settings.Slots.LedgerInProfile && g.play.GetRunSlot() != ""
	if (g.Settings.Profiles.OwnSlots() || hasLedger) && g.isOwned() && g.home == r.to {
		return g.owner
	}
	return r.first
}

// reviewOwner follows a change of the first player's profile. A game that is
// nobody's, or has followed the saving user here, becomes theirs. Another
// profile's is autosaved for its owner, and its play ends; unless that owner has
// only dropped out, and those who stay are still playing it.
func (g *game) reviewOwner(c *actorContext, r gameRequest, movedUp bool) {
	if sameProfile(g.owner.GetProfile(), r.first.GetProfile()) {
		g.heir, g.ownerReplaced = nil, false
	}
	switch moved := g.home != r.to; {
	case g.play == nil || !g.Settings.Profiles.OwnSlots() || moved && !g.Settings.Users.Follow:
	case !g.isOwned() || moved:
		g.home, g.owner, g.ownerReplaced = r.to, r.first, false
	case movedUp:
		g.heir = r.first.GetProfile()
		r.envelope = envelope{Message: partingSave, Op: g.begin(c, "save the game", "")}
		g.line = slices.Insert(g.line, 0, r)
	case g.heir != nil && sameProfile(g.heir, r.first.GetProfile()):
	case g.owner.GetFound() && !sameProfile(g.owner.GetProfile(), r.first.GetProfile()):
		g.heir, g.ownerReplaced = nil, true
		r.envelope = envelope{Message: &messages.SetInPlay{}, Op: g.begin(c, "leave play", "")}
		g.line = slices.Insert(g.line, 0, r)
	}
}

func (g *game) changeLevel(c *actorContext, r gameRequest, m *messages.ChangeLevel) {
	next, err := g.moved(g.root, m)
	if err = cmp.Or(r.hookErr, err); err == nil && g.play != nil { // without a game it is a title screen
		status := g.status
		status.Move(g.level, m.GetLevel(), m.GetTravel())
		g.changeStatus(c, r, status, m.GetLevel())
		g.setRoot(c, next)
	}
	c.Finish(r.Op, errs.While(err, "going to level %q", m.GetLevel()))
}

func (g *game) setInPlay(c *actorContext, r gameRequest, inPlay bool) {
	if err := r.hookErr; err != nil {
		c.Do(func() { g.Report.SaveFailed(err) })
	}
	if g.play != nil {
		status := g.status
		status.Set(inPlay)
		g.changeStatus(c, r, status, g.level)
	}
	c.Finish(r.Op, nil)
}

// changeStatus autosaves first if the change leaves play.
func (g *game) changeStatus(c *actorContext, r gameRequest, status rules.Play, level string) {
	if !g.Settings.Lifecycle.InPlay(status, level) {
		g.saveOnParting(c, r)
	}
	g.accrue(c)
	if g.status = status; level != g.level {
		g.thumbnail = nil
	}
}

// saveOnParting autosaves the game that a request is about to take out of play.
func (g *game) saveOnParting(c *actorContext, r gameRequest) {
	if g.wants(c, r, partingSave) {
		r.Op, r.hookErr = g.begin(c, "save the game", ""), nil
		g.save(c, r, partingSave)
	}
}

// text makes words for people storable, which takes valid UTF-8.
func text(words string) string { return strings.ToValidUTF8(words, "\uFFFD") }

func (g *game) describe(m *messages.DescribeGame) {
	g.title, g.location = text(*cmp.Or(m.Title, &g.title)), text(*cmp.Or(m.Location, &g.location))
	if m.Thumbnail != nil {
		g.thumbnail = m.GetThumbnail()
	}
}

func (g *game) runEnded() bool {
	return g.play != nil && (g.play.GetInstance() == g.endedPlay || slices.Contains(g.endedRuns, g.play.GetId()))
}

func (g *game) inPlay() bool {
	return g.play != nil && !g.runEnded() && g.Settings.Lifecycle.InPlay(g.status, g.level)
}

// accrue brings the play time up to now. It precedes every change of inPlay.
func (g *game) accrue(c *actorContext) {
	now := c.Now()
	if g.inPlay() {
		g.playTime += max(0, now.Sub(g.accrued))
	}
	g.accrued = now
}
