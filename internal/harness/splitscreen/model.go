// Package splitscreen is the terminal UI of "simulate play". Every key gives
// scenario commands to a simulated machine. docs/simulate.md describes it.
package splitscreen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

// MaxPlayers is the number of panes.
const MaxPlayers = 4

// frame is how often virtual time moves on, and by how much.
const frame = 100 * time.Millisecond

// seat is a pane's place at the machine.
type seat struct {
	person string // who last signed in there
	away   bool   // the player left, and does not join again at a start
}

// holder returns the name that commands have for the player at a place.
func holder(place int) string { return fmt.Sprint("p", place+1) }

type model struct {
	machine *sim.Remote
	hung    error

	view  sim.View
	seats []seat

	place   int // of the chosen pane
	menu    *menu
	prompt  *prompt
	message message

	ruler
	width, height int
}

// message is the outcome of the last key.
type message struct {
	text string
	err  error
}

type tick struct{}

// Run plays until the user quits, and then closes the game as a quit does.
func Run(options sim.Options, people []string) error {
	machine := sim.Start(options)
	m, err := newModel(machine, people)
	if err == nil {
		// Bubble Tea ends at SIGTERM and interrupt, but not when the window is closed.
		ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGHUP)
		defer stop()
		if _, err = tea.NewProgram(m, tea.WithContext(ctx)).Run(); errors.Is(err, tea.ErrInterrupted) || errors.Is(err, context.Canceled) {
			err = nil
		}
		err = errors.Join(err, m.close())
	}
	return errors.Join(err, machine.Close())
}

func newModel(machine *sim.Remote, people []string) (*model, error) {
	m := &model{machine: machine, width: 80, height: 24, ruler: ruler{ansi.WcWidth}}
	m.do("set profile-keys by-name")
	for place, person := range people {
		if person == "" {
			return nil, fmt.Errorf("player %d has an empty name", place+1)
		}
		m.seats = append(m.seats, seat{person: person})
		m.do("sign in %d %s", place, sim.Quote(person))
	}
	if m.boot(); !m.view.Running {
		return nil, m.message.err
	}
	return m, nil
}

// close saves, if the machine is on.
func (m *model) close() error {
	if !m.view.Running {
		return nil
	}
	return m.machine.Do("close")
}

// do gives a command, shows its outcome, and reports whether that is no error.
func (m *model) do(format string, args ...any) bool {
	line := fmt.Sprintf(format, args...)
	m.message = message{line, m.machine.Do(line)}
	m.look(0)
	return m.message.err == nil
}

// ask is do for a command that may have to wait for the disk, while play goes on.
func (m *model) ask(format string, args ...any) bool {
	ok := m.do("async "+format, args...)
	m.message.text = fmt.Sprintf(format, args...)
	return ok
}

// look lets time pass, and then takes in what there is to see.
func (m *model) look(after time.Duration) {
	m.hung = m.machine.With(func(s *sim.Session) {
		s.Advance(after)
		if m.view = s.View(); m.menu != nil {
			m.menu.read(s, m.place, len(m.view.Timeline))
		}
	})
	if !m.view.Running {
		m.menu = nil
	}
	for place := range m.seats {
		m.seats[place].person = cmp.Or(m.view.People[place], m.seats[place].person)
	}
}

func (m *model) player(place int) sim.HolderView {
	if i := slices.IndexFunc(m.view.Members, func(h sim.HolderView) bool { return h.Name == holder(place) }); i >= 0 {
		return m.view.Members[i]
	}
	return sim.HolderView{Status: sim.Gone}
}

func nextFrame() tea.Cmd { return tea.Tick(frame, func(time.Time) tea.Msg { return tick{} }) }

func (m *model) Init() tea.Cmd { return nextFrame() }

func (m *model) Update(msg tea.Msg) (_ tea.Model, cmd tea.Cmd) {
	switch msg := msg.(type) {
	case tick:
		m.look(frame)
		cmd = nextFrame()
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case tea.ModeReportMsg:
		// Bubble Tea measures in whole graphemes where the terminal can.
		if msg.Mode == ansi.ModeUnicodeCore && (msg.Value.IsSet() || msg.Value == ansi.ModeReset) {
			m.Method = ansi.GraphemeWidth
		}
	case tea.PasteMsg:
		if m.prompt != nil {
			m.typeIn(msg)
		}
	case tea.KeyPressMsg:
		cmd = m.press(msg)
	}
	if m.hung != nil {
		cmd = tea.Quit
	}
	return m, cmd
}

func (m *model) press(pressed tea.KeyPressMsg) tea.Cmd {
	for _, a := range m.actions() {
		if key.Matches(pressed, a.Binding) {
			if a.run == nil {
				return tea.Quit
			}
			a.run(pressed.String())
			return nil
		}
	}
	if m.prompt != nil {
		m.typeIn(pressed)
	}
	return nil
}
