package acceptance

import (
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/platform"
)

// These tests show what follows when somebody removes records' files, and leaves the
// lock and the journal. That is what a sync client does, and all that Windows allows in play.

func TestAGameWhoseSlotsFilesAreRemovedInPlayIsAutosaved(t *testing.T) {
	atEveryAutosaveOccasion(t, savepoint.Config{}, map[string]func(*fixture){
		"saved":  func(*fixture) {},
		"loaded": func(f *fixture) { f.restart(); f.continuesWith(777) },
	}, func(f *fixture, prepare, occasion func(*fixture)) {
		f.beginWith(0)
		f.saveGold("main", 777)
		prepare(f)
		f.pass(5 * time.Second)
		f.remove(".sav")
		occasion(f)
		f.crash()
		f.continuesWith(777)
	})
}

func TestAnUnchangedProfileWhoseFilesAreRemovedInPlayIsSavedAgain(t *testing.T) {
	for name, save := range map[string]func(*fixture, *savepoint.Player){
		"Save":  func(f *fixture, p *savepoint.Player) { f.done(p.Save()) },
		"Leave": func(f *fixture, p *savepoint.Player) { f.done(p.Leave()) },
		"Leave after an idle edit": func(f *fixture, p *savepoint.Player) {
			f.give(p, 777)
			f.done(p.Leave())
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, noAutosave, func(f *fixture) {
				player := f.localUser(0)
				f.give(player, 777)
				f.done(player.Save())
				f.pass(5 * time.Second)
				f.remove(".sav")
				save(f, player)
				f.crash()
				f.has(f.localUser(0), 777)
			})
		})
	}
}

func TestAMomentSavesAgainAllWhoseFilesWereRemovedInPlay(t *testing.T) {
	everything := func(f *fixture) []holder {
		return []holder{f.localUser(0), f.account("ann"), f.room("cave"), f.Runtime.Settings()}
	}
	for _, when := range []string{"background", "session end", "close"} {
		t.Run(when, func(t *testing.T) {
			run(t, withSettings(), func(f *fixture) {
				for _, h := range everything(f) {
					f.give(h, 777)
				}
				f.ok(f.Runtime.Report(f.Context(), platform.Background))
				f.pass(time.Minute)
				f.remove(".sav")
				autosaveOccasions[when](f)
				f.crash()
				for _, h := range everything(f) {
					f.has(h, 777)
				}
				mustMatch(f, eventsOf[event.Forked](f), nil)
			})
		})
	}
}

func TestASaveWithNothingNewFailsWhileTheFolderIsGone(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		player := f.localUser(0)
		f.give(player, 777)
		f.done(player.Save())
		f.Disk.Move(rig.Dir, "away")
		f.fails(player.Save(), savepoint.ErrStorageFailed)
		f.is(f.Runtime.Health(), savepoint.ErrStorageFailed)
		f.Disk.Move("away", rig.Dir)
		f.pass(time.Minute)
		f.ok(f.Runtime.Health())
		f.hasNoConflict()
	})
}

func TestWhatAnotherMachineHasDeletedIsNotSavedAgainUnchanged(t *testing.T) {
	onTwoMachines(t, savepoint.Config{}, func(p *pair, desk, deck *fixture) {
		desk.open()
		desk.fundedAccount("ann", 1)
		desk.beginWith(0)
		desk.saveGold("story", 1)
		desk.pass(5 * time.Second)
		p.sync()
		deck.open()
		deck.done(deck.game().Delete("story"))
		deck.done(deck.Runtime.Erase("ann"))
		deck.close()
		p.sync()
		desk.restart()
		desk.slotsAre()
		mustMatch(desk, desk.accountKeys(), nil)
	})
}

func TestASmallChangeToALargeRecordWhoseFilesWereRemovedIsSavedWhole(t *testing.T) {
	for name, who := range map[string]savepoint.Who{"account": savepoint.Account("ann"), "local": savepoint.LocalUser(0)} {
		for ending, end := range map[string]func(*fixture){"crash": (*fixture).crash, "close": (*fixture).restart} {
			t.Run(name+"/"+ending, func(t *testing.T) {
				run(t, savepoint.Config{Profile: savepoint.Schema{gold, diary}}, func(f *fixture) {
					player := f.join(who)
					f.ok(edit(player, diary, func(text *[]byte) { *text = noise(64 << 10) }))
					f.done(player.Save())
					f.pass(5 * time.Second)
					f.remove(".sav")
					f.give(player, 777)
					f.done(player.Save())
					end(f)
					f.has(f.join(who), 777)
				})
			})
		}
	}
}

func TestASlotWithNoFileLeftIsReportedAndCanBeRestored(t *testing.T) {
	for name, withProfile := range map[string]bool{"its profile tells at Open": true, "its history tells at a load": false} {
		t.Run(name, func(t *testing.T) {
			runUnopened(t, savepoint.Config{History: everySaveKept}, func(f *fixture) {
				player := f.goOn()
				for amount := 1; amount <= 2; amount++ {
					if withProfile {
						f.give(player, amount)
					}
					f.saveGold("story", amount)
				}
				f.close()
				f.remove("saves/save_slot_story")
				f.open()
				mustMatch(f, f.wasTold(event.NoticeFilesMissing), withProfile)
				f.slotsAre() // history brings nothing back by itself
				f.fails(f.game().Load("story"), savepoint.ErrNotFound)
				mustMatch(f, len(eventsOf[event.Vanished](f)), 1)
				f.done(f.game().Restore("story", f.versionsOfSlot("story")[0].ID))
				f.slotHolds("story", 1)
			})
		})
	}
}

func TestADeletedSlotIsNotReportedAsMissing(t *testing.T) {
	runUnopened(t, savepoint.Config{History: everySaveKept}, func(f *fixture) {
		f.session(time.Minute, "story", 1, 2)
		f.open()
		f.done(f.game().Delete("story"))
		f.restart()
		f.fails(f.game().Load("story"), savepoint.ErrNotFound)
		mustMatch(f, eventsOf[event.Vanished](f), nil)
	})
}

func TestAnAccountWhoseCopiesAreRemovedIsReportedAndCanBeRestored(t *testing.T) {
	for gone, loads := range map[string]int{"id_ann_a.sav": 2, "accounts/": 0} {
		runUnopened(t, noAutosave, func(f *fixture) {
			for _, amount := range []int{1, 2, 500} {
				f.playAccount(amount)
			}
			f.remove(gone)
			f.open()
			f.annHasLostAFork(loads, 500)
		})
	}
}

func TestAWorldWhoseCopiesAreRemovedIsReportedAndCanBeRestored(t *testing.T) {
	run(t, serverConfig(), func(f *fixture) {
		f.give(f.room("cave"), 500)
		f.close()
		f.remove("worlds/")
		f.open()
		mustMatch(f, eventsOf[event.Forked](f), []event.Forked{{Record: event.Record{Kind: event.World, Key: "cave"}}})
		cave := f.room("cave")
		f.done(cave.Restore(f.keptFor(f.versionsOfRecord(cave), "fork")))
		f.has(cave, 500)
	})
}
