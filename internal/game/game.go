// Package game holds the game in play: its state, its level, and when it is
// saved. Its requests go to the slot writer of the saving user.
package game

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/seats"
	"github.com/savepoint-runtime/savepoint/internal/slots"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// Op is an operation.
type Op = supervisors.Op

// Game is the one game of a runtime.
type Game struct {
	holder live.Holder
	slots  *slots.Shared
	env    *seats.Env
	hooks  seats.Hooks
	// polled says that a save runs hooks, the game's or the profiles'.
	polled bool

	mu      sync.Mutex
	writers map[*seats.Home]*slots.Writer
	staged  int // requests that wait for Poll
	loads   int
	travels int
	// capturing says that the before-save hook is running.
	capturing bool

	play      *slots.Playthrough // nil: no game
	home      *seats.Home        // where it was begun or loaded
	saved     *state.Root        // as of the last whole save or load
	status    rules.Play
	title     string
	location  string
	thumbnail []byte
	playTime  time.Duration
	accrued   time.Time // up to when

	blocks      map[string]int
	autosaveOff bool
	overdue     bool // an autosave waits for the blocks to lift
	timer       platform.Timer
	timed       *Op
}

// New returns a runtime's game, before any New or load.
func New(shared *slots.Shared, hooks seats.Hooks, profilesHooked bool) *Game {
	g := &Game{
		slots: shared, env: shared.Env, hooks: hooks,
		polled:  hooks.BeforeSave != nil || profilesHooked && shared.Env.Settings.Profiles.SaveWithGame,
		writers: map[*seats.Home]*slots.Writer{}, blocks: map[string]int{},
	}
	g.holder.Realm, g.holder.Keeper, g.holder.Schema = &g.env.Realm, g, shared.Schema
	return g
}

var errNoGame = errs.New(errs.NoGame, "call New, Load or Continue first")

// Resolve implements live.Access.
func (g *Game) Resolve() (*live.Holder, error) { return &g.holder, g.env.Unreachable() }

// Err returns why the game takes no more changes, or nil.
func (g *Game) Err() error { return g.env.Err() }

// Refusal implements live.Keeper.
func (*Game) Refusal() error { return nil }

// Absence implements live.Keeper.
func (*Game) Absence() error { return errNoGame }

// Changed implements live.Keeper. The autosave timer looks for changes itself.
func (*Game) Changed(time.Time) {}

// Writer returns the slot writer of the saving user.
func (g *Game) Writer() (*slots.Writer, error) {
	home, err := g.slots.Roster.Saving()
	if err != nil {
		return nil, err
	}
	return g.writerOf(home), nil
}

func (g *Game) writerOf(home *seats.Home) *slots.Writer {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.writers[home] == nil {
		maps.DeleteFunc(g.writers, func(old *seats.Home, _ *slots.Writer) bool { return old.Vault.Err() != nil })
		g.writers[home] = g.slots.NewWriter(home)
	}
	return g.writers[home]
}

// Writers returns the slot writers of the storages still in use.
func (g *Game) Writers() (writers []*slots.Writer) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for home, w := range g.writers {
		if home.Vault.Err() == nil {
			writers = append(writers, w)
		}
	}
	return writers
}

// inLine runs a request in the order asked. run is called with the game's turn,
// and sees to it that op ends.
//
// A request with a hook waits for Poll, and so do all behind it. hook runs
// there first, and run is told its result.
func (g *Game) inLine(op *Op, hook func() error, run func(hookErr error)) {
	g.mu.Lock()
	stage := hook != nil || g.staged > 0
	if stage {
		g.staged++
	}
	g.mu.Unlock()
	if !stage {
		g.holder.After(func() { run(nil) })
		return
	}
	g.env.Hooks.Add(op, func() {
		var err error
		if hook != nil {
			err = hook()
		}
		g.holder.Enter()
		defer g.holder.Exit()
		run(err)
		g.mu.Lock()
		defer g.mu.Unlock()
		g.staged--
	})
}

