package acceptance

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/platform"
)

// fork has both machines play on from one save: the deck for longer, to 20, and the desk to 10.
func (p *pair) fork(deckSlot string) {
	p.desk.session(time.Minute, "story", 1)
	p.sync()
	p.deck.session(time.Hour, deckSlot, 20)
	p.desk.session(time.Minute, "story", 8, 9, 10)
}

func TestMachinesThatTakeTurnsSeeNoConflict(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		for turn := range 60 {
			f := []*fixture{desk, deck}[turn%2]
			f.session(time.Minute, "story", turn+1)
			p.syncBy(rig.Sync{Arrives: func(path string) bool { return !strings.Contains(path, "history") }})
		}
		desk.resumesWith(60)
		mustMatch(desk, desk.wasTold(event.NoticeConflict) || deck.wasTold(event.NoticeConflict), false)
		mustMatch(desk, len(desk.files("saves/save_slot_story")), 4) // two copies, and a spare of each machine
	})
}

func TestTheNewestFileWinningLeavesBothSidesWhole(t *testing.T) {
	for _, deckSlot := range []string{"story", "other"} {
		for _, takesDeck := range []string{"nothing", "profile", "slot", "_a.sav", ".sav"} {
			onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
				p.fork(deckSlot)
				p.syncBy(rig.Sync{SecondWins: func(path string) bool { return strings.Contains(path, takesDeck) }})
				deck.resumesWith(20)
				player := desk.resumesWith(20)
				mustMatch(desk, desk.wasTold(event.NoticeConflict), true)
				desk.resolve(savedOn("desk"))
				desk.has(player, 10)
				desk.has(desk.game(), 10)
				desk.done(player.Restore(desk.keptFor(desk.versionsOfRecord(player), "fork")))
				desk.has(player, 20)
			})
		}
	}
}

func TestASideSaysWhatAPlayerChoosesBy(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		p.fork("story")
		player := deck.goOn()
		deck.game().SetLocation("Harbour")
		deck.give(player, 21)
		deck.done(deck.game().Save("story", savepoint.WithThumbnail([]byte("picture"))))
		savedAt := time.Now()
		deck.close()
		p.sync()
		desk.open()
		side := desk.side(savedOn("deck"))
		mustMatch(desk, []any{side.InUse, side.PlayTime, side.Level, side.Location, string(side.Thumbnail), side.SavedAt.Equal(savedAt)},
			[]any{true, time.Hour + time.Minute, "start", "Harbour", "picture", true})
		mustMatch(desk, side.Records, []event.Record{{Kind: event.Profile, Key: "player0"}, {Kind: event.Slot, Key: "story"}})
		desk.fails(desk.Runtime.Resolve("no such side"), savepoint.ErrNotFound)
	})
}

func TestAConflictCopyIsAVersionUnderAnyName(t *testing.T) {
	for _, name := range []string{"%.sync-conflict-20270102-101500-ABCDEFG.sav", "% (Ann's conflicted copy).sav", "%-LAPTOP.sav", "%.sav.conflict1", "saves/anything"} {
		onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
			desk.open()
			desk.beginWithSave("story", 1)
			desk.close()
			p.sync()
			for amount, f := range []*fixture{desk, deck} {
				f.open()
				f.done(f.game().Continue())
				f.saveGold("story", 10+amount)
				f.close()
			}
			theirs, _ := deck.Disk.Get("saves/save_slot_story_b.sav")
			desk.Disk.Put(strings.Replace(name, "%", "saves/save_slot_story_b", 1), theirs)
			desk.open()
			desk.slotsAre("story")
			desk.resolve(savedOn("deck"))
			desk.slotHolds("story", 11)
		})
	}
}

func TestPlayingOnIsNoChoiceAndASideKeepsItsID(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, _ *fixture) {
		p.fork("story")
		p.sync()
		desk.open()
		other, inUse := desk.side(savedOn("desk")).ID, desk.side(savedOn("deck")).ID
		desk.close()
		for amount := range 40 {
			desk.session(time.Minute, []string{"story", "later"}[amount%2], 100+amount)
		}
		player := desk.resumesWith(139)
		mustMatch(desk, desk.side(notInUse).ID, other)
		desk.side(func(side savepoint.Side) bool { return side.ID == inUse })
		desk.resolve(notInUse)
		desk.has(player, 10)
		desk.has(desk.game(), 10)
	})
}

