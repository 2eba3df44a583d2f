package acceptance

import (
	"path/filepath"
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

// These tests show that a game and its slots belong to one profile.

// household is two profiles, Ann's and Bea's, who take turns as first player.
type household struct {
	*fixture
	ann, bea string
	first    *savepoint.Player
	// who returns the one who gets a profile at a place.
	who func(place int, key string) savepoint.Who
}

// inHousehold runs a test under named keys and under provider keys.
func inHousehold(t *testing.T, config savepoint.Config, test func(*household)) {
	t.Run("named", func(t *testing.T) { inNamedHousehold(t, config, test) })
	t.Run("provider", func(t *testing.T) {
		var keys [2]string
		config.ProfileKeys = savepoint.ByProvider
		config.Profiles.Provider = func(place int, _ string) string { return keys[place] }
		run(t, config, func(f *fixture) {
			test(&household{fixture: f, ann: "steam:ann", bea: "steam:bea", who: func(place int, key string) savepoint.Who {
				keys[place] = key
				return savepoint.LocalUser(place)
			}})
		})
	})
}

func inNamedHousehold(t *testing.T, config savepoint.Config, test func(*household)) {
	config.ProfileKeys = savepoint.ByName
	run(t, config, func(f *fixture) {
		test(&household{fixture: f, ann: f.createNamed("Ann"), bea: f.createNamed("Bea"), who: userWithProfile})
	})
}

func userWithProfile(place int, key string) savepoint.Who {
	return savepoint.LocalUser(place).Using(key)
}

// turnOf has the first player leave, and a profile join in their place.
func (h *household) turnOf(key string) {
	h.Helper()
	if h.first != nil {
		h.done(h.first.Leave())
	}
	h.first = h.join(h.who(0, key))
}

// startAs is the next start of the game after a power cut, with a profile first.
func (h *household) startAs(key string) {
	h.Helper()
	h.crash()
	h.first = nil
	h.turnOf(key)
}

func (f *fixture) slotsOfAre(key string, want ...string) {
	f.Helper()
	infos, err := f.game().SlotsOf(f.Context(), key)
	f.ok(err)
	var got []string
	for _, info := range infos {
		got = append(got, info.Name)
	}
	mustMatch(f, got, want)
}

// bothSaveSlotOne leaves Ann with 1 gold in her "Slot 1", and Bea with 2 in hers.
func (h *household) bothSaveSlotOne() {
	h.Helper()
	h.turnOf(h.ann)
	h.beginWithSave("Slot 1", 1)
	h.turnOf(h.bea)
	h.slotsOfAre(h.bea)
	h.beginWithSave("Slot 1", 2)
}

func TestEachProfileHasItsOwnSlotOfAName(t *testing.T) {
	inHousehold(t, savepoint.Config{}, func(h *household) {
		h.bothSaveSlotOne()
		h.startAs(h.ann)
		h.slotHolds("slot 1", 1)
		h.currentSlotIs("Slot 1")
		h.continuesWith(1)
		h.turnOf(h.bea)
		h.slotHolds("Slot 1", 2)

		var listed [][2]string
		for _, info := range h.slotList() {
			listed = append(listed, [2]string{info.Name, info.ProfileKey})
		}
		mustMatch(h.fixture, listed, [][2]string{{"Slot 1", h.bea}, {"Slot 1", h.ann}})
		h.slotsOfAre(h.ann, "Slot 1")
		h.slotsOfAre(h.bea, "Slot 1")
	})
}

func TestNothingThatAProfileDoesToItsSlotReachesAnothers(t *testing.T) {
	for name, act := range map[string]func(*household){
		"delete":     func(h *household) { h.done(h.game().Delete("Slot 1")); h.slotsOfAre(h.bea) },
		"rename":     func(h *household) { h.done(h.game().Rename("Slot 1", "Mine")); h.slotHolds("Mine", 2) },
		"save parts": func(h *household) { h.give(h.game(), 3); h.done(h.game().SaveParts("Slot 1", gold)) },
		"start run":  func(h *household) { h.done(h.game().StartRun("Slot 1", "pit")) },
		"rename to the name": func(h *household) {
			h.done(h.game().Rename("Slot 1", "Mine"))
			h.done(h.game().Rename("Mine", "Slot 1"))
			h.slotHolds("Slot 1", 2)
		},
		"import to the name": func(h *household) {
			data := h.exported("Slot 1")
			h.done(h.game().Delete("Slot 1"))
			h.done(h.game().ImportBytes("Slot 1", data))
			h.slotHolds("Slot 1", 2)
		},
		"restore": func(h *household) {
			h.saveGold("Slot 1", 3)
			versions := h.versionsOfSlot("Slot 1")
			mustMatch(h.fixture, len(versions), 1)
			h.done(h.game().Restore("Slot 1", versions[0].ID))
			h.slotHolds("Slot 1", 2)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inHousehold(t, savepoint.Config{History: everySaveKept}, func(h *household) {
				h.bothSaveSlotOne()
				act(h)
				h.startAs(h.ann)
				h.slotsOfAre(h.ann, "Slot 1")
				h.slotHolds("Slot 1", 1)
				mustMatch(h.fixture, len(h.versionsOfSlot("Slot 1")), 0)
			})
		})
	}
}

