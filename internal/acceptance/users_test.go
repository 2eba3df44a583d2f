package acceptance

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/platform/console"
	"github.com/savepoint-runtime/savepoint/storage/folder"
)

var adaAndBob = []string{"ada", "bob"}

// storedWith returns the names of a person's records that hold text.
func (f *fixture) storedWith(box *console.Console, person, text string) (found []string) {
	f.Helper()
	saves, err := box.Saves(f.Context(), person)
	f.ok(err)
	for _, save := range saves {
		if strings.Contains(save.Key.Name, text) {
			found = append(found, save.Key.Name)
		}
	}
	return found
}

func TestWithOneFolderASignOutSavesAndSavingGoesOn(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		p := f.localUser(0)
		f.give(p, 1)
		g := f.beginWith(2)
		f.done(f.Runtime.SignOut(0))
		mustMatch(f, f.newestSlot().Cause, event.Lifecycle)
		f.has(p, 1)
		f.done(g.Save("later"))
		f.give(p, 3)
		f.done(f.Runtime.SignOut(0))
		f.crash()
		f.has(f.localUser(0), 3)
	})
}

func TestPerUserFoldersNeedASignIn(t *testing.T) {
	run(t, savepoint.Config{Storage: folder.PerUser(rig.Dir)}, func(f *fixture) {
		p := f.Runtime.Join(savepoint.LocalUser(0))
		f.fails(p.Loaded(), savepoint.ErrSignedOut)
		f.fails(f.game().Continue(), savepoint.ErrSignedOut)
		_, err := f.Runtime.Profiles(0).List(f.Context())
		f.is(err, savepoint.ErrSignedOut)
		f.fails(f.Runtime.SignIn(0, ""), savepoint.ErrInvalidInput)
		f.done(f.Runtime.SignIn(0, "../ada"))
		f.fails(f.Runtime.SignIn(1, "../ada"), savepoint.ErrInUse)
		f.give(p, 1)
		f.close()
		if files := f.files("player0"); len(files) == 0 || !inFolderOf("../ada", files[0]) {
			f.Fatalf("the profile is in %q", files)
		}
	})
}

func TestProfilesLiveWithTheirUsersAndSlotsWithTheSavingUser(t *testing.T) {
	for primarySaves, saver := range map[bool]string{false: "cyd", true: "bob"} {
		runUnopened(t, savepoint.Config{Users: savepoint.UserConfig{PrimarySaves: primarySaves}}, func(f *fixture) {
			box, people := f.plugIn(console.Options{PrimaryPlace: 1}), []string{"ada", "bob", "cyd"}
			for place, person := range people {
				box.SignIn(place, person)
			}
			f.open()
			f.give(f.localUser(2), 1)
			f.give(f.localUser(0), 1)
			f.done(f.beginWith(1).Save("slot"))
			for i, person := range people {
				mustMatch(f, f.storedWith(box, person, "profile"), [][]string{{"profile_player0"}, nil, {"profile_player2"}}[i])
				mustMatch(f, len(f.storedWith(box, person, "slot")) > 0, person == saver)
			}
		})
	}
}

func TestASignOutDropsTheProfileAndStopsThatUsersActors(t *testing.T) {
	runOnConsole(t, savepoint.Config{}, adaAndBob, func(f *fixture, box *console.Console) {
		ada, bob := f.localUser(0), f.localUser(1)
		f.done(f.beginWith(1).Save("slot"))
		f.give(bob, 5)
		box.SignOut(1)
		f.is(bob.View(func(*savepoint.State) error { return nil }), savepoint.ErrSignedOut)
		f.fails(bob.Save(), savepoint.ErrSignedOut)
		mustMatch(f, bob.Key(), "")
		f.give(ada, 1)
		f.done(ada.Save())
		box.SignOut(0)
		mustMatch(f, eventsOf[event.SignedOut](f), []event.SignedOut{
			{Place: 1, Person: "bob", Profile: "player1"}, {Place: 0, Person: "ada", Profile: "player0", WasSavingUser: true},
		})
		if outline := fmt.Sprint(f.Controls.Outline()); strings.Contains(outline, "user") || strings.Contains(outline, "player") || strings.Contains(outline, "slot writer") {
			f.Fatalf("actors are left:\n%s", outline)
		}
		box.SignIn(1, "bob")
		f.done(bob.Loaded())
		f.has(bob, 0)
	})
}