func TestAChoiceSyncsAndTheOtherMachineKeepsItsSideInHistory(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		withoutHistory := rig.Sync{Arrives: func(path string) bool { return !strings.Contains(path, "history") }}
		p.fork("story")
		p.syncBy(withoutHistory)
		desk.open()
		desk.resolve(savedOn("desk"))
		desk.close()
		p.syncBy(withoutHistory)
		deck.resumesWith(10)
		deck.hasNoConflict()
		deck.done(deck.game().Restore("story", deck.keptFor(deck.versionsOfSlot("story"), "fork")))
		deck.slotHolds("story", 20)
	})
}

func TestTwoMachinesThatChooseAlikeAreNotAskedAgain(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		p.fork("other")
		p.sync()
		for _, f := range []*fixture{desk, deck} {
			f.open()
			f.resolve(savedOn("desk"))
			f.close()
		}
		p.sync()
		deck.session(time.Minute, "story", 11)
		p.sync()
		desk.resumesWith(11)
		desk.hasNoConflict()
	})
}

func TestResolvingForTheSideInUseDisturbsNoPlay(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, _, deck *fixture) {
		p.fork("story")
		p.sync()
		player := deck.resumesWith(20)
		deck.give(player, 21)
		deck.resolve(savedOn("deck"))
		deck.has(player, 21)
		deck.saveBoth(player, "story", 22)
		deck.hasNoConflict()
	})
}

func TestFilesThatArriveInPlayAreASideAndAreNotOverwritten(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		desk.session(time.Minute, "story", 1)
		p.sync()
		player := desk.goOn()
		ahead := make([]int, 30)
		for i := range ahead {
			ahead[i] = 101 + i
		}
		deck.session(time.Hour, "story", ahead...)
		p.syncBy(rig.Sync{Arrives: func(path string) bool { return !strings.Contains(path, "@") }})
		for amount := 2; amount <= 4; amount++ {
			desk.saveBoth(player, "story", amount)
		}
		mustMatch(desk, desk.wasTold(event.NoticeConflict), true)
		desk.slotHolds("story", 4)
		desk.crash()
		desk.close()
		desk.resumesWith(130)
		desk.resolve(savedOn("desk"))
		desk.has(desk.game(), 4)
	})
}

func TestContinueComesFromTheChosenSideWithoutAnyProfile(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		for f, slots := range map[*fixture][]string{desk: {"one"}, deck: {"one", "two", "three"}} {
			f.open()
			f.beginWith(0)
			for i, slot := range slots {
				f.saveGold(slot, 10*len(slots)+i)
			}
			f.close()
		}
		p.sync()
		desk.open()
		desk.resolve(savedOn("desk"))
		desk.continuesWith(10)
	})
}

func TestMachinesThatPlayDifferentProfilesSeeNoConflict(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		for place, f := range []*fixture{desk, deck} {
			f.open()
			player := f.localUser(place)
			f.beginWith(0)
			f.saveBoth(player, []string{"ann", "bob"}[place], place+1)
			f.close()
		}
		p.sync()
		desk.open()
		desk.hasNoConflict()
		desk.has(desk.localUser(1), 2)
		desk.slotHolds("ann", 1)
		desk.slotHolds("bob", 2)
	})
}

func TestTheLaterSettingsWinAndTheOthersGoIntoHistory(t *testing.T) {
	onTwoMachines(t, withSettings(), func(p *pair, desk, deck *fixture) {
		for amount, f := range []*fixture{desk, deck} {
			f.pass(time.Minute)
			f.open()
			f.give(f.Runtime.Settings(), amount+1)
			f.close()
		}
		p.sync()
		desk.open()
		desk.hasNoConflict()
		desk.has(desk.Runtime.Settings(), 2)
		mustMatch(desk, len(desk.files("save_settings/fork-")), 1)
	})
}

