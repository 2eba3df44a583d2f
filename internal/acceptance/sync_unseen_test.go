package acceptance

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
)

// These tests are of play that the machine which deletes, renames or chooses has not seen.

// story continues, and saves amounts in the game alone, so that the profile stays as it is.
func (f *fixture) story(played time.Duration, slot string, amounts ...int) {
	f.Helper()
	f.goOn()
	f.pass(played)
	for _, amount := range amounts {
		f.saveGold(slot, amount)
	}
	f.close()
}

func TestASaveThatHasArrivedInPlayOutlastsARenameOrDeleteOfItsSlot(t *testing.T) {
	for name, end := range map[string]func(*fixture){
		"delete": func(f *fixture) { f.done(f.game().Delete("story")) },
		"rename": func(f *fixture) { f.done(f.game().Rename("story", "tale")); f.saveGold("tale", 2) },
	} {
		t.Run(name, func(t *testing.T) {
			onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
				desk.session(time.Minute, "story", 1)
				p.sync()
				desk.goOn()
				deck.story(time.Hour, "story", 20)
				p.sync()
				end(desk)
				desk.close()
				p.sync()
				deck.open()
				deck.resolve(savedOn("deck"))
				deck.slotsAre("story")
				deck.slotHolds("story", 20)
			})
		})
	}
}

func TestARenamedRunIsASideAndLoadsWhoeverHasSavedMoreOften(t *testing.T) {
	for name, played := range map[string]time.Duration{"in use": 2 * time.Hour, "waiting": time.Minute} {
		t.Run(name, func(t *testing.T) {
			onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
				desk.open()
				desk.startSavedRun("run")
				desk.close()
				p.sync()
				desk.goOn()
				desk.done(desk.game().Rename("run", "renamed"))
				desk.pass(played)
				desk.saveGold("renamed", 10)
				desk.close()
				deck.story(time.Hour, "run", 20, 21, 22, 23)
				p.sync()
				desk.open()
				desk.done(desk.game().Continue())
				mustMatch(desk, desk.side(savedOn("desk")).Records, []event.Record{{Kind: event.Slot, Key: "renamed"}})
				desk.resolve(savedOn("desk"))
				desk.restart()
				desk.continuesWith(10)
			})
		})
	}
}

func TestARunThatTheOtherSideHasDeletedLoadsOnceItIsChosen(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		desk.open()
		desk.startSavedRun("run")
		desk.close()
		p.sync()
		desk.story(time.Minute, "run", 10)
		deck.story(time.Hour, "run", 20, 21, 22)
		deck.open()
		deck.done(deck.game().Delete("run"))
		deck.close()
		p.sync()
		desk.open()
		desk.resolve(savedOn("desk"))
		desk.continuesWith(10)
	})
}

func TestPlayOnASideThatTheOtherMachineHasTurnedDownIsANewConflict(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		p.fork("story")
		p.sync()
		deck.open()
		deck.resolve(savedOn("desk"))
		deck.close()
		desk.story(time.Hour, "later", 30) // on the deck's side, which has more play time
		p.sync()
		desk.has(desk.goOn(), 20)
		desk.has(desk.game(), 30)
		mustMatch(desk, len(desk.sides()), 2)
	})
}

func TestASlotThatArrivesAfterItsSideHasLostIsKeptAndReportedOnce(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		p.fork("story")
		deck.story(time.Minute, "late", 21)
		p.syncBy(only("player0"))
		p.syncBy(only("story"))
		desk.open()
		desk.resolve(savedOn("desk"))
		desk.close()
		p.sync()
		desk.open()
		desk.hasNoConflict()
		mustMatch(desk, eventsOf[event.Forked](desk), []event.Forked{{Record: event.Record{Kind: event.Slot, Key: "late"}}})
		desk.restart()
		desk.hasNoConflict()
		mustMatch(desk, len(eventsOf[event.Forked](desk)), 1)
		desk.done(desk.game().Restore("late", desk.keptFor(desk.versionsOfSlot("late"), "fork")))
		desk.slotHolds("late", 21)
	})
}

func TestOneProfilesChoiceLeavesAnothersGameAlone(t *testing.T) {
	config := noAutosave
	config.ProfileKeys = savepoint.ByName
	onTwoMachines(t, config, func(p *pair, desk, deck *fixture) {
		desk.session(time.Minute, "story", 1)
		p.sync()
		desk.story(time.Hour, "story", 10)
		deck.story(time.Minute, "story", 20)
		p.sync()
		desk.open()
		player := desk.localUser(0)
		cy, created := desk.Runtime.Profiles(0).Create("Cy")
		desk.done(created)
		desk.done(player.UseProfile(cy))
		desk.done(desk.game().New("start"))
		desk.saveBoth(player, "mine", 50)
		desk.restart()
		desk.resolve(savedOn("deck"))
		desk.close()
		desk.resumesWith(50)
	})
}

