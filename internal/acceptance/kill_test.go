package acceptance

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
)

const (
	killedDirVariable = "SAVEPOINT_TEST_KILLED_DIR"
	killedPlayers     = 64
)

func openOnDisk(dir string) (*savepoint.Runtime, error) {
	return savepoint.Open(context.Background(), savepoint.Config{Dir: dir, Profile: savepoint.Schema{gold}})
}

// saveUntilKilled prints each acknowledged save. It gives up by itself, should
// nobody kill it.
func saveUntilKilled(t *testing.T, dir string) {
	rt, err := openOnDisk(dir)
	if err != nil {
		t.Fatal(err)
	}
	var players sync.WaitGroup
	for i := range killedPlayers {
		players.Go(func() {
			p := rt.Join(savepoint.Account(fmt.Sprint(i)))
			err := p.Loaded().Wait(t.Context())
			for saves := 0; err == nil && saves < 100_000; saves++ {
				var amount int
				err = p.Update(func(s *savepoint.State) error {
					*gold.Edit(s)++
					amount = gold.Get(s)
					return nil
				})
				if err == nil {
					err = p.Save().Wait(t.Context())
				}
				if err == nil {
					_, err = fmt.Println(i, amount)
				}
			}
			t.Error("stopped saving:", err)
		})
	}
	players.Wait()
}

func TestAKilledProcessLosesNoAcknowledgedSaveAndLeavesNoLock(t *testing.T) {
	if dir := os.Getenv(killedDirVariable); dir != "" {
		saveUntilKilled(t, dir)
		return
	}
	f, dir := &fixture{T: t}, t.TempDir()
	acknowledged := make([]int, killedPlayers)
	for _, killAfter := range []int{1, 700, 3000} {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), killedDirVariable+"="+dir)
		output, err := child.StdoutPipe()
		f.ok(err)
		f.ok(child.Start())
		heard := 0
		for lines := bufio.NewScanner(output); lines.Scan(); {
			var player, amount int
			if _, err := fmt.Sscan(lines.Text(), &player, &amount); err != nil {
				t.Fatalf("the child said %q", lines.Text())
			}
			acknowledged[player] = amount
			if heard++; heard == killAfter {
				_, err := openOnDisk(dir)
				f.is(err, savepoint.ErrInUse)
				f.ok(child.Process.Kill())
			}
		}
		if err := child.Wait(); err == nil || heard < killAfter {
			t.Fatalf("the child ended by itself after %d saves: %v", heard, err)
		}
		rt, err := openOnDisk(dir)
		f.ok(err)
		for i, want := range acknowledged {
			p := rt.Join(savepoint.Account(fmt.Sprint(i)))
			if f.done(p.Loaded()); get(f, p, gold) < want {
				t.Errorf("player %d has %d gold, and %d was acknowledged", i, get(f, p, gold), want)
			}
		}
		f.ok(rt.Close(t.Context()))
	}
}

func TestNothingRestsOnWhatAKilledProcessLeftAndCannotBeSynced(t *testing.T) {
	funded := func(f *fixture) *savepoint.Player {
		ann := f.account("ann")
		if get(f, ann, gold) == 0 {
			f.give(ann, 7)
		}
		return ann
	}
	for name, grant := range map[string]func(*fixture) *savepoint.Op{
		"a save":  func(f *fixture) *savepoint.Op { return funded(f).Save() },
		"a leave": func(f *fixture) *savepoint.Op { return funded(f).Leave() },
		"a letter": func(f *fixture) *savepoint.Op {
			return goldMail.Send(f.Runtime, "ann", 7, savepoint.IdempotencyKey("order"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, serverConfig(), func(f *fixture) {
				f.getBusy()
				// As if the kill had come before the sync of the new file's name.
				var folder string
				f.failDisk(crashfs.ErrSkip, func(call crashfs.Call) bool {
					if call.Op == crashfs.Rename {
						folder = filepath.Dir(call.Path)
					}
					return call.Op == crashfs.SyncDir && call.Path == folder
				})
				f.done(grant(f))
				f.Kill()
				f.open()
				var failed atomic.Bool
				f.failDisk(crashfs.ErrIO, func(call crashfs.Call) bool {
					return call.Op == crashfs.SyncDir && call.Path == folder && !failed.Swap(true)
				})
				if f.done(grant(f)); !failed.Load() {
					f.Fatal("no sync was tried")
				}
				f.crash()
				f.has(f.account("ann"), 7)
			})
		})
	}
}
