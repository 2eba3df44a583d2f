package acceptance

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
)

var deckWins = rig.Sync{SecondWins: func(string) bool { return true }}

func only(text string) rig.Sync {
	return rig.Sync{Arrives: func(path string) bool { return strings.Contains(path, text) }}
}

func TestASaveOutlastsACrashAtOnceAndASyncThatOverwritesIt(t *testing.T) {
	for name, save := range map[string]func(*fixture, *savepoint.Player){
		"alone":    func(f *fixture, p *savepoint.Player) { f.give(p, 1); f.done(p.Save()) },
		"together": func(f *fixture, p *savepoint.Player) { f.saveBoth(p, "story", 1) },
	} {
		t.Run(name, func(t *testing.T) {
			onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
				save(desk, desk.goOn())
				desk.CutPower(crashfs.DropAll)
				desk.remove("save@") // a client that syncs the whole folder overwrites the journal too
				deck.session(time.Hour, "story", 2, 3)
				p.syncBy(deckWins)
				player := desk.resumesWith(3)
				desk.resolve(savedOn("desk"))
				desk.has(player, 1)
			})
		})
	}
}

func TestASpareCopyThatFailsIsReportedAndWrittenLater(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		p := f.localUser(0)
		mend := f.failDisk(crashfs.ErrIO, func(call crashfs.Call) bool {
			return call.Op == crashfs.Rename && len(f.files("player0_a")) > 0
		})
		for amount := 1; amount <= 2; amount++ {
			f.give(p, amount)
			f.done(p.Save())
		}
		mustMatch(f, len(eventsOf[event.Failed](f)) > 0, true)
		f.pass(10 * time.Second)
		mend()
		f.pass(time.Minute)
		f.Kill()
		f.remove("player0_")
		f.open()
		f.has(f.localUser(0), 2)
	})
}

func TestNoFailedCallHidesAConflictOrCostsASide(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, _ *fixture) {
		p.fork("story")
		p.sync()
		forked := desk.Disk
		for nth, failed := int32(1), true; failed; nth += 3 {
			desk.Disk = forked.Clone()
			desk.open()
			var calls atomic.Int32
			desk.failDisk(crashfs.ErrIO, func(call crashfs.Call) bool { return call.Op == crashfs.Read && calls.Add(1) == nth })
			conflicts, err := desk.Runtime.Conflicts(desk.Context())
			if err == nil {
				mustMatch(desk, len(conflicts), 1)
				sides := conflicts[0].Sides
				err = desk.wait(desk.Runtime.Resolve(sides[slices.IndexFunc(sides, savedOn("desk"))].ID))
			}
			desk.Disk.SetHook(nil)
			if failed = calls.Load() >= nth; err != nil {
				desk.resolve(savedOn("desk"))
			}
			desk.hasNoConflict()
			desk.close()
			player := desk.resumesWith(10)
			desk.done(player.Restore(desk.keptFor(desk.versionsOfRecord(player), "fork")))
			desk.has(player, 20)
			desk.Kill()
		}
	})
}

func TestAProfileThatCannotBeReadIsNotTakenToHaveNoConflict(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, _ *fixture) {
		p.fork("other")
		p.sync()
		desk.failDisk(crashfs.ErrIO, func(call crashfs.Call) bool { return call.Op == crashfs.Read && strings.Contains(call.Path, "player0") })
		desk.open()
		_, err := desk.Runtime.Conflicts(desk.Context())
		desk.is(err, savepoint.ErrStorageFailed)
	})
}

// endRunOnDeck has the desk begin a run, and the deck end it for five gold.
func (p *pair) endRunOnDeck() {
	p.desk.open()
	p.desk.localUser(0)
	p.desk.startSavedRun("run")
	p.desk.close()
	p.sync()
	p.deck.open()
	player := p.deck.localUser(0)
	p.deck.done(p.deck.game().Load("run"))
	p.deck.done(p.deck.game().EndRun(fiveGoldFor(player)))
	p.deck.close()
}

