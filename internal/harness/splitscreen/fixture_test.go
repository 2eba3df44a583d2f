package splitscreen

import (
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

// terminal drives a model as Bubble Tea would, and checks every screen's shape.
type terminal struct {
	*model
	t    *testing.T
	quit bool
}

var friends = []string{"Ann", "Ben", "Cho", "Dev"}

func start(t *testing.T, options sim.Options, people ...string) *terminal {
	t.Helper()
	machine := sim.Start(options)
	t.Cleanup(func() {
		if err := machine.Close(); err != nil {
			t.Error(err)
		}
	})
	m, err := newModel(machine, people)
	if err != nil {
		t.Fatal(err)
	}
	term := &terminal{model: m, t: t}
	term.send(tea.WindowSizeMsg{Width: 80, Height: 24})
	return term
}

func (term *terminal) send(msg tea.Msg) {
	term.t.Helper()
	_, cmd := term.Update(msg)
	if _, isKey := msg.(tea.KeyPressMsg); isKey && cmd != nil {
		_, term.quit = cmd().(tea.QuitMsg)
	}
	lines := strings.Split(term.View().Content, "\n")
	if len(lines) != max(term.height, 1) {
		term.t.Fatalf("%d lines on a screen of %d:\n%s", len(lines), term.height, term.text())
	}
	for _, line := range lines {
		if width := term.StringWidth(line); width != term.width && term.height > 0 {
			term.t.Fatalf("a line is %d wide on a screen of %d: %q", width, term.width, line)
		}
	}
}

var namedKeys = map[string]tea.Key{
	"space": {Code: tea.KeySpace, Text: " "}, "enter": {Code: tea.KeyEnter}, "esc": {Code: tea.KeyEscape},
	"tab": {Code: tea.KeyTab}, "up": {Code: tea.KeyUp}, "down": {Code: tea.KeyDown}, "left": {Code: tea.KeyLeft},
	"delete": {Code: tea.KeyDelete}, "ctrl+c": {Code: 'c', Mod: tea.ModCtrl}, "ctrl+u": {Code: 'u', Mod: tea.ModCtrl},
}

// keys presses each of some keys, named between spaces.
func (term *terminal) keys(names string) {
	term.t.Helper()
	for name := range strings.FieldsSeq(names) {
		pressed, found := namedKeys[name]
		if !found {
			pressed = tea.Key{Code: []rune(name)[0], Text: name}
		}
		term.send(tea.KeyPressMsg(pressed))
	}
}

// answer presses a key that asks for a text, and gives it one.
func (term *terminal) answer(key, text string) {
	term.t.Helper()
	term.keys(key + " ctrl+u")
	term.send(tea.PasteMsg{Content: text})
	term.keys("enter")
}

func (term *terminal) wait(d time.Duration) {
	term.t.Helper()
	for range d / frame {
		term.send(tick{})
	}
}

func (term *terminal) text() string { return ansi.Strip(term.View().Content) }

func (term *terminal) shows(texts ...string) { term.t.Helper(); term.expect(true, texts) }
func (term *terminal) hides(texts ...string) { term.t.Helper(); term.expect(false, texts) }

func (term *terminal) expect(want bool, texts []string) {
	term.t.Helper()
	for _, text := range texts {
		if strings.Contains(term.text(), text) != want {
			term.t.Fatalf("that the screen shows %q should be %v:\n%s", text, want, term.text())
		}
	}
}