func TestAProfileDoesNotFindAnothersSlotByItsName(t *testing.T) {
	inHousehold(t, savepoint.Config{}, func(h *household) {
		h.turnOf(h.ann)
		h.beginWithSave("Slot 1", 1)
		h.turnOf(h.bea)
		h.fails(h.game().Load("Slot 1"), savepoint.ErrNotFound)
		h.fails(h.game().Rename("Slot 1", "Mine"), savepoint.ErrNotFound)
		h.fails(h.game().Continue(), savepoint.ErrNotFound)
	})
}

func TestADamagedSlotStaysItsOwnersByItsHistory(t *testing.T) {
	inHousehold(t, savepoint.Config{History: everySaveKept}, func(h *household) {
		h.turnOf(h.ann)
		h.beginWithSave("main", 1)
		h.saveGold("main", 2)
		h.close()
		for _, path := range h.files("slot_main") {
			if !strings.Contains(path, "history") {
				h.Disk.Put(path, []byte("scribbles"))
			}
		}
		h.open()
		h.first = nil
		h.turnOf(h.bea)
		h.fails(h.game().Delete("main"), savepoint.ErrNotFound)
		h.turnOf(h.ann)
		h.done(h.game().Restore("main", h.versionsOfSlot("main")[0].ID))
		h.slotHolds("main", 1)
	})
}

// The sample's "Day 12" is Bea's, and is stored under that plain name.
func TestASlotFromBeforeProfilesHadTheirOwnIsReadByAllAndReplacedOnlyByItsOwner(t *testing.T) {
	f := onCopyOf(t, sampleConfig(), filepath.Join(samplesDir(1), "closed"))
	bea := f.infoOfSlot("Day 12").ProfileKey
	ann, created := f.Runtime.Profiles(0).Create("Ann")
	f.done(created)
	p := f.join(userWithProfile(0, ann))
	f.slotHolds("Day 12", 12)
	f.saveGold("Day 12", 13)
	f.slotHolds("Day 12", 13)
	f.done(f.game().Delete("Day 12"))

	f.done(p.UseProfile(bea))
	f.slotHolds("Day 12", 12)
	f.saveGold("Day 12", 14)
	f.slotHolds("Day 12", 14)
	f.done(f.game().Delete("Day 12"))
	if slices.Contains(f.slots(), "Day 12") {
		t.Errorf("Bea has deleted her slot, and the list is %q", f.slots())
	}
}