func TestAWriteUnderWayOutlivesASignOutAndIsWaitedFor(t *testing.T) {
	runOnConsole(t, savepoint.Config{}, adaAndBob, func(f *fixture, box *console.Console) {
		p := f.localUser(0)
		release := f.stallDisk(writesOf("ada"))
		f.give(p, 1)
		underWay := p.Save()
		f.pass(time.Second)
		f.give(p, 2)
		notBegun, slot := p.Save(), f.beginWith(1).Save("slot")
		f.pass(time.Second)
		box.SignOut(0)
		box.SignIn(0, "ada")
		f.pass(time.Minute)
		f.is(underWay.Err(), savepoint.ErrPending)
		f.is(p.Loaded().Err(), savepoint.ErrPending)
		release()
		f.done(underWay)
		f.fails(notBegun, savepoint.ErrSignedOut)
		f.fails(slot, savepoint.ErrSignedOut)
		f.done(p.Loaded())
		f.has(p, 1)
	})
}

func TestAWarningOfASignOutSavesFirst(t *testing.T) {
	runOnConsole(t, savepoint.Config{}, adaAndBob, func(f *fixture, box *console.Console) {
		p := f.localUser(0)
		f.give(p, 1)
		f.beginWith(2)
		f.ok(box.WarnAndSignOut(f.Context(), 0))
		box.SignIn(0, "ada")
		f.done(p.Loaded())
		f.has(p, 1)
		f.continuesWith(2)
	})
}

func TestNothingOfOnePersonReachesTheNext(t *testing.T) {
	config := underNames
	config.Settings, config.Users.Follow = savepoint.Schema{gold}, true
	runOnConsole(t, config, []string{"ada"}, func(f *fixture, box *console.Console) {
		p := f.localUser(0)
		adasKey, settings := p.Key(), p.Settings()
		f.done(settings.Loaded())
		f.failDisk(crashfs.ErrIO, writesOf("ada"))
		f.give(p, 1)
		f.give(settings, 1)
		f.fails(p.Save(), savepoint.ErrStorageFailed)
		f.fails(f.beginWith(1).Save("adas"), savepoint.ErrStorageFailed)
		f.game().SetAutosave(false)
		f.Runtime.Profiles(0).Create("Ada's second")
		f.TakeEvents()

		box.SignIn(0, "bob")
		f.done(p.Loaded())
		f.pass(time.Hour)
		f.has(p, 0)
		f.has(p.Settings(), 0)
		f.is(setGold(settings, 2), savepoint.ErrSignedOut)
		f.slotsAre()
		f.profileNamesAre("Player 1")
		f.fails(p.UseProfile(adasKey), savepoint.ErrNotFound)
		mustMatch(f, eventsOf[event.SignedIn](f), []event.SignedIn{{Person: "bob"}})
		if !slices.Contains(eventsOf[event.Loaded](f), event.Loaded{Record: event.Record{Kind: event.Profile, Key: p.Key(), Person: "bob"}, IsNew: true}) {
			f.Fatal("no event tells of the new person's profile")
		}
	})
}

func TestAPersonFindsTheirProfileAtAnyPlace(t *testing.T) {
	runOnConsole(t, savepoint.Config{}, adaAndBob, func(f *fixture, box *console.Console) {
		first, second := f.localUser(0), f.localUser(1)
		f.give(first, 1)
		f.give(second, 2)
		f.ok(box.Report(f.Context(), platform.Background))
		box.SignIn(1, "ada")
		f.done(second.Loaded())
		f.has(second, 1)
	})
}

// terseHost is a platform that reports arrivals and never departures.
type terseHost struct{ platform.Listener }

