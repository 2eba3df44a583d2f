package menu

import (
	"image"
	"strings"
	"unicode"
)

// Screen is what to draw. Its texts are translated, and have no line breaks.
// Text and Problem may need wrapping.
type Screen struct {
	Title, Text string
	// Problem says why the last thing that the player asked for failed.
	Problem string
	// Entry is the text that is being typed, on a screen that takes one.
	Entry *string
	Rows  []Row
	// Cursor is at one of the buttons, if there are any.
	Cursor Cursor
	// Back runs when the player backs out. With nil they cannot.
	Back func()

	longestEntry int
	guard        clickGuard
	// urgent takes input during a wait too, so that a stalled disk cannot keep the player from quitting.
	urgent bool
}

// Cursor is the place of a button on a [Screen].
type Cursor struct{ Row, Button int }

// Row is one line of buttons. With a Label it is a card: a slot, a profile or
// a side of a conflict, and what can be done with it.
type Row struct {
	Label, Detail, Note string
	Picture             image.Image
	Buttons             []Button
}

// Button is something that the player can choose.
type Button struct {
	Label string
	Do    func()
}

// Input is what the player has done in one frame, on any device.
type Input struct {
	// Down and Right move the cursor; negative is up and left.
	Down, Right int
	// Point puts the cursor on a button, as a mouse does.
	Point               *Cursor
	Accept, Back, Erase bool
	Typed               string
}

func (s *Screen) obey(in Input) {
	in = s.guard.filter(in)
	if s.Entry != nil {
		s.edit(in.Typed, in.Erase)
	}
	if in.Back && s.Back != nil {
		s.Back()
		return
	}
	if len(s.Rows) == 0 {
		return
	}
	if in.Point != nil {
		s.Cursor = *in.Point
	}
	s.Cursor.Row = wrap(s.Cursor.Row+in.Down, len(s.Rows))
	row := s.Rows[s.Cursor.Row]
	if in.Down != 0 && row.Label != "" {
		s.Cursor.Button = 0 // so that nobody slides from one card's Delete to the next one's
	}
	if len(row.Buttons) == 0 {
		return
	}
	s.Cursor.Button = wrap(min(s.Cursor.Button, len(row.Buttons)-1)+in.Right, len(row.Buttons))
	if in.Accept {
		s.Problem = ""
		row.Buttons[s.Cursor.Button].Do()
	}
}

func wrap(i, n int) int { return (i%n + n) % n }

func (s *Screen) edit(typed string, erase bool) {
	entry := []rune(*s.Entry)
	if erase && len(entry) > 0 {
		entry = entry[:len(entry)-1]
	}
	for _, r := range typed {
		if !isCommand(r) && len(entry) < s.longestEntry {
			entry = append(entry, r)
		}
	}
	*s.Entry = string(entry)
}

// Plain makes a player's text fit to be drawn on one line. Characters that would
// break the line, or turn the text around it backwards, become U+FFFD.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if isCommand(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func isCommand(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}

// String gives the screen in words, as for a screen reader, with the button
// under the cursor in brackets.
func (s *Screen) String() string {
	words := []string{s.Title, s.Text, s.Problem}
	if s.Entry != nil {
		words = append(words, *s.Entry)
	}
	for r, row := range s.Rows {
		words = append(words, row.Label, row.Detail, row.Note)
		for b, button := range row.Buttons {
			if s.Cursor == (Cursor{r, b}) {
				button.Label = "[" + button.Label + "]"
			}
			words = append(words, button.Label)
		}
	}
	return join(" | ", words...)
}

// join leaves out the parts that are empty.
func join(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}
