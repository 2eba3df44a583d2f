package actors

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// game is the actor that owns the game in play: its level, whose it is, and when
// it is due a save. Whether it is saved, the slot writer knows.
//
// Requests are served in the order asked. The first in line may wait for a Poll
// to run its hooks, and then for the game's turn, which gives it the state
// between two Updates.
type game struct {
	*Game
	saving *store          // nil while the saving user is signed out
	first  *messages.Owner // the first local player
	// firstFound is the last profile that a first player turned out to have.
	firstFound *messages.Profile

	line []gameRequest
	// held says that the line waits for HooksRan or RunEnded.
	held bool
	// turn is set from asking for the game's turn until ending it gives that back, and root
	// is the state while the actor has it.
	turn  *Op
	root  *state.Root
	loads []*Op

	play *messages.Playthrough // nil: no game
	home *store                // where it was begun or loaded
	// owner is the profile that began or loaded it, where each has its own slots.
	// heir is a player who has become first since, because the owner has left.
	// ownerReplaced says that another profile has taken the owner's place in any other way.
	owner           *messages.Owner
	heir            *messages.Profile
	ownerReplaced   bool
	status          rules.Play
	level           string
	title, location string
	thumbnail       []byte
	playTime        time.Duration
	accrued         time.Time // up to when
	endedRuns       []uint64
	endedPlay       uint64 // the instance in which the last of them ended

	blocks      map[string]int
	autosaveOff bool
	overdue     bool // an autosave waits for the blocks to lift
	timed       *Op
}

// gameRequest is a request, with how things stood when it arrived. So nothing
// asked before a sign-out reaches the next person's storage.
type gameRequest struct {
	envelope
	to    *store
	first *messages.Owner
	// players are saved with the game, also if they leave while the request waits for Poll.
	players                       []*liveRecord
	autosaveOff, blocked, hurried bool
	allLeft                       bool
	hooksAsked                    bool
	hookErr                       error
}

// Unshare is called before each message, so that a crash can put the state back.
func (g *game) Unshare() {
	g.line, g.blocks = slices.Clone(g.line), maps.Clone(g.blocks)
	g.loads = slices.DeleteFunc(slices.Clone(g.loads), func(load *Op) bool { return !load.IsOpen() })
}

func (g *game) Receive(c *actorContext) {
	c.Do(g.publish) // first, so that whoever hears of a change can read it
	hasTurn := false
	switch m := c.Message.(type) {
	case *messages.NewGame, *messages.ChangeLevel, *messages.EndRun:
		g.admit(c, g.busy(false))
	case *messages.SaveGame:
		g.admitSave(c, m)
	case *messages.SlotRequest:
		g.admitSlotRequest(c, m)
	case *messages.SetInPlay, *messages.TakeLoad, *messages.RetrySlots:
		g.enqueue(c.Envelope)
	case *messages.DescribeGame:
		if m.GetInHook() {
			g.describe(m)
		} else {
			g.enqueue(c.Envelope)
		}

	case *messages.BlockSaves:
		g.block(c, m)
	case *messages.SetAutosave:
		g.autosaveOff = !m.GetOn()
	case *messages.AutosaveDue:
		g.restartTimer(c)
		g.autosave(c)

	case *messages.PlayersChanged:
		g.follow(c, m)
	case *messages.Owner:
		g.ownerFound(c, m)
	case *messages.Hurry:
		for i := range g.line {
			g.line[i].hurried = true
		}
		g.tellWriters(c)
	case *messages.RunRenamed:
		if g.play.GetInstance() == m.GetInstance() {
			g.play = withRunSlot(g.play, m.GetSlot())
		}
		c.Finish(c.Op, nil)

	case *messages.HooksRan:
		g.held, g.line[0].hookErr = false, c.Err()
	case *messages.RunEnded:
		if g.held = false; m.GetEnded() {
			g.accrue(c)
			g.endedRuns, g.endedPlay = append(g.endedRuns, g.play.GetId()), g.play.GetInstance()
		}
	case *messages.LedgerReverted:
		g.endedRuns = nil // an end that was lost has taken its rewards along, so that run loads again
	case *messages.TurnCame:
		g.root, hasTurn = c.Beside.root, true

	case *messages.Stopping:
		for _, r := range g.line {
			c.Finish(r.Op, c.Err())
		}
		c.Finish(g.turn, nil)
		return
	default:
		panic(unexpected(m))
	}
	g.advance(c, hasTurn)
	if hasTurn {
		c.Finish(g.turn, nil)
		g.root, g.turn = nil, nil
	}
}

