package pages

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history/unique"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/storage"
)

const (
	placesPerPage = 50
	placesAbove   = 10 // an account that the page is round
	lowestFirst   = "lowest"
)

func boardLink(index storage.IndexID, pairs ...string) string {
	return link("board", append(pairs, "index", index.Name, "type", string(index.Type))...)
}

// place is a line of a leaderboard. Rank is 0 where it is not known.
type place struct {
	Rank    int
	Subject subject
	Value   string
	// Known are the account's unique values, such as its display name.
	Known  map[string]string
	Marked bool
}

type boardPage struct {
	Indexes []tab
	// Index is nil if there is none.
	Index       *storage.Index
	From, To    string
	Lowest      bool
	Places      []place
	Err         error
	First, Next string
}

func (v *visit) board() error {
	all, err := v.Shelf.Vault.Indexes(v.ctx)
	if err != nil {
		return err
	} else if len(all) == 0 {
		return v.show("board", "Leaderboards", boardPage{})
	}
	wanted := storage.IndexID{Name: v.query.Get("index"), Type: storage.IndexType(v.query.Get("type"))}
	at := slices.IndexFunc(all, func(index storage.Index) bool { return wanted.Name == "" || index.IndexID == wanted })
	if at < 0 {
		return errs.New(errs.NotFound, "there is no such index")
	}
	page := boardPage{Index: &all[at], From: v.query.Get("from"), To: v.query.Get("to"), Lowest: v.query.Get("order") == lowestFirst}
	for i, index := range all {
		page.Indexes = append(page.Indexes, tab{index.Name, boardLink(index.IndexID), i == at})
	}
	status := http.StatusOK
	if page.Index.Whole {
		if page.Err = v.fillBoard(&page); page.Err != nil {
			status, _ = troubleOf(page.Err)
		}
	}
	return v.showWith(status, "board", "Leaderboards", page)
}

func (v *visit) fillBoard(page *boardPage) error {
	index := page.Index.IndexID
	query, rank, err := v.boardQuery(page)
	if err != nil {
		return err
	}
	entries, err := v.Shelf.Vault.Find(v.ctx, query)
	if err != nil {
		return err
	}
	more := len(entries) > placesPerPage
	entries = entries[:min(len(entries), placesPerPage)]
	for i, found := range entries {
		line := place{Subject: account(found.Account), Value: index.Type.Format(found.Value), Marked: found.Account == v.query.Get("around")}
		line.Known, _ = unique.Of(v.ctx, v.Shelf.Vault, line.Subject.key) // the key alone will do
		if rank > 0 {
			line.Rank = rank + i
		}
		page.Places = append(page.Places, line)
	}
	kept := []string{"from", page.From, "to", page.To, "order", v.query.Get("order")}
	if query.After != nil {
		page.First = boardLink(index, kept...)
	}
	if more {
		last := page.Places[placesPerPage-1]
		page.Next = boardLink(index, append(kept, "after", last.Subject.Name, "value", last.Value, "rank", strconv.Itoa(last.Rank))...)
	}
	return nil
}

// boardQuery returns the query of a page, and the rank of its first line or 0.
func (v *visit) boardQuery(page *boardPage) (query storage.Query, rank int, err error) {
	query = storage.Query{Index: page.Index.IndexID, Limit: placesPerPage + 1}
	bound := func(text string) *storage.IndexValue {
		if text == "" || err != nil {
			return nil
		}
		var value storage.IndexValue
		value, err = page.Index.Type.Parse(text)
		return &value
	}
	query.From, query.To = bound(page.From), bound(page.To)
	if page.Lowest {
		query.Order = storage.LowestFirst
	} else if query.To == nil {
		rank = 1
	}
	switch {
	case err != nil:
	case v.query.Has("around"):
		query.After, rank, err = v.above(query.Index, v.query.Get("around"))
	case v.query.Has("after"):
		query.After = &storage.IndexEntry{Account: v.query.Get("after")}
		query.After.Value, err = page.Index.Type.Parse(v.query.Get("value"))
		// Counting the places above would take longer the further down the page is.
		if rank, _ = strconv.Atoi(v.query.Get("rank")); rank > 0 {
			rank++
		}
	}
	return query, rank, err
}

// above returns the entry that a page round an account follows, or nil for the top.
func (v *visit) above(index storage.IndexID, key string) (after *storage.IndexEntry, first int, err error) {
	first, own, err := v.Shelf.Vault.Rank(v.ctx, index, names.Account(key))
	if err != nil {
		return nil, 0, err
	}
	higher, err := v.Shelf.Vault.Find(v.ctx, storage.Query{Index: index, Order: storage.Upward, After: &own, Limit: placesAbove + 1})
	if len(higher) <= placesAbove {
		return nil, 1, err
	}
	return &higher[placesAbove], first - placesAbove, nil
}
