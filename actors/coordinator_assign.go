package actors

import (
	"cmp"
	"errors"
	"slices"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/messages"
)

// assignment is a request to the coordinator about profiles. Within a storage
// they are served one at a time, in the order asked; one person's slow storage
// holds up nobody else. Its storage is fixed when it arrives, so nothing asked
// before a sign-out reaches the next person.
type assignment struct {
	envelope
	number uint64
	stage  stage
	store  *store
	place  int32
	person string
	epoch  uint32
	// gameSaved, unless nil, is the autosave of the game of the profile that is being left.
	gameSaved               *Op
	profile                 *messages.Profile // that it has led to
	announced, switchFailed bool
}

type stage uint8

const (
	queued  stage = iota
	serving       // the storage's other assignments wait for it
	loading       // only the profile's load, or a later assignment, is left to wait for
)

func (co *coordinator) receiveAboutProfiles(c *actorContext) {
	switch m := c.Message.(type) {
	case *messages.LoadRecord, *messages.ResetRecord, *messages.RestoreRecord, *messages.UseProfile:
		co.assign(c, c.Envelope)
	case *messages.CreateProfile, *messages.RenameProfile, *messages.DeleteProfile, *messages.AwaitProfiles:
		place := m.(interface{ GetPlace() int32 }).GetPlace()
		co.enqueue(c, assignment{envelope: c.Envelope, place: place})
	case *messages.ProfileChosen:
		if a := co.assignment(m.GetAssignment()); a != nil {
			co.chosen(c, a, m.GetProfile())
		}
	case *messages.RecordOpened:
		if a := co.assignment(m.GetAssignment()); a != nil {
			co.opened(c, a)
		}
	case *messages.AssignmentEnded:
		if a := co.assignment(m.GetAssignment()); a != nil {
			co.announce(c, a)
			co.assignments = slices.DeleteFunc(co.assignments, func(a assignment) bool { return a.number == m.GetAssignment() })
		}
	default:
		panic(unexpected(m))
	}
}

func (co *coordinator) assignment(number uint64) *assignment {
	if i := slices.IndexFunc(co.assignments, func(a assignment) bool { return a.number == number }); i >= 0 {
		return &co.assignments[i]
	}
	return nil
}

// findAgain looks for the profile of a player whose storage has changed.
func (co *coordinator) findAgain(c *actorContext, p *player) *Op {
	op := co.begin(c, "find the profile of", p.subject())
	co.assign(c, from(p.handle, &messages.LoadRecord{}, op))
	return op
}

func (p *player) subject() string {
	if p.place == GuestPlace {
		return names.GuestKey(p.position)
	}
	return names.UserKey(int(p.place))
}

// assign puts a player's request in line. Their handle is busy until it ends.
func (co *coordinator) assign(c *actorContext, request envelope) {
	handle, op, step := request.Beside.sender, request.Op, &Op{}
	p := co.playerOf(handle)
	if p == nil {
		c.Finish(op, handle.Ended())
		return
	}
	c.Do(func() { handle.Loading(step, op) })
	a := assignment{envelope: from(handle, request.Message, step), place: p.place, epoch: p.epoch}
	// Saved now, ahead of the requests about slots that will wait for the switch.
	use, switches := request.Message.(*messages.UseProfile)
	if switches && p == &co.players[0] && p.owner.GetFound() && p.profile != nil && p.profile.GetAddress().GetName() != use.GetKey() {
		a.gameSaved = c.Ask(co.game, &messages.SaveGame{Cause: messages.Cause_CAUSE_LEAVE}, co.begin(c, "save the game", ""))
	}
	if switches {
		p.wasBehind = p != &co.players[0]
	}
	co.enqueue(c, a)
	p.owner = &messages.Owner{Assignment: co.serial}
	co.tellGame(c)
}

func (co *coordinator) enqueue(c *actorContext, a assignment) {
	co.serial++
	var err error
	a.number, a.person = co.serial, co.people[a.place].id
	if a.store = co.machine; a.place != GuestPlace || co.Settings.Profiles.KeepGuests {
		a.store, err = co.storeAt(a.place)
	}
	if err == nil && len(co.assignments) >= rules.MaxBacklog {
		err = errOverloaded
	}
	c.When(a.Op, &messages.AssignmentEnded{Assignment: a.number})
	if err != nil {
		a.stage = loading
		c.Finish(a.Op, err)
	}
	co.assignments = append(co.assignments, a)
}

