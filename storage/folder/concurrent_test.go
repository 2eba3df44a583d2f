package folder

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// player saves, changes and deletes one record at random, until the disk stops.
type player struct {
	key               storage.Key
	version           storage.Version
	saved, unanswered [][]byte
}

func (p *player) play(t *testing.T, r *rig, random *rand.Rand) {
	for {
		w := storage.Write{Key: p.key, Base: p.version, Previous: p.saved}
		switch choice := random.IntN(10); {
		case choice == 0:
			w.Delete = true
		case choice < 6 && p.saved != nil:
			w.Data = [][]byte{p.saved[0], noise(20)}
		default:
			w.Data = [][]byte{noise(100 + random.IntN(7000)), noise(20)}
		}
		id := newID()
		p.unanswered = w.Data
		if err := r.Commit(t.Context(), []storage.Commit{{ID: id, Writes: []storage.Write{w}}})[0]; err != nil {
			if !errors.Is(err, crashfs.ErrStopped) {
				t.Error(err)
			}
			return
		}
		if p.saved, p.version = w.Data, id; w.Delete {
			p.version = storage.Absent
		}
		if record, err := r.Read(t.Context(), p.key); !errors.Is(err, crashfs.ErrStopped) && !bytes.Equal(record.Data, bytes.Join(p.saved, nil)) {
			t.Errorf("%v does not read back: %v", p.key, err)
		}
	}
}

func TestPowerCutAmidConcurrentSavesAndFoldsLosesNothing(t *testing.T) {
	for seed := range uint64(100 / stride) {
		r := open(t, crashfs.New())
		r.disk.SetPortable(seed%2 == 0)
		r.disk.StopAt(200 + 20*int(seed)*stride)
		players := make([]player, 6)
		var running sync.WaitGroup
		for i := range players {
			players[i].key = storage.Key{Space: storage.Mail, Name: "ann", Item: fmt.Sprint(i)}
			running.Go(func() { players[i].play(t, r, rand.New(rand.NewPCG(seed, uint64(i)))) })
		}
		for n := 0; !r.disk.Stopped(); n++ {
			_ = r.pass(t.Context(), []passKind{turnOver, turnOver, turnOver, foldRipe, foldAll, foldAndWipe}[n%6])
		}
		running.Wait()
		r.close()
		r = open(t, r.disk.PowerCut(seed))
		r.must(r.noticed(storage.JournalDamaged))
		for _, p := range players {
			record, err := r.Read(t.Context(), p.key)
			known := bytes.Equal(record.Data, bytes.Join(p.saved, nil)) || bytes.Equal(record.Data, bytes.Join(p.unanswered, nil))
			if !known || record.Forked || err != nil && !errors.Is(err, storage.ErrNotFound) {
				t.Fatalf("seed %d: %v is known: %v, forked: %v, %v", seed, p.key, known, record.Forked, err)
			}
		}
		r.close()
	}
}
