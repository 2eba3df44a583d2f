// Package menu is the logic of a game's save screens: slots, profiles, the saving
// indicator, notices, and the choice in a sync conflict. It draws nothing, reads
// no device and never blocks. Package saveui shows it with Ebitengine.
//
// Use it from the game's goroutine only.
package menu

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/platform"
)

// Menus is a runtime, and the stack of screens that are open on it.
type Menus struct {
	// Runtime is nil until the saves have opened.
	*savepoint.Runtime

	config    savepoint.Config
	translate func(string) string
	host      *host
	events    <-chan event.Event
	stack     []*Screen
	// waits holds a function for each call under way, which reports when it has ended.
	waits []func() bool
	status
	conflictDue bool
	putOff      []string // the sides of a conflict that the player has seen and not settled
	quitting    bool
	done        bool
}

// Open begins to open the saves, and returns at once. A later Update calls start,
// once they are open and the player has seen any conflict. Until then a failure,
// such as a second tab's, is a screen that offers to try again.
//
// translate, unless nil, gets each English text or format, and returns the one to use.
func Open(config savepoint.Config, translate func(english string) string, start func(*Menus)) *Menus {
	if translate == nil {
		translate = func(english string) string { return english }
	}
	m := &Menus{config: config, translate: translate, host: &host{next: config.Lifecycle.Source}}
	m.config.Lifecycle.Source = m.host
	m.open(start)
	return m
}

func (m *Menus) open(start func(*Menus)) {
	m.Hide()
	opening := func(ctx context.Context) (*savepoint.Runtime, error) { return savepoint.Open(ctx, m.config) }
	ask(m, opening, func(rt *savepoint.Runtime, err error) {
		if err != nil {
			screen := m.Show(m.say("The saves cannot be opened"), m.button("Try again", func() { m.open(start) }))
			screen.Back, screen.Problem = nil, m.explain(err)
			if errors.Is(err, savepoint.ErrInUse) {
				screen.Problem = m.say("The game is already open in another tab or window. Close that one first.")
			}
			return
		}
		m.Runtime = rt
		m.events, _ = rt.Events() // Close ends the subscription
		m.offerConflict(func() { start(m) })
	})
}

// host gets hold of the runtime's Listener. Unlike Runtime.Report, that runs no
// hooks, so a moment can wait on another goroutine while the frames go on.
type host struct {
	next     platform.Source
	listener platform.Listener
}

func (h *host) Watch(listener platform.Listener) (stop func()) {
	h.listener = listener
	if h.next == nil {
		return func() {}
	}
	return h.next.Watch(listener)
}

// Update is one frame: it runs the hooks that are due, takes in events and
// results, and gives the input to the top screen.
func (m *Menus) Update(in Input) {
	// Input is meant for what the player saw, and not for a screen that opens now.
	seen := m.Top()
	listening := seen != nil && (!m.Waiting() || seen.urgent)
	if m.Runtime != nil {
		m.Poll()
		for len(m.events) > 0 {
			m.hear(<-m.events)
		}
	}
	waits := m.waits
	m.waits = nil
	waits = slices.DeleteFunc(waits, func(ended func() bool) bool { return ended() })
	m.waits = append(waits, m.waits...)

	if listening && seen == m.Top() {
		seen.obey(in)
	}
	// A conflict waits for a menu: in the midst of play, a stray press could settle it.
	if m.conflictDue && m.Top() != nil && !m.Waiting() {
		m.offerConflict(func() {})
	}
}

// Top returns the screen to draw, or nil.
func (m *Menus) Top() *Screen {
	if len(m.stack) == 0 {
		return nil
	}
	return m.stack[len(m.stack)-1]
}

// Waiting reports whether the screens wait for the storage. They take no input meanwhile.
func (m *Menus) Waiting() bool { return len(m.waits) > 0 }

// Paused reports whether the game should stand still, for a screen or a wait.
func (m *Menus) Paused() bool { return m.Top() != nil || m.Waiting() }

// Show opens a menu of the game's own, over any other. Backing out closes it.
func (m *Menus) Show(title string, buttons ...Button) *Screen {
	screen := &Screen{Title: Plain(title)}
	screen.Back = func() { m.remove(screen) }
	for _, button := range buttons {
		button.Label = Plain(button.Label)
		screen.Rows = append(screen.Rows, Row{Buttons: []Button{button}})
	}
	m.stack = append(m.stack, screen)
	return screen
}

