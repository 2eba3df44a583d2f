package splitscreen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// news draws the notices, which a game shows its players, above the events.
func (m *model) news(width, height int) []string {
	upper := max(noticesHeight, height/3)
	if height-upper <= boxRows {
		return m.notices(width, height)
	}
	return append(m.notices(width, upper), m.events(width, height-upper)...)
}

// notices puts the newest first.
func (m *model) notices(width, height int) []string {
	var lines []string
	for _, e := range slices.Backward(m.view.Timeline) {
		if len(lines) >= height-boxRows {
			break
		}
		if e.Kind == sim.NoticeEntry {
			notice := m.wrap(warning, clock(e.At)+" "+e.Text, width-boxMargin)
			if len(lines) > 0 && len(lines)+len(notice) > height-boxRows {
				break
			}
			lines = append(lines, notice...)
		}
	}
	return m.box("Notices", lines, width, height, false)
}

// events puts the newest last. Commands that ended late are among them.
func (m *model) events(width, height int) []string {
	var lines []string
	for _, e := range slices.Backward(m.view.Timeline) {
		if len(lines) >= height-boxRows {
			break
		}
		if e.Kind == sim.NoticeEntry || e.Kind == sim.CommandEntry || e.Kind == sim.ResultEntry && e.Error == "" {
			continue
		}
		text, style := strings.TrimPrefix(e.Text, "async "), plain
		for _, member := range m.view.Members {
			if member.Name == e.Who { // which says more than a profile's random key
				text = e.Who + " " + strings.Replace(text, " profile "+member.Key, " profile", 1)
			}
		}
		if e.Error != "" {
			text, style = text+": "+e.Error, alarm
		}
		lines = append(lines, faint.Render(clock(e.At))+" "+style.Render(shown(text)))
	}
	slices.Reverse(lines)
	return m.box("Events", lines, width, height, false)
}

// actors draws the tree. Where it is too tall, only the chosen player's user is unfolded.
func (m *model) actors(width, height int) []string {
	if !m.view.Running {
		return m.box("Actors", nil, width, height, false)
	}
	room, tree := height-boxRows, withoutEmptyShards(m.view.Actors)
	lines := branch(tree, "", "")
	if len(lines) > room {
		tree = folded(tree, fmt.Sprint("user ", m.place))
		lines = branch(tree, "", "")
	}
	if len(lines) > room {
		lines = append(lines[:room-1], faint.Render(fmt.Sprintf("… %d more", len(lines)-room+1)))
	}
	return m.box("Actors", lines, width, height, false)
}

// folded shows only a count of the actors under the machine, and under each user but one.
func folded(tree supervisors.Outline, open string) supervisors.Outline {
	if tree.Name == "machine" || strings.HasPrefix(tree.Name, "user ") && tree.Name != open {
		return supervisors.Outline{Name: fmt.Sprintf("%s (+%d)", tree.Name, len(tree.Children))}
	}
	for i, child := range tree.Children {
		tree.Children[i] = folded(child, open)
	}
	return tree
}

// withoutEmptyShards returns a copy of the tree in which they share a line.
func withoutEmptyShards(tree supervisors.Outline) supervisors.Outline {
	all := len(tree.Children)
	tree.Children = slices.DeleteFunc(slices.Clone(tree.Children), func(child supervisors.Outline) bool {
		return strings.HasPrefix(child.Name, "shard ") && len(child.Children) == 0
	})
	for i, child := range tree.Children {
		tree.Children[i] = withoutEmptyShards(child)
	}
	if empty := all - len(tree.Children); empty > 0 {
		tree.Children = append(tree.Children, supervisors.Outline{Name: fmt.Sprint(empty, " empty shards")})
	}
	return tree
}

func branch(actor supervisors.Outline, first, rest string) []string {
	name := shown(actor.Name)
	lines := []string{faint.Render(first) + name}
	for i, child := range actor.Children {
		if i < len(actor.Children)-1 {
			lines = append(lines, branch(child, rest+"├ ", rest+"│ ")...)
		} else {
			lines = append(lines, branch(child, rest+"└ ", rest+"  ")...)
		}
	}
	return lines
}
