package browser

import (
	"context"
	"errors"
	"fmt"
	"math"
	"syscall/js"

	"github.com/savepoint-runtime/savepoint/internal/codec/pause"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// A database has two tables. heads has a row for each record, under the key
// [space, name, item]. chunks has the record's bytes, under [space, name, item, n].
const (
	layout = 1
	heads  = "heads"
	chunks = "chunks"

	// chunkSize is under the 64 KiB from which Chromium moves a value into a file of its own.
	// Such files would give their room back sooner, but a page that is reloaded loses them.
	chunkSize = 60 << 10
	// chunksPerTurn bounds the copying between two turns of the page's event loop.
	chunksPerTurn = 2
)

// database is a connection to one IndexedDB database.
type database struct {
	js.Value
	// closed says that the connection is gone: the site's data was cleared, or the browser dropped it.
	closed   bool
	onClosed js.Func
	unload   *unload
}

func openDatabase(ctx context.Context, name string, readOnly bool) (*database, error) {
	const what = "opening IndexedDB"
	request := js.Global().Get("indexedDB").Call("open", name, layout)
	opened, resolve, reject := newPromise()
	missing := false
	upgrade := js.FuncOf(func(js.Value, []js.Value) any {
		if missing = readOnly; missing {
			request.Get("transaction").Call("abort")
			return nil
		}
		request.Get("result").Call("createObjectStore", heads)
		request.Get("result").Call("createObjectStore", chunks)
		return nil
	})
	request.Set("onupgradeneeded", upgrade)
	request.Set("onsuccess", resolve)
	request.Set("onerror", reject)

	ended := make(chan bool)
	db := &database{}
	go func() {
		defer upgrade.Release()
		_, err := await(context.WithoutCancel(ctx), what, opened)
		select {
		case ended <- err == nil:
		case <-ctx.Done():
			if err == nil {
				request.Get("result").Call("close")
			}
		}
	}()
	select {
	case <-ctx.Done():
		return nil, errs.New(errs.StorageFailed, "%s: %w", what, context.Cause(ctx))
	case succeeded := <-ended:
		switch cause := request.Get("error"); {
		case missing:
			return nil, errs.New(errs.NotFound, "this browser has no saves of %q", name)
		case !succeeded && cause.Get("name").String() == "VersionError":
			return nil, errs.New(errs.NewerVersion, "a newer build has laid out this browser's saves; update the game")
		case !succeeded:
			return nil, failure(what, cause)
		}
	}
	db.Value, db.unload = request.Get("result"), watchUnload(db.send)
	db.onClosed = js.FuncOf(func(js.Value, []js.Value) any {
		db.close()
		return nil
	})
	db.Set("onclose", db.onClosed)
	db.Set("onversionchange", db.onClosed) // or else whoever deletes the database would wait for ever
	return db, nil
}

func (db *database) close() {
	if !db.closed {
		db.closed = true
		db.unload.stop()
		db.Set("onclose", nil)
		db.Set("onversionchange", nil)
		db.onClosed.Release()
		db.Call("close")
	}
}

// transaction is a running IndexedDB transaction. It takes requests only until
// the page's next turn, and again while one of its answers is delivered. Go runs
// every goroutine that can run before it ends such a turn. So between two requests
// a goroutine may wait for an answer, and must wait for nothing else.
type transaction struct {
	tx            js.Value
	heads, chunks js.Value
	answered      chan struct{}
	onAnswer      js.Func
	ended         chan struct{}
	unloading     <-chan struct{}
}

// transact runs use in a transaction, and returns once that has been committed or given up.
// If the page is unloaded first, it gives errUnloading, and the outcome is unknown.
func (db *database) transact(what, mode string, use func(*transaction)) error {
	var tx js.Value
	if err := try(what, func() error {
		tx = db.Call("transaction", []any{heads, chunks}, mode, map[string]any{"durability": "strict"})
		return nil
	}); err != nil {
		db.close()
		return err
	}
	t := &transaction{
		tx: tx, heads: tx.Call("objectStore", heads), chunks: tx.Call("objectStore", chunks),
		answered: make(chan struct{}, 1), ended: make(chan struct{}), unloading: db.unload.begun,
	}
	t.onAnswer = js.FuncOf(func(js.Value, []js.Value) any {
		t.answered <- struct{}{}
		return nil
	})
	defer t.onAnswer.Release()
	var outcome error
	onEnd := js.FuncOf(func(_ js.Value, args []js.Value) any {
		if args[0].Get("type").String() == "abort" {
			outcome = failure(what, tx.Get("error"))
		}
		close(t.ended)
		return nil
	})
	defer onEnd.Release()
	tx.Set("oncomplete", onEnd)
	tx.Set("onabort", onEnd)

	thrown := try(what, func() error {
		use(t)
		return nil
	})
	// Left alone, a transaction commits the requests that it has had, even if they are only half.
	if thrown != nil {
		t.end("abort")
	} else {
		t.end("commit") // now, since a page that is being closed gets no further turn
	}
	select {
	case <-t.ended:
	case <-t.unloading:
		tx.Set("oncomplete", nil)
		tx.Set("onabort", nil)
		return errUnloading
	}
	if thrown != nil && (outcome == nil || !tx.Get("error").Truthy()) {
		return thrown
	}
	return outcome
}

// end calls "commit" or "abort", unless the transaction is ending already.
func (t *transaction) end(how string) {
	_ = try(how, func() error {
		t.tx.Call(how)
		return nil
	})
}

// wait returns a request's result, or undefined if the transaction has failed.
func (t *transaction) wait(request js.Value) js.Value {
	request.Set("onsuccess", t.onAnswer)
	select {
	case <-t.answered:
		return request.Get("result")
	case <-t.ended:
	case <-t.unloading:
		t.end("abort") // it cannot go on, and the last transaction would wait behind it
	}
	return js.Undefined()
}

func rowKey(key storage.Key, more ...any) []any {
	return append([]any{int(key.Space), key.Name, key.Item}, more...)
}

func chunksBetween(key storage.Key, first, last int) js.Value {
	return js.Global().Get("IDBKeyRange").Call("bound", rowKey(key, first), rowKey(key, last))
}

// change is a write, with the head that it gives its record unless it is a delete.
type change struct {
	storage.Write
	head *head
}

// write carries out changes, or leaves them to the last transaction of a page that is being unloaded.
func (db *database) write(changes []change) error {
	if !db.unload.hasBegun() {
		if err := db.send(changes); !errors.Is(err, errUnloading) {
			return err
		}
	}
	db.unload.gather(changes)
	return nil
}

// send carries out changes in one transaction.
func (db *database) send(changes []change) error {
	return db.transact(fmt.Sprintf("writing %v", changes[0].Key), "readwrite", func(t *transaction) {
		chunk, sent := make([]byte, 0, chunkSize), 0
		for _, write := range changes {
			t.chunks.Call("delete", chunksBetween(write.Key, 0, math.MaxInt32))
			if write.Delete {
				t.heads.Call("delete", rowKey(write.Key))
				continue
			}
			t.heads.Call("put", toJS(write.head.encode()), rowKey(write.Key))
			rest := pieces{later: write.Data}
			for n := 0; rest.next(&chunk); n++ {
				request := t.chunks.Call("put", toJS(chunk), rowKey(write.Key, n))
				if sent += len(chunk); sent >= chunksPerTurn*chunkSize && !pause.PageIsHidden() {
					t.wait(request)
					sent = 0
				}
			}
		}
	})
}

// read returns a record's head and as many of its chunks as hold n bytes, or nil
// if there is no such record. It reads no chunk of a record that is past limit.
func (db *database) read(key storage.Key, n int, limit int64) (found *head, data []byte, err error) {
	err = db.transact(fmt.Sprintf("reading %v", key), "readonly", func(t *transaction) {
		row := t.wait(t.heads.Call("get", rowKey(key)))
		if row.IsUndefined() {
			return
		}
		if found = decodeHead(appendFromJS(nil, row)); found.damaged || found.isPast(limit) {
			return
		}
		n = min(n, found.size)
		data = make([]byte, 0, min(found.size, n+chunkSize))
		for first := 0; first*chunkSize < n; first += chunksPerTurn {
			last := min(first+chunksPerTurn-1, (n-1)/chunkSize)
			rows := t.wait(t.chunks.Call("getAll", chunksBetween(key, first, last)))
			for i := 0; rows.Truthy() && i < rows.Length(); i++ {
				data = appendFromJS(data, rows.Index(i))
			}
		}
	})
	return found, data, err
}

// allHeads returns the head of every record.
func (db *database) allHeads() (map[storage.Key]*head, error) {
	all := map[storage.Key]*head{}
	err := db.transact("listing the saves", "readonly", func(t *transaction) {
		keys := t.heads.Call("getAllKeys")
		rows := t.wait(t.heads.Call("getAll"))
		for i := 0; rows.Truthy() && i < rows.Length(); i++ {
			k := keys.Get("result").Index(i)
			key := storage.Key{Space: storage.Space(k.Index(0).Int()), Name: k.Index(1).String(), Item: k.Index(2).String()}
			all[key] = decodeHead(appendFromJS(nil, rows.Index(i)))
		}
	})
	return all, err
}