// atEveryChangeOfProfile runs a test for each way in which Ann can follow Bea
// as the first player. Bea has a game in play with 5 gold, unsaved.
func atEveryChangeOfProfile(t *testing.T, test func(h *household, change func())) {
	play := func(change func(*household)) func(*household) {
		return func(h *household) {
			h.turnOf(h.bea)
			h.beginWith(5)
			test(h, func() { change(h); h.pass(time.Second) })
		}
	}
	t.Run("switch", func(t *testing.T) {
		inNamedHousehold(t, savepoint.Config{}, play(func(h *household) { h.done(h.first.UseProfile(h.ann)) }))
	})
	t.Run("leave and join", func(t *testing.T) {
		inHousehold(t, savepoint.Config{}, play(func(h *household) { h.turnOf(h.ann) }))
	})
	t.Run("the second player becomes first", func(t *testing.T) {
		inHousehold(t, savepoint.Config{}, play(func(h *household) {
			h.join(h.who(1, h.ann))
			h.done(h.first.Leave())
		}))
	})
}

func TestTheGameIsAutosavedForItsOwnerBeforeTheFirstProfileChanges(t *testing.T) {
	atEveryChangeOfProfile(t, func(h *household, change func()) {
		change()
		h.startAs(h.bea)
		h.continuesWith(5)
		mustMatch(h.fixture, []any{h.newestSlot().Kind, h.newestSlot().ProfileKey}, []any{savepoint.SlotAutosave, h.bea})
	})
}

func TestPlayEndsWhenTheFirstPlayerGetsAnotherProfile(t *testing.T) {
	atEveryChangeOfProfile(t, func(h *household, change func()) {
		change()
		// Those who stay when the first player drops out are still playing.
		mustMatch(h.fixture, h.game().InPlay(), strings.Contains(h.Name(), "becomes_first"))
		h.beginWith(1)
		mustMatch(h.fixture, h.game().InPlay(), true)
		h.pass(time.Minute)
		h.startAs(h.ann)
		h.continuesWith(1)
	})
}

func TestNoAutomaticSaveGivesAGameToTheNextProfile(t *testing.T) {
	for when, occasion := range autosaveOccasions {
		t.Run(when, func(t *testing.T) {
			atEveryChangeOfProfile(t, func(h *household, change func()) {
				change()
				h.give(h.game(), 6)
				h.game().SetInPlay(true)
				occasion(h.fixture)
				h.startAs(h.ann)
				h.slotsOfAre(h.ann)
				h.fails(h.game().Continue(), savepoint.ErrNotFound)
			})
		})
	}
}

func TestAManualSaveAfterTheFirstProfileChangedIsStillItsOwners(t *testing.T) {
	atEveryChangeOfProfile(t, func(h *household, change func()) {
		change()
		h.saveGold("Slot 1", 6)
		h.slotsOfAre(h.ann)
		h.startAs(h.bea)
		h.slotHolds("Slot 1", 6)
	})
}

func TestPlayGoesOnWhileTheFirstProfileStays(t *testing.T) {
	inNamedHousehold(t, savepoint.Config{}, func(h *household) {
		h.turnOf(h.bea)
		h.beginWith(5)
		second := h.join(h.who(1, h.ann))
		h.fails(h.first.UseProfile(h.ann), savepoint.ErrInUse)
		h.done(h.first.UseProfile(h.bea))
		h.done(second.UseProfile(h.createNamed("Cy")))
		h.done(second.Leave())
		mustMatch(h.fixture, h.game().InPlay(), true)
	})
}

func TestTheGamesObjectsAreAutosavedForTheirOwnerAtASwitch(t *testing.T) {
	runWithObjects(t, underNames, func(f *fixture, o *ownObjects, p *savepoint.Player) {
		owner := p.Key()
		o.game = 5
		f.flushed(p.UseProfile(f.createNamed("Ann")))
		o.game = 0
		f.frames(time.Second)
		f.crash()
		f.Runtime.Join(userWithProfile(0, owner))
		f.flushed(f.game().Continue())
		mustMatch(f, o.game, 5)
	})
}

