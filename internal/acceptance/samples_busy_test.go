package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/backup"
	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/storage/folder"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

// These samples hold what came with format 2: patches, graphs and variants, indexes
// and unique values, moved and erased accounts, the sealed log, backups and conflicts.

const firstBusyFormat = 2

type (
	sampleSword struct{ Wear int }
	sampleKit   struct {
		Bag   []*sampleSword
		Held  *sampleSword
		Extra any
	}
)

var (
	sampledKit    = savepoint.NewPart[sampleKit]("kit", savepoint.Variant[*sampleSword]("sword"))
	sampledQuests = savepoint.NewPart[[]int]("quests")
	sampledNotes  = savepoint.NewPart[[]byte]("notes")
	sampledTiles  = savepoint.NewTable[string]("tiles")
	sampledName   = savepoint.NewUnique("name")
	sampledBoard  = savepoint.NewIndex("richest", func(s *savepoint.State) (int, bool) { return gold.Get(s), true })
)

const sampleLength, sampleChanges = 2000, 12

func busySampleConfig() savepoint.Config {
	return savepoint.Config{
		Profile: savepoint.Schema{gold, sampledKit, sampledQuests, sampledNotes}, World: savepoint.Schema{sampledTiles},
		Mail: []savepoint.MailKind{sampledGift}, Indexes: []savepoint.IndexKind{sampledBoard},
	}
}

func sampleTile(n int) string { return fmt.Sprint("tile ", n*7919%10007) }

func (f *fixture) playBusySample() {
	ann, cave := f.account("ann"), f.room("cave")
	f.ok(ann.Update(func(s *savepoint.State) error {
		sword := &sampleSword{Wear: 7}
		sampledKit.Set(s, sampleKit{Bag: []*sampleSword{sword}, Held: sword, Extra: map[string]any{"spare": sword, "level": int8(3)}})
		for n := range sampleLength {
			*sampledQuests.Edit(s) = append(*sampledQuests.Edit(s), n*n)
		}
		sampledNotes.Set(s, sampleTerrain()[:sampleLength])
		return giveGold(5000)(s)
	}))
	f.ok(cave.Update(func(s *savepoint.State) error {
		for n := range sampleLength {
			sampledTiles.Set(s, fmt.Sprint(n), sampleTile(n))
		}
		return nil
	}))
	for n := range sampleChanges {
		f.done(ann.Save())
		f.done(cave.Save())
		f.ok(ann.Update(func(s *savepoint.State) error {
			(*sampledQuests.Edit(s))[n], (*sampledNotes.Edit(s))[n] = -1, '!'
			return nil
		}))
		f.ok(cave.Update(func(s *savepoint.State) error {
			sampledTiles.Delete(s, fmt.Sprint(n))
			return nil
		}))
	}
	f.done(ann.Save())
	f.done(cave.Save())
	f.done(sampledName.Claim(f.Runtime, "ann", "Zoë"))
	f.done(f.fundedAccount("guest", 4000).Leave())
	f.done(f.Runtime.Rekey("guest", "bob"))
	f.done(f.fundedAccount("gone", 9000).Leave())
	f.done(f.Runtime.Erase("gone"))
}

func (f *fixture) holdsTheBusySample() {
	f.topOf(2, []savepoint.Entry[int]{{Account: "ann", Value: 5000}, {Account: "bob", Value: 4000}})
	owner, err := sampledName.Owner(f.Context(), f.Runtime, "ZOË")
	f.ok(err)
	mustMatch(f, owner, "ann")
	ann := f.account("ann")
	kit := get(f, ann, sampledKit)
	sword := kit.Held
	mustMatch(f, kit, sampleKit{Bag: []*sampleSword{{7}}, Held: &sampleSword{7}, Extra: map[string]any{"spare": sword, "level": int8(3)}})
	mustMatch(f, kit.Bag[0] == sword, true)
	quests, notes := make([]int, sampleLength), sampleTerrain()[:sampleLength]
	for n := range quests {
		if quests[n] = n * n; n < sampleChanges {
			quests[n], notes[n] = -1, '!'
		}
	}
	mustMatch(f, get(f, ann, sampledQuests), quests)
	mustMatch(f, get(f, ann, sampledNotes), notes)
	f.ok(f.room("cave").View(func(s *savepoint.State) error {
		mustMatch(f, sampledTiles.Len(s), sampleLength-sampleChanges)
		for n := sampleChanges; n < sampleLength; n++ {
			tile, _ := sampledTiles.Get(s, fmt.Sprint(n))
			mustMatch(f, tile, sampleTile(n))
		}
		return nil
	}))
	f.done(sampledGift.Send(f.Runtime, "guest", 1)) // it follows the account
	f.has(f.account("bob"), 4001)
	mustMatch(f, f.account("gone").IsNew(), true)
	f.foundNothingAmiss()
}

