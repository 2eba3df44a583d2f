package acceptance

import (
	"bytes"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/platform"
)

// twoCopies leaves ann's profile with 1 gold in one file and 2 in the other,
// and the runtime closed.
func (f *fixture) twoCopies() (older, newer string) {
	f.Helper()
	for amount := 1; amount <= 2; amount++ {
		f.open()
		f.give(f.account("ann"), amount)
		f.close()
		if amount == 1 {
			older = f.files("id_ann")[0]
		}
	}
	for _, path := range f.files("id_ann") {
		if path != older {
			newer = path
		}
	}
	return older, newer
}

func (f *fixture) contents(text string) map[string]string {
	all := map[string]string{}
	for _, path := range f.files(text) {
		data, _ := f.Disk.Get(path)
		all[path] = string(data)
	}
	return all
}

func TestADamagedCopyFallsBackAndTheGoodOneIsNeverOverwritten(t *testing.T) {
	for cutAt, finished := 1, false; !finished; cutAt++ {
		runUnopened(t, noAutosave, func(f *fixture) {
			older, newer := f.twoCopies()
			f.Disk.Damage(newer, -1)
			good, _ := f.Disk.Get(older)
			f.open()
			p := f.account("ann")
			f.has(p, 1)
			if recovered := eventsOf[event.Recovered](f); len(recovered) != 1 || recovered[0].Key != "ann" {
				f.Fatalf("the fallback raised %v", recovered)
			}
			f.give(p, 3)
			f.Disk.StopAt(cutAt)
			finished = f.wait(p.Save()) == nil
			f.CutPower(crashfs.ZeroData)
			if now, _ := f.Disk.Get(older); !bytes.Equal(now, good) {
				f.Fatalf("cut at call %d: the good copy changed", cutAt)
			}
		})
	}
}

func TestAnUnusableProfileIsNeverWrittenOver(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(f *fixture, older, newer string)
		want  error
	}{
		"both copies damaged": {func(f *fixture, older, newer string) {
			f.Disk.Damage(older, -1)
			f.Disk.Damage(newer, -1)
		}, savepoint.ErrDamaged},
		"a newer data version beside an older copy": {func(f *fixture, _, _ string) {
			f.Config.Version = 1
			f.open()
			f.give(f.account("ann"), 3)
			f.close()
			f.Config.Version = 0
		}, savepoint.ErrNewerVersion},
		"a value that does not fit": {func(f *fixture, _, _ string) {
			f.Config.Profile = savepoint.Schema{savepoint.NewPart[[]string]("gold")}
		}, savepoint.ErrMigrationFailed},
		"an I/O error on one copy": {func(f *fixture, _, newer string) {
			f.failDisk(crashfs.ErrIO, func(call crashfs.Call) bool { return call.Op == crashfs.Read && call.Path == newer })
		}, savepoint.ErrStorageFailed},
	} {
		t.Run(name, func(t *testing.T) {
			runUnopened(t, savepoint.Config{}, func(f *fixture) {
				older, newer := f.twoCopies()
				c.spoil(f, older, newer)
				before := f.contents("id_ann")
				f.open()
				p := f.Runtime.Join(savepoint.Account("ann"))
				f.fails(p.Loaded(), c.want)
				f.is(setGold(p, 9), c.want)
				f.is(p.View(func(*savepoint.State) error { return nil }), c.want)
				f.fails(p.Save(), c.want)
				f.fails(p.Reload(), c.want)
				if p.IsNew() || f.diagnosed(event.RecordUnusable) != 1 {
					f.Fatalf("IsNew is %v, after %d diagnostics", p.IsNew(), f.diagnosed(event.RecordUnusable))
				}
				f.pass(2 * time.Hour)
				f.done(p.Leave())
				f.close()
				if !maps.Equal(before, f.contents("id_ann")) {
					f.Fatal("its files changed")
				}
			})
		})
	}
}