func TestARunDoesNotPayAgainWhenOnlyTheProfileHasArrived(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, _ *fixture) {
		p.endRunOnDeck()
		p.syncBy(only("profile"))
		desk.open()
		desk.has(desk.localUser(0), 5)
		desk.fails(desk.game().Load("run"), savepoint.ErrRunEnded)
		// Before the player has joined, nothing says that it has ended.
		desk.restart()
		desk.done(desk.game().Load("run"))
		player := desk.localUser(0)
		desk.done(desk.game().EndRun(fiveGoldFor(player)))
		desk.has(player, 5)
	})
}

func TestASideWhoseRunHasEndedSaysSoAndGivesWay(t *testing.T) {
	for _, beginsAnother := range []bool{false, true} {
		onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
			p.endRunOnDeck()
			if beginsAnother {
				deck.open()
				deck.localUser(0)
				deck.startSavedRun("next")
				deck.close()
			}
			desk.open()
			player := desk.localUser(0)
			desk.done(desk.game().Load("run"))
			desk.pass(time.Hour)
			for amount := range 4 {
				desk.saveBoth(player, "run", 100+amount)
			}
			desk.close()
			p.sync()
			desk.open()
			mustMatch(desk, []bool{desk.side(savedOn("desk")).RunEnded, desk.side(savedOn("deck")).RunEnded}, []bool{true, false})
			desk.has(desk.localUser(0), 5)
		})
	}
}

func TestEachMachineKeepsItsOwnChoiceOfProfile(t *testing.T) {
	config := noAutosave
	config.ProfileKeys = savepoint.ByName
	onTwoMachines(t, config, func(p *pair, desk, deck *fixture) {
		startsAs := func(f *fixture, name, switchTo string) {
			f.Helper()
			f.open()
			player := f.localUser(0)
			mustMatch(f, player.ProfileName(), name)
			if switchTo != "" {
				key, created := f.Runtime.Profiles(0).Create(switchTo)
				f.done(created)
				f.done(player.UseProfile(key))
			}
			f.hasNoConflict()
			f.close()
		}
		startsAs(desk, "Player 1", "Ann")
		p.sync()
		startsAs(deck, "Ann", "") // a new machine takes the last choice
		p.sync()
		startsAs(desk, "Ann", "Bea")
		p.sync()
		startsAs(deck, "Ann", "Cho")
		startsAs(desk, "Bea", "Dev")
		for range 2 {
			p.sync()
			startsAs(desk, "Dev", "")
			startsAs(deck, "Cho", "")
		}
	})
}

// playAccount opens the game, saves each amount to ann's account, and quits.
func (f *fixture) playAccount(amounts ...int) {
	f.Helper()
	f.open()
	ann := f.account("ann")
	for _, amount := range amounts {
		f.pass(time.Second)
		f.give(ann, amount)
		f.done(ann.Save())
	}
	f.close()
}

func (f *fixture) annHasLostAFork(inUse, lost int) {
	f.Helper()
	ann := f.account("ann")
	f.has(ann, inUse)
	mustMatch(f, eventsOf[event.Forked](f), []event.Forked{{Record: event.Record{Kind: event.Profile, Key: "ann"}}})
	f.done(ann.Restore(f.keptFor(f.versionsOfRecord(ann), "fork")))
	f.has(ann, lost)
}

func TestAnAccountThatASyncOverwritesIsKeptAndReported(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		for turn := range 4 { // taking turns loses nothing, and raises nothing
			[]*fixture{desk, deck}[turn%2].playAccount(1, 2, 3, 4+turn)
			p.sync()
		}
		desk.playAccount(10, 11)
		deck.playAccount(20, 21)
		mustMatch(desk, len(eventsOf[event.Forked](desk))+len(eventsOf[event.Forked](deck)), 0)
		p.syncBy(deckWins)
		desk.open()
		desk.annHasLostAFork(21, 11)
	})
}

func TestAnAccountThatASyncOverwritesAfterACrashIsKeptAndReported(t *testing.T) {
	for _, idle := range []time.Duration{0, time.Minute} { // in the journal, and in its files
		onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
			desk.playAccount(1, 2)
			p.sync()
			desk.open()
			desk.fundedAccount("ann", 10)
			desk.pass(idle)
			desk.CutPower(crashfs.DropAll)
			deck.playAccount(20, 21, 22, 23)
			p.syncBy(deckWins)
			desk.open()
			desk.annHasLostAFork(23, 10)
		})
	}
}

