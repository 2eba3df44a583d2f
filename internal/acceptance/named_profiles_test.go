package acceptance

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
)

func namedWith(profiles savepoint.ProfileConfig) savepoint.Config {
	return savepoint.Config{ProfileKeys: savepoint.ByName, Profiles: profiles}
}

var underNames = namedWith(savepoint.ProfileConfig{})

func (f *fixture) createNamed(name string) string {
	f.Helper()
	key, op := f.Runtime.Profiles(0).Create(name)
	f.done(op)
	f.pass(time.Second)
	return key
}

func (f *fixture) namedProfiles() []savepoint.ProfileInfo {
	f.Helper()
	infos, err := f.Runtime.Profiles(0).List(f.Context())
	f.ok(err)
	return infos
}

func (f *fixture) profileNamesAre(want ...string) {
	f.Helper()
	var got []string
	for _, info := range f.namedProfiles() {
		got = append(got, info.Name)
	}
	mustMatch(f, got, want)
}

func (f *fixture) profileNameOf(p *savepoint.Player) string {
	f.Helper()
	infos := f.namedProfiles()
	listed := infos[slices.IndexFunc(infos, func(info savepoint.ProfileInfo) bool { return info.Key == p.Key() })].Name
	mustMatch(f, p.ProfileName(), listed)
	return listed
}

func TestNamedProfilesAreCreatedRenamedAndDeleted(t *testing.T) {
	run(t, underNames, func(f *fixture) {
		profiles := f.Runtime.Profiles(0)
		ada, twin := f.createNamed("Ada"), f.createNamed("Ada")
		p := f.join(savepoint.LocalUser(0).Using(twin))
		mustMatch(f, p.Key(), twin)
		mustMatch(f, p.IsNew(), true)
		f.give(p, 3)
		f.done(profiles.Rename(twin, "Grace"))
		mustMatch(f, p.ProfileName(), "Grace")
		f.fails(profiles.Delete(twin), savepoint.ErrInUse)
		mustMatch(f, []bool{f.namedProfiles()[0].InUse, f.namedProfiles()[1].InUse}, []bool{false, true})
		f.done(profiles.Delete(ada))
		f.fails(profiles.Delete(ada), savepoint.ErrNotFound)
		f.fails(profiles.Rename(ada, "Gone"), savepoint.ErrNotFound)
		f.fails(p.UseProfile(ada), savepoint.ErrNotFound)
		f.fails(p.UseProfile("Grace"), savepoint.ErrNotFound)
		f.restart()
		f.profileNamesAre("Grace")
		f.has(f.localUser(0), 3)
		if files := f.files(twin); len(files) == 0 || !regexp.MustCompile(`save_profile_profile_[0-9a-f]{8}_[ab]\.sav$`).MatchString(files[len(files)-1]) {
			f.Fatalf("its files are %q", files)
		}
	})
}

func TestAProfileNameHasOneToSixtyFourCharacters(t *testing.T) {
	run(t, underNames, func(f *fixture) {
		key := f.createNamed(strings.Repeat("語", 64))
		for _, name := range []string{"", strings.Repeat("x", 65), "\xff"} {
			_, op := f.Runtime.Profiles(0).Create(name)
			f.fails(op, savepoint.ErrInvalidInput)
			f.fails(f.Runtime.Profiles(0).Rename(key, name), savepoint.ErrInvalidInput)
		}
		f.profileNamesAre(strings.Repeat("語", 64))
	})
}

func TestOnlyListingNamedProfilesWorksUnderOtherKeys(t *testing.T) {
	run(t, underNames, func(f *fixture) {
		key := f.createNamed("Ada")
		f.Config.ProfileKeys = savepoint.ByUser
		f.restart()
		profiles := f.Runtime.Profiles(0)
		_, create := profiles.Create("Bob")
		for _, op := range []*savepoint.Op{
			create, profiles.Rename(key, "Bob"), profiles.Delete(key),
			f.localUser(0).UseProfile(key), f.Runtime.Join(savepoint.LocalUser(1).Using(key)).Loaded(),
		} {
			f.fails(op, savepoint.ErrInvalidInput)
		}
		f.profileNamesAre("Ada")
	})
}

func TestNewProfilesTakeTheLowestFreeNumberInJoiningOrder(t *testing.T) {
	run(t, underNames, func(f *fixture) {
		f.createNamed("Player 2")
		var players []*savepoint.Player
		for _, place := range []int{5, 0, 3} {
			players = append(players, f.Runtime.Join(savepoint.LocalUser(place)))
		}
		for i, want := range []string{"Player 1", "Player 3", "Player 4"} {
			f.done(players[i].Loaded())
			mustMatch(f, f.profileNameOf(players[i]), want)
		}
	})
}

