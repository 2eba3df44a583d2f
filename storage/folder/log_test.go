package folder

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

var logPath = filepath.Join(testDir, "save@sealed.sav")

// closeFolding closes a store that folds only so many records itself.
func (r *rig) closeFolding(most int) {
	if r.open {
		r.journal.locked(func() { r.limits.closingFolds = most }) // the upkeep reads the limits
	}
	r.close()
}

func account(n int) storage.Key {
	return storage.Key{Space: storage.Accounts, Name: fmt.Sprint("profile_id_", n)}
}

func profileOf(n int, version string) string { return fmt.Sprintf("<%s profile of %d>", version, n) }

// saveAccounts saves a range of accounts in one call, each as a commit of its own.
func (r *rig) saveAccounts(from, to int, version string) {
	r.t.Helper()
	var commits []storage.Commit
	for n := from; n < to; n++ {
		commits = append(commits, storage.Commit{ID: newID(), Writes: []storage.Write{r.put(account(n), profileOf(n, version))}})
	}
	r.must(errors.Join(r.Commit(r.t.Context(), commits)...))
}

func (r *rig) wantAccounts(from, to int, version string) {
	r.t.Helper()
	for n := from; n < to; n++ {
		if record := r.want(account(n), profileOf(n, version)); record.Recovered || record.Forked {
			r.t.Fatalf("account %d: %+v", n, record)
		}
	}
}

// throng fills three blocks of a log's index. The first half have files too.
const throng = 150

// withLog returns a closed folder whose log has the "new" profile of each of the throng.
func withLog(t testing.TB) *crashfs.FS {
	r := open(t, crashfs.New())
	r.saveAccounts(0, throng/2, "old")
	r.must(r.pass(t.Context(), foldAll))
	r.saveAccounts(0, throng, "new")
	r.closeFolding(10)
	if _, found := r.disk.Get(logPath); !found {
		t.Fatal("Close left no log")
	}
	return r.disk
}

func hasLog(disk *crashfs.FS) bool {
	_, found := disk.Get(logPath)
	return found
}

func TestCloseFoldsAThousandRecordsAndSealsMore(t *testing.T) {
	for count, sealed := range map[int]bool{1000: false, 1001: true} {
		synctest.Test(t, func(t *testing.T) {
			r := openAsAServerDoes(t)
			r.saveAccounts(0, count, "new")
			r.commit(r.put(slot, "local"), r.remove(letter))
			r.close()
			files := r.disk.Files(testDir)
			if hasLog(r.disk) != sealed || sealed && len(files) > 5 || !slices.Contains(files, paths(slot)[sideA]) {
				t.Fatalf("with %d waiting, Close left %d files", count, len(files))
			}
			backup := crashfs.New()
			for _, path := range files {
				if data, _ := r.disk.Get(path); strings.HasSuffix(path, ".sav") {
					backup.Put(path, data)
				}
			}
			r = openAsAGameDoes(t, backup, storage.Options{})
			r.wantAccounts(0, 10, "new")
			time.Sleep(2 * time.Second)
			if _, folded := backup.Get(paths(account(count - 1))[sideA]); hasLog(backup) || !folded {
				t.Fatal("the log was not folded behind the game")
			}
			r.wantAccounts(0, count, "new")
		})
	}
}

func TestJoinsPutOffTheFoldOfALogButNotForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := openAsAGameDoes(t, withLog(t), storage.Options{})
		start := time.Now()
		for n := 0; hasLog(r.disk) && n < throng; n++ {
			r.wantAccounts(n, n+1, "new")
			time.Sleep(700 * time.Millisecond)
		}
		if took := time.Since(start); took < lightLoadAge || took > lightLoadAge+time.Second {
			t.Fatalf("the log lasted %v", took)
		}
	})
}

func TestOpenReadsNothingOfALogAndAJoinOnlyItsOwnRecord(t *testing.T) {
	disk := withLog(t)
	reads := 0
	disk.SetHook(func(call crashfs.Call) error {
		if call.Op == crashfs.Read && call.Path == logPath {
			reads++
		}
		return nil
	})
	r := open(t, disk)
	defer disk.SetHook(nil) // before Close folds the log, on many goroutines
	atOpen := reads
	r.wantAccounts(0, 1, "new")
	first := reads
	if r.wantAccounts(1, 11, "new"); atOpen != 0 || first > 4 || reads != first+10 {
		t.Fatalf("%d reads at Open, %d with one join, and %d with ten more", atOpen, first, reads)
	}
}