func TestAnAccountThatASyncOverwritesInPlayIsKeptAndReported(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		desk.playAccount(1, 2)
		p.sync()
		deck.playAccount(20, 21, 22, 23)
		desk.open()
		desk.done(desk.fundedAccount("ann", 10).Leave())
		desk.pass(time.Minute)
		p.syncBy(deckWins)
		desk.fundedAccount("ann", 24) // with no sweep before it
		desk.annHasLostAFork(24, 10)
	})
}

func TestADeleteOnAFailingDiskIsNotTakenForFilesThatCameBack(t *testing.T) {
	for after := range 40 {
		run(t, noAutosave, func(f *fixture) {
			f.beginWith(1)
			f.done(f.game().Save("south"))
			var calls atomic.Int64
			mend := f.failDisk(syscall.EIO, func(crashfs.Call) bool {
				n := int(calls.Add(1))
				return after < n && n <= after+5
			})
			_ = f.wait(f.game().Delete("south"))
			mend()
			f.CutPower(crashfs.DropAll)
			f.open()
			f.slots()
			f.foundNothingAmiss()
		})
	}
}

func TestTakingTurnsRaisesNoForkWhereNoRemovalIsCarried(t *testing.T) {
	onTwoMachines(t, noAutosave, func(_ *pair, desk, deck *fixture) {
		stick := rig.Files{}
		for turn, f := range []*fixture{desk, desk, deck, deck, deck, deck, desk, desk, desk, desk, deck, desk} {
			stick.CopyOver(f.Disk)
			f.playAccount(turn + 1)
			maps.Copy(stick, rig.Backup(f.Disk))
			f.foundNothingAmiss()
		}
		// What is overwritten is still kept.
		desk.playAccount(30)
		stick.CopyOver(deck.Disk)
		deck.playAccount(40)
		deck.playAccount(41)
		rig.Backup(deck.Disk).CopyOver(desk.Disk)
		desk.open()
		desk.annHasLostAFork(41, 30)
	})
}

func TestASyncAfterACrashCarriesATradeWithALargeAccountWhole(t *testing.T) {
	diary, config := savepoint.NewTable[int]("diary"), noAutosave
	config.Profile = savepoint.Schema{gold, diary}
	for _, rows := range []int{5_000, 100_000} {
		onTwoMachines(t, config, func(p *pair, desk, deck *fixture) {
			desk.open()
			ann, bob := desk.fundedAccount("ann", 10), desk.fundedAccount("bob", 10)
			desk.ok(ann.Update(func(s *savepoint.State) error {
				for n := range rows {
					diary.Set(s, fmt.Sprint(n), n*7919)
				}
				return nil
			}))
			desk.done(ann.Save())
			desk.pass(time.Minute)
			desk.done(desk.pay(ann, bob))
			desk.pass(2 * time.Second)
			desk.Kill()
			p.sync()
			deck.open()
			deck.has(deck.account("ann"), 9)
			deck.has(deck.account("bob"), 11)
		})
	}
}

func TestTheSmallChangesOfALargeWorldOutlastACrashAndASync(t *testing.T) {
	tiles, config := savepoint.NewTable[int]("tiles"), noAutosave
	config.World = savepoint.Schema{tiles}
	dig := func(f *fixture, rows, tile int) {
		world := f.room("cave")
		f.ok(world.Update(func(s *savepoint.State) error {
			for n := range rows {
				tiles.Set(s, fmt.Sprint(n), tile*(n+1))
			}
			return nil
		}))
		f.done(world.Save())
		f.done(world.Close())
		f.pass(time.Minute)
	}
	onTwoMachines(t, config, func(p *pair, desk, deck *fixture) {
		desk.open()
		dig(desk, 5000, 1)
		desk.close()
		p.sync()
		desk.open()
		dig(desk, 1, 10)
		dig(desk, 1, 11)
		desk.CutPower(crashfs.DropAll)
		for tile := range 4 { // until neither copy is the one that the desk built on
			deck.open()
			dig(deck, 1, 20+tile)
			deck.close()
		}
		p.syncBy(deckWins)
		desk.open()
		world := desk.room("cave")
		desk.done(world.Restore(desk.keptFor(desk.versionsOfRecord(world), "fork")))
		desk.ok(world.View(func(s *savepoint.State) error {
			mustMatch(desk, *tiles.Peek(s, "0"), 11)
			return nil
		}))
	})
}

