package archive_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/backup"
	"github.com/savepoint-runtime/savepoint/internal/backup/archive"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder"
	"github.com/savepoint-runtime/savepoint/storage/memstore"
)

func TestABackupOrThinningThatIsCutOffAtAnyStepHarmsNoOther(t *testing.T) {
	onEachPlace(t, func(t *testing.T, newSite func() site) {
		s, start := newSaves(t, memstore.New(), 6), newSite()
		s.backUp(start)
		s.change(0, 6)
		s.erase(5)
		earlier, before := s.backUp(start), s.contents()
		s.change(0, 2)
		s.change(6, 3)
		after := s.contents()

		for step := 0; ; step += stride() {
			place := start.copyTo(t, newSite())
			cut := cutAt(place, step)
			place = place.files()
			_, backupErr := s.try(cut, archive.DefaultCheckAfter)
			if backupErr == nil {
				_ = s.thin(cut, 2)
			} else if !errors.Is(backupErr, errCut) {
				t.Fatalf("step %d: %v", step, backupErr)
			}
			expect(t, "the earlier backup", recovered(t, place, earlier.Time), before)
			if got := recovered(t, place, newest); !maps.Equal(got, after) && (backupErr == nil || !maps.Equal(got, before)) {
				t.Fatalf("step %d: after %v the newest backup is neither the old state nor the new", step, backupErr)
			}

			// A day later, thinning leaves nothing of it.
			s.pass(25 * time.Hour)
			s.backUp(place)
			check(t, s.thin(place, 1))
			expect(t, "the next backup", recovered(t, place, newest), after)
			if objects, bytes := place.objects(t); bytes > 12*4096 || strings.Contains(strings.Join(objects, " "), "running") {
				t.Fatalf("step %d leaves %d bytes for 8 accounts, in %v", step, bytes, objects)
			}
			if int(cut.calls.Load()) <= step {
				return
			}
		}
	})
}

func TestARecoveryThatIsCutOffAtAnyStepPassesForNoStoreAndResumes(t *testing.T) {
	onEachPlace(t, func(t *testing.T, newSite func() site) {
		s, place := newSaves(t, memstore.New(), 9), newSite()
		s.erase(8)
		s.backUp(place)
		for step := 0; ; step += stride() {
			dir := t.TempDir()
			if _, err := recoverInto(t.Context(), cutAt(place, step), newest, folder.New(dir), false); err == nil {
				expect(t, "the recovery", newSaves(t, folder.New(dir), 0).contents(), s.contents())
				return
			} else if !errors.Is(err, errCut) {
				t.Fatalf("step %d: %v", step, err)
			}
			half := newSaves(t, folder.New(dir), 0)
			if left := half.contents(); len(left) > 0 && left[backup.Mark] == "" {
				t.Fatalf("step %d leaves %d records and no mark", step, len(left))
			}
			check(t, half.Close())
			_, err := recoverInto(t.Context(), place.files(), newest, folder.New(dir), false)
			check(t, err)
			expect(t, "the resumed recovery", newSaves(t, folder.New(dir), 0).contents(), s.contents())
		}
	})
}

func TestARecoveryReplacesAFileThatACrashLeftTorn(t *testing.T) {
	s, place, dir := newSaves(t, memstore.New(), 3), folderSite(t), t.TempDir()
	s.backUp(place)
	_, err := recoverInto(t.Context(), place, newest, folder.New(dir), false)
	check(t, err)
	half := newSaves(t, folder.New(dir), 0)
	check(t, half.Queue.Write(storage.Write{Key: backup.Mark, Data: [][]byte{[]byte("mark")}}))
	check(t, half.Close())
	files, _ := filepath.Glob(filepath.Join(dir, "accounts", "*", "*"))
	check(t, errors.Join(os.Truncate(files[0], 0), os.Truncate(files[1], 1000)))
	_, err = recoverInto(t.Context(), place, newest, folder.New(dir), false)
	check(t, err)
	expect(t, "the resumed recovery", newSaves(t, folder.New(dir), 0).contents(), s.contents())
}

// harm leaves an object "missing", "cut short" or with a bit "flipped".
func (s site) harm(t *testing.T, object, how string) {
	switch data := s.read(t, object); how {
	case "missing":
		check(t, s.Delete(t.Context(), object))
	case "cut short":
		check(t, s.Put(t.Context(), object, data[:20]))
	default:
		data[len(data)/2] ^= 1
		check(t, s.Put(t.Context(), object, data))
	}
}