func TestProfilesThatFirstUseANameOnTwoMachinesDoNotConflict(t *testing.T) {
	for name, makeSlot := range map[string]func(f *fixture, amount int){
		"save": func(f *fixture, amount int) { f.beginWithSave("Slot 1", amount) },
		"run": func(f *fixture, amount int) {
			f.done(f.game().StartRun("Slot 1", "pit"))
			f.saveGold("Slot 1", amount)
		},
		"rename": func(f *fixture, amount int) {
			f.beginWithSave("Draft", amount)
			f.done(f.game().Rename("Draft", "Slot 1"))
		},
		"import": func(f *fixture, amount int) {
			f.beginWithSave("Draft", amount)
			f.done(f.game().ImportBytes("Slot 1", f.exported("Draft")))
		},
		"after a delete, and with automatic saves": func(f *fixture, amount int) {
			f.beginWithSave("Slot 1", 9)
			f.done(f.game().Delete("Slot 1"))
			f.done(f.game().Checkpoint())
			f.saveGold("Slot 1", amount)
			f.give(f.game(), 9)
			f.pass(2 * time.Minute)
		},
	} {
		t.Run(name, func(t *testing.T) {
			config := savepoint.Config{ProfileKeys: savepoint.ByName}
			onTwoMachines(t, config, func(p *pair, desk, deck *fixture) {
				machines, keys := []*fixture{desk, deck}, []string{"Ann", "Bea"}
				for i, f := range machines {
					f.open()
					keys[i] = f.createNamed(keys[i])
					f.give(f.join(userWithProfile(0, keys[i])), i+1)
					makeSlot(f, i+1)
					f.close()
				}
				p.sync()
				for _, f := range machines {
					f.open()
					f.hasNoConflict()
					for i, key := range keys {
						player := f.join(userWithProfile(0, key))
						f.has(player, i+1)
						f.slotHolds("Slot 1", i+1)
						mustMatch(f, len(f.versionsOfSlot("Slot 1")), 0)
						f.done(player.Leave())
					}
				}
			})
		})
	}
}

func TestASlotUnderAPlainNameIsSavedInPlaceAndKeepsItsHistoryOnceItsFilesAreGone(t *testing.T) {
	run(t, savepoint.Config{History: everySaveKept, ProfileKeys: savepoint.ByName}, func(f *fixture) {
		f.done(f.game().StartRun("old", "pit")) // with nobody joined, so under the plain name
		p := f.firstPlayer()
		f.saveGold("old", 1)
		f.done(f.game().EndRun(nil))
		f.beginWithSave("old", 2)
		f.saveGold("old", 3)
		owner := p.Key()
		f.close()
		mustMatch(f, f.files("slot_old-"), nil)
		for _, path := range f.files("slot_old") {
			if !strings.Contains(path, "history") {
				f.Disk.Delete(path)
			}
		}
		f.open()
		p = f.join(userWithProfile(0, f.createNamed("Bea")))
		mustMatch(f, len(f.versionsOfSlot("old")), 0)
		f.done(p.UseProfile(owner))
		f.done(f.game().Restore("old", f.versionsOfSlot("old")[0].ID))
		f.slotHolds("old", 2)
	})
}

func TestARunThatAnotherProfileLoadsByItsIDStaysInItsOwnersSlot(t *testing.T) {
	inHousehold(t, savepoint.Config{}, func(h *household) {
		h.turnOf(h.ann)
		h.startSavedRun("ironman")
		h.turnOf(h.bea)
		h.done(h.game().Load(h.infoOfSlot("ironman").ID))
		h.saveGold("ironman", 2)
		h.slotsOfAre(h.ann, "ironman")
		h.startAs(h.ann)
		h.slotHolds("ironman", 2)
	})
}