func (m *Menus) remove(screen *Screen) {
	m.stack = slices.DeleteFunc(m.stack, func(open *Screen) bool { return open == screen })
}

// Hide closes all the screens, so that play goes on.
func (m *Menus) Hide() { m.stack = nil }

// Await pauses until op ends. Then it calls then, or else tells the player why op failed.
func (m *Menus) Await(op *savepoint.Op, then func()) {
	m.await(op, func(err error) {
		if m.succeeded(err) {
			then()
		}
	})
}

func (m *Menus) await(op *savepoint.Op, then func(error)) {
	m.when(op.Done(), func() { then(op.Err()) })
}

func ask[T any](m *Menus, question func(context.Context) (T, error), then func(T, error)) {
	answer := savepoint.Ask(context.Background(), question)
	m.when(answer.Done(), func() { then(answer.Result()) })
}

func (m *Menus) when(done <-chan struct{}, then func()) {
	m.waits = append(m.waits, func() bool {
		select {
		case <-done:
			then()
			return true
		default:
			return false
		}
	})
}

// succeeded reports whether err is nil, and otherwise shows it.
func (m *Menus) succeeded(err error) bool {
	if err == nil {
		return true
	}
	if m.Top() == nil {
		m.Show(m.say("That did not work"), m.button("OK", m.Hide))
	}
	m.Top().Problem = m.explain(err)
	return false
}

// SetFocused tells the runtime that the window has lost the focus, or has it again.
func (m *Menus) SetFocused(focused bool) {
	if m.Runtime == nil {
		return
	}
	moment := platform.FocusLost
	if focused {
		moment = platform.Foreground
	}
	// A save that fails raises a notice, so nobody needs the result.
	go func() { _ = m.host.listener.Moment(context.Background(), moment) }()
}

// Quit saves all that has changed, and then makes Done true. If that save fails,
// the player chooses whether to try again, quit all the same, or stay.
func (m *Menus) Quit() {
	if m.Runtime == nil {
		m.done = true
		return
	}
	if m.quitting {
		return
	}
	m.quitting = true
	save := func(ctx context.Context) (struct{}, error) {
		return struct{}{}, m.host.listener.Moment(ctx, platform.Quit)
	}
	ask(m, save, func(_ struct{}, err error) {
		m.quitting, m.done = false, err == nil
		if err != nil {
			screen := m.question(m.say("Your progress is not saved"), "",
				m.button("Try again", m.Quit),
				m.button("Quit anyway", func() { m.done = true }),
			)
			screen.Problem, screen.urgent = m.explain(err), true
		}
	})
}

// Done reports whether the game should end now, and Close the runtime.
func (m *Menus) Done() bool { return m.done }

// say translates a format and fills it in. Players' text is only ever an argument.
func (m *Menus) say(format string, args ...any) string {
	return Plain(fmt.Sprintf(m.translate(format), args...))
}

func (m *Menus) button(english string, do func()) Button {
	return Button{m.translate(english), do}
}

var explanations = []struct {
	err  error
	text string
}{
	{savepoint.ErrLowStorage, "There is no room to save. Delete a save, or free some space."},
	{savepoint.ErrStorageFailed, "The storage could not be read or written."},
	{savepoint.ErrDamaged, "This save is damaged."},
	{savepoint.ErrNewerVersion, "This was saved by a newer version. Update the game."},
	{savepoint.ErrMigrationFailed, "This version of the game cannot read that save."},
	{savepoint.ErrNotFound, "That save is no longer there."},
	{savepoint.ErrInUse, "Another player is using that profile."},
	{savepoint.ErrBlocked, "The game cannot be saved just now."},
	{savepoint.ErrRunEnded, "That run has ended."},
	{context.DeadlineExceeded, "The storage is taking too long."},
	{savepoint.ErrSignedOut, "Sign in to use your saves."},
}

// explain puts an error in a player's words, where there are any for it.
func (m *Menus) explain(err error) string {
	for _, known := range explanations {
		if errors.Is(err, known.err) {
			return m.translate(known.text)
		}
	}
	return Plain(err.Error())
}
