package splitscreen

import (
	"strings"
	"unicode"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

// The terminal's own sixteen colours suit its background, be that light or dark.
var (
	plain    = lipgloss.NewStyle()
	bold     = plain.Bold(true)
	faint    = plain.Faint(true)
	reversed = plain.Reverse(true)
	accent   = bold.Foreground(lipgloss.Cyan)
	good     = plain.Foreground(lipgloss.Green)
	warning  = plain.Foreground(lipgloss.Yellow)
	alarm    = bold.Foreground(lipgloss.Red)
)

// What a box takes for itself.
const (
	boxMargin = 4
	boxRows   = 2
)

// shown makes raw text safe to draw. It also takes composed emoji apart, since
// terminals disagree on how wide those are.
func shown(text string) string {
	return strings.Map(func(r rune) rune {
		if isSkinTone := 0x1F3FB <= r && r <= 0x1F3FF; isSkinTone || unicode.In(r, unicode.Cf, unicode.Variation_Selector) {
			return -1
		}
		return r
	}, sim.Printable(text))
}

// ruler lays text out by the terminal's own measure. Lip Gloss always counts
// whole graphemes, which would bend the borders on a terminal that does not.
type ruler struct{ ansi.Method }

// fit cuts or pads a line to a width.
func (r ruler) fit(line string, width int) string {
	if width <= 0 {
		return ""
	}
	line = r.Truncate(line, width, "…")
	return line + strings.Repeat(" ", max(width-r.StringWidth(line), 0))
}

// spread puts one text at each end of a line. The left one gives way.
func (r ruler) spread(left, right string, width int) string {
	return r.fit(left, width-r.StringWidth(right)-1) + " " + right
}

// wrap makes styled lines of raw text.
func (r ruler) wrap(style lipgloss.Style, text string, width int) []string {
	lines := strings.Split(r.Wrap(shown(text), width, ""), "\n")
	for i, line := range lines {
		lines[i] = style.Render(line)
	}
	return lines
}

// box frames lines under a raw title, at exactly the size given.
func (r ruler) box(title string, lines []string, width, height int, focused bool) []string {
	edge, frame, heading := lipgloss.RoundedBorder(), faint, bold
	if focused {
		edge, frame, heading = lipgloss.ThickBorder(), accent, accent
	}
	title = " " + r.Truncate(shown(title), width-boxMargin-1, "…") + " "
	rest := strings.Repeat(edge.Top, max(width-2-r.StringWidth(title), 0))
	box := []string{frame.Render(edge.TopLeft) + heading.Render(title) + frame.Render(rest+edge.TopRight)}
	for _, line := range exactly(lines, height-boxRows) {
		box = append(box, frame.Render(edge.Left)+" "+r.fit(line, width-boxMargin)+" "+frame.Render(edge.Right))
	}
	return append(box, frame.Render(edge.BottomLeft+strings.Repeat(edge.Bottom, width-2)+edge.BottomRight))
}

func exactly(lines []string, height int) []string {
	block := make([]string, max(height, 0))
	copy(block, lines)
	return block
}

// beside joins two blocks of one height.
func beside(left, right []string) []string {
	for i := range left {
		left[i] += right[i]
	}
	return left
}
