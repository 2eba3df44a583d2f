package splitscreen

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

func TestEverythingFits80By24(t *testing.T) {
	term := start(t, sim.Options{}, friends...)
	term.shows("1 Ann", "2 Ben", "3 Cho", "4 Dev", "Player 1", "playing", "Notices", "user 3", "slot writer", "machine")
	term.hides(" more")
	for _, keys := range []string{"", "space s f space s", "enter", "tab", "delete", "n r", "esc x"} {
		term.keys(keys)
		for _, a := range term.actions() {
			term.shows(a.Help().Key + " " + a.Help().Desc)
		}
	}
}

func TestResizing(t *testing.T) {
	for players := range MaxPlayers {
		term := start(t, sim.Options{}, friends[:players+1]...)
		for _, keys := range []string{"space s f space s", "enter", "r"} {
			term.keys(keys)
			for _, width := range []int{0, 1, 2, 59, 60, 61, 79, 81, 250} {
				for _, height := range []int{0, 1, 20, 21, 22, 25, 70} {
					term.send(tea.WindowSizeMsg{Width: width, Height: height})
					if width >= minWidth && height >= minHeight {
						term.shows("Notices", " quit")
						term.checkBorders()
					} else if width == 59 && height > 0 {
						term.shows("Enlarge the window")
					}
				}
			}
		}
	}
}

// checkBorders fails unless each line that begins with a box's edge ends with one.
func (term *terminal) checkBorders() {
	term.t.Helper()
	for line := range strings.SplitSeq(term.text(), "\n") {
		if runes := []rune(line); strings.ContainsRune("╭│╰┏┃┗", runes[0]) && !strings.ContainsRune("╮│╯┓┃┛", runes[len(runes)-1]) {
			term.t.Fatalf("a border is bent:\n%s", term.text())
		}
	}
}

var oddNames = []string{
	"\x1b[2J\x1b[41mAnn\x1b]0;title\a", "two\nlines\r\tand\u009b2J\u2028", "\u202eevil", "100%s \"#\\",
	strings.Repeat("山田太郎", 15), "a" + strings.Repeat("界", 60), "👨\u200d👩\u200d👧👍🏽❤\ufe0f🇯🇵", "हिन्दी e\u0301\u0301\u0301", "../..",
}

// ownStyle matches the styles of this package, which sets no background.
var ownStyle = regexp.MustCompile(`\x1b\[((1|2|7|3[0-7]);?)*m`)

func TestOddNamesStayText(t *testing.T) {
	for _, name := range oddNames {
		for _, graphemes := range []ansi.ModeSetting{ansi.ModeNotRecognized, ansi.ModeReset} {
			term := start(t, sim.Options{}, name, "Ben")
			term.send(tea.ModeReportMsg{Mode: ansi.ModeUnicodeCore, Value: graphemes})
			for _, command := range []string{"create profile ", "switch p1 to ", "travel ", "save slot "} {
				if term.answer(":", command+sim.Quote(name)); term.message.err != nil {
					t.Fatal(term.message.err)
				}
			}
			for key := range strings.FieldsSeq("1 enter r left esc delete n tab r esc esc f space s o o") {
				term.keys(key)
				term.checkBorders()
				if rest := ownStyle.ReplaceAllString(term.View().Content, ""); strings.ContainsFunc(rest, func(r rune) bool {
					return r != '\n' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl)
				}) {
					t.Fatalf("%q reached the terminal: %q", name, rest)
				}
			}
		}
	}
}

func TestALongAnswerKeepsItsEndInSight(t *testing.T) {
	term := start(t, sim.Options{}, "Ann")
	term.keys(":")
	term.send(tea.PasteMsg{Content: strings.Repeat("界", 100) + "end"})
	term.shows("Command: …", "界end")
}

func TestRandomKeysBreakNothing(t *testing.T) {
	keys := strings.Fields("space space s l enter enter p t b c j 1 2 3 4 o f d x : up down r delete n y tab esc")
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 0))
		term := start(t, sim.Options{OneFolder: seed%2 == 0}, friends...)
		for range 300 {
			term.keys(keys[random.IntN(len(keys))])
			if term.wait(frame); term.hung != nil {
				t.Fatalf("seed %d: %v", seed, term.hung)
			}
		}
	}
}