func TestReloadReadsAgainAndDiscardsNothing(t *testing.T) {
	runUnopened(t, noAutosave, func(f *fixture) {
		f.twoCopies()
		f.open()
		mend := f.failDisk(crashfs.ErrIO, func(call crashfs.Call) bool { return strings.Contains(call.Path, "id_ann") })
		p := f.Runtime.Join(savepoint.Account("ann"))
		f.fails(p.Loaded(), savepoint.ErrStorageFailed)
		f.fails(p.Reset(), savepoint.ErrStorageFailed) // what cannot be read cannot be kept
		mend()
		f.done(p.Reload())
		f.done(p.Loaded())
		f.has(p, 2)
		f.give(p, 3)
		f.ok(p.Reload().Err())
		f.has(p, 3)
	})
}

func TestResetMovesBothCopiesIntoHistory(t *testing.T) {
	runUnopened(t, noAutosave, func(f *fixture) {
		older, newer := f.twoCopies()
		f.Disk.Damage(older, -1)
		f.Disk.Damage(newer, -1)
		f.open()
		p := f.Runtime.Join(savepoint.Account("ann"))
		f.done(p.Reset())
		if f.has(p, 0); !p.IsNew() {
			f.Fatal("a player who was reset is not new")
		}
		f.crash()
		p = f.account("ann")
		f.has(p, 0)
		versions, err := p.History(f.Context())
		if f.ok(err); len(versions) != 2 || versions[0].Reason != "reset" || versions[1].Reason != "reset" {
			f.Fatalf("history holds %+v", versions)
		}
		f.is(versions[0].Err, savepoint.ErrDamaged)
	})
}

func TestResetKeepsUnsavedProgressInHistory(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		p := f.account("ann")
		f.give(p, 7)
		f.done(p.Reset())
		f.has(p, 0)
		versions, err := p.History(f.Context())
		f.ok(err)
		f.done(p.Restore(versions[0].ID))
		f.has(p, 7)
	})
}

func TestAForkIsReportedAndBothStatesCanBeHad(t *testing.T) {
	runUnopened(t, noAutosave, func(f *fixture) {
		f.twoCopies()
		playOn := func(disk *crashfs.FS, saves ...int) map[string]string {
			f.Disk = disk
			for _, amount := range saves {
				f.open()
				f.give(f.account("ann"), amount)
				f.close()
			}
			return f.contents("id_ann")
		}
		base, shared := f.Disk, f.contents("id_ann")
		laptop := playOn(base.Clone(), 10)
		playOn(base, 20, 21)
		for path, data := range laptop {
			if data != shared[path] {
				f.Disk.Put(path, []byte(data))
			}
		}
		f.Disk.Put("saves/notes.txt", []byte("not ours"))
		f.open()
		p := f.account("ann")
		f.has(p, 21)
		versions, err := p.History(f.Context())
		if f.ok(err); len(eventsOf[event.Forked](f)) != 1 || len(versions) != 1 || versions[0].Reason != "fork" {
			f.Fatalf("events %v, history %+v", f.Events(), versions)
		}
		f.done(p.Restore(versions[0].ID))
		f.has(p, 10)
		f.close()
		if f.contents("notes")[filepath.Join("saves", "notes.txt")] != "not ours" {
			f.Fatal("a foreign file was touched")
		}
	})
}

func TestTheNewestCopyIsChosenBySequenceNotByClock(t *testing.T) {
	runUnopened(t, noAutosave, func(f *fixture) {
		for amount, shift := range []time.Duration{0, -24 * time.Hour} {
			f.Config.Clock = shiftedClock{shift: shift}
			f.open()
			f.done(f.game().New("start"))
			f.give(f.game(), amount+1)
			f.done(f.game().Save([]string{"first", "second"}[amount]))
			f.crash()
			f.close()
		}
		f.open()
		f.done(f.game().Continue())
		f.has(f.game(), 2)
	})
}

type shiftedClock struct {
	platform.SystemClock
	shift time.Duration
}

func (c shiftedClock) Now() time.Time { return time.Now().Add(c.shift) }