// text makes words for people storable, which takes valid UTF-8.
func text(words string) string { return strings.ToValidUTF8(words, "\uFFFD") }

// label changes what saves carry: from inside the before-save hook, that save too.
func (g *Game) label(change func()) {
	locked := func(error) {
		g.mu.Lock()
		defer g.mu.Unlock()
		change()
	}
	g.mu.Lock()
	now := g.capturing
	g.mu.Unlock()
	if now {
		locked(nil)
	} else {
		g.inLine(&Op{}, nil, locked)
	}
}

// Describe changes the title or the location that later saves carry.
func (g *Game) Describe(title, location *string) {
	g.label(func() { g.title, g.location = text(*cmp.Or(title, &g.title)), text(*cmp.Or(location, &g.location)) })
}

// HoldThumbnail keeps a picture for the saves of this level.
func (g *Game) HoldThumbnail(picture []byte) { g.label(func() { g.thumbnail = picture }) }

// Status is the game at an instant.
type Status struct {
	Level, Title, Location, RunSlot string
	InPlay                          bool
	PlayTime                        time.Duration
}

// Status returns the game's status, which is zero without a game.
func (g *Game) Status() Status {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.play == nil {
		return Status{}
	}
	g.accrue()
	status := Status{Level: g.level(), Title: g.title, Location: g.location, InPlay: g.inPlay(), PlayTime: g.playTime}
	if g.play.IsRun() && !g.runEnded() {
		status.RunSlot = g.play.Slot()
	}
	return status
}

// level, runEnded, inPlay, accrue and paused need g.mu.

func (g *Game) level() string { return g.holder.Root().Level() }

func (g *Game) runEnded() bool { return g.play.IsRun() && g.slots.HasEnded(g.play.ID) }

func (g *Game) inPlay() bool {
	return g.play != nil && !g.runEnded() && g.env.Settings.Lifecycle.InPlay(g.status, g.level())
}

// accrue brings the play time up to now. It precedes every change of inPlay.
func (g *Game) accrue() {
	now := g.env.Clock.Now()
	if g.inPlay() {
		g.playTime += max(0, now.Sub(g.accrued))
	}
	g.accrued = now
}

// paused returns why the game may not be saved with w, or nil.
func (g *Game) paused(w *slots.Writer) error {
	if g.play == nil || g.home == w.Home || g.env.Settings.Users.Follow {
		return w.Home.Vault.Err()
	}
	return errs.New(errs.SignedOut, "the saving user has changed since this game was begun or loaded; load a game or start a new one")
}

// SavingMoved follows a change of the saving user. Either home may be nil.
func (g *Game) SavingMoved(from, to *seats.Home) {
	if to != nil && g.env.Settings.Users.Follow {
		g.inLine(&Op{}, nil, func(error) {
			g.mu.Lock()
			defer g.mu.Unlock()
			g.saved = nil // the new storage has none of it
		})
	} else if from != nil && from.Vault.Err() == nil {
		g.save(g.partingRequest(g.writerOf(from)))
	}
	if from != nil {
		g.noteIfPaused(to)
	}
}

// noteIfPaused tells game and player if the saving user's home, which may be
// nil, takes no saves of the game.
func (g *Game) noteIfPaused(saving *seats.Home) {
	g.mu.Lock()
	paused := saving == nil || !g.env.Settings.Users.Follow && g.play != nil && g.home != saving
	g.mu.Unlock()
	if paused {
		g.env.Report.Diagnose(event.SavingPaused, "", "the saving user is signed out or has changed; the game is not saved until somebody signs in and, unless Users.Follow is set, loads a game or starts one")
		g.env.Report.Notify(event.NoticeSavingPaused)
	}
}

// Stop leaves no timer behind.
func (g *Game) Stop() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.timer != nil {
		g.timer.Stop()
	}
}

// Holds reports whether all the parts are the game's.
func (g *Game) Holds(parts []state.Definition) bool {
	return !slices.ContainsFunc(parts, func(part state.Definition) bool { return !g.slots.Schema.Layout.Has(part) })
}