func TestOnlyThoseWhoPlayARunCanEndIt(t *testing.T) {
	refused := func(h *household, first *savepoint.Player) {
		h.Helper()
		synctest.Wait() // the game hears of a switch while the profile loads, and may be the slower
		mustMatch(h.fixture, h.game().RunSlot(), "")
		h.fails(h.game().EndRun(fiveGoldFor(first)), savepoint.ErrInvalidInput)
		h.has(first, 0)
		mustMatch(h.fixture, h.infoOfSlot("ironman").RunEnded, false)
	}
	ends := func(h *household, first *savepoint.Player) {
		h.Helper()
		synctest.Wait()
		mustMatch(h.fixture, h.game().RunSlot(), "ironman")
		h.done(h.game().EndRun(fiveGoldFor(first)))
		h.has(first, 5)
	}
	for name, test := range map[string]func(*household){
		"switch, and back": func(h *household) {
			h.done(h.first.UseProfile(h.bea))
			refused(h, h.first)
			h.done(h.first.UseProfile(h.ann))
			ends(h, h.first)
		},
		"switch under way": func(h *household) {
			release := h.stallDisk(func(crashfs.Call) bool { return true })
			switched := h.first.UseProfile(h.bea)
			ended := h.game().EndRun(nil)
			release()
			h.fails(ended, savepoint.ErrBusy)
			h.done(switched)
			refused(h, h.first)
		},
		"leave and join": func(h *household) {
			h.turnOf(h.bea)
			refused(h, h.first)
		},
		"drop out": func(h *household) {
			second := h.join(h.who(1, h.bea))
			h.done(h.first.Leave())
			ends(h, second)
		},
		"switch, then drop out": func(h *household) {
			h.done(h.first.UseProfile(h.createNamed("Cy")))
			second := h.join(h.who(1, h.bea))
			h.done(h.first.Leave())
			refused(h, second)
		},
		"drop out, come back, and switch": func(h *household) {
			second := h.join(h.who(1, h.bea))
			h.done(h.first.Leave())
			h.done(second.UseProfile(h.ann))
			h.done(second.UseProfile(h.bea))
			refused(h, second)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inNamedHousehold(t, savepoint.Config{}, func(h *household) {
				h.turnOf(h.ann)
				h.startSavedRun("ironman")
				test(h)
			})
		})
	}
}

func TestTheEventForABackupOfADeletedSlotLeadsToItWhoeverPlays(t *testing.T) {
	inHousehold(t, noAutosave, func(h *household) {
		h.bothSaveSlotOne()
		h.close()
		backup := rig.Backup(h.Disk)
		h.open()
		h.first = h.join(h.who(0, h.ann))
		h.done(h.game().Delete("Slot 1"))
		h.close()
		backup.CopyOver(h.Disk)
		h.open()
		h.first = h.join(h.who(0, h.bea))
		_, err := h.Runtime.Conflicts(h.Context())
		h.ok(err)
		slot := eventsOf[event.Forked](h.fixture)[0].Key
		h.done(h.game().Restore(slot, h.keptFor(h.versionsOfSlot(slot), "fork")))
		h.slotHolds("Slot 1", 2)
		h.turnOf(h.ann)
		h.slotHolds("Slot 1", 1)
	})
}

func TestASideGivesAProfilesOwnSlotByItsID(t *testing.T) {
	inNamedHousehold(t, noAutosave, func(h *household) {
		h.turnOf(h.ann)
		h.beginWithSave("Slot 1", 1)
		own := event.Record{Kind: event.Slot, Key: h.infoOfSlot("Slot 1").ID}
		h.close()
		backup := rig.Backup(h.Disk)
		h.open()
		h.first = h.join(h.who(0, h.ann))
		h.slotHolds("Slot 1", 1)
		h.saveGold("Slot 1", 2)
		h.close()
		backup.CopyOver(h.Disk)
		h.open()
		conflicts, err := h.Runtime.Conflicts(h.Context())
		h.ok(err)
		for _, side := range conflicts[0].Sides {
			if !slices.Contains(side.Records, own) {
				h.Errorf("a side has %v, and not %v", side.Records, own)
			}
		}
	})
}
