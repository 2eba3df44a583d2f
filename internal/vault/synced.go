package vault

import (
	"context"
	"time"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Side is a side of a conflict, as its headers show it.
type Side struct {
	ID, Machine       string
	InUse, Incomplete bool
	SavedAt           time.Time
	// Newest is the head of its newest slot, or zero. It is of a run that has ended,
	// and RunEnded is set, only if the side has no other.
	Newest   record.Head
	RunEnded bool
	Records  []event.Record
	// Keys are the records in which the sides differ, also those that this one lacks.
	Keys []storage.Key
}

// IsSynced reports whether other machines may change the store's local records.
func (v *Vault) IsSynced() bool {
	_, ok := v.store.(storage.Synced)
	return ok
}

// BringsLettersBack reports whether a sync may bring back a letter that has been deleted.
func (v *Vault) BringsLettersBack() bool {
	synced, ok := v.store.(storage.Synced)
	return ok && !synced.IsServer()
}

// Displaced returns nil unless an open store is known to have been moved or removed.
func (v *Vault) Displaced() error {
	if synced, ok := v.store.(storage.Synced); ok && v.open.Load() {
		return synced.Displaced()
	}
	return nil
}

// Look takes in what others have changed, and returns the sides of any conflict.
func (v *Vault) Look(ctx context.Context) (sides []Side, err error) {
	synced, ok := v.store.(storage.Synced)
	if !ok {
		return nil, nil
	}
	found, err := ask(ctx, v, func() ([]storage.Side, error) { return synced.Look(ctx) })
	for _, side := range found {
		sides = append(sides, describeSide(side))
	}
	return sides, err
}

// LookIfOpen is Look, but does not wait for a store that is still being prepared.
func (v *Vault) LookIfOpen(ctx context.Context) ([]Side, error) {
	if !v.open.Load() {
		return nil, nil
	}
	return v.Look(ctx)
}

func describeSide(found storage.Side) Side {
	side := Side{ID: found.ID, Machine: found.Machine, InUse: found.InUse, Incomplete: found.Incomplete}
	for _, r := range found.Records {
		side.Keys = append(side.Keys, r.Key)
		head, _, _ := record.ParseHead(r.Start)
		header := head.Header
		if header == nil {
			continue
		}
		if at := time.Unix(0, header.GetSavedAt()); at.After(side.SavedAt) {
			side.SavedAt = at
		}
		about := event.Record{Kind: event.Profile, Key: header.GetName()}
		if header.GetKind() == messages.RecordKind_RECORD_KIND_SLOT {
			about = event.Record{Kind: event.Slot, Key: names.SlotID(r.Key, header.GetName())}
			isNewer := r.RunEnded == side.RunEnded && rules.NewestFirst(header, side.Newest.Header) < 0
			if side.Newest.Header == nil || isNewer || side.RunEnded && !r.RunEnded {
				side.Newest, side.RunEnded = head, r.RunEnded
			}
		}
		side.Records = append(side.Records, about)
	}
	return side
}

// Resolve ends a conflict in favour of a side.
func (v *Vault) Resolve(sideID string) error {
	synced, ok := v.store.(storage.Synced)
	if !ok {
		return errs.New(errs.NotFound, "this kind of storage has no conflicts")
	}
	return v.call(v.ctx, func() error { return synced.Resolve(v.lasting, sideID) })
}

// HasVanished reports whether a record that was stored has been removed by no delete.
func (v *Vault) HasVanished(key storage.Key) (vanished bool) {
	if synced, ok := v.store.(storage.Synced); ok {
		_ = v.WhileOpen(v.ctx, func() { vanished = synced.HasVanished(v.ctx, key) }) // a store that is shut takes no more saves
	}
	return vanished
}

// IsContested reports whether the sides of a conflict differ in a record.
func (v *Vault) IsContested(key storage.Key) (is bool) {
	if synced, ok := v.store.(storage.Synced); ok {
		_ = v.WhileOpen(v.ctx, func() { is = synced.IsContested(key) }) // a store that is shut takes no more saves
	}
	return is
}

// CatchUp says that play goes on from what reads give now.
func (v *Vault) CatchUp() {
	if synced, ok := v.store.(storage.Synced); ok {
		_ = v.WhileOpen(v.ctx, synced.CatchUp) // a store that is shut takes no more saves
	}
}

// Machine returns what tells this machine from others, or "" if the store is not synced.
func (v *Vault) Machine() (machine string) {
	if synced, ok := v.store.(storage.Synced); ok {
		_ = v.WhileOpen(v.ctx, func() { machine = synced.Machine() }) // a store that is shut takes no more saves
	}
	return machine
}
