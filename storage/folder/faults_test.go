package folder

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// twoCopies returns a closed folder whose slot has "older" in a and "newer" in b, and no spare.
func twoCopies(t testing.TB) *crashfs.FS {
	r := open(t, crashfs.New())
	r.save(slot, "older", "newer")
	r.close()
	dropSpares(r.disk)
	return r.disk
}

func dropSpares(disk *crashfs.FS) {
	for _, path := range disk.Files(testDir) {
		if keptName.MatchString(path) || spareTrace.MatchString(filepath.Base(path)) {
			disk.Delete(path)
		}
	}
}

func makeNewer(disk *crashfs.FS, path, magic string) {
	disk.Put(path, append(seal(le.AppendUint32([]byte(magic), formatVersion+1)), noise(100)...))
}

func TestAnyFlippedByteFallsBackToTheOtherCopy(t *testing.T) {
	original := twoCopies(t)
	newer, _ := original.Get(paths(slot)[sideB])
	for offset := range newer {
		disk := original.Clone()
		disk.Damage(paths(slot)[sideB], offset)
		if r := open(t, disk); !r.want(slot, "older").Recovered {
			t.Fatalf("damage at byte %d was not reported", offset)
		}
	}
}

func TestSaveAfterARecoveryLeavesTheGoodCopy(t *testing.T) {
	disk := twoCopies(t)
	r := open(t, disk)
	r.want(slot, "newer")
	disk.Damage(paths(slot)[sideB], -1)
	r.commit(storage.Write{Key: slot, Base: storage.AnyVersion, Data: [][]byte{[]byte("repaired")}})
	if good, _ := disk.Get(paths(slot)[sideA]); !bytes.HasSuffix(good, []byte("older")) || r.want(slot, "repaired").Recovered {
		t.Fatal("the good copy was replaced")
	}
}

func TestUnreadableRecordIsReplacedOnlyOnPurpose(t *testing.T) {
	for want, ruin := range map[error]func(*crashfs.FS){
		storage.ErrNewerVersion: func(disk *crashfs.FS) { makeNewer(disk, paths(slot)[sideA], recordMagic) },
		storage.ErrDamaged: func(disk *crashfs.FS) {
			disk.Damage(paths(slot)[sideA], -1)
			disk.Put(paths(slot)[sideB], nil)
		},
	} {
		r := open(t, twoCopies(t))
		dropSpares(r.disk) // Open has made one again
		ruin(r.disk)
		r.wantError(slot, want)
		copies, err := r.Copies(t.Context(), slot)
		if err != nil || len(copies) != 2 || !errors.Is(copies[0].Err, want) || len(r.keys(storage.Local)) != 1 {
			t.Fatalf("the copies are %v, %v", copies, err)
		}
		write := r.put(slot, "fresh")
		if err := r.try(write); !errors.Is(err, storage.ErrConflict) {
			t.Fatalf("a plain save gave %v", err)
		}
		write.Base = storage.AnyVersion
		r.commit(write)
		open(t, r.disk.Clone().PowerCut(crashfs.DropAll)).want(slot, "fresh")
		r.close()
		if record := open(t, r.disk).want(slot, "fresh"); record.Recovered || record.Forked {
			t.Fatalf("the old files still show: %+v", record)
		}
	}
}

func TestIOErrorOnOneCopyIsNoReasonToLoadTheOther(t *testing.T) {
	r := open(t, twoCopies(t))
	r.disk.SetHook(failing(crashfs.Read, "_b.sav", crashfs.ErrIO))
	r.wantError(slot, storage.ErrStorageFailed)
}

func TestPeekPassesOverATornCopy(t *testing.T) {
	r := open(t, crashfs.New())
	r.save(arena, "older"+string(noise(50_000)), "newer"+string(noise(50_000)))
	r.disk.Damage(paths(arena)[sideB], -1)
	if record, err := r.Peek(t.Context(), arena, 5); err != nil || string(record.Data) != "older" {
		t.Fatalf("Peek gave %q, %v", record.Data, err)
	}
}

func (r *rig) wantFork(winner, loser string) {
	r.t.Helper()
	forked, kept := r.want(arena, winner).Forked, r.keys(storage.History)
	if !forked || len(kept) != 1 || !strings.HasPrefix(kept[0].Item, storage.ForkItem) {
		r.t.Fatalf("Forked is %v, and History has %v", forked, kept)
	}
	r.want(kept[0], loser)
	if r.save(arena, "next"); r.want(arena, "next").Forked {
		r.t.Fatal("the fork outlasted a save")
	}
}

