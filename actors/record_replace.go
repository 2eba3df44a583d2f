package actors

import (
	"cmp"
	"errors"
	"slices"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// reset starts the record again from the defaults.
func (r *liveRecord) reset(handle *live.Handle, read *messages.RecordRead) error {
	replaced, err := r.replace(r.kind.Layout.Defaults(), nil, rules.BeforeReset)
	read.IsNew = replaced || handle.IsNew()
	return r.explain("resetting", err)
}

// restore takes the record back to a version in history.
func (r *liveRecord) restore(handle *live.Handle, version string, read *messages.RecordRead) (err error) {
	defer func() { err = r.explain("restoring", err) }()
	if read.IsNew = handle.IsNew(); r.Queue == nil {
		return errs.New(errs.NotFound, "it is never stored, so it has no history")
	}
	data, err := r.Queue.Shelf.Read(r.Key, version)
	if err != nil {
		return err
	}
	root, parsed, err := r.kind.Load(data)
	if err != nil {
		return err
	}
	replaced, err := r.replace(root, parsed.Header, rules.BeforeRestore)
	if replaced {
		read.IsNew = false
		r.Shared.Report.Send(event.Restored{Record: r.Record(), CommittedWith: r.Queue.Shelf.PartnersSince(r.Key, parsed.Header)})
	}
	return err
}

// replace saves root, which was loaded from origin or from nothing, over the
// record, which goes into history first. The rest of the header stays, so a
// ledger in it is never rewound.
func (r *liveRecord) replace(root *state.Root, origin *messages.Header, reason rules.Reason) (replaced bool, err error) {
	if r.Queue != nil {
		if err := r.readyToReplace(); err != nil {
			return false, err
		}
	}
	if replaced = r.swapIn(root, origin, reason); !replaced {
		return false, r.Absence()
	} else if r.Queue == nil {
		return true, nil
	}
	return true, r.commitNow(event.Request)
}

func (r *liveRecord) swapIn(root *state.Root, origin *messages.Header, reason rules.Reason) bool {
	r.Enter()
	defer r.Exit()
	r.Unhook()
	base := r.Root()
	if r.Queue == nil {
		r.SetRoot(root)
		return true
	} else if base == nil {
		return false
	}
	// A reset is no way to get a prize twice. A restore undoes the letters since
	// that version, so it takes their idempotency keys back too.
	if reason == rules.BeforeReset {
		root = r.withReceipts(root, base)
	}
	stamp := func(header *messages.Header) { r.kind.Stamp(header, origin) }
	return r.Queue.Publish(commit.Change{Entry: &r.Entry, Base: base, Root: root, Keep: reason, Amend: stamp}) == nil
}

func (r *liveRecord) commitNow(cause event.Cause) error {
	return r.Queue.Do(&commit.Job{Entry: &r.Entry, Cause: cause})
}

// readyToReplace saves live state, so that history gets all of it. For a record
// that cannot be read it installs the defaults to stand in.
func (r *liveRecord) readyToReplace() error {
	if r.Root() != nil {
		if err := r.commitNow(event.Leave); !errors.Is(err, errs.InvalidInput) {
			return err
		}
		return nil // replacing is the way out of state that cannot be encoded
	}
	header, err := r.install(r.store.ctx(), asking)
	if !vault.Unreadable(err) {
		return err
	}
	if head, err := r.store.vault.Head(r.store.ctx(), r.Key, false); header == nil && err == nil {
		header = head.Header
	}
	r.Install(commit.Stored{Root: r.kind.Layout.Defaults(), Header: header, Version: storage.AnyVersion})
	return nil
}

// relabel changes a named profile's name.
func (r *liveRecord) relabel(label string) error {
	if err := r.ensureLoaded(r.store.ctx(), taking); err != nil {
		return err
	}
	return r.saveAside(func(header *messages.Header) { header.Label = label })
}

// saveAside saves the record for something other than play. If nobody has played it, its player stays new.
func (r *liveRecord) saveAside(amend commit.Amend, along ...storage.Write) error {
	unplayed := r.Header().GetRevision() == 0 && !r.Unsaved()
	r.Queue.Publish(commit.Change{Entry: &r.Entry, Writes: along, Amend: func(header *messages.Header) {
		if amend(header); unplayed && r.Root().IsDefaults() {
			header.Revision = 0
		}
	}})
	return r.commitNow(event.Request)
}

// erase removes all that is stored for the record, except the letters that this
// runtime has sent since the Erase was asked for.
func (r *liveRecord) erase(m *messages.EraseRecord) (err error) {
	defer func() { err = r.explain("erasing", err) }()
	lettersSent := m.GetLettersSent()
	if r.Root() != nil {
		if err := r.Queue.Do(&commit.Job{Entry: &r.Entry, Discard: true}); err != nil {
			return err
		}
		if !r.Unload() {
			return errs.New(errs.Busy, "it is still being saved; try again")
		}
	}
	if r.Owned {
		if _, err := r.fetch(r.store.ctx(), taking); err != nil && !vault.Unusable(err) {
			return err
		}
	}
	logged, err := r.Queue.Shelf.LogErasure(m.GetChange())
	if err != nil {
		return err
	}
	if err := r.store.storeLetters(r.Key.Name); err != nil {
		return err
	}
	if err := r.endForwarding(lettersSent); err != nil {
		return err
	}
	shelf := &r.Queue.Shelf
	for {
		writes, err := shelf.Erase(r.Key)
		if err != nil {
			return err
		}
		writes[len(writes)-1].Owned = r.Owned
		writes = slices.DeleteFunc(writes, func(w storage.Write) bool { return r.store.post.sentAfter(w.Key, lettersSent) })
		unmarked, err := shelf.PurgeErased(r.Key, append(writes, logged...), r.store.Clock.Now())
		if errors.Is(err, errs.Conflict) {
			continue // another server has just changed one of its unique values
		}
		r.store.lettersLanded(writes)
		if r.kind.Adopt == nil {
			return err // an event has told of a missing mark
		}
		return cmp.Or(err, unmarked)
	}
}
