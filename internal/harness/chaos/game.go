package chaos

import (
	"fmt"
	"maps"
	"slices"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

// game is every state that the game has been in, and where they may be saved.
type game struct {
	// trail has them in order. Its first entry stands for no game.
	trail   []state
	now     content
	shelves map[string]*shelf
	exports map[string][]content
	// endedInProfile says that some profile's own ledger may have a run's end. Another
	// profile can then play that run on, and Continue passes over it for the first.
	endedInProfile bool

	// loads counts those that have not been judged. If anything else is done to
	// the game meanwhile it is blurred, and the model learns its state afresh.
	loads   int
	blurred bool
	loaded  []func()
	// began is the state in which it was begun or loaded, and moved says that the
	// saving user has changed since.
	began       content
	moved       bool
	blocks      int
	autosaveOff bool
	// leftUnsaved says that play was turned off while that could not save the game.
	// With hooks, the game still counts as in play until the next Poll.
	leftUnsaved bool
	saved
	// savedAtChange, unless nil, is what follows once another profile is first.
	savedAtChange func()
	// playedOn, unless empty, is began as of when the first player left the others
	// playing. Until that play ends, the slots stay its owner's.
	playedOn content
	// droppedOut says that a first player has left in this process, so a game
	// whose owner the model cannot tell may be theirs.
	droppedOut bool
	// left, unless nil, is the newest save, which play has left for an older one.
	left *savepoint.SlotInfo
}

type state struct {
	sight
	// unknown matches any sight.
	unknown bool
	// chests are those of the other levels; nil if the model has lost track.
	chests map[string]int
	// person is whose storage it may be saved to, unless anywhere is set.
	person   string
	anywhere bool
	roams    bool
	run      *run
	owner    owner
	// through is the last state that a save which was asked for in this one may hold.
	through content
}

// sight is what the game shows of a state.
type sight struct {
	sim.Values
	level string
}

type run struct {
	// saved is the oldest state that may be loaded again in savedBy's storage.
	saved   content
	savedBy string
	// end, once it is secured, lets no copy load.
	end []mark
}

func newGame() game {
	return game{trail: make([]state, 1), shelves: map[string]*shelf{}, exports: map[string][]content{}}
}

func (g *game) shelf(person string) *shelf {
	if g.shelves[person] == nil {
		g.shelves[person] = newShelf()
	}
	return g.shelves[person]
}

func (g *game) enter(s state) {
	s.through = empty
	g.trail = append(g.trail, s)
	g.now = content(len(g.trail) - 1)
}

func (g *game) blur() {
	g.blurred, g.moved = true, true
	g.enter(state{unknown: true, anywhere: true, roams: true})
	g.began, g.left = g.now, nil
}

func (g *game) restart() {
	if g.loads > 0 {
		g.blur() // what was loaded may have been saved already
	}
	for _, s := range g.shelves {
		s.roaming = s.roaming || g.trail[g.now].roams
		s.restart()
	}
	*g = game{trail: g.trail, shelves: g.shelves, exports: g.exports, endedInProfile: g.endedInProfile}
}

// begin puts the game into a state, by a new game or a load for a person.
func (j *judge) begin(s state, person string, o owner) {
	setup, g := j.session.Setup(), &j.game
	s.person, s.anywhere = person, setup.Users.Follow || s.anywhere
	s.roams = s.run != nil || setup.Slots.CheckpointToCurrentSlot || setup.Lifecycle.Target == savepoint.ToCurrentSlot
	s.owner = o
	g.enter(s)
	g.began, g.left = g.now, nil
	g.saved = saved{loadedAs: g.now, changedIn: j.epoch()}
}

// beginLoad notes a call that will replace the game. The model cannot tell the
// outcomes of two such calls apart.
func (j *judge) beginLoad() {
	g := &j.game
	g.loads++
	if g.loads > 1 {
		g.blur()
	}
}

// changeGame follows a change of the game that the runtime has accepted.
func (j *judge) changeGame(change func(*state)) {
	g := &j.game
	if g.loads > 0 {
		g.blur()
	} else if g.now != empty {
		s := g.trail[g.now]
		change(&s)
		g.enter(s)
	}
}

func (j *judge) followGameUpdate(c *sim.Step, found sim.Found) {
	if refused(c) {
		return
	}
	if j.game.loads == 0 && !j.game.blurred {
		j.seeGame(sight{found.Values, j.game.trail[j.game.now].level})
	}
	j.game.changedIn = j.epoch()
	j.changeGame(func(s *state) { *s.Of(sim.Item(c.Arg("item"))) += found.Added })
}

func (j *judge) seeGame(got sight) {
	g := &j.game
	want := g.trail[g.now]
	if want.chests == nil && g.now != empty {
		want.Chests, g.trail[g.now].Chests = got.Chests, got.Chests
	}
	if g.now == empty || got != want.sight {
		j.object(fmt.Errorf("the game has %+v, and should have %+v", got, want.sight))
	}
}

func (j *judge) followGame(c *sim.Step) {
	g := &j.game
	if refused(c) && c.Verb() == "start run" && j.crashes >= fatalCrashes {
		g.blur() // after a sign-out that was given up, the run begins and only its save is refused
	}
	if refused(c) && c.Verb() != "continue" && !c.Has("slot") {
		return
	}
	switch c.Verb() {
	case "new game", "start run":
		j.followBegin(c)
	case "travel", "open level":
		g.savedAtChange = nil
		j.whenApplied(c, func() { j.changeGame(func(s *state) { s.moveTo(c.Arg("level")) }) })
	case "turn play":
		g.leftUnsaved = c.Arg("switch") == "off" && j.session.Hooked() && (g.blocks > 0 || g.autosaveOff)
		g.savedAtChange = nil
	case "block saves":
		g.blocks++
		g.savedAtChange = nil
	case "unblock saves":
		g.blocks = 0
	case "turn autosave":
		g.autosaveOff = c.Arg("switch") == "off"
		g.savedAtChange = nil
	default:
		j.followSlots(c)
	}
	j.noteRoaming()
}

func (s *state) moveTo(level string) {
	if level == s.level {
		return
	}
	if s.chests != nil {
		s.chests = maps.Clone(s.chests)
		s.chests[s.level] = s.Chests
	}
	s.level, s.Chests = level, s.chests[level]
}

func (j *judge) followBegin(c *sim.Step) {
	g := &j.game
	if refused(c) {
		return
	}
	s := state{sight: sight{level: c.Arg("level")}, chests: map[string]int{}}
	person, ownerNow := j.savingUser(), j.ownerOnceLoaded()
	if c.Has("slot") {
		s.run = &run{}
		g.shelf(person).slotToWrite(ownerNow(), c.Arg("slot"))
		g.shelf(person).roaming = true
	}
	moves := j.moves
	j.whenApplied(c, func() {
		j.begin(s, person, ownerNow())
		g.loadedAs, g.isNew = empty, true
		if g.loads > 0 || moves != j.moves {
			g.blur()
			return
		}
		g.moved = false
		if c.Has("slot") && !j.session.Hooked() {
			j.followSave(c)
		}
	})
}

// noteRoaming lets automatic saves reach the slots that the game in play can.
func (j *judge) noteRoaming() {
	g := &j.game
	s := g.shelf(j.savingUser())
	s.roaming = s.roaming || g.trail[g.now].roams
}

func (j *judge) sight() (sight, error) {
	values, err := j.session.Shown(sim.GameName)
	return sight{values, j.session.Runtime().Game().Level()}, err
}

func (j *judge) lookAtGame(atRest bool) {
	g := &j.game
	defer j.noteRoaming()
	if !atRest || g.loads > len(g.loaded) {
		return
	}
	for _, judge := range g.loaded {
		judge()
	}
	g.loads, g.loaded = 0, nil
	got, err := j.sight()
	switch {
	case err != nil && g.blurred:
		g.now = empty
	case g.blurred:
		s := state{sight: got, anywhere: true}
		if j.session.Runtime().Game().RunSlot() != "" {
			s.run = &run{}
		}
		j.begin(s, "", somebody)
	case err == nil:
		j.seeGame(got)
	case g.now != empty:
		j.object(fmt.Errorf("the game is gone: %w", err))
	}
	g.blurred = false
}

// owedGame returns what follows once the game has been saved automatically, if it is to be.
func (j *judge) owedGame() func() {
	g, setup := &j.game, j.session.Setup()
	playMayEnd := g.leftUnsaved || slices.ContainsFunc(j.open, func(w *watched) bool { return w.Verb() == "end run" })
	if playMayEnd || g.now == empty || g.loads > 0 || g.moved || g.autosaveOff || setup.Lifecycle.Client || !j.session.Runtime().Game().InPlay() ||
		!setup.OneFolder && j.savingUser() == "" || j.slotsOwner() != j.gameOwner() || !j.mustBecomeNewest() {
		return func() {}
	}
	return j.promiseGame()
}

// promiseGame returns what follows once the game, as it is now, is durable.
func (j *judge) promiseGame() func() {
	j.noteRoaming()
	g, person := &j.game, j.savingUser()
	s, now := g.shelf(person), g.now
	owner, epoch := j.gameOwner(), s.epoch
	return func() {
		switch {
		case g.endedInProfile && g.trail[now].run != nil:
			s.forgetNewest()
		case owner != somebody && epoch == s.epoch:
			s.newest[owner] = max(s.newest[owner], now)
		}
		if now == g.now {
			g.held, g.heldIn, g.mayBeNobodys = now, epoch, owner == somebody
		}
		if r := g.trail[now].run; r != nil && !j.failing && !j.session.Setup().Slots.LedgerInProfile && now > r.saved {
			r.saved, r.savedBy = now, person
		}
	}
}

// followEndRun follows the end of the run in play, and returns what to do with
// the players' versions that its rewards make.
func (j *judge) followEndRun(c *sim.Step) (rewarded func([]mark)) {
	g, setup := &j.game, j.session.Setup()
	if refused(c) {
		return func([]mark) {}
	}
	for _, s := range g.shelves {
		s.forgetNewest()
	}
	g.retry = nil
	g.endedInProfile = g.endedInProfile || setup.Slots.LedgerInProfile
	r := g.trail[g.now].run
	if r == nil || g.loads > 0 || setup.Slots.LedgerInProfile {
		return func([]mark) {}
	}
	end := newRecord(id{name: "the end of the run"}).change(sim.Gold, 1)
	r.end = append(r.end, end)
	j.onSuccess(c, func() { j.secure(end) })
	return func(players []mark) {
		if len(players) > 0 && setup.OneFolder {
			tie(end, players[0])
		}
	}
}