func TestEachObjectThatIsDamagedOrMissingIsNamedAndTheNextBackupIsWhole(t *testing.T) {
	onEachPlace(t, func(t *testing.T, newSite func() site) {
		s, start := newSaves(t, memstore.New(), 7), newSite()
		s.erase(6)
		s.backUp(start)
		s.change(7, 1)
		s.backUp(start)
		check(t, s.thin(start, 1))
		objects, _ := start.objects(t)
		if len(objects) < 7 {
			t.Fatalf("too few kinds of object to test: %v", objects)
		}
		for i := 0; i < len(objects); i += stride() {
			for _, how := range []string{"missing", "cut short", "flipped"} {
				object, place := objects[i], start.copyTo(t, newSite())
				place.harm(t, object, how)
				names := func(err error) bool { return errors.Is(err, errs.Damaged) && strings.Contains(err.Error(), object) }
				if _, err := recoverInto(t.Context(), place, newest, memstore.New(), false); !names(err) && !strings.Contains(object, "erasures") {
					t.Errorf("with %s %s, the recovery gives %v", object, how, err)
				}
				through := place
				place = place.files()
				catalog, err := series(place).Catalog(t.Context())
				check(t, err)
				if err := catalog.Backups[0].Verify(t.Context(), backup.Silent); !names(err) {
					t.Errorf("with %s %s, verifying gives %v", object, how, err)
				}
				checkAfter := archive.DefaultCheckAfter
				if how == "flipped" {
					checkAfter = 0
				}
				made, err := s.try(through, checkAfter)
				check(t, err)
				expect(t, "the backup after "+object+" was "+how, recovered(t, place, newest), s.contents())
				catalog, err = series(place).Catalog(t.Context())
				check(t, err)
				for _, b := range catalog.Backups {
					if b.ID == made.ID && b.Err != nil || b.ID != made.ID && !names(b.Err) {
						t.Errorf("with %s %s, %s is listed with %v", object, how, b.ID, b.Err)
					}
				}
			}
		}
	})
}

func TestASalvageGivesAllButTheDamagedRecordAndMarksThat(t *testing.T) {
	s, place, to := newSaves(t, memstore.New(), 8), folderSite(t), memstore.New()
	s.backUp(place)
	packs, _ := filepath.Glob(filepath.Join(place.dir, "*", "packs", "*"))
	place.harm(t, "save/packs/"+filepath.Base(packs[0]), "flipped")
	done, err := recoverInto(t.Context(), place, newest, to, true)
	check(t, err)
	got, want, lost := newSaves(t, to, 0).contents(), s.contents(), 0
	for key, data := range got {
		if data == string(backup.Unreadable) {
			want[key] = data
			lost++
		}
	}
	expect(t, "the salvage", got, want)
	if lost != 1 || len(done.Damaged) != 1 || done.Damage == nil || !strings.Contains(done.Damage.Error(), filepath.Base(packs[0])) {
		t.Errorf("%d records are lost, and it reports %v and %v", lost, done.Damaged, done.Damage)
	}
}

func TestAnotherServerMayBackUpAndThinBeforeAnyStep(t *testing.T) {
	onEachPlace(t, func(t *testing.T, newSite func() site) {
		// The other server's backup shares nothing, so its thinning would take all that this one builds on.
		s, other, start := newSaves(t, memstore.New(), 5), newSaves(t, memstore.New(), 1), newSite()
		s.backUp(start)
		s.change(0, 1)
		for at := 0; ; at += stride() {
			through := start.copyTo(t, newSite())
			place := through.files()
			var otherErr error
			shared := &stepped{Place: through, each: func(step int, call func() error) error {
				if step == at {
					other.clock.Store(s.clock.Add(100) - 50)
					_, err := other.try(through, archive.DefaultCheckAfter)
					otherErr = errors.Join(err, other.thin(through, 1))
				}
				return call()
			}}
			s.backUp(shared)
			check(t, errors.Join(s.thin(shared, 1), otherErr))
			catalog, err := series(place).Catalog(t.Context())
			check(t, err)
			for _, b := range catalog.Backups {
				if got := recovered(t, place, b.Time); !maps.Equal(got, s.contents()) && !maps.Equal(got, other.contents()) {
					t.Fatalf("step %d: %s is neither server's", at, b.ID)
				}
			}
			if len(catalog.Backups) == 0 {
				t.Fatalf("step %d leaves no backup", at)
			} else if int(shared.calls.Load()) <= at {
				return
			}
		}
	})
}

func TestABackupThatWasGivenUpForDeadFails(t *testing.T) {
	s, place := newSaves(t, memstore.New(), 2), folderSite(t)
	frozen := &stepped{Place: place, each: func(step int, call func() error) error {
		if step == 1 {
			s.pass(25 * time.Hour)
			s.backUp(place)
			check(t, s.thin(place, 1))
		}
		return call()
	}}
	if _, err := s.try(frozen, archive.DefaultCheckAfter); !errors.Is(err, errs.StorageFailed) {
		t.Errorf("it ends with %v", err)
	}
	expect(t, "the other backup", recovered(t, place, newest), s.contents())
}

func TestOnceAReaderHasFoundADamagedPackTheNextBackupDoesWithoutIt(t *testing.T) {
	for _, reader := range []string{"a recovery", "a check"} {
		s, place := newSaves(t, memstore.New(), 2), folderSite(t)
		s.backUp(place)
		packs, _ := filepath.Glob(filepath.Join(place.dir, "*", "packs", "*"))
		place.harm(t, "save/packs/"+filepath.Base(packs[0]), "flipped")
		catalog, err := series(place).Catalog(t.Context())
		check(t, err)
		if reader == "a check" {
			err = catalog.Backups[0].Verify(t.Context(), backup.Silent)
		} else {
			_, err = recoverInto(t.Context(), place, newest, memstore.New(), false)
		}
		if !errors.Is(err, errs.Damaged) {
			t.Fatalf("%s gives %v", reader, err)
		}
		s.backUp(place)
		expect(t, "the backup after "+reader, recovered(t, place, newest), s.contents())
		if objects, _ := place.objects(t); strings.Contains(strings.Join(objects, " "), "damaged") {
			t.Errorf("every later backup would read all again: %v", objects)
		}
	}
}
