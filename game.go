package savepoint

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/actors"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/schema"
	"github.com/savepoint-runtime/savepoint/messages"
)

// Game is the state that goes into save slots, and can be rewound by loading one.
// Until New or a load, using it gives [ErrNoGame].
type Game struct {
	game   *actors.Game
	schema *schema.Schema
}

// Game returns the runtime's one game.
func (rt *Runtime) Game() *Game { return &rt.game }

// Update runs fn as a transaction: if it returns an error or panics, nothing
// changes. It never waits for the storage.
func (g *Game) Update(fn func(*State) error) error {
	if err := g.game.Err(); err != nil {
		return err
	}
	return update(g.game, fn)
}

// View runs fn on a read-only snapshot of the state. It never waits.
func (g *Game) View(fn func(*State) error) error { return view(g.game, fn) }

// New begins a playthrough from the defaults, in a level. A run in play is
// autosaved first; any other game's unsaved changes are dropped.
func (g *Game) New(level string) *Op {
	return g.ask("begin a game", "", &messages.NewGame{Level: level}, actors.CheckLevel(level))
}

func (g *Game) ask(verb, subject string, request proto.Message, fault error) *Op {
	return asOp(g.game.Ask(verb, subject, request, fault))
}

// Continue loads the newest save, passing over ended runs. With none it is
// [ErrNotFound]. Under named or provider keys it takes the first player's. It takes
// an import only if that is the current slot, or there is no other save.
func (g *Game) Continue() *Op { return asOp(g.game.Load("", nil, nil)) }

// Load replaces the whole game with a slot's, or changes nothing. Level then
// gives the level to open. Saves asked for meanwhile are [ErrBusy].
func (g *Game) Load(slot string) *Op { return asOp(g.game.Load(slot, nil, rules.CheckSlot(slot))) }

// LoadParts replaces only some parts of the game with a slot's.
func (g *Game) LoadParts(slot string, parts ...Definition) *Op {
	names, err := g.namesOf(parts)
	return asOp(g.game.Load(slot, names, cmp.Or(rules.CheckSlot(slot), err)))
}

func (g *Game) namesOf(parts Schema) (names []string, err error) {
	definitions, err := parts.definitions()
	for _, part := range definitions {
		if g.game.Has(part) {
			names = append(names, part.Name())
		}
	}
	if err == nil && (len(parts) == 0 || len(names) < len(parts)) {
		err = errs.New(errs.InvalidInput, "name one or more parts, all from Config.Game")
	}
	return names, err
}

// SaveOption is an option of a slot save.
type SaveOption func(*saveOptions)

type saveOptions struct{ *messages.SaveGame }

// WithTitle gives this save a title other than the game's.
func WithTitle(title string) SaveOption { return func(o *saveOptions) { o.Title = &title } }

// WithTags adds the game's own words to what a list shows of this save.
func WithTags(tags map[string]string) SaveOption {
	return func(o *saveOptions) { o.Tags = maps.Clone(tags) }
}

// WithThumbnail gives this save a picture, in any format.
func WithThumbnail(picture []byte) SaveOption {
	return func(o *saveOptions) { o.Thumbnail = slices.Clone(picture) }
}

func saveTo(slot string) *messages.SaveGame {
	return &messages.SaveGame{Target: messages.Target_TARGET_NAMED_SLOT, Slot: slot, Cause: messages.Cause_CAUSE_REQUEST}
}

func (g *Game) save(save *messages.SaveGame, opts []SaveOption, fault error) *Op {
	for _, apply := range opts {
		apply(&saveOptions{save})
	}
	return g.ask("save the game", save.GetSlot(), save, fault)
}

// Save saves the game as it is now, with the local players' profiles, into a
// slot of 1 to 128 characters. Names that differ only in case are one slot. In
// a run it goes to the run's slot. If the Op ends with nil, the save survives a
// power cut; after a storage error it is tried again.
func (g *Game) Save(slot string, opts ...SaveOption) *Op {
	return g.save(saveTo(slot), opts, rules.CheckOwnSlot(slot))
}

// SlotOwners holds the keys of the profiles whose slots a name refers to. A key
// is "" where profiles share their slots, and while there is no such profile.
type SlotOwners struct {
	// Save is for Save and SaveParts. It is the game's owner.
	Save string
	// Load is for Continue, Load, Delete and all other calls. It is the first
	// player, or the game's owner while they have only dropped out and play goes on.
	Load string
}

// SlotOwners says whose slots to list on a save screen and on a load screen.
// It waits for a first player who is still looking for their profile.
func (g *Game) SlotOwners(ctx context.Context) (SlotOwners, error) {
	return actors.Read(ctx, g.game, true, nil, func(w *actors.SlotWork) (SlotOwners, error) {
		save, err := w.SavesFor()
		return SlotOwners{Save: save, Load: w.AskedFor()}, err
	})
}