func TestLedgersMergeAndEitherSideOfARunLoads(t *testing.T) {
	onTwoMachines(t, savepoint.Config{}, func(p *pair, desk, deck *fixture) {
		desk.open()
		ended := desk.startSavedRun("ended")
		desk.startSavedRun("both")
		desk.close()
		p.sync()
		deck.open()
		deck.done(deck.game().Load("ended"))
		deck.done(deck.game().EndRun(nil))
		for f, amounts := range map[*fixture][]int{deck: {20}, desk: {8, 9, 10, 11}} {
			if f == desk {
				f.open()
			}
			f.done(f.game().Load("both"))
			for _, amount := range amounts {
				f.saveGold("both", amount)
			}
			f.close()
		}
		p.sync()
		desk.open()
		desk.fails(desk.game().ImportBytes("again", ended), savepoint.ErrRunEnded)
		desk.slotHolds("both", 11)
		desk.resolve(savedOn("deck"))
		desk.has(desk.game(), 20)
		desk.saveGold("both", 21)
		desk.restart()
		desk.fails(desk.game().ImportBytes("again", ended), savepoint.ErrRunEnded)
	})
}

func TestAJournalLeftByACrashDoesNotBeatLaterPlay(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		desk.saveBoth(desk.goOn(), "story", 1)
		desk.Kill()
		p.sync()
		deck.resumesWith(1)
		deck.close()
		deck.session(time.Minute, "story", 2)
		deck.session(time.Minute, "story", 3)
		p.sync()
		desk.resumesWith(3)
		desk.hasNoConflict()
	})
}

func TestAJournalLeftByACrashIsASide(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		desk.saveBoth(desk.goOn(), "story", 1)
		desk.Kill()
		deck.session(time.Hour, "story", 2, 3)
		p.syncBy(rig.Sync{SecondWins: func(string) bool { return true }})
		player := desk.resumesWith(3)
		desk.resolve(savedOn("desk"))
		desk.has(player, 1)
	})
}

func TestTheLastWholeStateLoadsWhileACommitIsArriving(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		desk.session(time.Minute, "story", 1)
		p.sync()
		deck.session(time.Minute, "story", 2, 3)
		p.syncBy(rig.Sync{Arrives: func(path string) bool { return strings.Contains(path, "profile") }})
		desk.resumesWith(1)
		mustMatch(desk, desk.wasTold(event.NoticeSyncPending), true)
		desk.hasNoConflict()
		desk.close()
		p.sync()
		desk.resumesWith(3)
		desk.hasNoConflict()
	})
}

func TestAGameLeftOpenTakesInWhatArrivedWhileItWasAway(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		player := desk.goOn()
		desk.saveBoth(player, "story", 1)
		desk.game().SetInPlay(false)
		desk.ok(desk.Runtime.Report(desk.Context(), platform.Background))
		p.sync()
		deck.session(time.Minute, "story", 2, 3, 4, 5, 6, 7, 8, 9)
		p.sync()
		desk.ok(desk.Runtime.Report(desk.Context(), platform.Foreground))
		desk.ok(desk.Runtime.Flush(desk.Context()))
		desk.has(player, 9)
		desk.continuesWith(9)
		desk.saveBoth(player, "later", 10)
		desk.saveBoth(player, "story", 11)
		desk.hasNoConflict()
		desk.slotsAre("story", "later")
	})
}

func TestADeletedSlotStaysDeletedAndLaterPlayIsAConflict(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		desk.session(time.Minute, "story", 1)
		desk.session(time.Minute, "doomed", 2)
		p.sync()
		before := rig.Backup(desk.Disk)
		desk.open()
		desk.done(desk.game().Delete("doomed"))
		desk.done(desk.game().Rename("story", "renamed"))
		desk.close()
		before.CopyOver(desk.Disk)
		desk.open()
		desk.slotsAre("renamed")
		desk.hasNoConflict()
		mustMatch(desk, len(desk.besidesMarker("saves/save_slot_doomed")), 0)
		desk.close()

		deck.session(time.Minute, "doomed", 3)
		p.sync()
		desk.open()
		desk.resolve(savedOn("deck"))
		desk.slotHolds("doomed", 3)
	})
}

func TestABackupThatIsCopiedOverLoadsAndLaterPlayIsTheOtherSide(t *testing.T) {
	runUnopened(t, noAutosave, func(f *fixture) {
		f.session(time.Minute, "story", 1)
		backup := rig.Backup(f.Disk)
		f.session(time.Hour, "story", 2)
		f.session(time.Hour, "later", 3)
		backup.CopyOver(f.Disk)
		f.resumesWith(1)
		later := f.side(notInUse).ID
		f.close()
		f.session(time.Minute, "story", 4)
		player := f.resumesWith(4)
		mustMatch(f, f.side(notInUse).ID, later)
		f.resolve(notInUse)
		f.has(player, 3)
		f.has(f.game(), 3)
	})
}

