package bare

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Ledgers are the records that may hold a run's ledger: which of them does is
// a setting of the game's, and is not stored.
type Ledgers struct {
	Read func(context.Context, storage.Key) (storage.Record, error)
	// Keys are the storage's records. Only those of the Local space matter.
	Keys []storage.Key
}

// FindRun returns what the ledgers say of a slot's run, or nil. As in a game, a
// damaged ledger says nothing.
func FindRun(ctx context.Context, slot *messages.SlotHeader, in ...Ledgers) (*messages.Run, error) {
	if slot.GetRunSave() == 0 {
		return nil, nil
	}
	id, all := slot.GetPlaythrough(), &messages.Header{}
	for _, ledgers := range in {
		holders := slices.DeleteFunc(slices.Clone(ledgers.Keys), func(key storage.Key) bool {
			_, isSlot := names.SlotStem(key)
			return isSlot || key.Space != storage.Local
		})
		for _, key := range append(holders, names.Account(slot.GetProfileKey())) {
			stored, err := ledgers.Read(ctx, key)
			var head record.Head
			if err == nil {
				head, _, err = record.ParseHead(stored.Data)
			}
			if err != nil && !errors.Is(err, errs.NotFound) && !errors.Is(err, errs.Damaged) {
				return nil, fmt.Errorf("looking for the run ledger in %v: %w", key, err)
			}
			if run := head.Header.GetRuns()[id]; run != nil {
				rules.RecordRun(id, run)(all)
			}
		}
	}
	return all.GetRuns()[id], nil
}

// StandIn returns what to store of a record whose newer copy is damaged. A
// run's save takes that copy's number: without the damage beside it, it would
// be refused as an older copy.
func StandIn(ctx context.Context, data []byte, in ...Ledgers) ([]byte, error) {
	parsed, err := record.Parse(data, Limit)
	if err != nil {
		return data, nil //nolint:nilerr // what cannot be read is stored as it is
	}
	slot := parsed.Header.GetSlot()
	run, err := FindRun(ctx, slot, in...)
	if err != nil || run.GetNewestSave() <= slot.GetRunSave() || run.GetCopy() != slot.GetRunCopy() {
		return data, err
	}
	slot.RunSave = run.GetNewestSave()
	pieces, err := record.Build(parsed.Header, parsed.Thumbnail, parsed.Body, Limit)
	return slices.Concat(pieces...), err
}