// serve begins each assignment whose storage is free.
func (co *coordinator) serve(c *actorContext) {
	ahead := map[*store]*assignment{}
	for i := range co.assignments {
		a := &co.assignments[i]
		await, isQuestion := a.Message.(*messages.AwaitProfiles)
		if first := ahead[a.store]; a.stage == queued && (first == nil || isQuestion && await.GetPastHooks() && first.mayAwaitPoll()) {
			co.start(c, a)
		}
		if a.stage == serving && ahead[a.store] == nil {
			ahead[a.store] = a
		}
	}
}

// mayAwaitPoll reports whether the assignment needs a profile that is in memory,
// whose actor may be waiting for a hook.
func (a *assignment) mayAwaitPoll() bool {
	named, ok := a.Message.(interface{ GetKey() string })
	_, switches := a.Message.(*messages.UseProfile)
	return switches || ok && a.store.find(names.Local(named.GetKey())) != nil
}

// stale returns why an assignment is out of date, or nil.
func (co *coordinator) stale(a *assignment) error {
	err := a.store.vault.Err()
	if handle := a.Beside.sender; handle != nil {
		if p := co.playerOf(handle); p == nil || p.epoch != a.epoch {
			err = cmp.Or(handle.Ended(), err, errSavingUserChanged)
		}
	}
	return err
}

func (co *coordinator) start(c *actorContext, a *assignment) {
	if err := co.stale(a); err != nil {
		a.stage = loading
		c.Finish(a.Op, err)
		return
	}
	a.stage = serving
	named, op := co.finderFor(a), a.Op
	switch m := a.Message.(type) {
	case *messages.AwaitProfiles:
		a.stage = loading
		c.Finish(op, nil)
	case *messages.CreateProfile:
		c.Do(func() { named.steps.Do(op, func() error { return named.create(m.GetKey(), m.GetName()) }) })
	case *messages.RenameProfile:
		at := localProfile(m.GetKey())
		c.Do(func() {
			named.steps.Do(op, func() error { return named.visit(at, &messages.RelabelRecord{Address: at, Label: m.GetName()}) })
		})
	case *messages.DeleteProfile:
		at := localProfile(m.GetKey())
		c.Do(func() {
			named.steps.Do(op, func() error { return named.visit(at, &messages.EraseRecord{Address: at}) })
		})
	default:
		co.startForPlayer(c, a, named)
	}
}

func localProfile(key string) *messages.Address {
	return &messages.Address{Kind: messages.RecordKind_RECORD_KIND_PROFILE, Name: key}
}

func (co *coordinator) finderFor(a *assignment) profileFinder {
	return profileFinder{store: a.store, place: int(a.place), person: a.person, provider: co.provider, players: slices.Clone(co.players)}
}

func (co *coordinator) startForPlayer(c *actorContext, a *assignment, finder profileFinder) {
	handle := a.Beside.sender
	p, request := co.playerOf(handle), a.envelope
	holder, _ := handle.Holder()
	r := recordOf(holder)
	if p.profile == nil {
		r = nil // the handle is about to be cleared
	}
	use, switches := a.Message.(*messages.UseProfile)
	_, resets := a.Message.(*messages.ResetRecord)
	_, restores := a.Message.(*messages.RestoreRecord)
	switch {
	case r != nil && (!switches || r.Name == use.GetKey()):
		if switches {
			request.Message = &messages.LoadRecord{}
		}
		a.profile = p.profile
		c.Do(func() { r.send(request) })
		co.opened(c, a)
	case switches:
		gameSaved := a.gameSaved
		co.choose(c, a, func() (*messages.Address, error) { return finder.use(use, r, gameSaved) })
	case restores:
		co.fail(c, a, errs.New(errs.NotFound, "the player has no profile, and so no history; Reload or use one first"))
	case a.place == GuestPlace:
		at := localProfile(p.subject())
		at.Unstored = !co.Settings.Profiles.KeepGuests
		co.open(c, a, at)
	default:
		co.choose(c, a, func() (*messages.Address, error) { return finder.own(resets) })
	}
}

func (co *coordinator) choose(c *actorContext, a *assignment, find func() (*messages.Address, error)) {
	chosen := &messages.ProfileChosen{Assignment: a.number}
	c.Go(a.store.steps, chosen, func(*beside) (err error) {
		chosen.Profile, err = find()
		return err
	})
}

// chosen goes on with a player's assignment once the storage has been asked.
func (co *coordinator) chosen(c *actorContext, a *assignment, at *messages.Address) {
	if err := cmp.Or(co.stale(a), c.Err()); err != nil {
		co.fail(c, a, err)
		return
	}
	// A player who chooses right after joining needs no other profile loaded, or made.
	choice := slices.IndexFunc(co.assignments, func(later assignment) bool {
		_, switches := later.Message.(*messages.UseProfile)
		return switches && later.stage == queued && later.Beside.sender == a.Beside.sender && later.epoch == a.epoch
	})
	_, finds := a.Message.(*messages.LoadRecord)
	switch op, finder := a.Op, co.finderFor(a); {
	case finds && choice >= 0:
		a.stage = loading
		next := co.assignments[choice].Op
		c.Do(func() { next.Then(op.Finish) })
	case at == nil:
		co.choose(c, a, finder.provide)
	default:
		co.open(c, a, at)
	}
}

