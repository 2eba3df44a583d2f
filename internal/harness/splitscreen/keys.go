package splitscreen

import (
	"errors"
	"fmt"
	"slices"

	"charm.land/bubbles/v2/key"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

const (
	quickSlot     = "Quick"
	cargoPerChest = 20_000
	maxCargo      = 1_000_000
)

var levels = []string{"meadow", "caves", "tower"}

// action is a key, as shown and as obeyed. One that has no run quits.
type action struct {
	key.Binding
	run func(pressed string)
}

// bind makes an action of the key that is shown, or of the keys given.
func bind(label, help string, run func(), keys ...string) action {
	if keys == nil {
		keys = []string{label}
	}
	a := action{Binding: key.NewBinding(key.WithKeys(keys...), key.WithHelp(label, help))}
	if run != nil {
		a.run = func(string) { run() }
	}
	return a
}

func (a action) with(run func(pressed string)) action { return action{a.Binding, run} }

// toggle is a key that gives one command, or the one that undoes it.
func (m *model) toggle(label string, on bool, command string) action {
	if on {
		command = "mend disk"
	}
	return bind(label, command, func() { m.do("%s", command) })
}

// actions returns the keys that work now.
func (m *model) actions() []action {
	if m.prompt != nil {
		return m.promptActions()
	}
	command := bind(":", "command", func() { m.askFor("Command", "", func(line string) { m.do("%s", line) }) })
	quit := bind("q", "quit", nil, "q", "ctrl+c")
	fill, stall := m.toggle("f", m.view.Disk.Full, "fill disk"), m.toggle("d", m.view.Disk.Stalled, "stall disk")
	if !m.view.Running {
		return []action{bind("x", "power on", m.boot), m.changeMachine(), m.sync(), fill, command, quit}
	}
	actions := m.playActions
	if m.menu != nil {
		actions = m.menuActions
	}
	return append(actions(), m.choosePane(), m.signInOrOut(), fill, stall,
		bind("x", "pull the plug", func() { m.do("cut power") }), command, quit)
}

func (m *model) playActions() []action {
	return []action{
		bind("space", "play", m.play),
		bind("s", "save", func() { m.ask("save slot %s", quickSlot) }),
		bind("l", "load", func() { m.ask("load slot %s", quickSlot) }),
		bind("enter", "slots", func() { m.openMenu(slotPanel) }),
		bind("p", "profiles", func() { m.openMenu(profilePanel) }),
		bind("t", "travel", func() { m.ask("travel %s", levels[(slices.Index(levels, m.view.Level)+1)%len(levels)]) }),
		bind("b", "background", func() { m.ask("report background") }),
		bind("c", "crash actor", func() { _ = m.do("crash actor profile") && m.ask("save %s", holder(m.place)) }),
		m.joinOrLeave(), m.changeMachine(), m.sync(),
	}
}

// play opens a chest. It also makes the save larger, or a full disk would take
// it in the room that the last one had.
func (m *model) play() {
	if !m.do("play %s 10 gold", holder(m.place)) {
		return
	}
	earned := m.message
	if m.do("play game 1 chests") && m.do("play game %d cargo", max(min(cargoPerChest, maxCargo-m.view.Game.Cargo), 0)) {
		m.message = earned
	}
}

func (m *model) choosePane() action {
	keys := []string{"1", "2", "3", "4"}[:len(m.seats)]
	a := bind(fmt.Sprint("1-", len(keys)), "player", nil, keys...).with(func(pressed string) {
		if m.place = slices.Index(keys, pressed); m.menu != nil {
			m.openMenu(m.menu.focus)
		}
	})
	a.SetEnabled(len(keys) > 1)
	return a
}

func (m *model) joinOrLeave() action {
	if m.player(m.place).Status == sim.Gone {
		return bind("j", "join", func() {
			m.seats[m.place].away = false
			m.ask("join %s place %d", holder(m.place), m.place)
		})
	}
	return bind("j", "leave", func() {
		m.seats[m.place].away = true
		m.ask("leave %s", holder(m.place))
	})
}

func (m *model) signInOrOut() action {
	if m.view.People[m.place] != "" {
		return bind("o", "sign out", func() { m.ask("sign out %d", m.place) })
	}
	return bind("o", "sign in", func() {
		m.askFor("Sign in as", m.seats[m.place].person, func(person string) { m.ask("sign in %d %s", m.place, sim.Quote(person)) })
	})
}

// boot starts the game as a game would: the players join, and the newest save goes on.
func (m *model) boot() {
	if !m.do("open") {
		return
	}
	for place, seat := range m.seats {
		if !seat.away {
			m.do("join %s place %d", holder(place), place)
		}
	}
	if m.do("continue"); errors.Is(m.message.err, savepoint.ErrNotFound) {
		m.do("new game %s", levels[0])
	}
	m.offerChoice()
}