// WouldOverwrite reports whether the game's owner has a slot of a name, which
// Save would replace unless a run is in play. A list cannot tell that, since
// names that differ only in case or Unicode normalisation are one slot.
func (g *Game) WouldOverwrite(ctx context.Context, slot string) (bool, error) {
	return actors.Read(ctx, g.game, true, rules.CheckOwnSlot(slot), func(w *actors.SlotWork) (bool, error) {
		return w.WouldOverwrite(ctx, slot)
	})
}

// SaveParts saves only some parts into a slot, and leaves the rest of it as it is.
func (g *Game) SaveParts(slot string, parts ...Definition) *Op {
	save := saveTo(slot)
	var err error
	save.Parts, err = g.namesOf(parts)
	return g.save(save, nil, cmp.Or(err, rules.CheckOwnSlot(slot)))
}

// Checkpoint saves the game into the checkpoint slot.
func (g *Game) Checkpoint(opts ...SaveOption) *Op {
	save := &messages.SaveGame{Target: messages.Target_TARGET_CHECKPOINT_SLOT, Cause: messages.Cause_CAUSE_CHECKPOINT}
	if g.game.Settings.Slots.CheckpointToCurrent {
		save.Target = messages.Target_TARGET_CURRENT_SLOT
	}
	return g.save(save, opts, nil)
}

// BlockSaves refuses saves and checkpoints with [ErrBlocked], and puts off timed
// autosaves, until release is called. The name appears in those errors.
func (g *Game) BlockSaves(name string) (release func()) {
	g.game.Tell(&messages.BlockSaves{Name: name})
	return sync.OnceFunc(func() { g.game.Tell(&messages.BlockSaves{Name: name, Release: true}) })
}

// SetAutosave stops or starts the game's timed and lifecycle saves. Profiles
// save themselves regardless.
func (g *Game) SetAutosave(on bool) { g.game.Tell(&messages.SetAutosave{On: on}) }

// Travel moves to a level, with play going on.
func (g *Game) Travel(level string) *Op { return g.changeLevel(level, true) }

// OpenLevel changes the level where [Game.Travel] does not fit, as for a title
// screen. If that ends play, unsaved changes are autosaved first.
func (g *Game) OpenLevel(level string) *Op { return g.changeLevel(level, false) }

func (g *Game) changeLevel(level string, travel bool) *Op {
	return g.ask("go to level", level, &messages.ChangeLevel{Level: level, Travel: travel}, actors.CheckLevel(level))
}

// Level returns the level that the game is in.
func (g *Game) Level() string { return g.game.Status().Level }

// InPlay reports whether the game is in play. Only then is it saved
// automatically, and does its play time grow.
func (g *Game) InPlay() bool { return g.game.Status().InPlay }

// SetInPlay says whether the game is in play. With false it autosaves unsaved
// changes, and the game is then out of play until the next level.
func (g *Game) SetInPlay(inPlay bool) {
	g.ask("leave or resume play", "", &messages.SetInPlay{InPlay: inPlay}, nil)
}

// PlayTime returns the time spent in play, across loads.
func (g *Game) PlayTime() time.Duration { return g.game.PlayTime() }

// SetTitle sets the title that this playthrough's saves carry.
func (g *Game) SetTitle(title string) { g.game.Describe(&messages.DescribeGame{Title: &title}) }

// SetLocation sets a name for where the player is, which saves carry.
func (g *Game) SetLocation(location string) {
	g.game.Describe(&messages.DescribeGame{Location: &location})
}

// HoldThumbnail keeps a picture for the saves that are given none, until the
// level changes.
func (g *Game) HoldThumbnail(picture []byte) {
	g.game.Describe(&messages.DescribeGame{Thumbnail: append([]byte{}, picture...)})
}

// ThumbnailWanted gives timed autosaves and checkpoints a fresh picture. Call it
// once a frame. It returns nil unless such a save is waiting for a picture; then
// call give, from any goroutine. The save waits half a second at most. In a game
// that never calls ThumbnailWanted, no save waits.
func (g *Game) ThumbnailWanted() (give func(picture []byte)) { return g.game.ThumbnailWanted() }

// StartRun begins a new game that is bound to one slot, and saves it. Every
// save of it goes there, and no older copy of it loads again.
func (g *Game) StartRun(slot, level string) *Op {
	return g.ask("begin a game", slot, &messages.NewGame{Level: level, RunSlot: slot}, cmp.Or(rules.CheckOwnSlot(slot), actors.CheckLevel(level)))
}

// RunSlot returns the slot of the run in play, or "".
func (g *Game) RunSlot() string { return g.game.Status().RunSlot }

// EndRun ends the run: from now on every copy of it is [ErrRunEnded]. The end is
// committed with the local players' profiles.
//
// rewards, unless nil, runs first as an Update of the game, and so does not
// nest in another. What it gives the players, through With, comes exactly once.
// If it fails, the run goes on.
//
// Where profiles have their own slots, it is [ErrInvalidInput] once the first player
// has another profile than the run's, unless its owner has only dropped out.
func (g *Game) EndRun(rewards func(*State) error) *Op { return asOp(g.game.EndRun(onScope(rewards))) }
