package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing/synctest"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
)

// ErrHookFailed is the error of a hook that "fail hook" has struck.
var ErrHookFailed = errors.New("the scenario made this hook fail")

// The kinds of hook.
const (
	BeforeSave = "before-save"
	AfterLoad  = "after-load"
)

// objects is what one process of a game with hooks keeps outside the runtime:
// every item of the game, and of each player and world.
type objects struct {
	// runtime is set once it is open, and only if it has hooks.
	runtime *savepoint.Runtime
	// leaving has the operations that take a holder's objects away or replace
	// them. A game shows a loading screen meanwhile, so they do not change.
	leaving map[holder][]*savepoint.Op

	// mu guards the rest, since Flush, Report and Close run their hooks on
	// goroutines of their own.
	mu     sync.Mutex
	values map[holder]Values
	// blocked counts those three calls while they run. A real game's goroutine
	// would be inside the call, so it can neither poll nor touch its objects.
	blocked int
	// calls counts the hooks that have run.
	calls   int
	failing map[string]*window
	// refusals counts the before-save hooks that have failed.
	refusals int
	// ran has the commands whose function has run at a Poll, for TakeRun.
	ran []*Step
}

func newObjects() *objects {
	return &objects{
		leaving: map[holder][]*savepoint.Op{}, values: map[holder]Values{},
		failing: map[string]*window{BeforeSave: {}, AfterLoad: {}},
	}
}

func (o *objects) locked(use func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	use()
}

// hooks returns the hooks. Those of the game keep its objects under a nil holder.
func (o *objects) hooks() savepoint.Hooks {
	return savepoint.Hooks{
		BeforeGameSave:    func(s *savepoint.State, _ event.Cause) error { return o.copyIn(nil, s, nil) },
		AfterGameLoad:     func(s *savepoint.State, _ string) error { return o.copyOut(nil, s) },
		BeforeProfileSave: func(p *savepoint.Player, s *savepoint.State, _ event.Cause) error { return o.copyIn(p, s, p.Done()) },
		AfterProfileLoad:  func(p *savepoint.Player, s *savepoint.State) error { return o.copyOut(p, s) },
		BeforeWorldSave:   func(w *savepoint.World, s *savepoint.State, _ event.Cause) error { return o.copyIn(w, s, w.Done()) },
		AfterWorldLoad:    func(w *savepoint.World, s *savepoint.State) error { return o.copyOut(w, s) },
	}
}

func (o *objects) copyIn(h holder, s *savepoint.State, done <-chan struct{}) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.calls++
	if isClosed(done) {
		return nil // the game has dropped these objects, as the manual tells it to
	}
	if o.failing[BeforeSave].strikes() {
		o.refusals++
		return ErrHookFailed
	}
	return write(s, h == nil, o.values[h])
}