func TestTheNameForNewProfilesIsCutAndNeedsNoNumber(t *testing.T) {
	long := strings.Repeat("é", 70)
	for pattern, want := range map[string][]string{
		"Hero":            {"Hero", "Hero"},
		"{Number}" + long: {"1" + long[:2*63], "2" + long[:2*63]},
		long + "{Number}": {long[:2*64], long[:2*64]},
	} {
		run(t, namedWith(savepoint.ProfileConfig{NewName: pattern}), func(f *fixture) {
			f.localUser(0)
			f.localUser(1)
			f.profileNamesAre(want...)
		})
	}
}

func TestAPlayerIsRefusedWhenProfilesAreFullUntilTheyChoose(t *testing.T) {
	run(t, underNames, func(f *fixture) {
		var key string
		for range 8 {
			key = f.createNamed("Somebody")
		}
		_, ninth := f.Runtime.Profiles(0).Create("Ninth")
		f.fails(ninth, savepoint.ErrInvalidInput)
		p := f.Runtime.Join(savepoint.LocalUser(0))
		f.fails(p.Loaded(), savepoint.ErrInvalidInput)
		f.is(setGold(p, 1), savepoint.ErrInvalidInput)
		f.fails(p.Save(), savepoint.ErrInvalidInput)
		f.fails(p.Reset(), savepoint.ErrInvalidInput)
		f.done(p.UseProfile(key))
		f.give(p, 1)
	})
}

func TestReuseOldestGivesTheUnusedProfileSavedLongestAgoAsItIs(t *testing.T) {
	run(t, namedWith(savepoint.ProfileConfig{MaxNamed: 3, ReuseOldest: true}), func(f *fixture) {
		keys := []string{f.createNamed("A"), f.createNamed("B"), f.createNamed("C")}
		for _, i := range []int{2, 1, 0} {
			p := f.join(savepoint.LocalUser(0).Using(keys[i]))
			f.give(p, 10+i)
			f.done(p.Leave())
			f.pass(time.Minute)
		}
		f.join(savepoint.LocalUser(0).Using(keys[2]))
		p := f.localUser(1)
		mustMatch(f, p.Key(), keys[1])
		f.has(p, 11)
		f.has(f.localUser(2), 10)
		f.fails(f.Runtime.Join(savepoint.LocalUser(3)).Loaded(), savepoint.ErrInvalidInput)
		f.profileNamesAre("A", "B", "C")
	})
}

func TestTheChoiceOfProfileSurvivesAPowerCut(t *testing.T) {
	run(t, underNames, func(f *fixture) {
		key := f.createNamed("Ada")
		f.done(f.localUser(2).UseProfile(key))
		f.crash()
		mustMatch(f, f.localUser(2).Key(), key)
		if f.close(); len(f.files("save_profile_player2")) == 0 {
			f.Fatal("the choice is not in the user's record")
		}
	})
}

func TestAProfileGoesToOnePlayerAtATime(t *testing.T) {
	run(t, underNames, func(f *fixture) {
		key := f.createNamed("Ada")
		first, second := f.localUser(0), f.localUser(1)
		f.give(second, 2)
		release := f.stallDisk(isWrite)
		wins, loses := first.UseProfile(key), second.UseProfile(key)
		third := f.Runtime.Join(savepoint.LocalUser(2).Using(key))
		deletion := f.Runtime.Profiles(0).Delete(key)
		f.pass(time.Second)
		release()
		f.done(wins)
		f.fails(loses, savepoint.ErrInUse)
		f.fails(third.Loaded(), savepoint.ErrInUse)
		f.fails(deletion, savepoint.ErrInUse)
		f.has(second, 2)

		f.done(first.Leave())
		f.done(second.UseProfile(key))
		if back := f.localUser(0); back.Key() == key {
			f.Fatal("a stored choice gave away a profile in use")
		}
	})
}

func TestASwitchSavesTheOldProfileAndLeavesNothingOfIt(t *testing.T) {
	hats := savepoint.NewTable[int]("hats")
	config := underNames
	config.Profile = savepoint.Schema{gold, hats}
	run(t, config, func(f *fixture) {
		other, p := f.createNamed("Other"), f.localUser(0)
		old := p.Key()
		f.ok(p.Update(func(s *savepoint.State) error {
			gold.Set(s, 5)
			hats.Set(s, "red", 1)
			return nil
		}))
		release := f.stallDisk(isWrite)
		use := p.UseProfile(other)
		f.is(setGold(p, 6), savepoint.ErrBusy)
		release()
		f.done(use)
		f.ok(p.View(func(s *savepoint.State) error {
			mustMatch(f, []int{gold.Get(s), hats.Len(s)}, []int{0, 0})
			return nil
		}))
		loads := eventsOf[event.Loaded](f)
		mustMatch(f, loads[len(loads)-1].Key, other)
		f.crash()
		p = f.join(savepoint.LocalUser(0).Using(old))
		f.has(p, 5)

		f.give(p, 7)
		f.done(p.UseProfileWithoutSaving(other))
		f.done(p.UseProfile(old))
		f.has(p, 5)
	})
}

