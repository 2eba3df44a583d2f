package menu

import "strings"

// question opens a screen that any answer closes. The cursor starts on Cancel,
// so that a press too many does no harm. A click too many meets the guard.
func (m *Menus) question(title, text string, answers ...Button) *Screen {
	screen := m.Show(title)
	buttons := []Button{m.button("Cancel", screen.Back)}
	for _, answer := range answers {
		buttons = append(buttons, Button{answer.Label, func() {
			m.remove(screen)
			answer.Do()
		}})
	}
	screen.Text, screen.Rows = text, []Row{{Buttons: buttons}}
	screen.guard = clickGuard{left: doubleClickTime}
	return screen
}

// The most characters that the runtime takes in a name.
const longestSlotName, longestProfileName = 128, 64

// askName takes a name from the keyboard, or from keys on the screen for a gamepad.
// It stays open until use closes it, so that a name which is refused can be mended.
func (m *Menus) askName(title, name string, longest int, use func(name string, closeScreen func())) {
	screen := m.Show(title)
	screen.Entry, screen.longestEntry = &name, longest
	done := func() {
		if trimmed := strings.TrimSpace(name); trimmed != "" {
			use(trimmed, screen.Back)
		} else {
			screen.Problem = m.say("Type a name first.")
		}
	}
	var layOut func(capitals bool)
	layOut = func(capitals bool) {
		screen.Rows = []Row{{Buttons: []Button{
			m.button("Done", done),
			m.button("Erase", func() { screen.edit("", true) }),
			m.button("Space", func() { screen.edit(" ", false) }),
			m.button("Shift", func() { layOut(!capitals) }),
			m.button("Cancel", screen.Back),
		}}}
		keys := m.translate("abcdefghijklm nopqrstuvwxyz 0123456789-'!")
		if capitals {
			keys = strings.ToUpper(keys)
		}
		for line := range strings.FieldsSeq(keys) {
			var row Row
			for _, key := range line {
				row.Buttons = append(row.Buttons, Button{string(key), func() { screen.edit(string(key), false) }})
			}
			screen.Rows = append(screen.Rows, row)
		}
	}
	layOut(false)
}

// fill gives a list its rows, with a way back for the mouse.
func (m *Menus) fill(screen *Screen, rows []Row, last ...Button) {
	rows = append(rows, Row{Buttons: append(last, m.button("Back", screen.Back))})
	screen.Rows, screen.Cursor = rows, Cursor{Row: min(screen.Cursor.Row, len(rows)-1)}
}
