package acceptance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/memstore"
)

var diary = savepoint.NewPart[[]byte]("diary")

// wordy returns bytes that compress to nearly nothing.
func wordy(word string, size int) []byte { return bytes.Repeat([]byte(word), size/len(word)) }

// crowdedStore is a store that takes no time, and that can be made to wait.
type crowdedStore struct {
	*memstore.Store
	gate     atomic.Pointer[chan struct{}]
	full     atomic.Bool
	lastSize atomic.Int64
}

func runOnCrowdedStore(t *testing.T, test func(*fixture, *crowdedStore)) {
	t.Helper()
	runUnopened(t, noAutosave, func(f *fixture) {
		s := &crowdedStore{Store: memstore.New()}
		s.SetHooks(memstore.Hooks{BeforeCommit: func(_ context.Context, commit storage.Commit) error {
			if gate := s.gate.Load(); gate != nil {
				<-*gate
			}
			if s.lastSize.Store(int64(commit.Writes[0].Size())); s.full.Load() {
				return storage.ErrLowStorage
			}
			return nil
		}})
		f.Config.Storage, f.Config.Profile = s, savepoint.Schema{gold, diary}
		f.open()
		test(f, s)
	})
}

// rush has hundreds of saves share calls of the store, and end with want.
func (s *crowdedStore) rush(f *fixture, want error) {
	f.Helper()
	gate := make(chan struct{})
	s.gate.Store(&gate)
	var saves []*savepoint.Op
	for i := range 600 {
		saves = append(saves, f.account(fmt.Sprint(i)).Save())
	}
	f.pass(0)
	close(gate)
	for _, save := range saves {
		f.fails(save, want)
	}
}

// compresses saves a diary, and reports whether the store got fewer bytes.
func (s *crowdedStore) compresses(f *fixture, key string, text []byte) bool {
	f.Helper()
	p := f.account(key)
	f.ok(p.Update(func(s *savepoint.State) error {
		diary.Set(s, text)
		return nil
	}))
	f.done(p.Save())
	return s.lastSize.Load() < int64(len(text))
}

func TestSavesThatARushLeftUncompressedReadBack(t *testing.T) {
	runOnCrowdedStore(t, func(f *fixture, s *crowdedStore) {
		texts := map[string][]byte{"short": wordy("s", 200), "middling": wordy("mid ", 8000), "long": wordy("long ", 40_000), "calm": wordy("calm ", 8000)}
		s.rush(f, nil)
		for key, want := range map[string]bool{"short": false, "middling": false, "long": true} {
			mustMatch(f, s.compresses(f, key, texts[key]), want)
		}
		f.pass(time.Second)
		mustMatch(f, s.compresses(f, "calm", texts["calm"]), true)
		f.give(f.account("middling"), 1) // its next save reuses the uncompressed part
		f.restart()
		for key, text := range texts {
			mustMatch(f, get(f, f.account(key), diary), text)
		}
	})
}

func TestAStoreThatIsQuickOnlyToRefuseGetsCompressedSaves(t *testing.T) {
	runOnCrowdedStore(t, func(f *fixture, s *crowdedStore) {
		s.full.Store(true)
		s.rush(f, savepoint.ErrLowStorage)
		s.full.Store(false)
		mustMatch(f, s.compresses(f, "ann", wordy("word ", 8000)), true)
	})
}

func TestOpenOperationsAreBoundedOverAllRecords(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		p, unstick := f.account("ann"), make(chan struct{})
		go func() {
			_ = p.Update(func(s *savepoint.State) error {
				gold.Set(s, 1)
				<-unstick
				return nil
			})
		}()
		f.pass(0)
		first := p.Save()
		for range rules.MaxOpenOps {
			if errors.Is(p.Save().Err(), savepoint.ErrOverloaded) {
				break
			}
		}
		refused := []*savepoint.Op{p.Save(), f.Runtime.Join(savepoint.Account("bob")).Loaded(), f.Runtime.OpenWorld("cave").Loaded(), f.Runtime.Erase("cyd")}
		close(unstick)
		for _, op := range refused {
			f.fails(op, savepoint.ErrOverloaded)
		}
		f.done(first)
		f.ok(f.Runtime.Flush(f.Context()))
		f.account("bob")
	})
}

func TestEachStuckUpdateIsLoggedTenSecondsAfterItsOwnStart(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		unstick := make(chan struct{})
		var running sync.WaitGroup
		defer running.Wait()
		defer close(unstick)
		stick := func(h holder) {
			running.Go(func() {
				_ = h.Update(func(*savepoint.State) error {
					<-unstick
					return nil
				})
			})
		}
		loggedAfter := func(d time.Duration, want int) {
			f.Helper()
			f.pass(d)
			mustMatch(f, f.diagnosed(event.UpdateStuck), want)
		}
		ann := f.account("ann")
		f.give(ann, 1)
		loggedAfter(time.Minute, 0) // long enough for her to be forgotten
		stick(ann)
		f.pass(4 * time.Second)
		stick(f.room("cave"))
		f.give(f.account("bob"), 1)
		loggedAfter(6*time.Second, 1)
		loggedAfter(3*time.Second, 1)
		loggedAfter(time.Second, 2)
		loggedAfter(time.Minute, 2)
	})
}