func (f *fixture) topOf(n int, want []savepoint.Entry[int]) {
	f.Helper()
	top, err := sampledBoard.Top(f.Context(), f.Runtime, n)
	f.ok(err)
	mustMatch(f, top, want)
}

// sealedCrowd is more accounts than Close folds.
const sealedCrowd = 1001

func writeBusySamples(t *testing.T, server *pgtest.Server, dir string) {
	run(t, busySampleConfig(), func(f *fixture) {
		f.getBusy()
		f.playBusySample()
		for n := range sealedCrowd {
			f.give(f.account(fmt.Sprint(n)), n+1)
		}
		f.close()
		mustMatch(f, []int{len(f.files("@sealed.sav")), len(f.files("@indexes"))}, []int{1, 1})
		f.ok(f.CopyOut(rig.Dir, filepath.Join(dir, "sealed-log")))
	})

	url, config := server.Database(t), busySampleConfig()
	config.Storage = postgres.New(url)
	f := onRealStorage(t, config)
	f.playBusySample()
	f.topOf(1, []savepoint.Entry[int]{{Account: "ann", Value: 5000}})
	schedule, err := backup.Start(f.Runtime, backup.Folder(filepath.Join(dir, "backups")), backup.Options{})
	f.ok(err)
	_, err = schedule.Now(f.Context())
	f.ok(err)
	schedule.Stop()
	f.close()
	dump, err := server.Dump(url)
	f.ok(err)
	mustMatch(f, strings.Contains(string(dump), "INSERT INTO public.savepoint_tips"), true)
	f.ok(os.WriteFile(filepath.Join(dir, "postgres-deltas.sql"), dump, 0o644))

	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		desk.session(time.Minute, "main", 1)
		p.sync()
		desk.session(time.Hour, "main", 10)
		deck.session(time.Minute, "main", 20)
		p.sync()
		desk.ok(desk.CopyOut(rig.Dir, filepath.Join(dir, "conflict")))
	})
}

func TestTheSampleWithASealedLogOpens(t *testing.T) {
	inFormatsFrom(t, firstBusyFormat, func(t *testing.T, dir string) {
		f := onCopyOf(t, busySampleConfig(), filepath.Join(dir, "sealed-log"))
		f.holdsTheBusySample()
		for n := range sealedCrowd {
			mustMatch(f, f.storedGold(fmt.Sprint(n)), n+1)
		}
	})
}

func TestTheSampleDatabaseWithDeltasOpens(t *testing.T) {
	inFormatsFrom(t, firstBusyFormat, func(t *testing.T, dir string) {
		onDump(t, busySampleConfig(), filepath.Join(dir, "postgres-deltas.sql")).holdsTheBusySample()
	})
}

func TestTheSampleBackupRecovers(t *testing.T) {
	inFormatsFrom(t, firstBusyFormat, func(t *testing.T, dir string) {
		config, place := busySampleConfig(), backup.Folder(filepath.Join(dir, "backups"))
		config.Dir = t.TempDir()
		made, err := backup.List(t.Context(), place)
		if err != nil || len(made) == 0 {
			t.Fatal(made, err)
		}
		if _, err := backup.Recover(t.Context(), place, made[0].ID, folder.New(config.Dir)); err != nil {
			t.Fatal(err)
		}
		onRealStorage(t, config).holdsTheBusySample()
	})
}

func TestTheSampleOfAConflictHasBothSides(t *testing.T) {
	inFormatsFrom(t, firstBusyFormat, func(t *testing.T, dir string) {
		for machine, amount := range map[string]int{"desk": 10, "deck": 20} {
			f := onCopyOf(t, savepoint.Config{Profile: savepoint.Schema{gold}, Game: savepoint.Schema{gold}}, filepath.Join(dir, "conflict"))
			f.resolve(savedOn(machine))
			f.has(f.localUser(0), amount)
			f.slotHolds("main", amount)
		}
	})
}