func (h *terseHost) Watch(listener platform.Listener) func() {
	h.Listener = listener
	return func() {}
}

func TestThePlatformsWordOnWhoIsAtAPlaceAlwaysEndsTheLastStay(t *testing.T) {
	host := &terseHost{}
	run(t, savepoint.Config{Storage: folder.PerUser(rig.Dir), Lifecycle: savepoint.LifecycleConfig{Source: host}}, func(f *fixture) {
		host.SignedIn(0, "ada")
		host.SignedIn(1, "bob")
		first, second := f.localUser(0), f.localUser(1)
		f.give(first, 1)
		f.done(first.Save())
		f.give(second, 2)
		host.SignedIn(1, "ada")
		f.done(second.Loaded())
		f.has(second, 1)
		f.is(setGold(first, 3), savepoint.ErrSignedOut)
		host.SignedIn(1, "")
		f.is(setGold(second, 3), savepoint.ErrSignedOut)
	})
}

func TestSavingIsPausedWhileTheSavingUserIsOut(t *testing.T) {
	runOnConsole(t, savepoint.Config{}, adaAndBob, func(f *fixture, box *console.Console) {
		f.localUser(0)
		bob, g := f.localUser(1), f.beginWith(1)
		box.SignOut(0)
		f.fails(g.Save("slot"), savepoint.ErrSignedOut)
		f.fails(g.Checkpoint(), savepoint.ErrSignedOut)
		f.pass(5 * time.Minute)
		f.give(bob, 2)
		f.ok(box.Report(f.Context(), platform.Quit))
		mustMatch(f, f.savesEnded(event.Timer)+f.savesEnded(event.Lifecycle), 0)
		mustMatch(f, []int{f.diagnosed(event.SavingPaused), f.pauseNotices()}, []int{1, 1})
		f.crash()
		f.has(f.localUser(1), 2)
	})
}

func TestAGameBegunWithNobodySignedInSaysThatSavingIsPaused(t *testing.T) {
	runOnConsole(t, savepoint.Config{}, nil, func(f *fixture, _ *console.Console) {
		f.beginWith(1)
		mustMatch(f, []int{f.diagnosed(event.SavingPaused), f.pauseNotices()}, []int{1, 1})
	})
}

// savingUserChanges are the ways in which bob takes over from ada, the first player.
var savingUserChanges = map[string]func(*console.Console, *savepoint.Player){
	"sign-out and sign-in": func(box *console.Console, _ *savepoint.Player) { box.SignOut(0); box.SignIn(0, "bob") },
	"change of user":       func(box *console.Console, _ *savepoint.Player) { box.SignIn(0, "bob") },
	"new first player":     func(_ *console.Console, first *savepoint.Player) { first.Leave() },
}

func TestAfterAChangeOfSavingUserSavesStopUntilALoad(t *testing.T) {
	for name, change := range savingUserChanges {
		t.Run(name, func(t *testing.T) {
			runOnConsole(t, savepoint.Config{}, adaAndBob, func(f *fixture, box *console.Console) {
				bob := f.localUser(1)
				f.done(f.beginWith(2).Save("bobs"))
				f.done(bob.Leave())
				ada := f.localUser(0)
				f.localUser(1)
				g := f.beginWith(1)
				f.TakeEvents()
				change(box, ada)
				mustMatch(f, eventsOf[event.SavingUserChanged](f)[0].Person, "bob")
				mustMatch(f, f.pauseNotices(), 1)
				f.fails(g.Save("adas"), savepoint.ErrSignedOut)
				f.pass(5 * time.Minute)
				f.ok(box.Report(f.Context(), platform.Quit))
				f.slotsAre("bobs")
				f.continuesWith(2)
				f.done(g.Save("again"))
			})
		})
	}
}