func TestTheConflictCopyOfAnAccountGoesIntoItsHistory(t *testing.T) {
	for _, others := range []int{0, 70} { // with that many, the sweep follows Open
		onTwoMachines(t, noAutosave, func(_ *pair, desk, deck *fixture) {
			deck.playAccount(20)
			desk.playAccount(10)
			desk.open()
			for i := range others {
				desk.fundedAccount(fmt.Sprint("player ", i), 1)
			}
			desk.close()
			for path, data := range deck.contents("id_ann_a") {
				desk.Disk.Put(strings.Replace(path, ".sav", " (conflicted copy).sav", 1), []byte(data))
			}
			desk.open()
			mustMatch(desk, len(desk.files("conflicted")), min(others, 1))
			desk.pass(2 * time.Minute)
			desk.annHasLostAFork(10, 20)
			mustMatch(desk, len(desk.files("conflicted")), 0)
		})
	}
}

func TestAnErasedAccountStaysErasedWhenItsFilesComeBack(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		desk.playAccount(1, 2, 3)
		p.sync()
		before := rig.Backup(desk.Disk)
		desk.open()
		desk.done(desk.Runtime.Erase("ann"))
		desk.restart()
		before.CopyOver(desk.Disk)
		mustMatch(desk, desk.account("ann").IsNew(), true)
		desk.close()
		// It can begin again, and the old copies do not outrank the new one.
		desk.playAccount(7)
		desk.open()
		desk.has(desk.account("ann"), 7)
		desk.close()
		desk.remove("id_ann")
		// Later play on another machine is no ancestor.
		deck.playAccount(4, 5)
		rig.Backup(deck.Disk).CopyOver(desk.Disk)
		desk.open()
		desk.has(desk.account("ann"), 5)
	})
}

func TestANewAccountUnderAKeyGetsNoUniqueValueFromFilesThatComeBack(t *testing.T) {
	for name, end := range map[string]func(*savepoint.Runtime) *savepoint.Op{
		"erased": func(rt *savepoint.Runtime) *savepoint.Op { return rt.Erase("ann") },
		"moved":  func(rt *savepoint.Runtime) *savepoint.Op { return rt.Rekey("ann", "steam") },
	} {
		t.Run(name, func(t *testing.T) {
			onTwoMachines(t, noAutosave, func(_ *pair, desk, _ *fixture) {
				desk.playAccount(1)
				desk.open()
				desk.done(nickname.Claim(desk.Runtime, "ann", "Zoë"))
				desk.close()
				before := rig.Backup(desk.Disk)
				desk.open()
				desk.done(end(desk.Runtime))
				desk.done(nickname.Claim(desk.Runtime, "steam", "Other"))
				desk.close()
				desk.playAccount(7)
				before.CopyOver(desk.Disk)
				desk.open()
				_, err := nickname.Of(desk.Context(), desk.Runtime, "ann")
				desk.is(err, savepoint.ErrNotFound)
				desk.done(nickname.Claim(desk.Runtime, "bob", "Zoë"))
				desk.done(nickname.Claim(desk.Runtime, "ann", "Anna"))
				desk.restart()
				value, err := nickname.Of(desk.Context(), desk.Runtime, "ann")
				desk.ok(err)
				mustMatch(desk, value, "Anna")
			})
		})
	}
}

