package acceptance

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

var writeSamples = flag.Bool("write-samples", false, "write testdata/format-N for this build's format version")

// TestWriteSamples writes into a scratch folder, unless it is given -write-samples.
func TestWriteSamples(t *testing.T) {
	server, dir := pgtest.New(t), filepath.Join(t.TempDir(), "samples")
	if *writeSamples {
		dir = samplesDir(record.Version)
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatalf("%v; only the samples of a format that was never released may be removed and written again", err)
	}

	// In virtual time, the journal is sure not to be folded before the kill.
	run(t, sampleConfig(), func(f *fixture) {
		f.playSample()
		export, err := f.game().ExportBytes(f.Context(), "Day 12")
		f.ok(err)
		f.ok(os.WriteFile(filepath.Join(dir, "export.savepoint"), export, 0o644))
		f.close()
		f.ok(f.CopyOut(rig.Dir, filepath.Join(dir, "closed")))

		f.open()
		f.playIntoTheJournal()
		f.Kill()
		mustMatch(f, []bool{len(f.files("@journal")) > 0, len(f.files("@body")) > 0}, []bool{true, true})
		f.ok(f.CopyOut(rig.Dir, filepath.Join(dir, "live-journal")))
	})

	url, config := server.Database(t), sampleConfig()
	config.Storage = postgres.New(url)
	f := onRealStorage(t, config)
	f.playSample()
	f.close()
	dump, err := server.Dump(url)
	f.ok(err)
	f.ok(os.WriteFile(filepath.Join(dir, "postgres.sql"), dump, 0o644))
	writeBusySamples(t, server, dir)
}

// playSample stores a record of each kind.
func (f *fixture) playSample() {
	bea, created := f.Runtime.Profiles(0).Create("Bea")
	f.done(created)
	f.give(f.join(savepoint.LocalUser(0).Using(bea)), 7)
	f.give(f.Runtime.Settings(), 80)

	ann := f.account("steam:Ann")
	f.give(ann, 1)
	f.done(ann.Reset())
	f.ok(ann.Update(func(s *savepoint.State) error {
		sampledHero.Set(s, theSampleHero)
		return giveGold(100)(s)
	}))
	f.give(f.room("cave"), 50)
	f.done(sampledGift.Send(f.Runtime, "bob", 25, savepoint.IdempotencyKey("welcome")))

	game := f.game()
	game.SetAutosave(false)
	f.done(game.StartRun("Ended run", "pit"))
	f.done(game.EndRun(nil))
	f.done(game.StartRun("Live run", "pit"))
	f.give(game, 9)
	f.done(game.Checkpoint())

	f.done(game.New("village"))
	f.done(game.Save("Doomed"))
	for _, level := range []string{"village", "forest"} {
		f.done(game.Travel(level))
		f.ok(game.Update(func(s *savepoint.State) error {
			for i := range sampleDoorCount {
				sampledDoors.Set(s, fmt.Sprint(level, i), i)
			}
			sampledTimer.Set(s, durationpb.New(90*time.Second+1))
			return nil
		}))
	}
	f.give(game, 12)
	game.SetLocation("By the well")
	f.done(game.Save("Day 12", savepoint.WithTitle("The arrival"),
		savepoint.WithTags(map[string]string{"mode": "hard"}), savepoint.WithThumbnail([]byte("a picture"))))
}

// playIntoTheJournal leaves whole records, a large body, a change to it, and a delete.
func (f *fixture) playIntoTheJournal() {
	ann, cave := f.account("steam:Ann"), f.room("cave")
	for round := range 2 {
		f.done(f.Runtime.Transact(func(tx *savepoint.Tx) error {
			if round == 0 {
				sampledTerrain.Set(tx.Of(cave), sampleTerrain())
			}
			*gold.Edit(tx.Of(ann))--
			*gold.Edit(tx.Of(cave))++
			return nil
		}, ann, cave))
	}
	f.done(f.game().Delete("Doomed"))
}