func (o *objects) copyOut(h holder, s *savepoint.State) (err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.calls++
	// A player or world fails only its first load. Later calls also follow letters
	// and trades, and a game that refuses to see those has lost them itself.
	_, loaded := o.values[h]
	if (h == nil || !loaded) && o.failing[AfterLoad].strikes() {
		return ErrHookFailed
	}
	o.values[h], err = read(s, h == nil)
	return err
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func isOpen(op *savepoint.Op) bool {
	select {
	case <-op.Done():
		return false
	default:
		return true
	}
}

// keyOfObjects returns the key under which a holder's objects are kept.
func keyOfObjects(h holder) holder {
	if _, isGame := h.(*savepoint.Game); isGame {
		return nil
	}
	return h
}

// replacing notes that op ends or replaces a holder's objects, and returns it.
func (s *Session) replacing(h holder, op *savepoint.Op) *savepoint.Op {
	h = keyOfObjects(h)
	s.objects.leaving[h] = append(s.objects.leaving[h], op)
	return op
}

// Hooked reports whether the running game has hooks.
func (s *Session) Hooked() bool { return s.objects.runtime != nil }

// Shown returns what the game would draw of a holder: its own objects if it has
// hooks, or else the holder's state.
func (s *Session) Shown(name string) (Values, error) {
	values, err := s.Values(name)
	if err != nil || !s.Hooked() || name == SettingsName {
		return values, err
	}
	h, err := s.holder(name)
	s.objects.locked(func() {
		values = s.objects.values[keyOfObjects(h)]
		if s.objects.blocked > 0 {
			err = fmt.Errorf("%w: the game's goroutine is inside Flush, Report or Close", savepoint.ErrBusy)
		}
	})
	return values, err
}

// playable returns a holder's objects, if the game may change them now.
func (s *Session) playable(name string) (Values, error) {
	values, err := s.Shown(name)
	if err != nil {
		return values, err
	}
	if !s.Hooked() || name == SettingsName {
		return values, fmt.Errorf(`%w: %s has no objects; "set hooks on" gives them to the game, players and worlds`, savepoint.ErrInvalidInput, name)
	}
	h, err := s.holder(name)
	if slices.ContainsFunc(s.objects.leaving[keyOfObjects(h)], isOpen) {
		err = fmt.Errorf("%w: the objects of %s are about to go", savepoint.ErrBusy, name)
	}
	return values, err
}

func (s *Session) carry(c *Step) error {
	name := cmp.Or(c.Arg("holder"), GameName)
	values, err := s.playable(name)
	if err != nil {
		return err
	}
	found, item := Found{Holder: name, Values: values, Added: c.Int("amount")}, Item(c.Arg("item"))
	*values.Of(item) += found.Added
	if err := checkSize(item, *values.Of(item)); err != nil {
		return err
	}
	c.Found = append(c.Found, found)
	h, err := s.holder(name)
	s.objects.locked(func() { s.objects.values[keyOfObjects(h)] = values })
	return err
}

// noteRun tells TakeRun that a command's function has run.
func (o *objects) noteRun(c *Step) {
	if o.runtime != nil {
		o.locked(func() { o.ran = append(o.ran, c) })
	}
}

// TakeRun returns the commands whose function has run since the last call, in
// order. With hooks, that of a trade or a reward runs at a later Poll, and only
// then does the command have its Found.
func (s *Session) TakeRun() (ran []*Step) {
	s.objects.locked(func() { ran, s.objects.ran = s.objects.ran, nil })
	return ran
}

// HookFailures returns how many failures of hooks have yet to strike, and how
// many before-save hooks of this process have failed.
func (s *Session) HookFailures() (due, refusals int) {
	o := s.objects
	o.locked(func() { due, refusals = o.failing[BeforeSave].times+o.failing[AfterLoad].times, o.refusals })
	return due, refusals
}

// blocking is aside for a call that runs hooks by itself.
func (s *Session) blocking(call func(context.Context) error) *savepoint.Op {
	o := s.objects
	o.locked(func() { o.blocked++ })
	return s.aside(func(ctx context.Context) error {
		defer o.locked(func() { o.blocked-- })
		return call(ctx)
	})
}

// poll calls Poll once, if the game can, and reports whether a hook ran.
func (o *objects) poll() (ran bool) {
	var before, blocked int
	o.locked(func() { before, blocked = o.calls, o.blocked })
	if o.runtime == nil || blocked > 0 {
		return false
	}
	o.runtime.Poll()
	o.locked(func() { ran = o.calls > before })
	return ran
}

// pollToRest polls until no hook is due. A Poll may move work along without
// running a hook, so one quiet Poll does not show that.
func (s *Session) pollToRest() {
	const enough = 3
	for quiet := 0; quiet < enough; quiet++ {
		synctest.Wait()
		if s.objects.poll() {
			quiet = 0
		}
	}
	synctest.Wait()
	s.objects.locked(func() { s.polled = s.objects.blocked == 0 })
}

// passPolling is pass for a game that polls meanwhile. Its frames grow longer,
// so that a long wait takes few of them.
func (s *Session) passPolling(d time.Duration, done, stopped <-chan struct{}) {
	end := time.Now().Add(d)
	for frame := time.Millisecond; ; frame = min(2*frame, time.Second) {
		s.pollToRest()
		if isClosed(done) || isClosed(stopped) || time.Until(end) <= 0 {
			return
		}
		s.pass(min(frame, time.Until(end)), done, stopped)
	}
}

var hookForms = []Form{
	{Usage: "carry <amount> <item> [for <holder>]", Help: "Adds to the own objects of the game, a player or a world, with no `Update`",
		run: instant((*Session).carry)},
	{Usage: "expect <amount> <item> carried [by <holder>]", Help: "What those objects have",
		run: instant(func(s *Session, c *Step) error {
			h, err := s.holder(cmp.Or(c.Arg("holder"), GameName))
			var values Values
			s.objects.locked(func() { values = s.objects.values[keyOfObjects(h)] })
			return same(*values.Of(Item(c.Arg("item"))), err, c.Int("amount"))
		})},
	{Usage: "poll", Help: "Calls `Poll` once",
		run: plain(func(s *Session, _ *Step) { s.objects.poll() })},
	{Usage: "fail hook <hook> [after <calls> calls] [<times> times]", Help: "Has a `before-save` or `after-load` hook return an error; of a player's or world's loads, only the first can fail",
		run: plain(func(s *Session, c *Step) {
			s.objects.locked(func() { *s.objects.failing[c.Arg("hook")] = window{c.Int("calls"), max(c.Int("times"), 1)} })
		})},
}
