package platform_test

import (
	"fmt"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/windows"
)

const wmClose, wmQueryEndSession, wmEndSession = 0x10, 0x11, 0x16

var user32 = windows.NewLazySystemDLL("user32.dll")

// send gives the game's window a message as Windows would, and waits for the answer.
func (g *child) send(message, wParam uintptr) uintptr {
	g.Helper()
	title := windows.StringToUTF16Ptr(fmt.Sprint("Savepoint ", g.Process.Pid))
	// This finds top-level windows only, and so does a shutdown.
	window, _, _ := user32.NewProc("FindWindowW").Call(0, uintptr(unsafe.Pointer(title)))
	if window == 0 {
		g.Fatal("the game has no window")
	}
	answer, _, _ := user32.NewProc("SendMessageW").Call(window, message, wParam, 0)
	return answer
}

func TestTheEndOfTheSessionSavesAWindowedGame(t *testing.T) {
	for _, test := range []struct {
		mode         string
		status, gold int
	}{
		{"telling the moment", 0, 2},
		{"handing over", handedOver, 2},
		{"stalled for longer than Windows waits", 1, 1},
	} {
		t.Run(test.mode, func(t *testing.T) {
			game := start(t, test.mode, nil)
			game.send(wmClose, 0)
			game.send(wmEndSession, 0) // a shutdown that was called off
			if game.send(wmQueryEndSession, 0) == 0 {
				t.Error("the game refused to let the session end")
			}
			game.send(wmEndSession, 1)
			game.endsWith(test.status, test.gold)
			if test.mode == "telling the moment" && !strings.Contains(game.log(), "saving at session end") {
				t.Errorf("the game logged:\n%s", game.log())
			}
		})
	}
}

func TestTheGameIsSavedBeforeWindowsHasItsAnswer(t *testing.T) {
	game := start(t, "staying", nil)
	game.send(wmEndSession, 1)
	must(game.Process.Kill())
	game.endsWith(1, 2)
}
