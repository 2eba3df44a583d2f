package menu

import (
	"cmp"
	"context"
	"image"
	"slices"

	"github.com/savepoint-runtime/savepoint"
)

type side struct {
	savepoint.Side
	picture image.Image
}

// sides runs behind the frames, and returns those of the first conflict.
func (m *Menus) sides(ctx context.Context) (sides []side, err error) {
	conflicts, err := m.Conflicts(ctx)
	if len(conflicts) > 0 {
		for _, one := range conflicts[0].Sides {
			sides = append(sides, side{one, decode(one.Thumbnail)})
		}
	}
	return sides, err
}

// offerConflict calls then once the player has chosen a side or put that off, or
// has nothing new to choose. If the folder cannot be looked at, no side is lost,
// and the next notice asks again.
func (m *Menus) offerConflict(then func()) {
	ask(m, m.sides, func(sides []side, _ error) {
		m.conflictDue = false
		isNew := func(one side) bool { return !slices.Contains(m.putOff, one.ID) }
		if !slices.ContainsFunc(sides, isNew) {
			then()
			return
		}
		m.putOff = nil
		screen := m.Show(m.say("Which progress do you want to keep?"))
		screen.Text = m.say("The other will be set aside, not deleted.")
		screen.Back = func() {
			m.remove(screen)
			then()
		}
		chosen := func() {
			m.putOff = nil
			m.remove(screen)
			m.offerConflict(then) // another user's storage may have one too
		}
		for _, one := range sides {
			m.putOff = append(m.putOff, one.ID)
			screen.Rows = append(screen.Rows, m.sideRow(one, chosen))
		}
		screen.Rows = append(screen.Rows, Row{Buttons: []Button{m.button("Decide later", screen.Back)}})
	})
}

func (m *Menus) sideRow(one side, chosen func()) Row {
	row := Row{
		Label: cmp.Or(Plain(one.Machine), m.say("Another device")), Picture: one.picture,
		Detail: m.progress(cmp.Or(one.Location, one.Level), one.PlayTime), Note: m.date(one.SavedAt),
	}
	warning := m.say("The other progress will be set aside.")
	if one.InUse {
		row.Note = join("  ·  ", row.Note, m.say("in use now"))
	}
	if one.Incomplete {
		row.Note = join("  ·  ", row.Note, m.say("still syncing"))
		warning = m.say("Some of its files have not arrived. It is safer to let the sync finish first.")
	}
	row.Buttons = []Button{m.button("Keep", func() {
		m.question(m.say("Keep the progress from “%s”?", row.Label), warning,
			m.button("Keep", func() { m.Await(m.Resolve(one.ID), chosen) }))
	})}
	return row
}
