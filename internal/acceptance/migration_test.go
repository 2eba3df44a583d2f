package acceptance

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
)

func migrateEverything(to int, step func(*savepoint.OldRecord) error) savepoint.Migration {
	return savepoint.Migration{To: to, Profile: step, Game: step, World: step, Settings: step}
}

func goldTimesTen(old *savepoint.OldRecord) error {
	*gold.Edit(old.State) *= 10
	return nil
}

var timesTenAtVersionOne = savepoint.Config{Version: 1, Migrations: []savepoint.Migration{migrateEverything(1, goldTimesTen)}}

// updateTo restarts as another build, whose holders all have one schema.
func (f *fixture) updateTo(version int, schema savepoint.Schema, migrations ...savepoint.Migration) {
	f.Helper()
	f.Config.Version, f.Config.Migrations = version, migrations
	f.Config.Profile, f.Config.Game, f.Config.World, f.Config.Settings = schema, schema, schema, schema
	f.restart()
	f.game().SetAutosave(false)
}

// oneOfEach loads a profile, a world, the settings and the game in a slot.
func (f *fixture) oneOfEach() []holder {
	f.Helper()
	if errors.Is(f.wait(f.game().Load("slot")), savepoint.ErrNotFound) {
		f.done(f.game().New("cave"))
	}
	return []holder{f.account("ann"), f.room("cave"), f.Runtime.Settings(), f.game()}
}

func (f *fixture) updateOneOfEach(change func(*savepoint.State)) {
	f.Helper()
	for _, h := range f.oneOfEach() {
		f.ok(h.Update(func(s *savepoint.State) error {
			change(s)
			return nil
		}))
	}
	f.done(f.game().Save("slot"))
}

func TestOlderRecordsPassThroughMigrationsInOrderAndKeepLargeIDs(t *testing.T) {
	type hero struct {
		Coins string
		IDs   []uint64
	}
	ids := []uint64{1<<53 + 1, math.MaxUint64}
	first, renamed := savepoint.NewPart[hero]("player"), savepoint.NewPart[hero]("hero")
	friends := savepoint.NewPart[[]uint64]("friends")
	migrations := []savepoint.Migration{
		migrateEverything(5, goldTimesTen),
		migrateEverything(1, func(*savepoint.OldRecord) error { return errors.New("the records are past this") }),
		migrateEverything(2, func(old *savepoint.OldRecord) error { return old.Rename("player", "hero") }),
		migrateEverything(4, func(old *savepoint.OldRecord) error {
			was := renamed.Get(old.State)
			coins, err := strconv.Atoi(was.Coins)
			gold.Set(old.State, coins)
			friends.Set(old.State, was.IDs)
			old.Remove("hero")
			return err
		}),
	}
	run(t, savepoint.Config{History: savepoint.HistoryConfig{Kept: -1}}, func(f *fixture) {
		f.updateTo(1, savepoint.Schema{first})
		f.updateOneOfEach(func(s *savepoint.State) { first.Set(s, hero{"7", ids}) })
		older := f.exported("slot")
		migrated := func(holders ...holder) {
			f.Helper()
			for _, h := range holders {
				if f.has(h, 70); !slices.Equal(get(f, h, friends), ids) {
					t.Errorf("%T has the ids %v", h, get(f, h, friends))
				}
			}
		}
		for range 2 {
			f.updateTo(6, savepoint.Schema{gold, friends}, migrations...)
			migrated(f.oneOfEach()...)
			f.done(f.game().Save("slot"))
			f.done(f.account("ann").Save())
			f.done(f.Runtime.Settings().Save())
		}
		for _, kept := range [][]savepoint.Version{f.versionsOfSlot("slot"), f.versionsOfRecord(f.account("ann")), f.versionsOfRecord(f.Runtime.Settings())} {
			if len(kept) != 1 || kept[0].Reason != "migration" || kept[0].DataVersion != 1 {
				t.Errorf("the history is %+v", kept)
			}
		}
		f.done(f.game().Restore("slot", f.versionsOfSlot("slot")[0].ID))
		f.done(f.game().ImportBytes("older", older))
		f.done(f.game().ImportBytes("newer", f.exported("slot")))
		for _, slot := range []string{"slot", "older", "newer"} {
			f.done(f.game().Load(slot))
			migrated(f.game())
		}
	})
}

func TestAFailingMigrationLeavesTheStorageUntouched(t *testing.T) {
	for _, fail := range []func() error{func() error { return errors.New("no") }, func() error { panic("boom") }} {
		run(t, savepoint.Config{}, func(f *fixture) {
			f.updateTo(0, savepoint.Schema{gold})
			f.updateOneOfEach(func(s *savepoint.State) { gold.Set(s, 1) })
			f.game().SetAutosave(false)
			f.restart()
			before := f.contents(".sav")
			f.updateTo(2, savepoint.Schema{gold}, migrateEverything(1, goldTimesTen), migrateEverything(2, func(*savepoint.OldRecord) error { return fail() }))
			p := f.Runtime.Join(savepoint.Account("ann"))
			for _, op := range []*savepoint.Op{p.Loaded(), p.Save(), f.Runtime.Settings().Loaded(), f.Runtime.OpenWorld("cave").Loaded(), f.game().Continue()} {
				f.fails(op, savepoint.ErrMigrationFailed)
			}
			f.done(f.game().New("cave"))
			f.pass(time.Hour)
			f.updateTo(1, savepoint.Schema{gold}, migrateEverything(1, goldTimesTen))
			if !maps.Equal(before, f.contents(".sav")) {
				t.Error("the files have changed")
			}
			for _, h := range f.oneOfEach() {
				f.has(h, 10)
			}
		})
	}
}

