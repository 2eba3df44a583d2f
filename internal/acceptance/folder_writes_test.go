package acceptance

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
)

func TestAWorldThatChangesARowAtATimeIsRewrittenThreeTimesAGap(t *testing.T) {
	tiles := savepoint.NewTable[int]("tiles")
	config := serverConfig()
	config.World, config.History.Gap = savepoint.Schema{tiles}, 9*time.Minute
	run(t, config, func(f *fixture) {
		const rows, saves = 60_000, 60
		world := f.room("cave")
		f.ok(world.Update(func(s *savepoint.State) error {
			for n := range rows {
				tiles.Set(s, fmt.Sprint(n), n*n)
			}
			return nil
		}))
		f.done(world.Save())
		f.restart() // the first save after a load is a small one too
		world = f.room("cave")
		var rewrites atomic.Int32
		f.failDisk(nil, func(call crashfs.Call) bool {
			if isWrite(call) && strings.Contains(call.Path, "worlds") {
				rewrites.Add(1)
			}
			return false
		})
		for n := range saves {
			f.ok(world.Update(func(s *savepoint.State) error {
				tiles.Set(s, fmt.Sprint(n*300), -1)
				return nil
			}))
			f.done(world.Save())
			f.pass(10 * time.Second)
		}
		if got := rewrites.Load(); got != 3 {
			f.Errorf("%d saves in ten minutes rewrote the world %d times", saves, got)
		}
		f.crash()
		f.ok(f.room("cave").View(func(s *savepoint.State) error {
			for n := range saves {
				if tile := tiles.Peek(s, fmt.Sprint(n*300)); *tile != -1 {
					f.Errorf("save %d is lost", n)
				}
			}
			return nil
		}))
	})
}
