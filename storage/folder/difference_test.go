package folder

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

func piecesOfNoise(count, size int) [][]byte {
	return slices.Collect(slices.Chunk(noise(count*size), size))
}

// changeOf returns the entry that follows from some pieces, as a reader of the journal gets it.
func changeOf(t testing.TB, sequence uint64, previous, next [][]byte) entry {
	e := entry{key: arena, stamp: stamp{sequence, storage.Version(sequence), storage.Version(sequence - 1)}, literals: next}
	e.literalSize = int64((&storage.Write{Data: next}).Size())
	e.difference(previous, int64((&storage.Write{Data: previous}).Size()))
	encoded := e.appendTo(nil)
	parsed, err := parseEntries(encoded)
	if err != nil || len(encoded) != e.encodedSize() {
		t.Fatalf("an entry of %d bytes was to have %d: %v", len(encoded), e.encodedSize(), err)
	}
	return parsed[0]
}

func TestAnyEditsOfPiecesReplayAsTheRecord(t *testing.T) {
	for seed := range uint64(60) {
		dice := rand.New(rand.NewPCG(seed, 0))
		pieces := piecesOfNoise(1+dice.IntN(400), 40)
		chain := []entry{changeOf(t, 1, nil, pieces)}
		for range 25 {
			next := slices.Clone(pieces)
			for range 1 + dice.IntN(3) {
				from := dice.IntN(len(next) + 1)
				to := from + dice.IntN(min(len(next)-from, 1+dice.IntN(100))+1)
				switch run := slices.Clone(next[from:to]); dice.IntN(6) {
				case 5:
					if from < len(next) { // the same piece, longer or shorter
						next[from] = next[from][:dice.IntN(cap(next[from])+1)]
					}
				case 0:
					next = slices.Delete(next, from, to)
				case 1:
					next = slices.Delete(next, from, to)
					next = slices.Insert(next, dice.IntN(len(next)+1), run...)
				case 2:
					next = slices.Insert(next, dice.IntN(len(next)+1), run...)
				default:
					next = slices.Insert(next, from, noise(dice.IntN(3)*20))
				}
			}
			chain, pieces = append(chain, changeOf(t, uint64(len(chain)+1), pieces, next)), next
			reached, _, _ := follow(chain, &survey{best: noSide})
			if want := bytes.Join(pieces, nil); !bytes.Equal(bytes.Join(reached.pieces, nil), want) || reached.size != int64(len(want)) {
				t.Fatalf("seed %d: entry %d does not replay", seed, len(chain))
			}
		}
	}
}

func TestAnEntryHoldsOnlyTheNewPiecesWhereverTheRestHaveGone(t *testing.T) {
	old, patch := piecesOfNoise(5000, 100), [][]byte{noise(30)}
	for name, next := range map[string][][]byte{
		"a patch in the middle": slices.Concat(old[:2000], patch, old[2000:]),
		"a part replaced":       slices.Concat(old[:2000], patch, old[2020:]),
		"many removed":          slices.Concat(old[:100], patch, old[3000:]),
		"halves swapped":        slices.Concat(old[2500:], patch, old[:2500]),
	} {
		if e := changeOf(t, 2, old, next); e.literalSize != 30 || len(e.spans) != 3 {
			t.Errorf("%s: %d bytes in %d spans", name, e.literalSize, len(e.spans))
		}
	}
}

// patcher saves a record as the runtime does: a new header, and one more small piece each time.
type patcher struct {
	*rig
	write storage.Write
}

func (p *patcher) patch() []byte {
	p.t.Helper()
	w := &p.write
	w.Previous, w.Data = w.Data, slices.Concat([][]byte{noise(50)}, w.Data[1:2], [][]byte{noise(100)}, w.Data[2:])
	commit := storage.Commit{ID: newID(), Writes: []storage.Write{*w}}
	p.must(p.Commit(p.t.Context(), []storage.Commit{commit})[0])
	w.Base = commit.ID
	return bytes.Join(w.Data, nil)
}