// open gives the player a profile, in place of any that they had.
func (co *coordinator) open(c *actorContext, a *assignment, at *messages.Address) {
	p, profile := co.playerOf(a.Beside.sender), &messages.Profile{Storage: a.store.id, Address: at}
	// A provider's account is taken over as by any join, but not from a neighbour.
	neighbour := co.findPlayer(func(other player) bool { return other.handle != p.handle && sameProfile(other.profile, profile) })
	if neighbour != nil && at.GetAccount() {
		co.fail(c, a, errs.New(errs.InUse, "another local player has profile %q; they must leave first", at.GetName()))
		return
	}
	use, _ := a.Message.(*messages.UseProfile)
	co.detach(c, p, use.GetDiscard())
	p.profile, a.profile, p.person = profile, profile, a.person
	c.Send(a.store.parentOf(at), from(p.handle, &messages.OpenRecord{Address: at, Epoch: p.epoch, Assignment: a.number}, a.Op))
}

// detach releases a player's profile, if they have one.
func (co *coordinator) detach(c *actorContext, p *player, discard bool) {
	if p.profile == nil {
		return
	}
	handle, op := p.handle, co.begin(c, "release", p.profile.GetAddress().GetName())
	p.profile = nil
	c.Do(func() {
		discard := discard && !isAwaitedBySlot(handle)
		holder, lastHook := handle.Detach(discard, op)
		release(handle, recordOf(holder), lastHook, discard, op)
	})
}

func (co *coordinator) opened(c *actorContext, a *assignment) {
	a.stage = loading
	// A ledger that is kept in the profile is of no use until that has loaded.
	// Nor are slots that an Erase or a Rekey has yet to reach.
	if !co.Settings.Slots.LedgerInProfile && (a.store.slots == nil || a.store.slots.holds.Load() == 0) {
		co.announce(c, a)
	}
}

// announce tells those who wait for a player's assignment which profile it has found.
func (co *coordinator) announce(c *actorContext, a *assignment) {
	if a.announced || a.Beside.sender == nil {
		return
	}
	a.announced = true
	found := &messages.Owner{Assignment: a.number, Found: true, Profile: a.profile}
	if p := co.playerOf(a.Beside.sender); p != nil {
		found.Profile = cmp.Or(a.profile, p.profile) // after a failure they have what they had
		if p.owner.GetAssignment() == a.number {
			p.owner = found
		}
	}
	if co.first.GetAssignment() == a.number {
		co.first = found
	}
	c.Tell(co.game, &messages.Owner{Assignment: a.number, Found: true, Profile: found.GetProfile(), SwitchFailed: a.switchFailed})
}

// fail ends a player's assignment that has come to no load.
func (co *coordinator) fail(c *actorContext, a *assignment, err error) {
	a.stage = loading
	if s, subject := a.store, names.UserKey(int(a.place)); co.stale(a) == nil {
		unusable := co.playerOf(a.Beside.sender).profile == nil &&
			(errors.Is(err, errs.Damaged) || errors.Is(err, errs.NewerVersion) || errors.Is(err, errs.StorageFailed))
		c.Do(func() {
			if s.Report.Loaded(s.about(event.Profile, ""), false, err); unusable {
				s.Report.Diagnose(event.RecordUnusable, s.person+"/"+subject, "%v; the player has no profile until Reload, Reset or UseProfile", err)
			}
		})
	}
	if _, switches := a.Message.(*messages.UseProfile); switches {
		co.refuseBehind(c, a)
	}
	c.Finish(a.Op, err)
}

var errSwitchFailed = errs.New(errs.Busy, "it was asked for behind a switch of profiles that failed, and would have reached the old profile")

// refuseBehind keeps what was meant for the profile of a switch that has failed
// from reaching the one that the player still has.
func (co *coordinator) refuseBehind(c *actorContext, failed *assignment) {
	failed.switchFailed = true
	co.announce(c, failed)
	for i := range co.assignments {
		a := &co.assignments[i]
		if a.stage != queued || a.Beside.sender != failed.Beside.sender {
			continue
		}
		switch a.Message.(type) {
		case *messages.UseProfile:
			return
		case *messages.ResetRecord, *messages.RestoreRecord:
			a.stage, a.switchFailed = loading, true
			co.announce(c, a)
			c.Finish(a.Op, errSwitchFailed)
		}
	}
}
