//go:build unix

package platform_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder"
)

const (
	modeVariable = "SAVEPOINT_TEST_GAME"
	dirVariable  = "SAVEPOINT_TEST_DIR"
	accounts     = 100
	handedOver   = 7 // the exit status of a game that ends itself
)

var gold = savepoint.NewPart[int]("gold")

func TestMain(m *testing.M) {
	if mode := os.Getenv(modeVariable); mode != "" {
		play(mode, os.Getenv(dirVariable))
	}
	m.Run()
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func configOf(store storage.Store) savepoint.Config {
	return savepoint.Config{
		Storage: store, Profile: savepoint.Schema{gold}, Game: savepoint.Schema{gold},
		Profiles: savepoint.ProfileConfig{Autosave: -1},
	}
}

type holder interface {
	Update(func(*savepoint.State) error) error
	View(func(*savepoint.State) error) error
}

func joinAll(rt *savepoint.Runtime) []holder {
	var all []holder
	for i := range accounts {
		p := rt.Join(savepoint.Account(fmt.Sprintf("account-%d.", i)))
		must(p.Loaded().Wait(context.Background()))
		all = append(all, p)
	}
	return all
}

func giveAll(all []holder, amount int) {
	for _, h := range all {
		must(h.Update(func(s *savepoint.State) error {
			gold.Set(s, amount)
			return nil
		}))
	}
}

type stallingStore struct {
	storage.Store
	stalled atomic.Bool
}

func (s *stallingStore) Commit(ctx context.Context, commits []storage.Commit) []error {
	if s.stalled.Load() {
		time.Sleep(time.Hour)
	}
	return s.Store.Commit(ctx, commits)
}

// play is the child process. It saves 1 gold everywhere, makes that 2, and
// waits for a signal.
func play(mode, dir string) {
	ctx, store, quit := context.Background(), &stallingStore{Store: folder.New(dir)}, make(chan error)
	config := configOf(store)
	config.Lifecycle.Source = platform.Signals{}
	switch mode {
	case "stalled":
		config.Lifecycle.QuitLimit = 300 * time.Millisecond
	case "handing over":
		config.Lifecycle.Source = platform.Signals{Then: func(_ os.Signal, err error) { quit <- err }}
	case "no source":
		config.Lifecycle.Source = nil
	case "travelling":
		config.Hooks.BeforeGameSave = func(*savepoint.State, event.Cause) error { return nil }
	}
	rt, err := savepoint.Open(ctx, config)
	must(err)
	must(rt.Game().New("cave").Wait(ctx))
	all := append(joinAll(rt), rt.Game())
	giveAll(all, 1)
	for _, h := range all[:accounts] {
		h.(*savepoint.Player).Save()
	}
	rt.Game().Checkpoint()
	must(rt.Flush(ctx))
	giveAll(all, 2)
	store.stalled.Store(mode == "stalled")
	if mode == "closed" {
		must(rt.Close(ctx))
	}
	events, _ := rt.Events()
	if mode == "travelling" {
		rt.Game().Travel("lake")
	}
	fmt.Println("ready")
	if mode == "travelling" {
		// The next frame comes only once the quit has found the Travel under way.
		for e := range events {
			if ended, ok := e.(event.SlotSaveEnded); ok && errors.Is(ended.Err, savepoint.ErrBusy) {
				break
			}
		}
	}
	for frames := time.Tick(10 * time.Millisecond); ; {
		select {
		case <-frames:
			rt.Poll()
		case err := <-quit:
			must(errors.Join(err, rt.Close(ctx)))
			os.Exit(handedOver)
		}
	}
}

func TestASignalSavesAndEndsARealProcess(t *testing.T) {
	const killed = -1
	for _, test := range []struct {
		mode         string
		signal       os.Signal
		status, gold int
	}{
		{"terminated", syscall.SIGTERM, 0, 2},
		{"interrupted", os.Interrupt, 0, 2},
		{"travelling", syscall.SIGTERM, 0, 2},
		{"handing over", syscall.SIGTERM, handedOver, 2},
		{"stalled", syscall.SIGTERM, 1, 1},
		{"no source", syscall.SIGTERM, killed, 1},
		{"closed", syscall.SIGTERM, killed, 2},
	} {
		t.Run(test.mode, func(t *testing.T) {
			// Under the default limit, so that a child which ignores its own is killed.
			ctx, cancel := context.WithTimeout(t.Context(), 24*time.Second)
			defer cancel()
			dir, child := t.TempDir(), exec.CommandContext(ctx, os.Args[0])
			var log strings.Builder
			child.Env, child.Stderr = append(os.Environ(), modeVariable+"="+test.mode, dirVariable+"="+dir), &log
			output, err := child.StdoutPipe()
			must(errors.Join(err, child.Start()))
			if bufio.NewScanner(output).Scan() {
				must(child.Process.Signal(test.signal))
			}
			if err := child.Wait(); child.ProcessState.ExitCode() != test.status || ctx.Err() != nil {
				t.Fatalf("the game ended with %v, want status %d; it logged:\n%s", err, test.status, &log)
			}
			for _, unsaved := range []string{"account-0.", "account-99.", "the game"} {
				if test.mode == "stalled" && !strings.Contains(log.String(), unsaved) {
					t.Errorf("the log does not name %q:\n%s", unsaved, &log)
				}
			}
			checkGold(t, dir, test.gold)
		})
	}
}

func checkGold(t *testing.T, dir string, want int) {
	t.Helper()
	rt, err := savepoint.Open(t.Context(), configOf(folder.New(dir)))
	must(err)
	must(rt.Game().Continue().Wait(t.Context()))
	for i, h := range append(joinAll(rt), rt.Game()) {
		must(h.View(func(s *savepoint.State) error {
			if got := gold.Get(s); got != want {
				t.Errorf("holder %d has %d gold, want %d", i, got, want)
			}
			return nil
		}))
	}
	must(rt.Close(t.Context()))
}