func TestEveryReaderSeesTheLog(t *testing.T) {
	disk := withLog(t)
	for _, readOnly := range []bool{true, false} {
		r := openWith(t, disk, testDir, storage.Options{ReadOnly: readOnly})
		r.must(r.Snapshot(t.Context(), func(view storage.Reader) error {
			if !readOnly {
				r.commit(r.put(account(0), "later"), r.remove(account(throng-1)))
			}
			listed := 0
			for key, err := range view.List(t.Context(), storage.Accounts, "") {
				r.must(err)
				if record, err := view.Read(t.Context(), key); err == nil && bytes.HasPrefix(record.Data, []byte("<new")) {
					listed++
				}
			}
			if listed != throng {
				t.Errorf("a snapshot has %d of the throng", listed)
			}
			return nil
		}))
		copies, err := r.Copies(t.Context(), account(1))
		if err != nil || len(copies) != 2 || copies[0].Place != logPath || string(copies[1].Data) != profileOf(1, "old") {
			t.Fatalf("the copies are %v, %v", copies, err)
		}
	}
	alone := crashfs.New()
	log, _ := disk.Get(logPath)
	alone.Put(logPath, log)
	if found, _ := Namespaces(vfs.With(t.Context(), alone), testDir); !slices.Equal(found, []string{"save"}) {
		t.Fatalf("a folder with only a log has the namespaces %v", found)
	}
}

func TestAReaderFollowsAWriterThroughItsLogs(t *testing.T) {
	disk := withLog(t)
	reader, writer := openWith(t, disk, testDir, storage.Options{ReadOnly: true}), open(t, disk)
	reader.wantAccounts(0, throng, "new")
	writer.commit(writer.remove(account(0)), writer.remove(account(throng-1)))
	writer.saveAccounts(1, 3, "newer")
	writer.must(writer.pass(t.Context(), foldAll))
	writer.save(account(1), "a", "b", profileOf(1, "newer"))
	reader.wantError(account(0), storage.ErrNotFound)
	reader.wantAccounts(1, 3, "newer")
	writer.saveAccounts(20, 40, "newer")
	writer.closeFolding(10)
	for range 2 {
		reader.wantAccounts(3, 20, "new")
		reader.wantAccounts(20, 40, "newer")
		if listed := len(reader.keys(storage.Accounts)); listed != throng-2 {
			t.Fatalf("%d are listed", listed)
		}
		open(t, disk).close()
	}
	if hasLog(disk) {
		t.Fatal("a Close with few waiting left the log")
	}
}

func TestDamageInTheLogCostsOnlyTheRecordsThatItTouches(t *testing.T) {
	disk := withLog(t)
	withFile, without := account(1), account(throng-2)
	disk.Damage(holder(disk, []byte(profileOf(1, "new"))))
	disk.Damage(holder(disk, []byte(profileOf(throng-2, "new"))))
	log, _ := disk.Get(logPath)
	disk.Damage(logPath, 100)
	disk.Damage(logPath, len(log)-blockSize-100) // another block's second copy
	check := func(r *rig) {
		t.Helper()
		r.wantAccounts(2, throng-2, "new")
		r.wantError(without, storage.ErrDamaged)
		copies, _ := r.Copies(t.Context(), withFile)
		if !r.want(withFile, profileOf(1, "old")).Recovered || len(copies) != 2 || !errors.Is(copies[1].Err, storage.ErrDamaged) {
			t.Fatalf("the fallback was not told of: %v", copies)
		}
	}
	check(openWith(t, disk, testDir, storage.Options{ReadOnly: true}))
	r := open(t, disk)
	if check(r); r.noticed(storage.JournalDamaged) == nil {
		t.Fatal("the damage was not reported")
	}
	// It stays known in the next log, and once there is none.
	r.saveAccounts(throng, throng+20, "new")
	r.closeFolding(10)
	for range 2 {
		r = open(t, disk)
		check(r)
		r.close()
	}
	r = open(t, disk)
	r.save(withFile, "mended")
	r.commit(storage.Write{Key: without, Base: storage.AnyVersion, Data: [][]byte{[]byte("restored")}})
	if r.close(); hasLog(disk) || open(t, disk).want(without, "restored").Recovered {
		t.Fatal("the damage outlasted a save")
	}
}