func (g *game) stamp(e envelope) gameRequest {
	return gameRequest{
		envelope: e, to: g.saving, first: g.first, autosaveOff: g.autosaveOff, blocked: len(g.blocks) > 0,
		allLeft: g.first != nil && len(g.roster.Load().players) == 0,
	}
}

func (g *game) enqueue(e envelope) {
	r := g.stamp(e)
	r.players = g.roster.Load().storedPlayers()
	g.line = append(g.line, r)
}

// admit puts the request in hand in line, unless it is refused or the line is too long.
func (g *game) admit(c *actorContext, refusal error) bool {
	if refusal == nil && len(g.line) >= rules.MaxBacklog {
		refusal = errOverloaded
	}
	if refusal != nil {
		c.Finish(c.Op, refusal)
		return false
	}
	g.enqueue(c.Envelope)
	return true
}

func (g *game) admitSlotRequest(c *actorContext, m *messages.SlotRequest) {
	if read := m.GetRead(); read != nil {
		// A question waits for no Poll: its caller may be the goroutine that polls.
		r := g.stamp(c.Envelope)
		r.to = g.roster.Load().numbered(read.GetStorage())
		g.passOn(c, r, m)
	} else if g.admit(c, g.signedOut(g.saving)) && m.GetLoad() != nil {
		g.loads = append(g.loads, c.Op)
	}
}

// signedOut returns an error if a request has no storage to go to.
func (g *game) signedOut(to *store) error {
	if to == nil {
		return g.roster.Load().errNoSavingUser()
	}
	return nil
}

func (g *game) busy(travelToo bool) error {
	travels := travelToo && slices.ContainsFunc(g.line, func(r gameRequest) bool {
		change, _ := r.Message.(*messages.ChangeLevel)
		return change.GetTravel()
	})
	if len(g.loads) > 0 || travels {
		return errs.New(errs.Busy, "a load or a Travel is under way; wait for it")
	}
	return nil
}

// advance serves the line until a request has to wait.
func (g *game) advance(c *actorContext, hasTurn bool) {
	for len(g.line) > 0 && !g.held {
		r := g.line[0]
		if save, isSave := r.Message.(*messages.SaveGame); isSave && r.hookErr == nil && !g.wants(c, r, save) {
			g.line = dropFirst(g.line)
			c.Finish(r.Op, nil)
			continue
		}
		if load, isLoad := r.Message.(*messages.TakeLoad); isLoad && !r.hooksAsked && g.isOvertaken(load) {
			g.line = dropFirst(g.line)
			c.Finish(r.Op, explainSlot("loading", load.GetSlot(), errLoadOvertaken))
			continue
		}
		if hooks := g.hooksFor(r, g.play); hooks != nil && !r.hooksAsked {
			g.line[0].hooksAsked, g.held = true, true
			c.Do(func() { g.runAtPoll(hooks) })
			return
		}
		if !hasTurn && needsTurn(r) {
			g.askForTurn(c)
			return
		}
		g.line = dropFirst(g.line)
		g.serve(c, r)
	}
}

func needsTurn(r gameRequest) bool {
	switch r.Message.(type) {
	case *messages.NewGame, *messages.SaveGame, *messages.ChangeLevel, *messages.SetInPlay, *messages.TakeLoad:
		return true
	}
	return false
}

func (g *game) askForTurn(c *actorContext) {
	if g.turn != nil {
		return
	}
	turn := &Op{}
	g.turn = turn
	c.Do(func() { g.lendTurn(turn) })
}

// lendTurn gives the actor the game's turn, once that is free, until an operation ends.
func (g *Game) lendTurn(until *Op) {
	g.Borrow(func() {
		until.Then(func(error) { g.Exit() })
		g.actor.Send(pinned(g.Root(), &messages.TurnCame{}, nil))
	})
}

// runAtPoll has the next Poll run hooks, and stay until the actor has acted on them.
func (g *Game) runAtPoll(hooks func() error) {
	polled := &Op{}
	polled.Then(func(err error) {
		if err != nil {
			g.actor.Ask(&messages.HooksRan{}, polled) // no Poll will come
		}
	})
	g.Polls.Add(polled, func() error {
		g.actor.Call(envelope{Message: &messages.HooksRan{}, Op: supervisors.Ended(hooks())})
		return nil
	})
}