func TestFilesMixedFromTwoMachinesKeepBothStates(t *testing.T) {
	first := open(t, crashfs.New())
	first.save(arena, "older", "newer")
	first.close()
	original := first.disk
	laptop, desktop := open(t, original.Clone()), open(t, original)
	laptop.save(arena, "laptop")
	stale, _ := laptop.disk.Get(paths(arena)[sideA])

	crashed := open(t, original.Clone())
	crashed.commit(crashed.put(arena, "first"), crashed.put(ann, "gold"))
	crashed.save(arena, "in the journal")
	survivor := crashed.disk.PowerCut(crashfs.DropAll)
	survivor.Put(paths(arena)[sideA], stale)
	open(t, survivor).wantFork("in the journal", "laptop")

	desktop.save(arena, "first", "desktop")
	desktop.disk.Put(paths(arena)[sideA], stale)
	desktop.wantFork("desktop", "laptop")
}

func TestFullDiskRuinsNoSaveAndStillDeletes(t *testing.T) {
	r := open(t, twoCopies(t))
	r.save(ann, "gold")
	r.save(bob, "gold")
	r.disk.SetFree(100)
	for range 10 {
		if err := r.try(r.put(slot, string(noise(5000)))); !errors.Is(err, storage.ErrLowStorage) {
			t.Fatalf("a save on a full disk gave %v", err)
		}
	}
	for saves := 0; r.try(r.put(arena, "filler"), r.put(letter, "filler")) == nil; saves++ {
		if saves > 100 {
			t.Fatal("the journal never filled")
		}
	}
	r.disk.SetFree(0)
	r.close()
	r.disk.SetFree(0)
	r = open(t, r.disk)
	r.want(slot, "newer")
	r.commit(r.remove(ann), r.remove(bob), r.put(slot, "small"))
	r = open(t, r.disk.PowerCut(crashfs.DropAll))
	r.wantError(ann, storage.ErrNotFound)
	r.want(slot, "small")
	r.disk.SetFree(1 << 20)
	r.save(slot, string(noise(5000)))
}

func TestDeleteNeedsNoJournal(t *testing.T) {
	disk := twoCopies(t)
	disk.SetFree(0)
	r := open(t, disk)
	var crashes []*crashfs.FS
	disk.SetHook(func(crashfs.Call) error {
		crashes = append(crashes, disk.Clone().PowerCut(uint64(len(crashes))))
		return nil
	})
	r.commit(r.remove(slot))
	disk.SetHook(nil)
	open(t, disk.PowerCut(crashfs.DropAll)).wantError(slot, storage.ErrNotFound)
	for _, crash := range crashes {
		if record, err := open(t, crash).Read(t.Context(), slot); string(record.Data) != "newer" && !errors.Is(err, storage.ErrNotFound) {
			t.Fatalf("a crash in the delete left %q, %v", record.Data, err)
		}
	}
}

func TestScannerHoldingAFileIsWaitedForBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := open(t, twoCopies(t))
		write, refusals := r.put(slot, "patient"), 3
		r.disk.SetHook(func(call crashfs.Call) error {
			if call.Op != crashfs.Create || refusals == 0 {
				return nil
			}
			refusals--
			return vfs.ErrSharing
		})
		r.commit(write)
		write = r.put(slot, "refused")
		r.disk.SetHook(failing(crashfs.Open, "_b.sav", vfs.ErrSharing))
		if err := r.try(write); !errors.Is(err, storage.ErrStorageFailed) {
			t.Fatalf("a file that is held for good gave %v", err)
		}
		r.disk.SetHook(nil)
		r.want(slot, "patient")
	})
}

func TestDamagedJournalIsUsedUpToTheDamageAndKept(t *testing.T) {
	for _, turnAfter := range []int{-1, 0, 1} {
		r := open(t, crashfs.New())
		for i := range 3 {
			r.commit(r.put(ann, fmt.Sprint("ann ", i)), r.put(bob, fmt.Sprint("bob ", i)))
			if i == turnAfter {
				r.must(r.pass(t.Context(), turnOver))
			}
		}
		disk := r.disk.PowerCut(crashfs.DropAll)
		disk.Damage(holder(disk, []byte("bob 1")))
		for _, readOnly := range []bool{true, false} {
			r = openWith(t, disk, testDir, storage.Options{ReadOnly: readOnly})
			r.want(ann, "ann 0")
			r.want(bob, "bob 0")
			if r.noticed(storage.JournalDamaged) == nil {
				t.Fatal("the damage was not reported")
			}
		}
		r.commit(r.put(ann, "later"), r.put(bob, "later"))
		r = open(t, disk.PowerCut(crashfs.DropAll))
		r.want(ann, "later")
		if path, _ := holder(r.disk, []byte("bob 2")); !strings.Contains(path, damagedPrefix) || r.noticed(storage.JournalDamaged) != nil {
			t.Fatalf("the rest of the journal is in %q", path)
		}
	}
}

func TestDamagedJournalHeaderCostsOnlyItsOwnGeneration(t *testing.T) {
	r := open(t, crashfs.New())
	trade := func(data string) { r.commit(r.put(ann, data), r.put(bob, data)) }
	damaged := func(g *segment) *rig {
		disk := r.disk.Clone().PowerCut(crashfs.DropAll)
		disk.Damage(g.path, int(g.header.offset())+20)
		return open(t, disk)
	}
	trade("folded")
	r.must(r.Scrub(t.Context()))
	trade("earlier")
	damaged(r.journal.other).want(ann, "earlier")
	r.must(r.pass(t.Context(), turnOver))
	trade("later")
	after := damaged(r.journal.active)
	if after.want(ann, "earlier"); after.noticed(storage.JournalDamaged) == nil {
		t.Fatal("the damage was not reported")
	}
}