func TestALogThatIsCutShortKnowsWhatItHasLost(t *testing.T) {
	disk := withLog(t)
	log, _ := disk.Get(logPath)
	disk.Put(logPath, log[:bytes.Index(log, []byte(profileOf(100, "new")))+5])
	for _, readOnly := range []bool{true, false, false} {
		hadLog := hasLog(disk)
		r := openWith(t, disk, testDir, storage.Options{ReadOnly: readOnly})
		r.wantAccounts(0, 100, "new")
		r.wantError(account(100), storage.ErrDamaged)
		if r.wantError(account(throng-1), storage.ErrDamaged); hadLog && r.noticed(storage.JournalDamaged) == nil {
			t.Fatal("the loss was not reported")
		}
		r.close()
	}
}

func TestALogWithPartOfItsIndexLostIsKeptUntilAnErasure(t *testing.T) {
	disk := withLog(t)
	log, _ := disk.Get(logPath)
	disk.Damage(logPath, 100)
	disk.Damage(logPath, len(log)-100)
	r := open(t, disk)
	r.wantAccounts(0, 10, "old")
	r.wantAccounts(60, throng, "new")
	r.closeFolding(10)
	if path, _ := holder(disk, []byte(profileOf(0, "new"))); !strings.Contains(path, damagedPrefix) || r.noticed(storage.JournalDamaged) == nil {
		t.Fatalf("what was lost is in %q", path)
	}
	r = open(t, disk)
	r.commit(r.remove(account(0)))
	r.must(r.Scrub(t.Context()))
	if path, _ := holder(disk, []byte(profileOf(0, "new"))); path != "" {
		t.Fatalf("%s holds an erased profile", path)
	}
}

func TestAFullDiskReadsDeletesAndErasesWhatTheLogHas(t *testing.T) {
	disk := withLog(t)
	disk.SetFree(0)
	r := open(t, disk)
	r.wantAccounts(0, throng, "new")
	for _, n := range []int{throng - 1, 7} {
		r.commit(r.remove(account(n)))
		disk.SetFree(0)
		r.must(r.Scrub(t.Context()))
		for _, trace := range []string{profileOf(n, "new"), profileOf(n, "old"), account(throng - 1).Name} {
			if path, _ := holder(disk, []byte(trace)); path != "" {
				t.Fatalf("%s still holds %q", path, trace)
			}
		}
	}
	r = open(t, disk.PowerCut(crashfs.DropAll))
	r.wantError(account(7), storage.ErrNotFound)
	r.wantError(account(throng-1), storage.ErrNotFound)
	r.wantAccounts(8, throng-1, "new")
}

func TestCloseLeavesNoLogThatCouldNotBeFolded(t *testing.T) {
	r := open(t, crashfs.New())
	r.saveAccounts(0, throng, "new")
	r.disk.SetFree(throng * blockSize)
	if r.closeFolding(10); hasLog(r.disk) {
		t.Fatal("the log took the room of its own fold")
	}
	open(t, r.disk).wantAccounts(0, throng, "new")
}

func TestAnOldLogThatIsPutBackReplacesNoLaterSave(t *testing.T) {
	disk := withLog(t)
	log, _ := disk.Get(logPath)
	r := open(t, disk)
	r.must(r.pass(t.Context(), foldSealed))
	r.save(account(0), "next")
	r.save(account(1), "a", "b", "c", "far ahead")
	r.saveAccounts(throng, throng+20, "new")
	disk.Put(logPath, log)
	r.closeFolding(10)
	if now, _ := disk.Get(logPath); !bytes.Equal(now, log) {
		t.Fatal("a log was overwritten unseen")
	}
	disk.Put(filepath.Join(testDir, "save@sealed (conflicted copy).sav"), log)
	r = open(t, disk)
	r.wantAccounts(2, throng+20, "new")
	if r.want(account(0), "next").Forked || !r.want(account(1), "far ahead").Forked || r.noticed(storage.JournalDamaged) == nil {
		t.Fatal("want a fork only where descent cannot be told, and a word about the conflict copy")
	}
}

func TestALogThatIsRemovedInPlayIsFoldedByTheNextSave(t *testing.T) {
	r := open(t, withLog(t))
	write := r.put(account(0), "later")
	r.disk.Delete(logPath)
	r.commit(write)
	r = open(t, r.disk.PowerCut(crashfs.DropAll))
	r.want(account(0), "later")
	r.wantAccounts(1, throng, "new")
}