func (g *game) serve(c *actorContext, r gameRequest) {
	switch m := r.Message.(type) {
	case *messages.NewGame:
		g.beginGame(c, r, m)
	case *messages.TakeLoad:
		g.takeLoad(c, r, m)
	case *messages.SaveGame:
		g.save(c, r, m)
	case *messages.ChangeLevel:
		g.changeLevel(c, r, m)
	case *messages.SetInPlay:
		g.setInPlay(c, r, m.GetInPlay())
	case *messages.DescribeGame:
		g.describe(m)
	case *messages.PlayersChanged:
		g.reviewOwner(c, r, m.GetMovedUp())
	case *messages.EndRun:
		err := cmp.Or(g.signedOut(r.to), g.checkSavable(r.to, false), g.checkEndable(r.first))
		g.held = err == nil
		c.Finish(r.Op, err)
	case *messages.SlotRequest:
		g.passOn(c, r, m)
	case *messages.RetrySlots:
		var retries []*Op
		for _, slots := range g.roster.Load().allSlots() {
			retries = append(retries, c.Ask(&slots.writer, &messages.SlotJob{Request: retrySlots}, &Op{}))
		}
		c.Do(func() { r.Op.FollowExcusing(errs.SignedOut, retries...) })
	}
}

// passOn sends a request to the slot writer, saying who played first when it was asked.
func (g *game) passOn(c *actorContext, r gameRequest, m *messages.SlotRequest) {
	if err := g.signedOut(r.to); err != nil {
		c.Finish(r.Op, err)
		return
	}
	if g.heir != nil && g.inPlay() && sameProfile(g.heir, r.first.GetProfile()) {
		r.first = g.ownerFor(r) // while the owner's game goes on, a slot's name means what it meant
	}
	job := &messages.SlotJob{Request: m, Owner: r.first, Hurried: r.hurried, AllLeft: r.allLeft}
	c.Send(&r.to.slots.writer, pinned(r.Beside.root, job, r.Op))
}

// tellWriters passes the news in hand on to every slot writer.
func (g *game) tellWriters(c *actorContext) {
	for _, slots := range g.roster.Load().allSlots() {
		c.Tell(&slots.writer, c.Message)
	}
}

// ownerFound fills in a profile wherever it was awaited.
func (g *game) ownerFound(c *actorContext, found *messages.Owner) {
	// Later requests are meant for whichever profile the player has by then.
	lasting := &messages.Owner{Assignment: found.GetAssignment(), Found: true, Profile: found.GetProfile()}
	g.first, g.owner = settled(g.first, lasting), settled(g.owner, lasting)
	for i := range g.line {
		g.line[i].first = settled(g.line[i].first, found)
	}
	g.tellWriters(c)
}

// settled returns found if it is the result of owner's assignment, and else owner.
func settled(owner, found *messages.Owner) *messages.Owner {
	if owner.GetAssignment() == found.GetAssignment() {
		return found
	}
	return owner
}

// follow takes a change of the saving user or of the first player.
func (g *game) follow(c *actorContext, m *messages.PlayersChanged) {
	from, to := g.saving, g.roster.Load().numbered(m.GetStorage())
	if from != to && from != nil && from.vault.Err() == nil && (to == nil || !g.Settings.Users.Follow) {
		g.enqueue(envelope{Message: partingSave, Op: g.begin(c, "save the game", "")})
	}
	g.saving, g.first = to, m.GetFirst()
	if from != to && from != nil {
		g.noteIfPaused(c)
	}
	if found := g.first.GetProfile(); found != nil && !sameProfile(found, g.firstFound) {
		g.firstFound = found
		g.enqueue(c.Envelope)
	}
}

func sameProfile(a, b *messages.Profile) bool {
	return a.GetStorage() == b.GetStorage() && a.GetAddress().GetName() == b.GetAddress().GetName()
}

// noteIfPaused tells game and player if the saving user takes no saves of the game.
func (g *game) noteIfPaused(c *actorContext) {
	if g.saving == nil || !g.Settings.Users.Follow && g.play != nil && g.home != g.saving {
		c.Do(func() {
			g.Report.Diagnose(event.SavingPaused, "", "the saving user is signed out or has changed; the game is not saved until somebody signs in and, unless Users.Follow is set, loads a game or starts one")
			g.Report.Notify(event.NoticeSavingPaused)
		})
	}
}