func TestASwitchThatCannotSaveKeepsTheOldProfile(t *testing.T) {
	run(t, underNames, func(f *fixture) {
		other, p := f.createNamed("Other"), f.localUser(0)
		old := p.Key()
		f.give(p, 5)
		mend := f.failDisk(crashfs.ErrIO, isWrite)
		f.fails(p.UseProfile(other), savepoint.ErrStorageFailed)
		mend()
		mustMatch(f, p.Key(), old)
		f.has(p, 5)
		f.restart()
		f.has(f.localUser(0), 5)
	})
}

func TestChoosingDuringTheSearchMakesNoProfileAndNamesWaitingSaves(t *testing.T) {
	run(t, underNames, func(f *fixture) {
		key := f.createNamed("Ada")
		release := f.stallDisk(opensOf("player0"))
		p := f.Runtime.Join(savepoint.LocalUser(0))
		joined, save := p.Loaded(), f.beginWith(1).Save("slot")
		f.pass(time.Minute)
		f.is(save.Err(), savepoint.ErrPending)
		use := p.UseProfile(key)
		release()
		f.done(use)
		f.done(joined)
		f.done(save)
		f.profileNamesAre("Ada")
		mustMatch(f, f.newestSlot().ProfileKey, key)
	})
}

func TestSlotSavesWaitForTheFirstPlayersKeyUntilAFlush(t *testing.T) {
	for _, flush := range []bool{false, true} {
		run(t, underNames, func(f *fixture) {
			release := f.stallDisk(opensOf("player0"))
			p := f.Runtime.Join(savepoint.LocalUser(0))
			save := f.beginWith(1).Save("slot")
			if flush {
				go func() { _ = f.Runtime.Flush(f.Context()) }()
				f.done(save)
			}
			release()
			f.done(save)
			f.done(p.Loaded())
			mustMatch(f, f.newestSlot().ProfileKey, map[bool]string{false: p.Key()}[flush])
		})
	}
}

func TestAFlushDoesNotCostContinueThePlayersSave(t *testing.T) {
	run(t, underNames, func(f *fixture) {
		f.localUser(0)
		f.beginWith(4)
		f.restart()
		time.AfterFunc(time.Second, f.stallDisk(opensOf("player0")))
		f.Runtime.Join(savepoint.LocalUser(0))
		load := f.game().Continue()
		f.ok(f.Runtime.Flush(f.Context()))
		f.ok(load.Err())
		f.has(f.game(), 4)
	})
}

func TestTheGameStaysWithTheLastPlayerToLeave(t *testing.T) {
	run(t, underNames, func(f *fixture) {
		p := f.localUser(0)
		f.beginWith(4)
		f.done(p.Leave())
		f.restart()
		f.localUser(0)
		f.continuesWith(4)
	})
}

func TestADamagedUserFileStopsTheSearchUntilAChoiceOrReset(t *testing.T) {
	for _, reset := range []bool{false, true} {
		run(t, underNames, func(f *fixture) {
			key := f.localUser(0).Key()
			f.close()
			f.spoil("player0")
			f.open()
			p := f.Runtime.Join(savepoint.LocalUser(0))
			f.fails(p.Loaded(), savepoint.ErrDamaged)
			f.fails(p.Reload(), savepoint.ErrDamaged)
			mustMatch(f, f.diagnosed(event.RecordUnusable), 1)
			f.profileNamesAre("Player 1")
			if reset {
				f.done(p.Reset())
				mustMatch(f, f.profileNameOf(p), "Player 2")
				key = p.Key()
			} else {
				f.done(p.UseProfile(key))
			}
			f.restart()
			mustMatch(f, f.localUser(0).Key(), key)
		})
	}
}

func TestResetLeavesAUserFileThatIsOnlyUnreadable(t *testing.T) {
	run(t, underNames, func(f *fixture) {
		f.give(f.localUser(0), 9)
		f.restart()
		mend := f.failDisk(crashfs.ErrIO, opensOf("player0"))
		p := f.Runtime.Join(savepoint.LocalUser(0))
		f.fails(p.Loaded(), savepoint.ErrStorageFailed)
		f.fails(p.Reset(), savepoint.ErrStorageFailed)
		mend()
		f.done(p.Reload())
		f.has(p, 9)
		f.profileNamesAre("Player 1")
	})
}

func TestResetKeepsANamedProfilesNameAndPlace(t *testing.T) {
	run(t, underNames, func(f *fixture) {
		p := f.join(savepoint.LocalUser(0).Using(f.createNamed("Ada")))
		f.give(p, 9)
		f.done(p.Reset())
		f.restart()
		p = f.localUser(0)
		f.has(p, 0)
		mustMatch(f, f.profileNameOf(p), "Ada")
	})
}