func TestAnEraseLeavesNoConflictCopyOrSpareCopy(t *testing.T) {
	runUnopened(t, noAutosave, func(f *fixture) {
		f.playAccount(1)
		f.open()
		for path, data := range f.contents("id_ann_a") {
			f.Disk.Put(strings.Replace(path, ".sav", "-LAPTOP.sav", 1), []byte(data))
		}
		f.done(f.Runtime.Erase("ann"))
		mustMatch(f, []int{len(f.files("id_ann")), len(f.files("spare-")), len(f.files("deleted-"))}, []int{0, 0, 1})
	})
}

func TestAnEraseRemovesAJournalThatWasSetAsideWithTheAccountInIt(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		ann, bob := f.fundedAccount("ann", 10), f.fundedAccount("bob", 10)
		for range 3 {
			f.done(f.pay(ann, bob))
		}
		f.Kill()
		for path, data := range f.contents("@journal") {
			if at := strings.Index(data, "id_ann"); at >= 0 {
				f.Disk.Damage(path, at-1)
			}
		}
		f.open()
		holdsAnn := func() (found bool) {
			for _, data := range f.contents("@damaged") {
				found = found || strings.Contains(data, "id_ann")
			}
			return found
		}
		mustMatch(f, holdsAnn(), true)
		f.done(f.Runtime.Erase("ann"))
		mustMatch(f, holdsAnn(), false)
	})
}

func TestALaterVersionFromAnotherMachineIsTakenFromWhicheverFileHasIt(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		desk.session(time.Hour, "story", 1)
		p.sync()
		deck.session(time.Second, "story", 2)
		p.syncBy(only("@")) // only its spare copies, so the two copies here are older
		desk.resumesWith(2)
		desk.hasNoConflict()
		mustMatch(desk, desk.wasTold(event.NoticeSyncPending) || desk.wasTold(event.NoticeFilesMissing), false)
	})
}

func TestAWorldCopiedToAnotherNameIsListedUnderThat(t *testing.T) {
	run(t, serverConfig(), func(f *fixture) {
		f.give(f.room("arena"), 7)
		f.close()
		for path, data := range f.contents("world_arena") {
			f.Disk.Put(strings.Replace(path, "arena", "copy", 1), []byte(data))
		}
		f.open()
		var listed []string
		for name, err := range f.Runtime.Worlds(f.Context()) {
			f.ok(err)
			listed = append(listed, name)
		}
		slices.Sort(listed)
		mustMatch(f, listed, []string{"arena", "copy"})
		f.has(f.room("copy"), 7)
	})
}

func TestAGameWithManyWorldsKeepsThoseThatASyncOverwrites(t *testing.T) {
	const worlds = 100
	explore := func(f *fixture, amount int) {
		f.open()
		for i := range worlds {
			f.give(f.room(fmt.Sprint("chunk ", i)), amount)
		}
		f.close()
	}
	onTwoMachines(t, serverConfig(), func(p *pair, desk, deck *fixture) {
		explore(desk, 1)
		p.sync()
		explore(desk, 10)
		explore(deck, 20)
		explore(deck, 21)
		p.syncBy(deckWins)
		desk.open()
		mustMatch(desk, len(eventsOf[event.Forked](desk)), worlds)
		last := desk.room(fmt.Sprint("chunk ", worlds-1))
		desk.done(last.Restore(desk.keptFor(desk.versionsOfRecord(last), "fork")))
		desk.has(last, 10)
	})
}

func TestAnAccountThatIsSavedAtCloseBesideVeryManyLettersOutlastsASync(t *testing.T) {
	onTwoMachines(t, serverConfig(), func(p *pair, desk, deck *fixture) {
		play := func(f *fixture, amount int) {
			f.open()
			sent := make([]*savepoint.Op, 1100) // enough for a sealed log
			for i := range sent {
				sent[i] = goldMail.Send(f.Runtime, fmt.Sprint("reader ", i%2), 1)
			}
			for _, op := range sent {
				f.done(op)
			}
			f.give(f.account("ann"), amount)
			f.close()
		}
		desk.playAccount(1, 2)
		p.sync()
		play(desk, 10)
		play(deck, 20)
		p.syncBy(deckWins)
		desk.open()
		desk.annHasLostAFork(20, 10)
	})
}
