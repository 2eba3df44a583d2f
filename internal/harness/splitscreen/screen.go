package splitscreen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"charm.land/bubbles/v2/spinner"
	tea "charm.land/bubbletea/v2"

	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

const (
	minWidth, minHeight = 60, 21

	paneHeight    = 5
	noticesHeight = 4
	keyRows       = 3 // at least, so that the screen keeps its shape as the keys change
	savedShown    = 2 * time.Second
)

func (m *model) View() tea.View {
	v := tea.NewView(strings.Join(m.screen(), "\n"))
	v.AltScreen = true
	return v
}

// screen returns one line for each row of the terminal.
func (m *model) screen() []string {
	var lines []string
	if m.width < minWidth || m.height < minHeight {
		lines = m.wrap(plain, fmt.Sprintf("Enlarge the window to %d×%d, or quit with ctrl+c.", minWidth, minHeight), m.width)
	} else {
		foot := append(m.messageLines(), m.keyLines()...)
		lines = slices.Concat([]string{m.header()}, m.body(m.height-1-len(foot)), foot)
	}
	lines = exactly(lines, m.height)
	for i, line := range lines {
		lines[i] = m.fit(line, m.width)
	}
	return lines
}

func (m *model) body(height int) []string {
	side := min(m.width/3, 36)
	main, top := m.width-side, max(2*paneHeight, height/2/2*2)
	if m.menu != nil {
		profiles := m.list(profilePanel, fmt.Sprint("Profiles of ", m.seats[m.place].person), side, top)
		return append(beside(m.list(slotPanel, "Slots", main, top), profiles), m.news(m.width, height-top)...)
	}
	return beside(append(m.panes(main, top), m.news(main, height-top)...), m.actors(side, height))
}

func (m *model) header() string {
	v := m.view
	left, right := []string{accent.Render("Savepoint"), "console"}, []string{m.indicator(), clock(v.Now)}
	if v.OneFolder {
		left[1] = "one folder"
	}
	if v.Machine != "" {
		left = append(left, v.Machine)
	}
	switch {
	case !v.Running:
		left = append(left, alarm.Render("power off"))
	case v.Game.Status == sim.Playing:
		left = append(left, shown(v.Level), fmt.Sprint("chests: ", v.Game.Chests))
	default:
		left = append(left, "no game")
	}
	var faults []string
	for fault, present := range map[string]bool{"full": v.Disk.Full, "stalled": v.Disk.Stalled, "failing": v.Disk.Failing, "slow": v.Disk.Slow} {
		if present {
			faults = append(faults, fault)
		}
	}
	if slices.Sort(faults); faults != nil {
		right = slices.Insert(right, 0, alarm.Render("disk "+strings.Join(faults, ", ")))
	}
	return m.spread(strings.Join(left, faint.Render(" · ")), strings.Join(slices.DeleteFunc(right, func(s string) bool { return s == "" }), "  "), m.width)
}

// indicator spins while a slot is being saved. Saves are mostly over within a
// frame, so the outcome of any save stays for a moment.
func (m *model) indicator() string {
	if frames := spinner.Line.Frames; m.view.Saving {
		return warning.Render(frames[int(m.view.Now/frame)%len(frames)] + " saving")
	}
	outcome, since := "", m.view.Now-savedShown
	for _, e := range slices.Backward(m.view.Timeline) {
		if e.At < since || !m.view.Running {
			break
		}
		if e.Event == "saved" || e.Event == "slot-save-ended" {
			if e.Error != "" {
				return alarm.Render("✗ not saved")
			}
			// Another save of the same instant may have failed.
			outcome, since = good.Render("✓ saved"), e.At
		}
	}
	return outcome
}

// messageLines gives the prompt, or the outcome of the last key. An error may take two lines.
func (m *model) messageLines() []string {
	switch {
	case m.prompt != nil:
		return []string{m.promptLine()}
	case m.message.err == nil:
		return []string{faint.Render("› " + shown(m.message.text))}
	}
	text := m.Truncate(shown(m.message.text), m.width/3, "…") + ": " + strings.ReplaceAll(m.message.err.Error(), "\n", "; ")
	first := m.wrap(plain, text, m.width)[0]
	if rest := strings.TrimSpace(strings.TrimPrefix(shown(text), first)); rest != "" {
		return []string{alarm.Render(first), alarm.Render(rest)}
	}
	return []string{alarm.Render(first)}
}

func (m *model) keyLines() []string {
	lines := []string{""}
	for _, a := range m.actions() {
		if !a.Enabled() {
			continue
		}
		item, last := accent.Render(a.Help().Key)+" "+a.Help().Desc+"  ", &lines[len(lines)-1]
		if m.StringWidth(*last+item) > m.width+2 {
			lines = append(lines, item)
		} else {
			*last += item
		}
	}
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return exactly(lines, max(len(lines), keyRows))
}

// panes splits the screen as a couch game does.
func (m *model) panes(width, height int) []string {
	half := width / 2
	switch len(m.seats) {
	case 1:
		return m.pane(0, width, height)
	case 2:
		return beside(m.pane(0, half, height), m.pane(1, width-half, height))
	}
	upper := beside(m.pane(0, half, height/2), m.pane(1, width-half, height/2))
	if len(m.seats) == 3 {
		return append(upper, m.pane(2, width, height/2)...)
	}
	return append(upper, beside(m.pane(2, half, height/2), m.pane(3, width-half, height/2))...)
}

func (m *model) pane(place, width, height int) []string {
	p, person := m.player(place), m.view.People[place]
	var lines []string
	switch {
	case !m.view.Running:
		lines = []string{faint.Render("power off")}
	case p.Status == sim.Playing:
		lines = []string{
			m.spread(bold.Render(shown(cmp.Or(p.ProfileName, p.Key))), good.Render("playing"), width-boxMargin),
			fmt.Sprint(p.Gold, " gold"), m.lastSave(place),
		}
	case p.Status == sim.Gone:
		lines = []string{faint.Render("not joined")}
	case p.Status == sim.Unusable:
		lines = m.wrap(alarm, "unusable: "+p.Err.Error(), width-boxMargin)
	default:
		lines = []string{warning.Render(strings.ReplaceAll(string(p.Status), "-", " "))}
	}
	return m.box(fmt.Sprint(place+1, " ", cmp.Or(person, "(nobody)")), lines, width, height, place == m.place)
}

// lastSave says when a player's profile last met the disk.
func (m *model) lastSave(place int) string {
	who := holder(place)
	for _, e := range slices.Backward(m.view.Timeline) {
		switch {
		case e.Who != who || e.Event != "saved" && e.Event != "loaded":
		case e.Error != "":
			return alarm.Render("save failed at " + clock(e.At))
		default:
			return faint.Render(e.Event + " at " + clock(e.At))
		}
	}
	return ""
}