func TestUnderFollowTheGameMovesToTheNewSavingUser(t *testing.T) {
	for name, change := range savingUserChanges {
		t.Run(name, func(t *testing.T) {
			runOnConsole(t, savepoint.Config{Users: savepoint.UserConfig{Follow: true}}, adaAndBob, func(f *fixture, box *console.Console) {
				ada := f.localUser(0)
				f.localUser(1)
				f.done(f.beginWith(1).Save("adas"))
				change(box, ada)
				f.pass(time.Minute)
				mustMatch(f, len(f.storedWith(box, "bob", "slot")), 1)
				f.done(f.game().Save("moved"))
				f.continuesWith(1)
			})
		})
	}
}

func TestAFirstPlayerWhoLeavesTakesTheGameAsItWas(t *testing.T) {
	runOnConsole(t, underNames, adaAndBob, func(f *fixture, _ *console.Console) {
		ada := f.localUser(0)
		f.localUser(1)
		f.beginWith(7)
		f.done(ada.Leave())
		f.restart()
		f.localUser(0)
		f.continuesWith(7)
	})
}

func TestOnlyItsOwnUserWaitsForAStoragesPreparation(t *testing.T) {
	runOnConsole(t, savepoint.Config{}, []string{"ada"}, func(f *fixture, box *console.Console) {
		box.SetPreparation("bob", console.Preparation{Takes: time.Minute})
		box.SetPreparation("cyd", console.Preparation{Takes: 1000 * time.Hour})
		box.SignIn(1, "bob")
		box.SignIn(2, "cyd")
		ada := f.Runtime.Join(savepoint.LocalUser(0))
		bob, cyd := f.Runtime.Join(savepoint.LocalUser(1)), f.Runtime.Join(savepoint.LocalUser(2))
		start := time.Now()
		f.done(ada.Loaded())
		f.done(f.beginWith(1).Save("slot"))
		mustMatch(f, time.Since(start), 0)
		f.done(bob.Loaded())
		f.is(cyd.Loaded().Err(), savepoint.ErrPending)
		f.ok(f.Runtime.Flush(f.Context()))
		f.ok(cyd.Loaded().Err())
		mustMatch(f, time.Since(start), time.Minute)
		f.close()
	})
}

func TestAStorageThatFailsToPrepareIsNotOpenedUntilItSucceeds(t *testing.T) {
	runOnConsole(t, savepoint.Config{}, nil, func(f *fixture, box *console.Console) {
		offline := errors.New("the cloud is out of reach")
		box.SetPreparation("ada", console.Preparation{Takes: time.Second, Err: offline})
		box.SignIn(0, "ada")
		p := f.Runtime.Join(savepoint.LocalUser(0))
		f.fails(p.Loaded(), offline)
		f.pass(time.Minute)
		f.ok(f.Runtime.Flush(f.Context())) // with nothing to release
		f.fails(p.Reload(), savepoint.ErrStorageFailed)
		box.SetPreparation("ada", console.Preparation{})
		f.done(p.Reload())
		f.done(f.beginWith(1).Save("slot"))
	})
}

func TestPreparationFollowsItsSettings(t *testing.T) {
	for _, users := range []savepoint.UserConfig{{}, {PlatformSaveInterface: true}, {SkipPrepare: true}} {
		runOnConsole(t, savepoint.Config{Users: users}, adaAndBob, func(f *fixture, box *console.Console) {
			f.localUser(0)
			f.pass(time.Second)
			for _, person := range adaAndBob {
				times, withInterface := box.Prepared(person)
				mustMatch(f, times, map[bool]int{false: 1}[users.SkipPrepare])
				mustMatch(f, withInterface, users.PlatformSaveInterface)
			}
		})
	}
}

func TestOneUsersQuotaStopsNobodyElse(t *testing.T) {
	runOnConsole(t, savepoint.Config{}, adaAndBob, func(f *fixture, box *console.Console) {
		ada, bob := f.localUser(0), f.localUser(1)
		box.SetQuota("bob", 1)
		f.give(ada, 1)
		f.give(bob, 2)
		f.fails(bob.Save(), savepoint.ErrLowStorage)
		f.done(f.beginWith(1).Save("slot"))
		box.SetQuota("bob", 0)
		f.pass(time.Minute)
		f.crash()
		f.has(f.localUser(0), 1)
		f.has(f.localUser(1), 2)
	})
}