func TestPlayOnASideWhoseProfileAloneWasTurnedDownIsANewConflict(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		desk.session(time.Minute, "story", 1)
		p.sync()
		desk.session(time.Hour, "story", 10)
		deck.story(time.Minute, "story", 20)
		p.sync()
		deck.story(time.Minute, "story", 11) // on the desk's side
		desk.open()
		desk.resolve(savedOn("deck"))
		desk.close()
		p.sync()
		deck.goOn()
		deck.has(deck.game(), 11)
		mustMatch(deck, len(deck.sides()), 2)
	})
}

func TestRestoringASlotOfTheSideThatHasJustLostIsNoNewConflict(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, _ *fixture) {
		p.fork("story")
		p.sync()
		desk.open()
		desk.resolve(notInUse)
		desk.done(desk.game().Restore("story", desk.keptFor(desk.versionsOfSlot("story"), "fork")))
		desk.hasNoConflict()
		desk.slotHolds("story", 20)
	})
}

func TestPlayOnAMixOfTwoSidesIsOnOneOfThem(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		desk.session(time.Minute, "story", 1)
		p.sync()
		player := desk.goOn()
		deck.session(time.Minute, "story", 20)
		p.sync()
		desk.done(player.Leave())
		player = desk.localUser(0) // with the deck's profile
		desk.pass(time.Hour)
		desk.saveGold("story", 2)
		desk.saveBoth(player, "later", 30)
		desk.close()
		desk.resumesWith(30)
	})
}

func TestASlotThatHasArrivedCanBeDeletedFromAMenuThatHasLookedAgain(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		desk.session(time.Minute, "story", 1)
		p.sync()
		desk.open()
		deck.story(time.Hour, "story", 20)
		p.sync()
		desk.hasNoConflict()
		desk.done(desk.game().Delete("story"))
		desk.hasNoConflict()
		desk.slotsAre()
	})
}

func TestSlotsThatOneSideHasSwappedAreOfThatSide(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		desk.story(time.Minute, "other", 2)
		desk.story(time.Minute, "story", 1)
		p.sync()
		desk.story(time.Hour, "story", 10)
		deck.open()
		for _, move := range [][2]string{{"story", "between"}, {"other", "story"}, {"between", "other"}} {
			deck.done(deck.game().Rename(move[0], move[1]))
		}
		deck.close()
		own := rig.Backup(desk.Disk)
		p.sync()
		maps.DeleteFunc(own, func(path string, _ []byte) bool { return !strings.Contains(path, "slot_other@") })
		own.CopyOver(desk.Disk) // as with a sync that carries no removals
		desk.open()
		desk.resolve(savedOn("desk"))
		desk.slotHolds("story", 10)
		desk.slotHolds("other", 2)
	})
}

func TestASlotThatTheLosingSideHasOnlyRenamedStaysListed(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		desk.session(time.Minute, "other", 2)
		p.fork("story")
		deck.goOn()
		deck.done(deck.game().Rename("other", "renamed"))
		deck.close()
		p.sync()
		desk.open()
		desk.resolve(savedOn("desk"))
		desk.slotHolds("renamed", 2)
	})
}

func TestASideThatIsPlayedOnKeepsTheSlotsThatTheOtherMachinesChoiceRemoves(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		p.fork("deck's")
		p.sync()
		for _, f := range []*fixture{deck, desk} { // the deck made that slot, and the desk did not
			f.session(time.Minute, "later", 30)
			p.sync()
		}
		deck.open()
		deck.resolve(notInUse)
		deck.close()
		desk.session(time.Minute, "later", 40)
		p.sync()
		desk.open()
		desk.resolve(savedOn("desk"))
		desk.slotHolds("later", 40)
		desk.slotHolds("deck's", 20)
	})
}

func TestTheSameChoiceOnBothMachinesIsNoSignOfMissingFiles(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		p.fork("story")
		p.sync()
		for _, f := range []*fixture{desk, deck} {
			f.open()
			f.resolve(savedOn("desk"))
			f.close()
		}
		p.sync()
		for _, f := range []*fixture{desk, deck} {
			f.resumesWith(10)
			mustMatch(f, len(eventsOf[event.Vanished](f)), 0)
		}
	})
}
