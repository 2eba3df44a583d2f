package acceptance

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
)

func TestAProfileIsBusyWhileItLoadsAndNothingIsWritten(t *testing.T) {
	runUnopened(t, savepoint.Config{}, func(f *fixture) {
		f.twoCopies()
		f.open()
		before := f.contents("id_ann")
		release := f.stallDisk(func(call crashfs.Call) bool { return strings.Contains(call.Path, "id_ann") })
		p := f.Runtime.Join(savepoint.Account("ann"))
		f.is(setGold(p, 9), savepoint.ErrBusy)
		f.is(p.View(func(*savepoint.State) error { return nil }), savepoint.ErrBusy)
		f.is(p.Loaded().Err(), savepoint.ErrPending)
		save := p.Save()
		f.pass(time.Minute)
		leave := p.Leave()
		release()
		f.done(leave)
		<-save.Done()
		f.done(f.Runtime.Erase("nobody")) // folds the journal
		if !maps.Equal(before, f.contents("id_ann")) {
			f.Fatal("a profile that never loaded was written")
		}
		f.has(f.account("ann"), 2)
	})
}

func TestANewPlayerHasTheDefaultsAndEventsFollowLoadsAndSaves(t *testing.T) {
	lives := savepoint.NewPart[int]("lives", savepoint.Default(3))
	run(t, savepoint.Config{Profile: savepoint.Schema{lives}}, func(f *fixture) {
		p := f.account("ann")
		if !p.IsNew() || p.Key() != "ann" || get(f, p, lives) != 3 {
			f.Fatalf("IsNew %v, key %q, %d lives", p.IsNew(), p.Key(), get(f, p, lives))
		}
		f.done(p.Save())
		f.crash()
		if f.account("ann").IsNew() {
			f.Fatal("still new after a save")
		}
		ann := event.Record{Kind: event.Profile, Key: "ann"}
		want := []event.Event{event.Loaded{Record: ann, IsNew: true}, event.Saved{Record: ann, Cause: event.Request}, event.Loaded{Record: ann}}
		if got := f.Events(); !slices.Equal(got, want) {
			f.Fatalf("events: %v", got)
		}
	})
}

func TestChangedProfilesSaveThemselvesSpreadOverTheInterval(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		const players = 100
		for i := range players {
			f.give(f.account(fmt.Sprint(i)), 1)
		}
		for second := range 10 {
			f.TakeEvents()
			f.pass(time.Second)
			if saves := len(eventsOf[event.Saved](f)); saves < 7 || saves > 13 {
				f.Fatalf("%d of %d profiles saved in second %d", saves, players, second)
			}
		}
		f.crash()
		for i := range players {
			f.has(f.account(fmt.Sprint(i)), 1)
		}
	})
}

func TestAnUnchangedProfileIsNotWritten(t *testing.T) {
	runUnopened(t, savepoint.Config{}, func(f *fixture) {
		f.twoCopies()
		before := f.contents(".sav")
		f.open()
		ann, newcomer := f.account("ann"), f.account("bob")
		f.done(ann.Save())
		f.give(ann, 2) // what it had
		f.pass(2 * time.Hour)
		f.done(newcomer.Leave())
		f.close()
		if !maps.Equal(before, f.contents(".sav")) {
			f.Fatalf("the files are now %q", f.files(".sav"))
		}
	})
}

func TestLeaveSavesUnlessToldNotTo(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		p := f.account("ann")
		f.give(p, 1)
		f.done(p.Leave())
		<-p.Done()
		f.is(p.Err(), savepoint.ErrClosed)
		f.is(setGold(p, 2), savepoint.ErrClosed)
		f.crash()
		p = f.account("ann")
		f.has(p, 1)
		f.give(p, 2)
		p.LeaveWithoutSaving()
		f.has(f.account("ann"), 1)
		f.restart()
		f.has(f.account("ann"), 1)
	})
}

func TestAProfileWhoseLeaveFailedIsKeptAndSavedLater(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		p := f.account("ann")
		f.give(p, 5)
		mend := f.failDisk(crashfs.ErrIO, isWrite)
		f.fails(p.Leave(), savepoint.ErrStorageFailed)
		f.pass(time.Minute)
		mend()
		f.pass(time.Minute)
		if outline := fmt.Sprint(f.Controls.Outline()); strings.Contains(outline, "ann") {
			f.Fatalf("its actor is still there: %s", outline)
		}
		f.crash()
		f.has(f.account("ann"), 5)
	})
}

func TestASecondJoinTakesOverWithUnsavedChanges(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		first := f.account("ann")
		f.give(first, 5)
		second := f.account("ann")
		if f.has(second, 5); second.IsNew() {
			f.Fatal("a player with progress is new again")
		}
		<-first.Done()
		f.is(first.Err(), savepoint.ErrTakenOver)
		f.is(setGold(first, 0), savepoint.ErrTakenOver)
		f.fails(first.Save(), savepoint.ErrTakenOver)
		f.done(first.LeaveWithoutSaving())
		f.has(second, 5)
		f.give(second, 6)
		f.restart()
		f.has(f.account("ann"), 6)
	})
}

