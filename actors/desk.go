package actors

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/schema"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Desk is what the admin pages need of a runtime. It reaches the storage that is nobody's.
type Desk struct{ system *System }

// DeskOf takes a *savepoint.Runtime, which this package cannot name. The root package sets it.
var DeskOf func(runtime any) Desk

// Prefix returns the namespace of the runtime's records.
func (d Desk) Prefix() string { return d.system.Settings.Namespace }

// Now returns the time by the runtime's clock.
func (d Desk) Now() time.Time { return d.system.Clock.Now() }

// Desk returns the runtime's desk.
func (s *System) Desk() Desk { return Desk{s} }

// Shelf returns the storage's history, and through that the storage.
func (d Desk) Shelf() *history.Shelf { return &d.system.machine.queue.Shelf }

// addressOf returns the address of a record that is kept in memory while it is in
// use, or nil for a slot. name is an account's or a world's.
func addressOf(key storage.Key, name string) *messages.Address {
	profile, isProfile := names.ProfileKeyOf(key)
	switch {
	case key.Space == storage.Accounts:
		return AccountAt(name)
	case key.Space == storage.Worlds:
		return WorldAt(name)
	case key == names.Settings:
		return &messages.Address{Kind: messages.RecordKind_RECORD_KIND_SETTINGS}
	case key == names.Ledger:
		return &messages.Address{Kind: messages.RecordKind_RECORD_KIND_LEDGER}
	case isProfile:
		return &messages.Address{Kind: messages.RecordKind_RECORD_KIND_PROFILE, Name: profile}
	}
	return nil
}

// Types returns the game's types for a record.
func (d Desk) Types(key storage.Key) *schema.Schema {
	if at := addressOf(key, ""); at != nil {
		return &d.system.kinds.of(at.GetKind()).Schema
	}
	return &d.system.Game.plan.Schema
}

// IsOpen reports whether a record is loaded here.
func (d Desk) IsOpen(key storage.Key) bool {
	r := d.system.machine.find(key)
	return r != nil && r.Root() != nil
}

// State returns a record as it is now if it is loaded here, and otherwise nil.
func (d Desk) State(ctx context.Context, key storage.Key) *state.Root {
	r := d.system.machine.find(key)
	if r == nil {
		return nil
	}
	d.system.captureForView(ctx, r)
	return r.Root()
}

// LastSave returns a loaded record's last save and its version, without a read of
// the storage. It returns nil if that is not at hand.
func (d Desk) LastSave(key storage.Key) (*record.Record, storage.Version) {
	r := d.system.machine.find(key)
	if r == nil {
		return nil, storage.Absent
	}
	last := r.LastSave()
	// After a migration, the state is not what is stored until it has been saved.
	if last.Root == nil || last.Header == nil || last.Header.GetDataVersion() != r.kind.Version {
		return nil, storage.Absent
	}
	body, err := last.Encoder.Encode(last.Root, r.kind.Limit)
	if err != nil {
		return nil, storage.Absent
	}
	return &record.Record{Header: last.Header, Body: body}, last.Version
}

// Save brings what is stored of a record up to date, if it is loaded here. It
// waits only a moment, since the caller then shows whatever is stored.
func (d Desk) Save(ctx context.Context, key storage.Key) {
	if r := d.system.machine.find(key); r != nil && d.system.Err() == nil {
		if saved := r.saveIfChanged(event.Timer, false); saved != nil {
			ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
			defer cancel()
			_ = saved.Wait(ctx) // Health tells of a failure
		}
	}
}

// Open returns the names of at most count accounts or worlds that are loaded here.
func (d Desk) Open(space storage.Space, count int) (open []string) {
	for _, holder := range d.system.machine.records.All() {
		if holder.Key.Space == space && holder.Root() != nil && len(open) < count {
			open = append(open, holder.Name)
		}
	}
	return open
}

// LetterKinds returns the names of the kinds of mail, sorted.
func (d Desk) LetterKinds() []string { return slices.Sorted(maps.Keys(d.system.kinds.Profile.Mail)) }

// letter returns the kind of mail whose contents are at a path, and a blank letter of it.
func (d Desk) letter(path state.Path) (*Letters, record.Body, error) {
	if len(path) == 1 {
		if kind := d.system.LettersCalled(codec.UnmarkKey(path[0])); kind != nil {
			blank, err := new(state.Encoder).Encode(kind.Layout.Defaults(), kind.Limit)
			return kind, blank, err
		}
	}
	return nil, record.Body{}, errs.New(errs.InvalidInput, "Config.Mail has no kind of letter %.80s", path)
}

// BlankLetter returns the types of the letter whose contents are at a path, and a blank one.
func (d Desk) BlankLetter(path state.Path) (*state.Layout, record.Body, error) {
	kind, blank, err := d.letter(path)
	if err != nil {
		return nil, blank, err
	}
	return kind.Layout, blank, nil
}
