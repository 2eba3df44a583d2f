package splitscreen

import (
	"context"
	"fmt"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

// changeMachine quits the game, and starts it on the other machine.
func (m *model) changeMachine() action {
	other := "deck"
	if m.view.Machine == other {
		other = "desk"
	}
	return bind("m", "to "+other, func() {
		if m.view.Running && !m.do("close") {
			return
		}
		// On real files there is no other machine, and the game starts again where it was.
		moved := m.do("use machine %s", other)
		refusal := m.message
		if m.boot(); !moved {
			m.message = refusal
		}
	})
}

// sync passes the files on both ways. A game that is running then looks at its folder again.
func (m *model) sync() action {
	return bind("y", "sync", func() {
		if m.do("sync") && m.view.Running {
			m.offerChoice()
		}
	})
}

// offerChoice is the dialog that a game shows for a conflict.
func (m *model) offerChoice() {
	var conflicts []savepoint.Conflict
	m.hung = m.machine.With(func(s *sim.Session) {
		// A disk that gives no answer now has its own place on the screen.
		conflicts, _ = sim.Glance(s, func(ctx context.Context, rt *savepoint.Runtime) ([]savepoint.Conflict, error) {
			return rt.Conflicts(ctx)
		})
	})
	if m.look(0); len(conflicts) == 0 {
		return
	}
	m.prompt = &prompt{question: "Both machines have played. Keep which?"}
	if person := conflicts[0].Person; person != "" {
		m.prompt.question = fmt.Sprintf("%s has played on both machines. Keep which?", person)
	}
	for i, side := range conflicts[0].Sides[:min(len(conflicts[0].Sides), 9)] {
		about := fmt.Sprintf("%s, played %v", side.Machine, side.PlayTime.Round(time.Second))
		if side.InUse {
			about += ", in use"
		}
		m.prompt.choices = append(m.prompt.choices, bind(fmt.Sprint(i+1), about, func() { m.resolve(side) }))
	}
}

func (m *model) resolve(side savepoint.Side) {
	m.prompt, m.message = nil, message{text: "keep the side of " + side.Machine}
	m.hung = m.machine.With(func(s *sim.Session) { m.message.err = s.Wait(s.Runtime().Resolve(side.ID)) })
	if m.look(0); m.message.err == nil {
		m.offerChoice() // another person's storage may have a conflict too
	}
}
