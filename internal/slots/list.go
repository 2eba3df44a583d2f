package slots

import (
	"cmp"
	"context"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Listed is a slot as its header shows it. Its Err may come with a header, if
// that is of a version too new.
type Listed struct {
	Name string
	vault.Listed
	RunEnded bool // set by MarkEnded
}

// List returns the slots, newest first.
func (w *Writer) List(ctx context.Context) ([]Listed, error) {
	keys, err := w.Home.Vault.List(ctx, storage.Local, "")
	if err != nil {
		return nil, err
	}
	heads, err := w.Home.Vault.Heads(ctx, slices.DeleteFunc(keys, func(key storage.Key) bool {
		_, isSlot := names.SlotStem(key)
		return !isSlot
	}))
	all := make([]Listed, len(heads))
	for i, head := range heads {
		// A file that was renamed by hand goes by the name that leads to it.
		if all[i] = (Listed{Name: head.Header.GetName(), Listed: head}); rules.CheckSlot(all[i].Name) != nil || names.Slot(all[i].Name) != head.Key {
			all[i].Name, _ = names.SlotStem(head.Key)
		}
		if head.Err == nil {
			all[i].Err = w.Schema.Check(head.Header)
		}
	}
	slices.SortFunc(all, func(a, b Listed) int {
		return cmp.Or(rules.NewestFirst(a.Header, b.Header), cmp.Compare(a.Name, b.Name))
	})
	return all, err
}

// Thumbnail returns a slot's thumbnail, or nil if it has none.
func (w *Writer) Thumbnail(ctx context.Context, slot string) ([]byte, error) {
	head, err := w.Home.Vault.Head(ctx, names.Slot(slot), true)
	return slices.Clone(head.Thumbnail), explain("reading the thumbnail of", slot, err)
}

// History returns a slot's earlier versions.
func (w *Writer) History(ctx context.Context, slot string) ([]history.Version, error) {
	versions, err := w.Home.Queue.Shelf.List(ctx, names.Slot(slot))
	return versions, explain("listing the history of", slot, err)
}

// Pin pins a version in a slot's history, or unpins it.
func (w *Writer) Pin(slot, version string, pinned bool) error {
	return explain("pinning a version of", slot, w.Home.Queue.Shelf.Pin(names.Slot(slot), version, pinned))
}
