//go:build unix || windows

package platform_test

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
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
	handedOver   = 7 // the exit status of a game that ends itself
)

// accounts is small enough on Windows to be saved in the time that it gives, on a busy machine too.
var accounts = map[bool]int{false: 100, true: 3}[runtime.GOOS == "windows"]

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
	case "stalled for longer than Windows waits":
		config.Lifecycle.SessionEndLimit = time.Hour
	case "staying":
		config.Lifecycle.Source = platform.Signals{Then: func(os.Signal, error) {}}
	case "under nohup":
		signal.Ignore(syscall.SIGHUP)
		config.Lifecycle.Source = platform.Signals{Then: func(received os.Signal, err error) {
			fmt.Fprintln(os.Stderr, received)
			quit <- err
		}}
	case "telling the moment":
		config.Hooks.BeforeGameSave = func(s *savepoint.State, _ event.Cause) error {
			fmt.Fprintln(os.Stderr, "saving at", s.Moment())
			return nil
		}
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
	store.stalled.Store(strings.HasPrefix(mode, "stalled"))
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

// child is a game in a process of its own.
type child struct {
	*testing.T
	*exec.Cmd
	dir     string
	logFile string
	overdue context.Context
}

// start returns once the game has unsaved changes. It logs to stderr, unless that is nil.
func start(t *testing.T, mode string, stderr *os.File) *child {
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	g := &child{T: t, Cmd: exec.CommandContext(ctx, os.Args[0]), dir: t.TempDir(), overdue: ctx}
	// Wine hands the log on to a helper that outlives the game. So it is no pipe,
	// whose end Wait would wait for, and it may be impossible to remove.
	log, err := os.CreateTemp("", "game-log")
	must(err)
	t.Cleanup(func() { _ = os.Remove(log.Name()) })
	defer log.Close()
	g.logFile = log.Name()
	g.Env, g.Stderr = append(os.Environ(), modeVariable+"="+mode, dirVariable+"="+g.dir), cmp.Or(stderr, log)
	output, err := g.StdoutPipe()
	must(errors.Join(err, g.Start()))
	if !bufio.NewScanner(output).Scan() {
		t.Fatalf("the game ended with %v; it logged:\n%s", g.Wait(), g.log())
	}
	// Under the default limit, so that a child which ignores its own is killed.
	timer := time.AfterFunc(24*time.Second, cancel)
	t.Cleanup(func() { timer.Stop() })
	return g
}

func (g *child) log() string {
	text, err := os.ReadFile(g.logFile)
	must(err)
	return string(text)
}

func (g *child) endsWith(status, gold int) {
	g.Helper()
	if err := g.Wait(); g.ProcessState.ExitCode() != status || g.overdue.Err() != nil {
		g.Fatalf("the game ended with %v, want status %d; it logged:\n%s", err, status, g.log())
	}
	checkGold(g.T, g.dir, gold)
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
