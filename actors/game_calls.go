package actors

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// Game is the game as its callers see it: its state, what its actor publishes,
// and the calls that send that actor a request.
type Game struct {
	live.Holder
	*host
	plan   *GamePlan
	roster *atomic.Pointer[roster]
	actor  ref

	published atomic.Pointer[Status]
	capturing atomic.Bool // the before-save hook is running
	camera    camera
}

func newGame(h *host, plan *GamePlan, roster *atomic.Pointer[roster]) *Game {
	g := &Game{host: h, plan: plan, roster: roster}
	g.Holder.Shared, g.Keeper, g.Schema = &h.Shared, g, &plan.Schema
	g.published.Store(&Status{})
	return g
}

// Status is what the game actor publishes. It is zero without a game.
type Status struct {
	Level, RunSlot string
	InPlay         bool

	playTime  time.Duration
	accrued   time.Time
	play      *messages.Playthrough
	owner     *messages.Owner
	saving    *store
	endedRuns []uint64
}

func (g *game) publish() {
	status := &Status{
		Level: g.level, InPlay: g.inPlay(), playTime: g.playTime, accrued: g.accrued,
		play: g.play, owner: g.ownerFor(g.stamp(envelope{})), saving: g.saving, endedRuns: g.endedRuns,
	}
	if !g.runEnded() && (status.InPlay || !g.ownerReplaced) {
		status.RunSlot = g.play.GetRunSlot()
	}
	g.published.Store(status)
}

// Status returns the game's status.
func (g *Game) Status() *Status { return g.published.Load() }

// PlayTime returns the time spent in play.
func (g *Game) PlayTime() time.Duration {
	status := g.Status()
	if !status.InPlay {
		return status.playTime
	}
	return status.playTime + max(0, g.Clock.Now().Sub(status.accrued))
}

// Resolve implements live.Access.
func (g *Game) Resolve() (*live.Holder, error) { return &g.Holder, g.Unreachable() }

// Refusal implements live.Keeper.
func (*Game) Refusal() error { return nil }

// Absence implements live.Keeper.
func (*Game) Absence() error { return errNoGame }

// Changed implements live.Keeper. The slot writer looks for changes when a save is due.
func (*Game) Changed(live.Uptime) {}

// Has reports whether a part is one of the game's.
func (g *Game) Has(part state.Definition) bool { return g.plan.Layout.Has(part) }

// CheckLevel refuses a bad name for a level.
func CheckLevel(level string) error {
	if len(level) > rules.MaxLevelName || !utf8.ValidString(level) {
		return errs.New(errs.InvalidInput, "a level's name is UTF-8 of at most %d bytes; %.40q is not", rules.MaxLevelName, level)
	}
	return nil
}

// Ask sends the game actor a request, unless fault is set.
func (g *Game) Ask(verb, subject string, request proto.Message, fault error) *Op {
	if err := cmp.Or(g.Err(), fault, g.admit()); err != nil {
		return supervisors.Ended(err)
	}
	op := g.requests.Begin(verb, subject)
	g.actor.Call(envelope{Message: request, Op: op})
	return op
}

// Tell sends the game actor a message that has no answer.
func (g *Game) Tell(message proto.Message) { g.actor.Call(envelope{Message: message}) }

// Describe changes what later saves carry: from inside the before-save hook, that save too.
func (g *Game) Describe(m *messages.DescribeGame) {
	m.InHook = g.capturing.Load()
	g.Tell(m)
}

// Load loads a slot, or with no name the newest. With parts it loads only those.
func (g *Game) Load(slot string, parts []string, fault error) *Op {
	load := &messages.LoadSlot{Slot: slot, Parts: parts, AwaitsPoll: g.hasHooks()}
	return g.Ask("load the game", slot, &messages.SlotRequest{Action: &messages.SlotRequest_Load{Load: load}}, fault)
}

func (g *Game) hasHooks() bool {
	return g.plan.Hooks.BeforeSave != nil || g.plan.Hooks.AfterLoad != nil || g.plan.PlayersCapture
}

var errAwaitsPoll = errs.New(errs.Busy, "the first player's profile waits for a hook; call Poll or Flush, then ask again")

// Read answers a question about the saving user's slots on the caller's
// goroutine, once all that was asked before has ended. Nothing changes them
// meanwhile. A question about the first player's own slots needs the owner.
func Read[T any](ctx context.Context, g *Game, needsOwner bool, fault error, answer func(*SlotWork) (T, error)) (none T, err error) {
	s, signedOut := g.roster.Load().storeAt(GuestPlace)
	if err := cmp.Or(g.Err(), fault, signedOut, g.admit()); err != nil {
		return none, err
	}
	op, granted, answered := g.requests.Begin("read the slots", ""), &Op{}, supervisors.Named("read the slots", "")
	granted.Then(answered.Finish)
	// Also if the caller has stopped waiting: the writer waits to have its slots back.
	defer granted.Then(func(err error) {
		if err == nil {
			s.slots.writer.Tell(&messages.SlotsReturned{})
		}
		op.Finish(nil)
	})
	needsOwner = needsOwner && g.Settings.Profiles.OwnSlots()
	if players := g.roster.Load().players; g.Settings.Slots.LedgerInProfile && len(players) > 0 {
		// Once the ledger has loaded, the writer is about to hear whose it is.
		_, loading := players[0].handle.Resolve()
		needsOwner = needsOwner || loading == nil
	}
	read := &messages.ReadSlots{Storage: s.id, NeedsOwner: needsOwner}
	g.actor.Ask(&messages.SlotRequest{Action: &messages.SlotRequest_Read{Read: read}}, granted)
	if g.roster.Load().searching {
		// A switch of profiles waits for Poll, and the caller may be who polls.
		defer g.Clock.AfterFunc(rules.PollMissingAfter, func() {
			select {
			case <-g.Polls.Waiting():
				if g.roster.Load().searching {
					answered.Finish(errAwaitsPoll)
				}
			default:
			}
		}).Stop()
	}
	if err := cmp.Or(answered.Wait(ctx), context.Cause(ctx)); err != nil {
		return none, err
	}
	return answer(s.slots.lent.Load())
}

// AskedFor returns the key of the profile whose slots the names in a question or a load refer to.
func (w *SlotWork) AskedFor() string { return w.ownerKey(w.owner) }

// SavesFor returns the key of the profile whose slots a save would write.
func (w *SlotWork) SavesFor() (string, error) {
	status := w.game.Status()
	owner := w.moved.follow(status.owner, status.play)
	if owner != nil && !owner.GetFound() && w.Settings.Profiles.OwnSlots() {
		return "", errs.New(errs.Busy, "the game's owner has no profile yet; wait for their Loaded, then ask again")
	}
	return w.ownerKey(owner), nil
}

// WouldOverwrite reports whether a save to a name would find a slot there.
func (w *SlotWork) WouldOverwrite(ctx context.Context, slot string) (bool, error) {
	owner, err := w.SavesFor()
	if err != nil {
		return false, err
	}
	key, err := w.locate(slot, owner, toSave)
	taken := false
	if err == nil {
		taken, err = w.vault.Exists(ctx, key)
	}
	return taken, explainSlot("looking for", slot, err)
}