func TestNewerJournalIsLeftAlone(t *testing.T) {
	disk := twoCopies(t)
	makeNewer(disk, filepath.Join(testDir, "save@journal-0"), journalMagic)
	if _, err := tryOpen(disk, testDir, storage.Options{}); !errors.Is(err, storage.ErrNewerVersion) || disk.OpenFiles() != 0 {
		t.Fatalf("Open gave %v", err)
	}
}

func TestQuietStoreFoldsAndCloseLeavesJustTheRecords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, foreign := crashfs.New(), filepath.Join(testDir, "save_Notes_a.sav")
		disk.Put(foreign, []byte("not ours"))
		r := &rig{Store: New(testDir), t: t}
		r.must(r.Open(vfs.With(t.Context(), disk), storage.Options{}))
		r.commit(r.put(ann, "gold"), r.put(slot, string(noise(300_000))))
		time.Sleep(2 * time.Second)
		if _, folded := disk.Get(paths(ann)[sideA]); !folded || len(r.keys(storage.Local)) != 1 {
			t.Fatalf("the folder has %v", disk.Files(testDir))
		}
		r.close()
		dropSpares(disk)
		if files := disk.Files(testDir); !slices.Equal(files, []string{paths(ann)[sideA], paths(ann)[sideB], foreign, paths(slot)[sideA], paths(slot)[sideB]}) {
			t.Fatalf("Close left %v", files)
		}
	})
}

func TestOneStuckFileDoesNotStopTheJournal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := open(t, crashfs.New())
		r.disk.SetHook(failing(crashfs.Write, ann.Name, crashfs.ErrIO))
		r.commit(r.put(ann, "stuck"), r.put(slot, "gold"))
		for i := range 1000 {
			r.commit(r.put(bob, fmt.Sprint(i)), r.put(slot, "gold"))
			time.Sleep(200 * time.Millisecond)
		}
		if _, folded := r.disk.Get(paths(bob)[sideB]); !folded || r.noticed(storage.UpkeepFailed) == nil {
			t.Fatal("the failing fold stopped the others, or was not reported")
		}
		open(t, r.disk.PowerCut(crashfs.ZeroData)).want(ann, "stuck")
	})
}

func TestSlowFoldHoldsCommitsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := open(t, crashfs.New())
		r.disk.SetHook(func(call crashfs.Call) error {
			if call.Op == crashfs.Write && strings.HasSuffix(call.Path, ".sav") {
				time.Sleep(200 * time.Millisecond)
			}
			return nil
		})
		for i := range 800 {
			key := storage.Key{Space: storage.Accounts, Name: fmt.Sprint(i)}
			r.commit(r.put(key, string(noise(5000))), r.remove(letter))
			if overlay := r.upkeep.overlay.Load(); overlay > 2*smallLimits.overlay {
				t.Fatalf("%d bytes wait for the fold", overlay)
			}
		}
	})
}

func TestOnlyChangedPiecesAreJournalled(t *testing.T) {
	r := open(t, crashfs.New())
	r.save(arena, "")
	write := r.put(arena, string(noise(20_000)), "before")
	r.commit(write)
	kept := write.Data[0]
	write.Base = r.put(arena).Base
	write.Previous, write.Data = write.Data, [][]byte{kept, []byte("after")}
	r.commit(write)
	if journal, _ := holder(r.disk, []byte("after")); !strings.Contains(journal, journalPrefix) {
		t.Fatalf("the change is in %q", journal)
	}
	open(t, r.disk.PowerCut(crashfs.DropAll)).want(arena, string(kept)+"after")
}

func TestToolsFindPeopleAndNamespaces(t *testing.T) {
	disk := crashfs.New()
	ctx := vfs.With(context.Background(), disk)
	for _, person := range []string{"CON", "con", "../x", ""} {
		store := PerUser(testDir).ForUser(person)
		if err := errors.Join(store.Open(ctx, storage.Options{}), store.Close(ctx)); err != nil {
			t.Fatal(err)
		}
	}
	for namespace, key := range map[string]storage.Key{"my_game": slot, "my": letter, "Other_2": {Space: storage.Accounts, Name: "odd"}} {
		r := openWith(t, disk, testDir, storage.Options{Namespace: namespace})
		r.save(key, "gold")
		r.close()
	}
	people, _ := UserDirs(ctx, testDir)
	namespaces, _ := Namespaces(ctx, testDir)
	if len(people) != 4 || !slices.Equal(namespaces, []string{"Other_2", "my", "my_game"}) {
		t.Fatalf("found %v and %v", people, namespaces)
	}
}