func TestADamagedOnlyCopyIsNotTakenForANewPlayer(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		f.give(f.account("ann"), 1)
		f.close()
		f.Disk.Delete(f.files("id_ann")[1]) // as a server has it
		mustMatch(f, len(f.files("id_ann")), 1)
		f.Disk.Damage(f.files("id_ann")[0], -1)
		before := f.contents("id_ann")
		f.open()
		f.fails(f.Runtime.Join(savepoint.Account("ann")).Loaded(), savepoint.ErrDamaged)
		f.close()
		mustMatch(f, f.contents("id_ann"), before)
	})
}

func TestThePlayerIsToldOfAFallback(t *testing.T) {
	runUnopened(t, noAutosave, func(f *fixture) {
		_, newer := f.twoCopies()
		f.Disk.Damage(newer, -1)
		f.open()
		f.account("ann")
		if notices := eventsOf[event.Notice](f); len(notices) != 1 || notices[0].Kind != event.NoticeRecovered || notices[0].Text == "" {
			f.Fatalf("the player was told %v", notices)
		}
	})
}

func TestADamagedJournalIsReportedAndAnEraseReachesIt(t *testing.T) {
	run(t, erasable(), func(f *fixture) {
		f.storeSecrets()
		f.CutPower(crashfs.DropAll)
		for path, data := range f.contents("@journal") {
			if at := strings.Index(data, erasedSecret); at >= 0 {
				f.Disk.Damage(path, at)
			}
		}
		f.open()
		mustMatch(f, len(eventsOf[event.JournalDamaged](f)), 1)
		setAside := f.contents("@damaged")
		f.done(f.Runtime.Erase("somebody else"))
		if len(setAside) == 0 || !maps.Equal(setAside, f.contents("@damaged")) {
			f.Fatalf("the files are now %q", f.files(""))
		}
		f.done(f.Runtime.Erase("ann"))
		mustMatch(f, len(f.files("@damaged")), 0)
	})
}

func TestContinueReportsADamagedSlotThatItPassesOver(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		f.beginWithSave("old", 1)
		f.saveGold("new", 2)
		f.close()
		f.spoil("slot_old")
		f.open()
		f.continuesWith(2)
		failures := eventsOf[event.Failed](f)
		mustMatch(f, len(failures), 1)
		f.is(failures[0].Err, savepoint.ErrDamaged)
	})
}

func TestResetIsTheWayOutOfStateThatCannotBeEncoded(t *testing.T) {
	run(t, savepoint.Config{Profile: savepoint.Schema{gold, temper}}, func(f *fixture) {
		p := f.fundedAccount("ann", 7)
		f.provoke(p, true)
		f.done(p.Reset())
		f.has(p, 0)
		f.done(p.Restore(f.keptFor(f.versionsOfRecord(p), "reset")))
		f.has(p, 7)
	})
}

func TestAnAccountWhoseKeyCannotBeReadHidesNoOther(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		f.fundedAccount("ann", 1)
		f.fundedAccount("bob", 1)
		f.close()
		f.spoil("id_ann")
		f.open()
		found := map[string]error{}
		for key, err := range f.Runtime.Accounts(f.Context()) {
			found[key] = err
		}
		mustMatch(f, slices.Sorted(maps.Keys(found)), []string{"", "bob"})
		f.is(found[""], savepoint.ErrDamaged)
		f.ok(found["bob"])
	})
}

func TestAFoldThatFailedBeforeWritingLeavesNoFork(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		kim, lou := f.account("kim"), f.account("lou")
		for amount := range 3 { // after two, each of its files holds a copy
			f.pass(time.Minute)
			// A trade goes through the journal, and is folded later.
			f.done(f.Runtime.Transact(func(tx *savepoint.Tx) error {
				gold.Set(tx.Of(kim), amount+1)
				gold.Set(tx.Of(lou), amount+1)
				return nil
			}, kim, lou))
		}
		mend := f.failDisk(crashfs.ErrIO, func(call crashfs.Call) bool { return call.Op == crashfs.Size })
		f.pass(time.Minute)
		mend()
		f.pass(time.Minute)
		if len(eventsOf[event.Failed](f)) == 0 {
			t.Error("no fold failed")
		}
		mustMatch(f, eventsOf[event.Forked](f), nil)
	})
}
