package splitscreen

import (
	"slices"
	"strings"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"
)

const maxTyped = 1000

// prompt is a question on the message line. It takes a text, one of its choices, or a yes or no.
type prompt struct {
	question string
	input    *textinput.Model
	answer   func(text string)
	choices  []action
}

func (m *model) askFor(question, suggestion string, answer func(string)) {
	input := textinput.New()
	input.Prompt, input.CharLimit = "", maxTyped
	input.SetStyles(textinput.Styles{})
	input.SetValue(suggestion)
	input.Focus()
	m.prompt = &prompt{question: question, input: &input, answer: answer}
}

func (m *model) confirm(question string, yes func()) {
	m.prompt = &prompt{question: question, answer: func(string) { yes() }}
}

func (m *model) typeIn(msg tea.Msg) {
	if input := m.prompt.input; input != nil {
		// Its commands would blink the cursor, or run a program to read the clipboard.
		*input, _ = input.Update(msg)
	}
}

func (m *model) promptActions() []action {
	p := m.prompt
	cancel, quit := func() { m.prompt = nil }, bind("ctrl+c", "quit", nil)
	if p.choices != nil {
		return slices.Concat(p.choices, []action{bind("esc", "later", cancel), quit})
	}
	if p.input == nil {
		return []action{bind("y", "yes", func() { cancel(); p.answer("") }), bind("n", "no", cancel, "n", "esc"), quit}
	}
	return []action{bind("enter", "ok", func() {
		if cancel(); strings.TrimSpace(p.input.Value()) != "" {
			p.answer(p.input.Value())
		}
	}), bind("esc", "cancel", cancel), quit}
}

func (m *model) promptLine() string {
	question := shown(m.prompt.question)
	if m.prompt.input == nil {
		return bold.Render(question)
	}
	// Scrolled here, since the input measures some characters otherwise than the screen does.
	typed, at := []rune(m.prompt.input.Value()+" "), m.prompt.input.Position()
	before := shown(string(typed[:at]))
	if over := m.StringWidth(question+": "+before) + 2 - m.width; over > 0 {
		before = m.TruncateLeft(before, over+2, "…")
	}
	return bold.Render(question+": ") + before + reversed.Render(shown(string(typed[at]))) + shown(string(typed[at+1:]))
}
