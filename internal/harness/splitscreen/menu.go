package splitscreen

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

type panel int

const (
	slotPanel panel = iota
	profilePanel
)

// menu is the slot screen. Its cursors hold names, so that they stay on their
// rows when an autosave reorders the list.
type menu struct {
	focus  panel
	cursor [2]string

	readAt   int // the length of the timeline when the lists were read
	slots    []savepoint.SlotInfo
	profiles []savepoint.ProfileInfo
	errs     [2]error
}

// read reads the lists again, if anything has happened.
func (menu *menu) read(s *sim.Session, place, now int) {
	if menu.readAt != now {
		menu.readAt = now
		menu.slots, menu.errs[slotPanel] = s.Slots()
		menu.profiles, menu.errs[profilePanel] = s.Profiles(place)
	}
}

// row is a slot or a profile.
type row struct {
	id, name string
	word     string // how a command names it
	detail   string
	err      error
}

func (m *model) openMenu(focus panel) {
	m.menu = &menu{focus: focus, cursor: [2]string{profilePanel: m.player(m.place).Key}}
	m.look(0)
}

func (m *model) rows(p panel) (rows []row, err error) {
	if p == slotPanel {
		for _, slot := range m.menu.slots {
			detail := fmt.Sprintf("%s %s %s", m.fit(slot.Kind.String(), 10), m.fit(shown(slot.Level), 7), clock(slot.PlayTime))
			rows = append(rows, row{slot.Name, slot.Name, sim.Quote(slot.Name), detail, slot.Err})
		}
		return rows, m.menu.errs[p]
	}
	for _, profile := range m.menu.profiles {
		r := row{id: profile.Key, name: cmp.Or(profile.Name, profile.Key), word: sim.Quote(profile.Name), err: profile.Err}
		if profile.Name == "" || slices.ContainsFunc(m.menu.profiles, func(other savepoint.ProfileInfo) bool {
			return other.Name == profile.Name && other.Key != profile.Key
		}) {
			r.word = profile.Key
		}
		if profile.InUse {
			r.detail = "in use"
		}
		rows = append(rows, r)
	}
	return rows, m.menu.errs[p]
}

func (menu *menu) index(p panel, rows []row) int {
	return max(slices.IndexFunc(rows, func(r row) bool { return r.id == menu.cursor[p] }), 0)
}

func (m *model) menuActions() []action {
	focus := m.menu.focus
	rows, _ := m.rows(focus)
	at := m.menu.index(focus, rows)
	kind, where := "slot", ""
	create := func(name string) { m.menu.cursor[focus] = name; m.ask("save slot %s", sim.Quote(name)) }
	if focus == profilePanel {
		kind, where = "profile", fmt.Sprint(" at ", m.place)
		create = func(name string) { m.ask("create profile %s%s", sim.Quote(name), where) }
	}
	var actions []action
	if len(rows) > 0 {
		chosen := rows[at]
		actions = append(m.useActions(chosen),
			bind("↑↓", "choose", nil, "up", "down").with(func(pressed string) {
				m.menu.cursor[focus] = rows[(at+map[string]int{"up": len(rows) - 1, "down": 1}[pressed])%len(rows)].id
			}),
			bind("r", "rename", func() {
				m.askFor("New name", chosen.name, func(name string) {
					if m.ask("rename %s %s to %s%s", kind, chosen.word, sim.Quote(name), where) && focus == slotPanel {
						m.menu.cursor[focus] = name
					}
				})
			}),
			bind("del", "delete", func() {
				m.confirm(fmt.Sprintf("Delete %s %s?", kind, chosen.name), func() { m.ask("delete %s %s%s", kind, chosen.word, where) })
			}, "delete", "backspace"))
	}
	return append(actions,
		bind("n", "new "+kind, func() { m.askFor("Name of the "+kind, "", create) }),
		bind("tab", "other panel", func() { m.menu.focus = 1 - focus }, "tab", "left", "right"),
		bind("esc", "back", func() { m.menu = nil }))
}

func (m *model) useActions(chosen row) []action {
	leaveIf := func(ok bool) {
		if ok {
			m.menu = nil
		}
	}
	if m.menu.focus == profilePanel {
		return []action{bind("enter", "use", func() { leaveIf(m.ask("switch %s to %s", holder(m.place), chosen.word)) })}
	}
	return []action{
		bind("enter", "load", func() { leaveIf(m.ask("load slot %s", chosen.word)) }),
		bind("s", "save over", func() { m.menu.cursor[slotPanel] = chosen.id; m.ask("save slot %s", chosen.word) }),
	}
}

// list draws a panel, scrolled to its cursor.
func (m *model) list(p panel, title string, width, height int) []string {
	inner, focused := width-boxMargin, m.menu.focus == p
	rows, err := m.rows(p)
	var lines []string
	switch {
	case err != nil:
		lines = m.wrap(alarm, err.Error(), inner)
	case len(rows) == 0:
		lines = []string{faint.Render("None yet")}
	}
	at := m.menu.index(p, rows)
	for i := max(at-(height-boxRows)+1, 0); i < len(rows); i++ {
		r, style, mark := rows[i], plain, "  "
		if r.err != nil {
			r.detail, style = cmp.Or(sim.ErrorName(r.err), "unreadable"), alarm
		}
		if focused && i == at {
			style, mark = style.Reverse(true), "> "
		}
		if r.detail != "" {
			r.detail = " " + r.detail
		}
		lines = append(lines, style.Render(m.fit(mark+shown(r.name), inner-m.StringWidth(r.detail))+r.detail))
	}
	if len(rows) > height-boxRows {
		title += fmt.Sprintf(" %d/%d", at+1, len(rows))
	}
	return m.box(title, lines, width, height, focused)
}

// clock writes a time as minutes and seconds, with hours once there are any.
func clock(d time.Duration) string {
	seconds := int(d.Seconds())
	if seconds >= 3600 {
		return fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	}
	return fmt.Sprintf("%02d:%02d", seconds/60, seconds%60)
}