func TestAnOlderBuildKeepsWhatItDoesNotKnowOfAReadableVersion(t *testing.T) {
	type before struct{ Level int }
	type after struct{ Level, Pets int }
	older, newer := savepoint.NewPart[before]("hero"), savepoint.NewPart[after]("hero")
	givePet := migrateEverything(2, func(old *savepoint.OldRecord) error {
		newer.Edit(old.State).Pets++
		return nil
	})
	givePet.OlderBuildsCanRead = true
	run(t, savepoint.Config{}, func(f *fixture) {
		for range 2 {
			f.updateTo(1, savepoint.Schema{older})
			f.updateOneOfEach(func(s *savepoint.State) { older.Edit(s).Level++ })
			f.updateTo(2, savepoint.Schema{newer, gold}, givePet)
			f.updateOneOfEach(func(s *savepoint.State) { *gold.Edit(s)++ })
		}
		f.restart()
		for _, h := range f.oneOfEach() {
			if f.has(h, 2); get(f, h, newer) != (after{2, 1}) {
				t.Errorf("%T has %+v", h, get(f, h, newer))
			}
		}

		f.game().SetAutosave(false)
		f.updateTo(0, savepoint.Schema{older})
		f.fails(f.game().Load("slot"), savepoint.ErrNewerVersion)
		f.fails(f.Runtime.Join(savepoint.Account("ann")).Loaded(), savepoint.ErrNewerVersion)
		f.updateTo(3, savepoint.Schema{newer, gold}, givePet)
		f.updateOneOfEach(func(s *savepoint.State) { *gold.Edit(s)++ })
		f.updateTo(2, savepoint.Schema{newer, gold}, givePet)
		f.fails(f.game().Load("slot"), savepoint.ErrNewerVersion)
	})
}

func TestMigrationsThatMakeNoSenseAreRefused(t *testing.T) {
	for _, config := range []savepoint.Config{
		{Version: -1},
		{Version: 1, Migrations: []savepoint.Migration{{To: 2}}},
		{Version: 1, Migrations: []savepoint.Migration{{}}},
		{Version: 1, Migrations: []savepoint.Migration{{To: 1}, {To: 1}}},
	} {
		if _, err := config.Check(); !errors.Is(err, savepoint.ErrInvalidInput) {
			t.Errorf("version %d with %+v gave %v", config.Version, config.Migrations, err)
		}
	}
}

func TestAdoptRunsOnlyWhereThereIsNoRecord(t *testing.T) {
	var asked []string
	config := timesTenAtVersionOne
	config.Adopt = func(_ context.Context, key string, s *savepoint.State) error {
		if asked = append(asked, key); key == "ann" {
			gold.Set(s, 5)
		}
		return nil
	}
	run(t, config, func(f *fixture) {
		if f.account("ann").IsNew() || !f.account("bob").IsNew() {
			t.Error("only bob is new")
		}
		f.join(savepoint.Guest())
		f.room("cave")
		f.pass(time.Minute)
		f.crash()
		ann := f.account("ann")
		f.has(ann, 5)
		f.done(ann.Reset())
		f.has(ann, 0)

		f.restart()
		mend := f.failDisk(crashfs.ErrIO, func(call crashfs.Call) bool { return call.Op == crashfs.Open })
		f.fails(f.Runtime.Join(savepoint.Account("ann")).Loaded(), savepoint.ErrStorageFailed)
		mend()
		f.close()
		for _, path := range f.files("id_ann_") {
			f.Disk.Damage(path, -1)
		}
		f.open()
		f.fails(f.Runtime.Join(savepoint.Account("ann")).Loaded(), savepoint.ErrDamaged)
		if !slices.Equal(asked, []string{"ann", "bob"}) {
			t.Errorf("Adopt was asked for %q", asked)
		}
	})
}

func TestAFailingAdoptFailsTheLoadAndWritesNothing(t *testing.T) {
	down := errors.New("the old database is down")
	outcomes := []func() error{func() error { return down }, func() error { panic("boom") }, func() error { return nil }}
	config := savepoint.Config{Adopt: func(_ context.Context, _ string, s *savepoint.State) error {
		*gold.Edit(s) += 5
		next := outcomes[0]
		outcomes = outcomes[1:]
		return next()
	}}
	run(t, config, func(f *fixture) {
		allow := f.forbidWrites()
		p := f.Runtime.Join(savepoint.Account("ann"))
		f.fails(p.Loaded(), down)
		f.fails(p.Save(), savepoint.ErrMigrationFailed)
		f.fails(p.Reload(), savepoint.ErrMigrationFailed)
		f.pass(time.Hour)
		allow()
		f.done(p.Reload())
		f.has(p, 5)
	})
}
