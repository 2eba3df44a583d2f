package pages

import (
	"errors"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history/unique"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/storage"
)

const hitsPerIndex = 10

// hit is a record that a search has found.
type hit struct {
	Subject subject
	// By says what matched, and Value is that as it is stored.
	By, Value string
}

type findPage struct {
	Hits []hit
	// More lead to the indexes that have further matches.
	More []tab
	// InBackups leads to the backups of the account that has the text as its key.
	InBackups string
}

func (v *visit) find() error {
	typed := v.query.Get("q")
	text := strings.TrimSpace(typed)
	v.frame.Search = text
	var page findPage
	if typed == "" {
		return v.show("find", "Search", page)
	}
	if err := names.Check("search text", typed, names.MaxAccountKey); err != nil {
		return err
	}
	// What was pasted often has a space at its end, and a key may have one too.
	for _, key := range slices.Compact([]string{typed, text}) {
		if err := v.findByKey(&page, key); err != nil {
			return err
		}
	}
	if err := errors.Join(v.findUnique(&page, text), v.findIndexed(&page, text)); err != nil {
		return err
	}
	if v.Backups != nil {
		page.InBackups = account(text).Link("backups")
	}
	return v.show("find", "Search", page)
}

func (v *visit) findByKey(page *findPage, text string) error {
	for _, s := range []subject{account(text), world(text), {names.Slot(text), text}, {names.Local(names.Safe(text)), text}} {
		exists, err := v.Shelf.Vault.Exists(v.ctx, s.key)
		if err != nil {
			return err
		}
		by := "name"
		if s.key.Space == storage.Accounts {
			by = "key"
		}
		if exists || v.game != nil && v.game.IsOpen(s.key) {
			page.Hits = append(page.Hits, hit{Subject: s, By: by})
			continue
		}
		for _, space := range []storage.Space{storage.History, storage.Mail} {
			left, err := v.Shelf.Vault.List(v.ctx, space, s.key.Name)
			if err != nil {
				return err
			}
			if len(left) > 0 {
				page.Hits = append(page.Hits, hit{Subject: s, By: by + "; it has only history or mail"})
				break
			}
		}
	}
	return nil
}

func (v *visit) findUnique(page *findPage, text string) error {
	return v.Shelf.Vault.Reading(v.ctx, func(from storage.Reader) error {
		kinds, err := unique.Names(v.ctx, from)
		for _, kind := range kinds {
			held, err := unique.Owner(v.ctx, from, kind, text)
			if err == nil {
				page.Hits = append(page.Hits, hit{account(held.Account), kind, held.Value})
			} else if !errors.Is(err, errs.NotFound) && !errors.Is(err, errs.InvalidInput) {
				return err
			}
		}
		return err
	})
}

// findIndexed finds the numbers that equal the text, and the strings that start with it.
func (v *visit) findIndexed(page *findPage, text string) error {
	indexes, err := v.Shelf.Vault.Indexes(v.ctx)
	for _, index := range indexes {
		lowest, unfit := index.Type.Parse(text)
		if unfit != nil || !index.Whole || text == "" {
			continue
		}
		highest := lowest
		if index.Type.IsText() {
			highest += "\xff"
		}
		entries, err := v.Shelf.Vault.Find(v.ctx, storage.Query{Index: index.IndexID, Order: storage.LowestFirst, From: &lowest, To: &highest, Limit: hitsPerIndex + 1})
		if err != nil {
			return err
		}
		if len(entries) > hitsPerIndex {
			entries = entries[:hitsPerIndex]
			page.More = append(page.More, tab{Name: index.Name, Href: boardLink(index.IndexID, "order", lowestFirst, "from", text)})
		}
		for _, found := range entries {
			page.Hits = append(page.Hits, hit{account(found.Account), index.Name, index.Type.Format(found.Value)})
		}
	}
	return err
}
