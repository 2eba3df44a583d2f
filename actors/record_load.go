package actors

import (
	"context"
	"errors"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// This file, record_mail.go and record_replace.go hold a profile actor's work on
// the storage. It runs on a pool, one piece at a time for each record.

var errGaveUp = errs.New(errs.Closed, "the player left, or the runtime closed, before it had loaded")

// load readies the state for a handle, with the account's mail applied.
func (r *liveRecord) load(handle *live.Handle, mailApplied bool, read *messages.RecordRead) error {
	ctx := r.store.ctx()
	if r.Owned && r.address.GetAccount() {
		// A join waits for another server to let go, for as long as anybody wants it.
		var stop func()
		ctx, stop = r.store.whileWanted(handle)
		defer stop()
	}
	if err := r.ensureLoaded(ctx, joining); err != nil {
		return err
	}
	// Not once there is progress, or a player who joins again would be new twice.
	read.IsNew = r.Header().GetRevision() == 0 && r.Root().IsDefaults()
	if r.takesMail() {
		r.store.awaitLetters(r.Key.Name)
		if err := r.followMoves(); err != nil {
			return r.explain("loading", err)
		}
		read.Mail = &messages.MailDelivered{Applied: mailApplied}
		r.collectMail(read.Mail)
	}
	return nil
}

// ensureLoaded reads the record unless its state is in memory.
func (r *liveRecord) ensureLoaded(ctx context.Context, how claiming) error {
	if r.Root() != nil {
		return nil
	}
	_, err := r.install(ctx, how)
	if err == nil {
		return nil
	}
	err = r.explain("loading", err)
	r.absence.Store(new(err))
	if r.store.vault.Err() == nil && !errors.Is(err, errs.InUse) && !errors.Is(err, errGaveUp) {
		r.Shared.Report.Diagnose(event.RecordUnusable, r.Person+"/"+r.Key.Name,
			"%v; it is left as it is, and stays unusable until Reload, Restore or Reset", err)
	}
	return err
}

// install puts the stored state in place. After a failure it returns the header,
// if that much could be read.
func (r *liveRecord) install(ctx context.Context, how claiming) (*messages.Header, error) {
	defaults := r.kind.Layout.Defaults()
	if r.Queue == nil {
		r.SetRoot(defaults)
		return nil, nil
	}
	stored, err := r.fetch(ctx, how)
	if errors.Is(err, errs.NotFound) && (how != borrowing || !r.address.GetAccount()) {
		return nil, r.startNew()
	} else if err != nil {
		return nil, err
	}
	found, err := r.decode(stored)
	if err != nil {
		return found.Header, err
	}
	r.Install(found)
	r.store.reportCopies(r.Record(), r.Key, stored, found.Header)
	return found.Header, nil
}

func (r *liveRecord) decode(stored storage.Record) (commit.Stored, error) {
	root, parsed, err := r.kind.Load(stored.Data)
	if parsed == nil {
		return commit.Stored{}, err
	}
	header := parsed.Header
	if err != nil {
		return commit.Stored{Header: header}, err
	}
	if header.GetRevision() == 0 {
		root, header.DataVersion = r.kind.Layout.Defaults(), r.kind.Version // made, and never played
	}
	stale := stored.Recovered || stored.Forked || header.GetRevision() == 0 || header.GetDataVersion() < r.kind.Version
	found := commit.Stored{Root: root, Header: header, Version: stored.Version, Stale: stale, Unsynced: stored.Unsynced}
	if root.KeepsSections() && !stale && !stored.Unsynced {
		found.Pieces = parsed.Pieces(stored.Data)
	}
	return found, nil
}

// fetch reads the record, and claims it if the store is shared.
func (r *liveRecord) fetch(ctx context.Context, how claiming) (none storage.Record, err error) {
	if r.Key == (storage.Key{}) {
		return none, errs.NotFound
	}
	if !r.Owned {
		return r.store.vault.Read(ctx, r.Key)
	}
	// If it was lost, its group goes back before it is read afresh.
	if r.IsLost() {
		if err := r.Queue.Do(&commit.Job{Entry: &r.Entry, Discard: true}); err != nil {
			return none, err
		}
	}
	if errors.Is(context.Cause(ctx), errGaveUp) {
		return none, errGaveUp // so that no other server's player is ousted for nothing
	}
	r.Doubt(commit.NoDoubt)
	stored, err := r.claim(ctx, how)
	if errors.Is(err, errs.StorageFailed) && errors.Is(context.Cause(ctx), errGaveUp) {
		err = errGaveUp
	}
	return stored, err
}

// startNew installs the defaults, or what the game adopts in their place.
func (r *liveRecord) startNew() error {
	defaults := r.kind.Layout.Defaults()
	adopted, err := r.store.adopt(r.kind, r.address)
	if err != nil {
		return err
	}
	r.Install(commit.Stored{Root: defaults, Stale: true})
	if adopted != nil && r.Publish(defaults, adopted) {
		r.Changed(r.Shared.Uptime())
	}
	return nil
}

// adopt returns the game's existing data for a record that is not stored, or nil if it has none.
func (s *store) adopt(kind *Kind, at *messages.Address) (adopted *state.Root, err error) {
	if kind.Adopt == nil {
		return nil, nil
	}
	if at.GetAccount() {
		// Adopt would bring back an account that was erased.
		if erased, err := s.vault.Exists(s.ctx(), names.ErasedMark(keyOf(at))); erased || err != nil {
			return nil, err
		}
	}
	defaults := kind.Layout.Defaults()
	err = errs.Guard(errs.MigrationFailed, "Adopt", func() (err error) {
		adopted, err = live.Detached(defaults, true, func(scope *live.Scope) error { return kind.Adopt(s.ctx(), at.GetName(), scope) })
		return err
	})
	if err != nil {
		return nil, errs.New(errs.MigrationFailed, "adopting its existing data: %w", err)
	} else if adopted == defaults {
		return nil, nil
	}
	return adopted, nil
}

// unload frees the state and gives up its claim, unless some of it is unsaved.
func (r *liveRecord) unload(claimed bool) (freed bool) {
	if r.Queue == nil {
		r.SetRoot(nil)
	} else if !r.Unload() {
		return false
	}
	if claimed {
		_ = r.store.vault.Release(r.Key) // the store goes on trying, and the save is durable
	}
	return true
}
