package browser

import (
	"context"
	"errors"
	"syscall/js"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/errs"
)

// failure turns what JavaScript threw or reported into one of the store's errors.
func failure(what string, cause js.Value) error {
	if cause.Type() != js.TypeObject {
		return errs.New(errs.StorageFailed, "%s: the browser gave it up", what)
	}
	name, message := cause.Get("name").String(), cause.Get("message").String()
	if name == "QuotaExceededError" {
		return errs.New(errs.LowStorage, "%s: the browser gives this site no more room; delete a save, or free space on the disk", what)
	}
	return errs.New(errs.StorageFailed, "%s: %s: %s", what, name, message)
}

// try runs calls of JavaScript, whose exceptions arrive as panics.
func try(what string, calls func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case js.Error:
			err = failure(what, cause.Value)
		default:
			panic(cause)
		}
	}()
	return calls()
}

// await waits for a promise. If ctx ends first, the promise goes on.
func await(ctx context.Context, what string, promise js.Value) (js.Value, error) {
	var value js.Value
	result := make(chan error, 1)
	var kept, broken js.Func
	settle := func(err error) {
		kept.Release()
		broken.Release()
		result <- err
	}
	kept = js.FuncOf(func(_ js.Value, args []js.Value) any {
		value = args[0]
		settle(nil)
		return nil
	})
	broken = js.FuncOf(func(_ js.Value, args []js.Value) any {
		settle(failure(what, args[0]))
		return nil
	})
	promise.Call("then", kept, broken)
	select {
	case err := <-result:
		return value, err
	case <-ctx.Done():
		return js.Undefined(), errs.New(errs.StorageFailed, "%s: %w", what, context.Cause(ctx))
	}
}

// newPromise returns a promise, and the functions that end it.
func newPromise() (promise, resolve, reject js.Value) {
	keep := js.FuncOf(func(_ js.Value, args []js.Value) any {
		resolve, reject = args[0], args[1]
		return nil
	})
	defer keep.Release()
	promise = js.Global().Get("Promise").New(keep)
	return promise, resolve, reject
}

// lockWait covers a reload, in which the old page may outlive the new one's start.
const lockWait = time.Second

// lock takes a Web Lock, which is held until unlock is called or the page is gone.
func lock(ctx context.Context, name string) (unlock func(), err error) {
	const what = "locking the saves"
	locks := js.Global().Get("navigator").Get("locks")
	if !locks.Truthy() {
		return nil, errs.New(errs.StorageFailed, "the browser offers this page no Web Locks, so two tabs could overwrite each other's saves; serve the game over https or from localhost")
	}
	held, release, _ := newPromise()
	granted, grant, refuse := newPromise()
	hold := js.FuncOf(func(js.Value, []js.Value) any {
		grant.Invoke()
		return held
	})
	defer hold.Release()
	waiting := js.Global().Get("AbortController").New()
	released := locks.Call("request", name, map[string]any{"signal": waiting.Get("signal")}, hold)
	released.Call("catch", refuse)
	unlock = func() {
		waiting.Call("abort")
		release.Invoke()
	}
	for {
		brief, cancel := context.WithTimeout(ctx, lockWait)
		_, err = await(brief, what, granted)
		cancel()
		if err == nil {
			return unlock, nil
		}
		if ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded) {
			// On a busy machine, a second may pass before even a free lock is granted.
			if err = checkQueue(ctx, locks, name); err == nil {
				continue
			}
		}
		unlock()
		return nil, err
	}
}

// checkQueue gives ErrInUse if a request for a lock is waiting behind its holder.
func checkQueue(ctx context.Context, locks js.Value, name string) error {
	state, err := await(ctx, "locking the saves", locks.Call("query"))
	if err != nil {
		return err
	}
	pending := state.Get("pending")
	for i := range pending.Length() {
		if pending.Index(i).Get("name").String() == name {
			return errs.New(errs.InUse, "the game is open in another tab or window; close that one, and try again")
		}
	}
	return nil
}

func toJS(data []byte) js.Value {
	array := js.Global().Get("Uint8Array").New(len(data))
	js.CopyBytesToJS(array, data)
	return array
}

// appendFromJS appends the bytes of a Uint8Array. Anything else adds nothing, and so fails its checksum.
func appendFromJS(to []byte, array js.Value) []byte {
	if !array.InstanceOf(js.Global().Get("Uint8Array")) {
		return to
	}
	start := len(to)
	to = append(to, make([]byte, array.Length())...)
	js.CopyBytesToGo(to[start:], array)
	return to
}