func TestFilesThatVanishAreReportedAndNothingIsLost(t *testing.T) {
	for _, gone := range []string{"player0_a", "player0_"} {
		runUnopened(t, noAutosave, func(f *fixture) {
			f.session(time.Minute, "story", 1, 2, 500)
			f.remove(gone)
			f.resumesWith(500)
			mustMatch(f, []any{len(eventsOf[event.Vanished](f)), f.wasTold(event.NoticeFilesMissing)}, []any{1, true})
			f.hasNoConflict()
			f.close()
			mustMatch(f, len(f.files("saves/save_profile_player0_")), 2)
		})
	}
}

func TestAProfileWithOnlyItsHistoryLeftIsReportedAndCanBeRestored(t *testing.T) {
	runUnopened(t, savepoint.Config{History: everySaveKept}, func(f *fixture) {
		f.session(time.Minute, "story", 500, 501)
		f.remove("saves/save_profile_player0")
		f.open()
		player := f.localUser(0)
		f.has(player, 0)
		mustMatch(f, len(eventsOf[event.Vanished](f)), 1)
		f.done(player.Restore(f.versionsOfRecord(player)[0].ID))
		f.has(player, 500)
	})
}

func TestFilesCopiedToAnotherNameAreThatRecord(t *testing.T) {
	runUnopened(t, noAutosave, func(f *fixture) {
		f.session(time.Minute, "story", 7)
		for _, path := range slices.Concat(f.files("slot_story_"), f.files("player0_")) {
			data, _ := f.Disk.Get(path)
			f.Disk.Put(strings.NewReplacer("story", "copy", "player0", "player1").Replace(path), data)
		}
		f.open()
		f.slotsAre("copy", "story")
		f.has(f.localUser(1), 7)
		f.slotHolds("copy", 7)
		f.saveGold("copy", 8)
		f.hasNoConflict()
		f.slotHolds("story", 7)
	})
}

func TestAnExportNamesNoMachine(t *testing.T) {
	onTwoMachines(t, noAutosave, func(_ *pair, desk, _ *fixture) {
		desk.saveBoth(desk.goOn(), "story", 1)
		stored, _ := desk.Disk.Get("saves/save_slot_story_a.sav")
		mustMatch(desk, []bool{bytes.Contains(stored, []byte("desk")), bytes.Contains(desk.exported("story"), []byte("desk"))}, []bool{true, false})
	})
}

func TestResolveShowsTheChosenSideToTheGamesObjects(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, _ *fixture) {
		p.fork("story")
		p.sync()
		o := &ownObjects{}
		desk.Config = o.hook(desk.Config)
		desk.open()
		player := desk.Runtime.Join(savepoint.LocalUser(0))
		desk.flushed(desk.game().Continue())
		o.game, o.places[0] = 21, 21
		desk.flushed(desk.Runtime.Resolve(desk.side(notInUse).ID))
		mustMatch(desk, []int{o.game, o.places[0]}, []int{10, 10})
		desk.hasNoConflict()
		desk.flushed(player.Restore(desk.keptFor(desk.versionsOfRecord(player), "fork")))
		mustMatch(desk, o.places[0], 21)
	})
}

func TestEachPersonsStorageHasItsOwnConflict(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		start := func(f *fixture) *savepoint.Player {
			f.Configure = keepUsersApart
			f.open()
			f.done(f.Runtime.SignIn(0, "ann"))
			return f.localUser(0)
		}
		for amount, f := range []*fixture{desk, deck} {
			f.give(start(f), amount+1)
			f.close()
		}
		p.sync()
		player := start(desk)
		mustMatch(desk, desk.side(savedOn("deck")).Records, []event.Record{{Kind: event.Profile, Key: "player0", Person: "ann"}})
		desk.resolve(savedOn("deck"))
		desk.has(player, 2)
	})
}

func TestASideOutlastsACrashThatCameASecondAfterItsSave(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		desk.saveBoth(desk.goOn(), "story", 1)
		desk.pass(2 * time.Second)
		desk.Kill()
		deck.session(time.Hour, "story", 2, 3)
		p.syncBy(rig.Sync{SecondWins: func(string) bool { return true }})
		player := desk.resumesWith(3)
		desk.resolve(savedOn("desk"))
		desk.has(player, 1)
		desk.has(desk.game(), 1)
	})
}