// openAsAGameDoes keeps the default limits, and so the upkeep's own timing.
func openAsAGameDoes(t *testing.T, disk *crashfs.FS, options storage.Options) *rig {
	r := &rig{Store: New(testDir), t: t, disk: disk}
	r.must(r.Open(vfs.With(t.Context(), disk), options))
	t.Cleanup(r.close)
	return r
}

// openAsAServerDoes is openAsAGameDoes, for a run that has saved too many to keep spare copies.
func openAsAServerDoes(t *testing.T) *rig {
	r := openAsAGameDoes(t, crashfs.New(), storage.Options{})
	r.traces.isServer.Store(true)
	return r
}

func TestALargeRecordWithSmallChangesIsFoldedSeldomYetWithinTheGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const gap = 6 * time.Minute
		r := openAsAGameDoes(t, crashfs.New(), storage.Options{Gap: gap})
		world := patcher{r, storage.Write{Key: arena, Data: piecesOfNoise(3, 150_000)}}
		world.patch()
		savedAt, folds := map[storage.Version]time.Time{world.write.Base: time.Now()}, map[storage.Version]bool{}
		for start := time.Now(); time.Since(start) < 3*gap; {
			time.Sleep(10 * time.Second)
			synctest.Wait()
			data := world.patch()
			r.commit(r.put(ann, time.Now().String()), r.put(bob, "company"))
			savedAt[world.write.Base] = time.Now()
			time.Sleep(2 * time.Second)
			synctest.Wait()
			for _, path := range paths(arena) {
				c, _ := r.readFile(path, 0)
				if folds[c.id] = true; time.Since(start) > gap && (!c.valid() || time.Since(savedAt[c.id]) > gap) {
					t.Fatalf("after %v, %s is from %v before", time.Since(start), path, time.Since(savedAt[c.id]))
				}
			}
			if v, _ := r.survey(ann, bestCopy); v.best == noSide || v.copies[v.best].id != r.put(ann).Base {
				t.Fatal("a small record waits for the large one's fold")
			}
			if len(savedAt)%16 == 0 {
				open(t, r.disk.Clone().PowerCut(crashfs.DropAll)).want(arena, string(data))
			}
		}
		if len(folds) > len(savedAt)/8 {
			t.Fatalf("%d saves led to %d folds", len(savedAt), len(folds))
		}
		time.Sleep(gap)
		if v, _ := r.survey(arena, bestCopy); v.copies[v.best].id != world.write.Base {
			t.Fatal("the last change was never folded")
		}
	})
}

func TestARecordIsFoldedOnceItsChangesAreAsLargeAsItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := openAsAServerDoes(t)
		profile := patcher{r, storage.Write{Key: ann, Data: piecesOfNoise(3, 5000)}}
		for saves, folded := 0, false; !folded; saves++ {
			profile.patch()
			time.Sleep(2 * time.Second)
			if _, folded = r.disk.Get(paths(ann)[sideB]); folded && saves < 40 || saves > 200 {
				t.Fatalf("after %d saves, folded is %v", saves, folded)
			}
		}
	})
}

func TestNoChangeRestsOnACopyWhoseSyncFailed(t *testing.T) {
	r := open(t, crashfs.New())
	r.save(arena, "older")
	world := patcher{r, r.put(arena, "header", string(noise(5000)), string(noise(5000)))}
	world.patch()
	r.doubt(world.write.Base, arena)
	r.want(arena, string(bytes.Join(world.write.Data, nil)))
	data := world.patch()
	if path, _ := holder(r.disk, data); path == "" {
		t.Fatal("the save is not stored whole")
	}
}

func BenchmarkDifferenceOfOneInManyPieces(b *testing.B) {
	old := piecesOfNoise(50_000, 100)
	next := slices.Concat([][]byte{noise(50)}, old[1:30_000], [][]byte{noise(100)}, old[30_001:])
	for b.Loop() {
		e := entry{literals: next, literalSize: 100 * int64(len(old))}
		e.difference(old, 100*int64(len(old)))
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(old)), "ns/piece")
}