func TestAJoinStraightAfterALeaveSeesEverything(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		for round := range 200 {
			p := f.account("ann")
			f.has(p, round)
			f.give(p, round+1)
			if p.Leave(); round%3 == 0 {
				f.Runtime.Join(savepoint.Account("ann")).Leave()
			} else if round%7 == 0 {
				synctest.Wait()
			}
		}
	})
}

func TestASlotSaveSavesEveryLocalPlayerAndOneThatCannotBeEncodedFailsAlone(t *testing.T) {
	config := noAutosave
	config.Profile = savepoint.Schema{gold, temper}
	run(t, config, func(f *fixture) {
		for _, place := range []int{2, 0, 1, 3, 4} {
			p := f.join(savepoint.LocalUser(place))
			f.give(p, 10+place)
			f.provoke(p, place == 4)
		}
		f.done(f.game().New("start"))
		f.done(f.game().Save("one"))
		saved := eventsOf[event.Saved](f)
		if ends := eventsOf[event.SlotSaveEnded](f); len(ends) != 1 || len(saved) != 5 {
			f.Fatalf("events: %v", f.Events())
		}
		for _, e := range saved {
			if (e.Err != nil) != (e.Key == "player4") {
				f.Errorf("%s: %v", e.Key, e.Err)
			}
		}
		f.crash()
		for place := range 4 {
			f.has(f.join(savepoint.LocalUser(place)), 10+place)
		}
		for key, want := range map[string]int{"player2": 1, "player0": 0} {
			if slots, err := f.game().SlotsOf(f.Context(), key); err != nil || len(slots) != want {
				f.Errorf("the slots of %s are %v, %v", key, slots, err)
			}
		}
	})
}

func TestASlotSaveCanLeaveProfilesAlone(t *testing.T) {
	config := noAutosave
	config.Profiles.NotWithGame = true
	run(t, config, func(f *fixture) {
		f.give(f.join(savepoint.LocalUser(0)), 1)
		f.done(f.game().New("start"))
		f.done(f.game().Save("one"))
		f.crash()
		f.has(f.join(savepoint.LocalUser(0)), 0)
	})
}

func TestFilesAreNamedByPrefixAndProfile(t *testing.T) {
	run(t, savepoint.Config{FilePrefix: "hop", Instance: "2", ProfileKeys: savepoint.ByName}, func(f *fixture) {
		named := f.join(savepoint.LocalUser(1))
		key := named.Key()
		f.give(f.account("ann"), 1)
		f.close()
		rig.DropSpares(f.Disk, "")
		var got []string
		for _, file := range f.files("") {
			got = append(got, filepath.Base(file))
		}
		want := []string{"hop-2_profile_id_ann_a.sav", "hop-2_profile_player1_a.sav", "hop-2_profile_" + key + "_a.sav"}
		if !slices.Equal(got, want) || !regexp.MustCompile(`^profile_[0-9a-f]{8}$`).MatchString(key) {
			f.Fatalf("after Close the folder holds %q", got)
		}
		f.Config.Instance = "3"
		f.open()
		f.has(f.account("ann"), 0)
	})
}

// hostileNames would collide, escape or hang on some file system, taken as they are.
var hostileNames = []string{"CON", "nul.txt", "a:b", "a-b", "a_b", "x.", "x", "x ", "../x", "..", "/", `C:\x`, "a\x00b", "世界", "settings", "profile_player0"}

func TestEveryAccountKeyComesBackApartFromInsideTheFolder(t *testing.T) {
	keys := append([]string{"Ann", "ann", "é", "e\u0301", strings.Repeat("界", 1024), strings.Repeat("界", 1023) + "x"}, hostileNames...)
	run(t, noAutosave, func(f *fixture) {
		for i, key := range keys {
			f.give(f.account(key), i+1)
		}
		f.close()
		rig.DropSpares(f.Disk, "") // which are named by a hash
		distinct := map[string]bool{}
		for _, file := range f.Disk.Files(".") {
			if distinct[strings.ToLower(file)] = true; !regexp.MustCompile(`^saves/accounts/[a-z0-9]+/[a-z0-9_-]{1,100}\.sav$`).MatchString(filepath.ToSlash(file)) {
				f.Errorf("unsafe path %q", file)
			}
		}
		if len(distinct) != len(keys) {
			f.Fatalf("%d files for %d keys", len(distinct), len(keys))
		}
		f.open()
		for i, key := range keys {
			f.has(f.account(key), i+1)
		}
		for _, bad := range []string{"", strings.Repeat("x", 1025), "\xff"} {
			f.fails(f.Runtime.Join(savepoint.Account(bad)).Loaded(), savepoint.ErrInvalidInput)
		}
	})
}
