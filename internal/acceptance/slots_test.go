package acceptance

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/platform"
)

func (f *fixture) saveGold(slot string, amount int) {
	f.Helper()
	f.give(f.game(), amount)
	f.done(f.game().Save(slot))
}

func (f *fixture) slotHolds(slot string, want int) {
	f.Helper()
	f.done(f.game().Load(slot))
	f.has(f.game(), want)
}

func (f *fixture) slotsAre(want ...string) {
	f.Helper()
	if got := f.slots(); !slices.Equal(got, want) {
		f.Fatalf("the slots are %q, want %q", got, want)
	}
}

func (f *fixture) currentSlotIs(want string) {
	f.Helper()
	if got, err := f.game().CurrentSlot(f.Context()); got != want || err != nil {
		f.Fatalf("the current slot is %q (%v), want %q", got, err, want)
	}
}

func TestSlotNamesOfAnyScriptComeBackAsTyped(t *testing.T) {
	names := append([]string{strings.Repeat("界", 128), "autosave-1", "checkpoint"}, hostileNames...)
	run(t, noAutosave, func(f *fixture) {
		f.give(f.join(savepoint.LocalUser(0)), 77)
		f.done(f.game().New("start"))
		for i, name := range names {
			f.saveGold(name, i)
		}
		for _, bad := range []string{"", strings.Repeat("x", 129), "\xff", "@autosave-1", "@Checkpoint"} {
			f.fails(f.game().Save(bad), savepoint.ErrInvalidInput)
		}
		f.crash()
		for i, name := range names {
			f.slotHolds(name, i)
		}
		f.has(f.join(savepoint.LocalUser(0)), 77)
		slices.Reverse(names)
		f.slotsAre(names...)
	})
}

func TestNamesThatDifferOnlyInCaseOrNormalisationAreOneSlot(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		f.done(f.game().New("start"))
		f.saveGold("Café Straße", 1)
		f.saveGold("CAFE\u0301 STRASSE", 2)
		f.slotsAre("CAFE\u0301 STRASSE")
		f.slotHolds("café straße", 2)
	})
}

func TestAListGivesEachSavesDetails(t *testing.T) {
	config := noAutosave
	config.Version = 4
	run(t, config, func(f *fixture) {
		f.join(savepoint.LocalUser(1))
		f.done(f.game().New("forest"))
		f.game().SetTitle("Chapter 1")
		f.game().SetLocation("By the well")
		f.pass(time.Minute)
		f.done(f.game().Save("one"))
		f.crash()
		f.pass(time.Hour) // not in play
		f.join(savepoint.LocalUser(1))
		f.done(f.game().Load("one"))
		f.pass(time.Minute)
		f.done(f.game().Save("two", savepoint.WithTags(map[string]string{"mode": "hard"})))
		got, err := f.game().Slots(f.Context())
		f.ok(err)
		want := savepoint.SlotInfo{
			Name: "two", Title: "Chapter 1", Kind: savepoint.SlotManual, Cause: event.Request, Level: "forest", Location: "By the well",
			SavedAt: time.Now(), PlayTime: 2 * time.Minute, DataVersion: 4, Size: got[0].Size, ProfileKey: "player1", Tags: map[string]string{"mode": "hard"},
		}
		exported, err := f.game().ExportBytes(f.Context(), "two")
		if diff := cmp.Diff(want, got[0]); diff != "" || len(got) != 2 || err != nil || got[0].Size != int64(len(exported)) {
			f.Fatal(diff, got, err)
		}
	})
}

func TestADamagedSlotIsListedAsDamagedAndCanBeDeleted(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		f.done(f.game().New("start"))
		f.saveGold("Fine", 1)
		f.saveGold("My save!", 2)
		f.game().SetAutosave(false)
		f.close()
		rig.DropSpares(f.Disk, "")
		f.Disk.Put(f.files("my-save")[0], []byte("garbage"))
		f.open()
		slots, err := f.game().Slots(f.Context())
		if f.ok(err); len(slots) != 2 || slots[0].Err != nil {
			f.Fatalf("%+v", slots)
		}
		f.is(slots[1].Err, savepoint.ErrDamaged)
		f.fails(f.game().Load("My save!"), savepoint.ErrDamaged)
		f.fails(f.game().Continue(), savepoint.ErrDamaged)
		f.done(f.game().Delete(slots[1].Name))
		f.slotsAre("Fine")
	})
}

