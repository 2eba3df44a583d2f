package acceptance

import (
	"crypto/sha256"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

// The samples in testdata stand for players' saves: every later build must read
// them. So what is expected of them here never changes.

type sampleHero struct {
	ID     uint64
	Ratios []float64
	Born   time.Time
	Name   string
	Skills map[string]int16
	Pet    *sampleHero
}

var (
	sampledHero    = savepoint.NewPart[sampleHero]("hero")
	sampledTimer   = savepoint.NewPart[*durationpb.Duration]("timer")
	sampledDoors   = savepoint.NewTable[int]("doors", savepoint.PerLevel())
	sampledTerrain = savepoint.NewPart[[]byte]("terrain")
	sampledGift    = savepoint.NewMail("gift", func(s *savepoint.State, amount int) error { return giveGold(amount)(s) })

	theSampleHero = sampleHero{
		ID: math.MaxUint64, Ratios: []float64{math.NaN(), math.Inf(-1), 0.1}, Born: time.Unix(1e9, 123456789),
		Name: "Åsa \xff", Skills: map[string]int16{"axe": -3}, Pet: &sampleHero{ID: 1<<53 + 1},
	}
)

const sampleDoorCount = 300

func sampleConfig() savepoint.Config {
	return savepoint.Config{
		Profile: savepoint.Schema{gold, sampledHero}, Game: savepoint.Schema{gold, sampledTimer, sampledDoors},
		World: savepoint.Schema{gold, sampledTerrain}, Settings: savepoint.Schema{gold},
		Mail: []savepoint.MailKind{sampledGift}, ProfileKeys: savepoint.ByName, Version: 3,
	}
}

// sampleTerrain stays large enough, packed, for the journal to keep it in a file of its own.
func sampleTerrain() (terrain []byte) {
	for len(terrain) < 300<<10 {
		terrain = fmt.Appendf(terrain, "%x", sha256.Sum256(fmt.Append(nil, len(terrain))))
	}
	return terrain
}

func samplesDir(version int) string {
	return filepath.Join(projectRoot, "testdata", fmt.Sprint("format-", version))
}

func inEveryFormat(t *testing.T, test func(t *testing.T, dir string)) { inFormatsFrom(t, 1, test) }

func inFormatsFrom(t *testing.T, first int, test func(t *testing.T, dir string)) {
	for version := first; version <= record.Version; version++ {
		t.Run(fmt.Sprint("format ", version), func(t *testing.T) { test(t, samplesDir(version)) })
	}
}

// onRealStorage opens a runtime outside the simulated machine.
func onRealStorage(t *testing.T, config savepoint.Config) *fixture {
	f := &fixture{t, &rig.Rig{Config: config}}
	t.Cleanup(f.Kill)
	f.open()
	return f
}

func onDump(t *testing.T, config savepoint.Config, sample string) *fixture {
	url := pgtest.Database(t)
	dump, err := os.ReadFile(sample)
	if err == nil {
		err = pgtest.Exec(url, string(dump))
	}
	if err != nil {
		t.Fatal(err)
	}
	config.Storage = postgres.New(url)
	return onRealStorage(t, config)
}

func onCopyOf(t *testing.T, config savepoint.Config, sample string) *fixture {
	config.Dir = t.TempDir()
	if err := os.CopyFS(config.Dir, os.DirFS(sample)); err != nil {
		t.Fatal(err)
	}
	return onRealStorage(t, config)
}

func TestTheSampleOfAClosedFolderOpens(t *testing.T) {
	inEveryFormat(t, func(t *testing.T, dir string) {
		f := onCopyOf(t, sampleConfig(), filepath.Join(dir, "closed"))
		f.holdsTheSample(0)
		f.done(f.game().Load("Doomed"))
	})
}

func TestTheSampleWithALiveJournalOpens(t *testing.T) {
	inEveryFormat(t, func(t *testing.T, dir string) {
		f := onCopyOf(t, sampleConfig(), filepath.Join(dir, "live-journal"))
		cave := f.holdsTheSample(2)
		f.fails(f.game().Load("Doomed"), savepoint.ErrNotFound)
		if !slices.Equal(get(f, cave, sampledTerrain), sampleTerrain()) {
			t.Error("the terrain differs")
		}
	})
}

func TestTheSampleExportImports(t *testing.T) {
	inEveryFormat(t, func(t *testing.T, dir string) {
		export, err := os.ReadFile(filepath.Join(dir, "export.savepoint"))
		run(t, sampleConfig(), func(f *fixture) {
			f.ok(err)
			f.done(f.game().ImportBytes("Day 12", export))
			f.holdsTheSampleSlot()
		})
	})
}

func TestTheSampleDatabaseOpens(t *testing.T) {
	inEveryFormat(t, func(t *testing.T, dir string) {
		onDump(t, sampleConfig(), filepath.Join(dir, "postgres.sql")).holdsTheSample(0)
	})
}

// holdsTheSample checks what playSample left, once Ann has put some gold into the cave.
func (f *fixture) holdsTheSample(goldInCave int) (cave *savepoint.World) {
	bea := f.localUser(0)
	mustMatch(f, bea.ProfileName(), "Bea")
	f.has(bea, 7)
	f.has(f.Runtime.Settings(), 80)
	current, err := f.game().CurrentSlot(f.Context())
	f.ok(err)
	mustMatch(f, current, "Day 12")
	f.holdsTheSampleSlot()
	f.fails(f.game().Load("Ended run"), savepoint.ErrRunEnded)
	f.slotHolds("Live run", 9)

	ann, cave := f.account("steam:Ann"), f.room("cave")
	f.has(ann, 100-goldInCave)
	f.has(cave, 50+goldInCave)
	if diff := cmp.Diff(theSampleHero, get(f, ann, sampledHero), cmpopts.EquateNaNs()); diff != "" {
		f.Error(diff)
	}
	f.has(f.account("bob"), 25) // by a letter that waited
	f.done(ann.Restore(f.versionsOfRecord(ann)[0].ID))
	f.has(ann, 1)
	f.foundNothingAmiss()
	return cave
}

func (f *fixture) foundNothingAmiss() {
	for _, e := range f.Events() {
		switch e.(type) {
		case event.Recovered, event.JournalDamaged, event.Forked:
			f.Errorf("%#v", e)
		}
	}
}

func (f *fixture) holdsTheSampleSlot() {
	info := f.infoOfSlot("Day 12")
	thumbnail, err := f.game().Thumbnail(f.Context(), "Day 12")
	f.ok(err)
	mustMatch(f, []string{info.Title, info.Level, info.Location, info.Tags["mode"], string(thumbnail), fmt.Sprint(info.DataVersion)},
		[]string{"The arrival", "forest", "By the well", "hard", "a picture", "3"})

	f.slotHolds("Day 12", 12)
	if diff := cmp.Diff(durationpb.New(90*time.Second+1), get(f, f.game(), sampledTimer), protocmp.Transform()); diff != "" {
		f.Error(diff)
	}
	for _, level := range []string{"forest", "village"} {
		f.done(f.game().Travel(level))
		f.ok(f.game().View(func(s *savepoint.State) error {
			mustMatch(f, sampledDoors.Len(s), sampleDoorCount)
			for id, value := range sampledDoors.All(s) {
				mustMatch(f, id, fmt.Sprint(level, value))
			}
			return nil
		}))
	}
}
