package browser

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"syscall/js"
	"testing"

	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/storagetest"
)

// These tests run inside Chromium, which TestInChromium starts.

func TestKeepsTheStoreContract(t *testing.T) {
	storagetest.Run(t, func(t *testing.T) storage.Store { return New(t.Name()) })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func opened(t *testing.T, options storage.Options) *Store {
	t.Helper()
	s := New(t.Name())
	must(t, s.Open(t.Context(), options))
	t.Cleanup(func() { must(t, s.Close(context.Background())) })
	return s
}

// World records are never held in memory, so reading them reaches the database.
var island, cave = storage.Key{Space: storage.Worlds, Name: "island"}, storage.Key{Space: storage.Worlds, Name: "cave"}

// large is several turns' worth of one byte.
func large(fill byte) []byte { return bytes.Repeat([]byte{fill}, 4*chunksPerTurn*chunkSize) }

func commitOf(id storage.Version, data []byte, keys ...storage.Key) storage.Commit {
	commit := storage.Commit{ID: id}
	for _, key := range keys {
		commit.Writes = append(commit.Writes, storage.Write{Key: key, Base: storage.AnyVersion, Data: [][]byte{data}})
	}
	return commit
}

func save(t *testing.T, s *Store, commit storage.Commit) error {
	return s.Commit(t.Context(), []storage.Commit{commit})[0]
}

// intercept runs JavaScript before each call of a method, until the test ends.
func intercept(t *testing.T, class, method, script string) {
	prototype := js.Global().Get(class).Get("prototype")
	original := prototype.Get(method)
	wrap := js.Global().Get("Function").New("original", "return function(...args) {"+script+"; return original.apply(this, args) }")
	prototype.Set(method, wrap.Invoke(original))
	t.Cleanup(func() { prototype.Set(method, original) })
}

func TestCommitsAreStrictAndTheStoreAsksToPersist(t *testing.T) {
	intercept(t, "IDBObjectStore", "put", "globalThis.durability = this.transaction.durability")
	intercept(t, "StorageManager", "persist", "globalThis.askedToPersist = true")
	js.Global().Set("askedToPersist", false)
	must(t, save(t, opened(t, storage.Options{}), commitOf(1, []byte("gold"), island)))
	if got := js.Global().Get("durability").String(); got != "strict" || !js.Global().Get("askedToPersist").Bool() {
		t.Errorf("the durability is %s; asked to persist: %v", got, js.Global().Get("askedToPersist"))
	}
}

func TestACommitThatBreaksOffLeavesNothing(t *testing.T) {
	for name, fault := range map[string]string{"thrown": `throw new Error("broken")`, "aborted": `this.transaction.abort()`} {
		t.Run(name, func(t *testing.T) {
			s := opened(t, storage.Options{})
			must(t, save(t, s, commitOf(1, large('a'), island, cave)))
			intercept(t, "IDBObjectStore", "put", `if (args[1][1] == "cave" && args[1][3] == 4) {`+fault+`}`)
			broken := commitOf(2, large('b'), island, cave)
			if err := save(t, s, broken); !errors.Is(err, storage.ErrStorageFailed) {
				t.Errorf("Commit gave %v", err)
			}
			if landed, err := s.Settle(t.Context(), broken); landed || err != nil {
				t.Errorf("Settle gave %v, %v", landed, err)
			}
			for _, key := range []storage.Key{island, cave} {
				if record, err := s.Read(t.Context(), key); err != nil || !bytes.Equal(record.Data, large('a')) {
					t.Errorf("%v is at version %d: %v", key, record.Version, err)
				}
			}
		})
	}
}

func TestAPageThatLivesOnStillHearsOfAFailedCommit(t *testing.T) {
	for name, event := range map[string]map[string]any{
		"in the cache": {"isTrusted": true, "persisted": true},
		"made up":      {"isTrusted": false, "persisted": false},
	} {
		t.Run(name, func(t *testing.T) {
			listeners := js.Global().Get("Array").New()
			js.Global().Set("listeners", listeners)
			intercept(t, "EventTarget", "addEventListener", `if (args[0] == "pagehide") listeners.push(args[1])`)
			s := opened(t, storage.Options{})
			if listeners.Length() == 0 {
				t.Fatal("the store does not listen for pagehide")
			}
			for i := range listeners.Length() {
				listeners.Index(i).Invoke(event)
			}
			intercept(t, "IDBObjectStore", "put", "this.transaction.abort()")
			if err := save(t, s, commitOf(1, []byte("gold"), island)); !errors.Is(err, storage.ErrStorageFailed) {
				t.Errorf("Commit gave %v", err)
			}
		})
	}
}

// A save would write over a record that seemed missing or damaged, without keeping it.
func TestAnUnloadingPageFailsAReadThatNeedsAnAnswer(t *testing.T) {
	s := opened(t, storage.Options{})
	must(t, save(t, s, commitOf(1, large('a'), island)))
	close(s.db.unload.begun)
	if _, err := s.Read(t.Context(), island); !errors.Is(err, storage.ErrStorageFailed) {
		t.Errorf("Read gave %v", err)
	}
}

func TestAStoreThatIsClosedWhileUnloadingSendsItsLastCommits(t *testing.T) {
	s := opened(t, storage.Options{})
	close(s.db.unload.begun)
	must(t, save(t, s, commitOf(1, []byte("gold"), island)))
	must(t, save(t, s, commitOf(2, []byte("gems"), island)))
	must(t, s.Close(t.Context()))
	if record, err := opened(t, storage.Options{}).Read(t.Context(), island); err != nil || string(record.Data) != "gems" {
		t.Errorf("Read gave %q, %v", record.Data, err)
	}
}

func TestAChangedOrMissingRowIsDamage(t *testing.T) {
	for name, harm := range map[string]func(*transaction){
		"a changed chunk": func(tx *transaction) { tx.chunks.Call("put", toJS(large('x')[:chunkSize]), rowKey(island, 1)) },
		"a missing chunk": func(tx *transaction) { tx.chunks.Call("delete", rowKey(island, 1)) },
		"a foreign head":  func(tx *transaction) { tx.heads.Call("put", "text", rowKey(island)) },
	} {
		t.Run(name, func(t *testing.T) {
			s := opened(t, storage.Options{})
			must(t, save(t, s, commitOf(1, large('a'), island)))
			must(t, s.db.transact("harming", "readwrite", harm))
			if _, err := s.Read(t.Context(), island); !errors.Is(err, storage.ErrDamaged) {
				t.Errorf("Read gave %v", err)
			}
		})
	}
}

func TestALostConnectionIsMadeAgainAndClearedDataIsReported(t *testing.T) {
	var notices []storage.NoticeKind
	s := opened(t, storage.Options{Notify: func(n storage.Notice) { notices = append(notices, n.Kind) }})
	must(t, save(t, s, commitOf(1, []byte("gold"), island)))
	s.db.Call("close") // with no event, as Safari loses it
	lost := commitOf(2, []byte("gems"), island)
	if err := save(t, s, lost); !errors.Is(err, storage.ErrStorageFailed) {
		t.Errorf("Commit gave %v", err)
	}
	if landed, err := s.Settle(t.Context(), lost); landed || err != nil || notices != nil {
		t.Errorf("Settle gave %v, %v, with the notices %v", landed, err, notices)
	}

	deleted, resolve, _ := newPromise()
	js.Global().Get("indexedDB").Call("deleteDatabase", s.name()).Set("onsuccess", resolve)
	_, err := await(t.Context(), "deleting", deleted)
	must(t, err)
	must(t, save(t, s, commitOf(3, []byte("anew"), cave)))
	if _, err := s.Read(t.Context(), island); !errors.Is(err, storage.ErrNotFound) || !slices.Equal(notices, []storage.NoticeKind{storage.Vanished, storage.Retaken}) {
		t.Errorf("Read gave %v, with the notices %v", err, notices)
	}
}

func TestAReaderFollowsTheWriter(t *testing.T) {
	if err := New(t.Name()).Open(t.Context(), storage.Options{ReadOnly: true}); !errors.Is(err, storage.ErrNotFound) {
		t.Errorf("a reader of no saves got %v", err)
	}
	writer := opened(t, storage.Options{})
	reader := opened(t, storage.Options{ReadOnly: true})
	must(t, save(t, writer, commitOf(7, []byte("gold"), island)))
	if record, err := reader.Read(t.Context(), island); err != nil || record.Version != 7 {
		t.Errorf("the reader has version %d: %v", record.Version, err)
	}
}

func TestANewerLayoutIsRefused(t *testing.T) {
	made, resolve, _ := newPromise()
	js.Global().Get("indexedDB").Call("open", "savepoint/"+t.Name()+"/save", layout+1).Set("onsuccess", resolve)
	_, err := await(t.Context(), "making", made)
	must(t, err)
	if err := New(t.Name()).Open(t.Context(), storage.Options{}); !errors.Is(err, storage.ErrNewerVersion) {
		t.Errorf("Open gave %v", err)
	}
}