func TestALoadReplacesTheWholeGameOrNothing(t *testing.T) {
	run(t, savepoint.Config{Game: savepoint.Schema{gold, temper}}, func(f *fixture) {
		g := f.game()
		f.is(setGold(g, 1), savepoint.ErrNoGame)
		f.fails(g.Save("one"), savepoint.ErrNoGame)
		f.fails(g.Continue(), savepoint.ErrNotFound)
		f.done(g.New("cave"))
		f.saveGold("one", 1)
		f.done(g.New("forest"))
		f.has(g, 0)
		f.give(g, 2)
		f.provoke(g, true)
		f.fails(g.Load("none"), savepoint.ErrNotFound)
		f.has(g, 2)

		f.pass(5 * time.Second) // the slot is in its file now
		release := f.stallDisk(func(call crashfs.Call) bool { return call.Op == crashfs.Read })
		load := g.Load("one")
		f.fails(g.Save("two"), savepoint.ErrBusy)
		release()
		f.done(load)
		if f.has(g, 1); g.Level() != "cave" || get(f, g, temper) {
			f.Fatalf("level %q, temper %v", g.Level(), get(f, g, temper))
		}
	})
}

func TestASinglePartIsSavedIntoASlotAndLoadedFromIt(t *testing.T) {
	gems := savepoint.NewPart[int]("gems")
	run(t, savepoint.Config{Game: savepoint.Schema{gold, gems}}, func(f *fixture) {
		g := f.game()
		set := func(amount int) {
			f.ok(g.Update(func(s *savepoint.State) error {
				gold.Set(s, amount)
				gems.Set(s, amount)
				return nil
			}))
		}
		holds := func(wantGold, wantGems int) {
			f.Helper()
			if f.has(g, wantGold); get(f, g, gems) != wantGems {
				f.Fatalf("%d gems, want %d", get(f, g, gems), wantGems)
			}
		}
		f.done(g.New("start"))
		set(1)
		f.done(g.Save("one"))
		set(2)
		f.done(g.SaveParts("one", gems))
		f.done(g.SaveParts("gems only", gems))
		set(3)
		f.done(g.LoadParts("one", gold))
		holds(1, 3)
		f.done(g.Continue())
		holds(1, 2)
		f.fails(g.SaveParts("one", temper), savepoint.ErrInvalidInput)
		f.fails(g.LoadParts("one"), savepoint.ErrInvalidInput)
	})
}

func TestTheCurrentSlotIsTheOneLastLoadedOrSavedByHand(t *testing.T) {
	config := noAutosave
	config.Slots.CheckpointToCurrentSlot = true
	run(t, config, func(f *fixture) {
		g := f.game()
		f.done(g.New("start"))
		f.done(g.Checkpoint())
		f.slotsAre("@autosave-1")
		f.saveGold("one", 1)
		f.saveGold("two", 2)
		f.currentSlotIs("two")
		f.done(g.Load("one"))
		f.give(g, 3)
		f.done(g.Checkpoint())
		f.crash()
		f.currentSlotIs("one")
		f.slotHolds("two", 2)
		f.slotHolds("one", 3)
		f.done(f.game().New("start"))
		f.currentSlotIs("")
	})
}

func TestCheckpointsHaveASlotOfTheirOwnAndContinueTakesTheNewest(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		f.done(f.game().New("start"))
		f.saveGold("one", 1)
		f.give(f.game(), 2)
		f.done(f.game().Checkpoint())
		f.crash()
		f.slotsAre("@checkpoint", "one")
		f.done(f.game().Continue())
		f.has(f.game(), 2)
	})
}

func TestPeopleWhoShareAMachineKeepTheirOwnAutosaves(t *testing.T) {
	run(t, savepoint.Config{ProfileKeys: savepoint.ByName, Slots: savepoint.SlotConfig{AutosaveSlots: 1}}, func(f *fixture) {
		p := f.join(savepoint.LocalUser(0))
		second, created := f.Runtime.Profiles(0).Create("Second")
		f.done(created)
		keys := []string{p.Key(), second}
		for i, key := range keys {
			f.done(p.UseProfile(key))
			f.fails(f.game().Continue(), savepoint.ErrNotFound)
			f.done(f.game().New("start"))
			f.give(f.game(), i+1)
			f.ok(f.Runtime.Report(f.Context(), platform.Quit))
		}
		for i, key := range keys {
			f.done(p.UseProfile(key))
			f.done(f.game().Continue())
			f.has(f.game(), i+1)
		}
	})
}

