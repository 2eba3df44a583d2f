// Package vault guards the way to one store: calls wait until it is prepared
// and open, never reach it once it is shut, and end with our errors whatever
// the store does.
package vault

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// Options say how a store is opened.
type Options struct {
	Store storage.Options
	// Prepare asks a storage.Preparer to prepare first.
	Prepare, PlatformInterface bool
	// After, unless nil, is the closing of the last vault on the same storage.
	After *supervisors.Op
}

// Vault is one store, from its opening to its closing.
type Vault struct {
	store   storage.Store
	shared  storage.Shared // nil unless the store is
	fleet   storage.Fleet  // nil unless it is that too
	options Options
	dir     string

	ctx     context.Context // ends when the vault is shut
	lasting context.Context // for writes, which report their true result
	shut    context.CancelCauseFunc
	calls   atomic.Int64  // under way
	drained chan struct{} // not a lock, which would stop the clock of a test in virtual time
	open    atomic.Bool
	helpers sync.WaitGroup

	mu      sync.Mutex
	opening *supervisors.Op
	hurry   chan struct{}
	failure error // of the last opening
}

// New returns a vault that opens at its first use. ctx gives values only.
func New(ctx context.Context, store storage.Store, options Options) *Vault {
	v := &Vault{store: store, options: options, lasting: context.WithoutCancel(ctx), hurry: make(chan struct{}), drained: make(chan struct{}, 1)}
	v.shared, _ = store.(storage.Shared)
	v.fleet, _ = store.(storage.Fleet)
	if located, ok := store.(storage.Located); ok && located.Dir() != "" {
		v.dir, _ = vfs.Anchor(vfs.From(ctx), located.Dir()) // on failure there is no folder
	}
	v.ctx, v.shut = context.WithCancelCause(v.lasting)
	return v
}

// Context returns a context that ends when the vault is shut.
func (v *Vault) Context() context.Context { return v.ctx }

// Dir returns the store's folder, or "".
func (v *Vault) Dir() string { return v.dir }

// WhileOpen runs use, which works on files beside the store, as a call to the
// store would be run. It returns why it could not.
func (v *Vault) WhileOpen(ctx context.Context, use func()) error {
	return v.call(ctx, func() error {
		use()
		return nil
	})
}

// Err returns why the vault was shut, or nil.
func (v *Vault) Err() error { return context.Cause(v.ctx) }

// OpenNow opens the store, unprepared, on the caller's goroutine.
func (v *Vault) OpenNow(ctx context.Context) error {
	err := guard(func() error { return v.store.Open(ctx, v.options.Store) })
	v.open.Store(err == nil)
	return err
}

// Ready prepares and opens the store, or tries again after a failure.
func (v *Vault) Ready() *supervisors.Op {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case v.Err() != nil || v.open.Load():
		return supervisors.Ended(v.Err())
	case v.opening == nil || !v.opening.IsOpen():
		opening, hurry := &supervisors.Op{}, v.hurry
		v.opening = opening
		v.helpers.Go(func() { opening.Run(func() error { return v.noteFailure(v.prepareAndOpen(hurry)) }) })
	}
	return v.opening
}

// Trouble returns why the store is not open, or nil if it is.
func (v *Vault) Trouble() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if err := v.Err(); err != nil || v.open.Load() {
		return err
	}
	return v.failure
}

func (v *Vault) noteFailure(err error) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.failure, v.hurry = err, make(chan struct{})
	return err
}

func (v *Vault) awaitLast() {
	if last := v.options.After; last != nil {
		<-last.Done()
	}
}

func (v *Vault) prepareAndOpen(hurry <-chan struct{}) error {
	v.awaitLast()
	if preparer, ok := v.store.(storage.Preparer); ok && v.options.Prepare && v.Err() == nil {
		answer := make(chan error, 1)
		v.helpers.Go(func() {
			answer <- guard(func() error { return preparer.Prepare(v.ctx, v.options.PlatformInterface) })
		})
		select {
		case err := <-answer:
			if err != nil {
				return errs.New(errs.StorageFailed, "the user's storage could not be prepared: %w", err)
			}
		case <-hurry:
		case <-v.ctx.Done():
		}
	}
	if err := v.Err(); err != nil {
		return err
	}
	return v.OpenNow(v.ctx)
}

// Hurry stops waiting for the store's preparation.
func (v *Vault) Hurry() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.failure != nil && !v.opening.IsOpen() {
		return // nothing waits, and the next try must hear its answer
	}
	select {
	case <-v.hurry:
	default:
		close(v.hurry)
	}
}

// Shut refuses, with reason, every call that has not reached the store.
func (v *Vault) Shut(reason error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.shut(reason)
}

// Close waits for the calls under way, and closes the store of a shut vault.
func (v *Vault) Close() error {
	v.awaitLast() // even if this one never opened, since the next waits only for this
	v.helpers.Wait()
	for v.calls.Load() > 0 {
		<-v.drained
	}
	if !v.open.Load() {
		return nil
	}
	return guard(func() error { return v.store.Close(v.lasting) })
}

// call runs use once the store is open, unless the vault is shut.
func (v *Vault) call(ctx context.Context, use func() error) error {
	if !v.open.Load() {
		ready := v.Ready()
		select {
		case <-ready.Done():
			if err := ready.Err(); err != nil && v.Err() == nil {
				return err
			}
		case <-v.ctx.Done():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	v.calls.Add(1) // first, so that Close waits for any call that finds the vault in use
	defer v.endCall()
	if v.ctx.Err() != nil {
		return v.Err()
	}
	return guard(use)
}

func (v *Vault) endCall() {
	if v.calls.Add(-1) == 0 && v.ctx.Err() != nil {
		select {
		case v.drained <- struct{}{}:
		default:
		}
	}
}

func guard(use func() error) error {
	return ours(errs.Guard(errs.StorageFailed, "the store", use))
}

var known = []error{
	errs.NotFound, errs.StorageFailed, errs.LowStorage, errs.Damaged, errs.NewerVersion, errs.InvalidInput,
	errs.InUse, errs.TakenOver, errs.Conflict, errs.SignedOut, errs.Closed, errs.Busy,
}

// ours makes sure that a store's error wraps one of our sentinels.
func ours(err error) error {
	if err == nil {
		return nil
	}
	for _, sentinel := range known {
		if errors.Is(err, sentinel) {
			return err
		}
	}
	return errs.New(errs.StorageFailed, "%w", err)
}
