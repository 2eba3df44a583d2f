//go:build unix

package platform_test

import (
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"
)

func TestASignalSavesAndEndsARealProcess(t *testing.T) {
	const killed = -1
	if signal.Ignored(syscall.SIGHUP) { // as under nohup, which the game would inherit
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
		defer signal.Ignore(syscall.SIGHUP)
	}
	for _, test := range []struct {
		mode         string
		signal       os.Signal
		status, gold int
	}{
		{"terminated", syscall.SIGTERM, 0, 2},
		{"interrupted", os.Interrupt, 0, 2},
		{"hung up", syscall.SIGHUP, 0, 2},
		{"travelling", syscall.SIGTERM, 0, 2},
		{"handing over", syscall.SIGTERM, handedOver, 2},
		{"stalled", syscall.SIGTERM, 1, 1},
		{"no source", syscall.SIGTERM, killed, 1},
		{"closed", syscall.SIGTERM, killed, 2},
	} {
		t.Run(test.mode, func(t *testing.T) {
			game := start(t, test.mode, nil)
			must(game.Process.Signal(test.signal))
			game.endsWith(test.status, test.gold)
			for _, unsaved := range []string{"account-0.", "account-99.", "the game"} {
				if test.mode == "stalled" && !strings.Contains(game.log(), unsaved) {
					t.Errorf("the log does not name %q:\n%s", unsaved, game.log())
				}
			}
		})
	}
}

func TestAHangUpThatWasIgnoredStaysIgnored(t *testing.T) {
	game := start(t, "under nohup", nil)
	must(game.Process.Signal(syscall.SIGHUP))
	must(game.Process.Signal(syscall.SIGTERM))
	game.endsWith(handedOver, 2)
	if got := game.log(); got != "terminated\n" {
		t.Errorf("the game answered %q", got)
	}
}

func TestALogThatNobodyReadsAnyMoreDoesNotEndTheLastSave(t *testing.T) {
	tee, stderr, err := os.Pipe()
	must(err)
	defer stderr.Close()
	game := start(t, "telling the moment", stderr)
	must(tee.Close())
	must(game.Process.Signal(os.Interrupt))
	game.endsWith(0, 2)
}