func TestNoCrashBringsADeletedSlotBack(t *testing.T) {
	for cutAt, finished := 1, false; !finished; cutAt += sweepStride() {
		for seed := range uint64(6) {
			run(t, noAutosave, func(f *fixture) {
				p := f.join(savepoint.LocalUser(0))
				f.done(f.game().New("start"))
				f.saveGold("one", 1)
				f.pass(5 * time.Second)
				f.saveGold("one", 2)
				f.give(p, 1) // so that the next goes through the journal
				f.give(f.game(), 3)
				f.Disk.StopAt(cutAt)
				f.game().Save("one")
				deleted := f.wait(f.game().Delete("one")) == nil
				f.pass(5 * time.Second)
				finished = !f.Disk.Stopped()
				f.CutPower(seed)
				f.open()
				if err := f.wait(f.game().Load("one")); deleted || err != nil {
					f.is(err, savepoint.ErrNotFound)
				} else if amount := get(f, f.game(), gold); amount < 2 {
					f.Fatalf("cut at call %d, seed %d: an older copy with %d came back", cutAt, seed, amount)
				}
			})
		}
	}
}

func TestPlayTimeAccruesOnlyInPlay(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		g := f.beginWith(1)
		f.pass(time.Minute)
		f.done(g.OpenLevel("title"))
		f.pass(time.Hour)
		g.SetInPlay(true)
		f.pass(time.Minute)
		f.done(g.Save("slot"))
		mustMatch(f, []time.Duration{g.PlayTime(), f.newestSlot().PlayTime}, []time.Duration{2 * time.Minute, 2 * time.Minute})
	})
}

func TestAResumeSaveIsListedAsOne(t *testing.T) {
	run(t, atMoments(savepoint.LifecycleConfig{Target: savepoint.ToResumeSlot}), func(f *fixture) {
		f.beginWith(1)
		f.restart()
		mustMatch(f, f.newestSlot().Kind, savepoint.SlotResume)
	})
}

func TestAccountsThatShareAMachineKeepTheirOwnAutosaves(t *testing.T) {
	run(t, providedBy(func(place int, _ string) string { return adaAndBob[place] }), func(f *fixture) {
		for place := range adaAndBob {
			f.localUser(place)
			f.fails(f.game().Continue(), savepoint.ErrNotFound)
			f.done(f.beginWith(place + 1).Checkpoint())
			f.crash()
		}
		for place := range adaAndBob {
			f.localUser(place)
			f.continuesWith(place + 1)
			f.crash()
		}
	})
}

func TestCallsThatNameAWrongSlotAreRefused(t *testing.T) {
	run(t, savepoint.Config{History: everySaveKept}, func(f *fixture) {
		g := f.game()
		f.beginWithSave("slot", 1)
		f.fails(g.Delete("none"), savepoint.ErrNotFound)
		f.fails(g.Load(""), savepoint.ErrInvalidInput)
		f.fails(g.StartRun("", "cave"), savepoint.ErrInvalidInput)
		f.fails(g.StartRun("@resume", "cave"), savepoint.ErrInvalidInput)
		f.done(g.StartRun("slot", "cave"))
		f.fails(g.Restore("slot", f.keptFor(f.versionsOfSlot("slot"), "replaced")), savepoint.ErrInUse)
	})
}

func TestARetryNeverReplacesALaterSaveOfItsSlot(t *testing.T) {
	config := noAutosave
	config.Slots.CheckpointToCurrentSlot = true
	run(t, config, func(f *fixture) {
		g := f.beginWith(1)
		f.done(g.Save("slot"))
		f.give(g, 2)
		mend := f.failDisk(crashfs.ErrIO, isWrite)
		f.fails(g.Checkpoint(), savepoint.ErrStorageFailed)
		mend()
		f.saveGold("slot", 3)
		f.pass(time.Minute)
		f.slotHolds("slot", 3)
	})
}

func TestACheckpointIsSavedThoughASlotAndTheSettingsFail(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		f.beginWithSave("first", 0)
		f.restart()
		f.failDisk(crashfs.ErrIO, func(call crashfs.Call) bool {
			return strings.Contains(call.Path, "first") || strings.Contains(call.Path, "settings")
		})
		f.done(f.game().New("cave"))
		f.done(f.game().Checkpoint())
	})
}

func TestASaveIsNewerThanASlotThatCouldNotBeReadThoughTheClockStands(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		slots := []string{"first", "second", "third", "fourth"}
		f.beginWithSave(slots[0], 0)
		for i, slot := range slots[1:] {
			f.saveGold(slots[i], i) // counts on, past where the next run would begin
			f.restart()
			mend := f.failDisk(crashfs.ErrIO, func(call crashfs.Call) bool { return strings.Contains(call.Path, slots[i]) })
			f.beginWithSave(slot, i+1)
			mend()
			f.continuesWith(i + 1)
		}
	})
}