func TestSavesBesideTheFoldOfALogLoseNothing(t *testing.T) {
	for seed := range uint64(max(12/stride, 2)) {
		r := open(t, withLog(t))
		var running sync.WaitGroup
		for lane := range 3 {
			running.Go(func() {
				for n := lane; n < 60; n += 3 {
					if err := r.try(r.put(account(n), profileOf(n, "newer")), r.remove(account(throng-1-n))); err != nil {
						t.Error(err)
					}
				}
			})
		}
		for _, kind := range []passKind{turnOver, foldAll, foldSealed, turnOver}[seed%3:] {
			r.must(r.pass(t.Context(), kind))
		}
		running.Wait()
		r = open(t, r.disk.PowerCut(seed))
		r.wantAccounts(0, 60, "newer")
		if r.wantAccounts(60, throng-60, "new"); len(r.keys(storage.Accounts)) != throng-60 {
			t.Fatalf("%d are listed", len(r.keys(storage.Accounts)))
		}
	}
}

var sealing = step{closing.name, func(r *run) { r.store.closeFolding(1) }}

var logScript = []step{
	opening,
	together("first save", edit{ann, 900}),
	together("saves", edit{ann, 7000}, edit{bob, 700}, edit{arena, 600}, edit{letter, 300}, edit{slot, 300}),
	sealing, {"open", (*run).openUnread},
	together("changes to the log's records", edit{ann, tweak}, edit{letter, erase}),
	passing("strike", foldAll),
	together("overwrite of a struck record", edit{ann, 500}),
	together("more changes", edit{ann, 400}, edit{bob, tweak}),
	sealing, opening,
	together("change", edit{arena, tweak}),
	sealing, opening,
	together("change before the fold", edit{bob, tweak}),
	passing("fold of the log", foldSealed),
	together("saves again", edit{bob, 500}, edit{arena, 400}),
	sealing, opening,
	erasing,
	closing,
}

func TestNoCrashOrFailureAroundALogLosesAnything(t *testing.T) {
	logs := 0
	plain := sweep{}
	if err := plain.play(crashfs.New(), newModel(), logScript, func(_ *run, call crashfs.Call) error {
		if call.Op == crashfs.Write && call.Path == logPath {
			logs++
		}
		return nil
	}); err != nil || logs < 8 {
		t.Fatalf("the script struck %d blocks: %v", logs, err)
	}
	for name, run := range map[string]func(sweep) error{
		"power cut":   sweep.cutPower,
		"two crashes": sweep.crashTwice,
		"late error":  sweep.failLate,
		"I/O error": func(s sweep) error {
			return s.failCalls(crashfs.ErrIO, func(op crashfs.Op) bool { return op != crashfs.Open && op != crashfs.Size })
		},
		"no space": func(s sweep) error {
			return s.failCalls(crashfs.ErrFull, func(op crashfs.Op) bool { return op == crashfs.Write || op == crashfs.Create })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if err := run(sweep{script: logScript, portable: len(name)%2 == 1}); err != nil {
				t.Fatal(err)
			}
		})
	}
}

// FuzzSealedLog tries its input as a whole log and, to get past the checksums, as the entries of a sound index.
func FuzzSealedLog(f *testing.F) {
	data := []byte("gold")
	sound := entry{key: ann, stamp: stamp{1, 7, 0}, literalSize: 4, body: blockSize, bodySum: checksum(data)}
	framed := func(entries []byte) []byte {
		block := logHeader{salt: 5, size: 3 * blockSize, blocks: 1}.block(0, 0, entries[:min(len(entries), logBlockRoom)])
		return slices.Concat(block, data, zeros[:blockSize-len(data)], block)
	}
	f.Add(sound.appendTo(nil), true)
	f.Add(sound.appendTo(sound.appendTo(nil)), true)
	f.Add(framed(sound.appendTo(nil))[:blockSize+2], false)
	f.Fuzz(func(t *testing.T, file []byte, frame bool) {
		if frame {
			file = framed(file)
		}
		disk := crashfs.New()
		disk.Put(logPath, file)
		var seen [3]storage.Record
		for i, readOnly := range []bool{true, false, false} {
			r, err := tryOpen(disk, testDir, storage.Options{ReadOnly: readOnly})
			if errors.Is(err, storage.ErrNewerVersion) {
				return
			} else if err != nil {
				t.Fatal(err)
			}
			seen[i], _ = r.Read(context.Background(), ann)
			r.close()
		}
		if !bytes.Equal(seen[0].Data, seen[1].Data) || !bytes.Equal(seen[1].Data, seen[2].Data) {
			t.Fatalf("a reader found %q, a writer %q, and the next %q", seen[0].Data, seen[1].Data, seen[2].Data)
		}
	})
}
