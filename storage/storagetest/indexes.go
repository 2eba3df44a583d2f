package storagetest

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

var (
	scores = storage.IndexID{Name: "score", Type: "int"}
	guilds = storage.IndexID{Name: "guild", Type: "string"}
)

// indexed is a subject that keeps indexes.
type indexed struct {
	*subject
	storage.Indexer
}

func withIndexes(s *subject) indexed { return indexed{s, optional[storage.Indexer](s)} }

func score(version, n int64) storage.IndexValues {
	return storage.NewIndexValues(version).With(scores, storage.IntValue(n), true)
}

// profile returns the write of an account's record, as a runtime makes it.
func (s indexed) profile(account string, values storage.IndexValues) storage.Write {
	header, body := &messages.Header{Name: account}, record.Raw("part", []byte(account))
	record.SetIndexed(header, values, body)
	pieces, err := record.Build(header, nil, body, 0)
	s.must("building a record", err)
	return put(names.Account(account), storage.AnyVersion, string(bytes.Join(pieces, nil)))
}

func (s indexed) declare(version int64, indexes ...storage.IndexID) {
	s.Helper()
	s.must("Declare", s.Declare(s.Context(), version, indexes...))
}

func (s indexed) wantStale(index storage.IndexID, version int64, accounts ...string) {
	s.Helper()
	keys, err := s.Stale(s.Context(), index, version, 100)
	s.must("Stale", err)
	isRight := len(keys) == len(accounts)
	for _, account := range accounts {
		isRight = isRight && slices.Contains(keys, names.Account(account))
	}
	if !isRight {
		s.Errorf("the stale accounts are %v, want %q", keys, accounts)
	}
}

func (s indexed) mend(account string, version storage.Version, values storage.IndexValues) {
	s.Helper()
	s.must("Mend", s.Mend(s.Context(), []storage.Mend{{Key: names.Account(account), Version: version, Account: account, Values: values}}))
}

func (s indexed) wantScores(want string) {
	s.Helper()
	entries, err := s.Find(s.Context(), storage.Query{Index: scores, Limit: 100})
	s.must("Find", err)
	var got []string
	for _, entry := range entries {
		got = append(got, entry.Account+"="+scores.Type.Format(entry.Value))
	}
	if strings.Join(got, " ") != want {
		s.Errorf("the index has %q, want %q", got, want)
	}
}

func (s indexed) wantBusy() {
	s.Helper()
	_, err := s.Find(s.Context(), storage.Query{Index: scores, Limit: 1})
	s.wantError("Find", err, storage.ErrBusy)
	_, _, err = s.Rank(s.Context(), scores, names.Account("ann"))
	s.wantError("Rank", err, storage.ErrBusy)
}

func indexFollowsTheCommitsThatLand(subject *subject) {
	s := withIndexes(subject)
	s.declare(0, scores)
	s.wantStale(scores, 0)
	s.commit(s.profile("ann", score(0, 1)), s.profile("bob", score(0, 2)), s.profile("cy", score(0, 3)), s.profile("di", score(0, 4)))
	s.commit(s.profile("ann", score(0, 5)), remove(names.Account("cy"), storage.AnyVersion))
	s.commit(s.profile("di", storage.NewIndexValues(0).With(scores, "", false)))
	refused := s.profile("bob", score(0, 9))
	refused.Base = storage.Absent
	s.wantRefused(s.try(newCommit(refused, s.profile("eve", score(0, 9)))), storage.ErrConflict, refused.Key)
	kept := s.profile("ann", score(0, 9))
	kept.Key.Space, kept.Key.Item = storage.History, "timed-1"
	s.commit(kept)
	s.lasting(func() {
		s.wantScores("ann=5 bob=2")
		s.wantStale(scores, 0)
		_, _, err := s.Rank(s.Context(), scores, names.Account("di"))
		s.wantError("Rank of an account with no value", err, storage.ErrNotFound)
	})
	s.reopen(storage.Options{ReadOnly: true})
	s.wantScores("ann=5 bob=2")
	s.reopen(storage.Options{Namespace: "other"})
	s.wantBusy()
}

func indexIsBuiltByMending(subject *subject) {
	s := withIndexes(subject)
	first := s.commit(s.profile("ann", nil), s.profile("bob", nil), s.profile("cy", nil), s.profile("di", nil))
	s.wantBusy()
	s.declare(0, scores)
	s.wantStale(scores, 0, "ann", "bob", "cy", "di")
	s.mend("ann", first, score(0, 1))
	s.lasting(func() {
		s.wantStale(scores, 0, "bob", "cy", "di")
		s.wantBusy()
	})
	// These come between a build's read and its Mend.
	s.commit(s.profile("bob", score(0, 7)), remove(names.Account("cy"), storage.AnyVersion))
	second := s.commit(s.profile("di", nil))
	for _, account := range []string{"bob", "cy", "di"} {
		s.mend(account, first, score(0, 2))
	}
	s.wantStale(scores, 0, "di")
	s.mend("di", second, score(0, 3))
	s.wantStale(scores, 0)
	s.lasting(func() {
		s.wantScores("bob=7 di=3 ann=1")
		mended := map[string]storage.Version{}
		for mend, err := range s.Mended(s.Context(), scores) {
			s.must("Mended", err)
			if value, _ := mend.Values.Of(scores); value != nil && mend.Key == names.Account(mend.Account) {
				mended[mend.Account] = mend.Version
			}
		}
		if len(mended) != 2 || mended["ann"] != first || mended["di"] != second {
			s.Errorf("Mended gave %x", mended)
		}
	})
}

func anIndexThatWasDroppedTakesNoValueFromTheRecords(subject *subject) {
	s := withIndexes(subject)
	s.declare(0, scores)
	s.commit(s.profile("ann", score(0, 1)))
	s.must("Drop", s.Drop(s.Context(), scores))
	s.reopen(storage.Options{})
	s.declare(0, scores)
	s.wantStale(scores, 0, "ann")
}

func carriedValuesReplaceThoseOfTheRecords(subject *subject) {
	s := withIndexes(subject)
	s.declare(0, scores)
	s.wantStale(scores, 0)
	s.commit(s.profile("ann", score(0, 1)))
	s.must("Mend", s.Mend(s.Context(), []storage.Mend{{Key: names.Account("ann"), Account: "ann", Values: score(0, 100), Carried: true}}))
	s.lasting(func() {
		s.wantStale(scores, 0)
		s.wantScores("ann=100")
	})
}

func entriesGoStaleAndKeepTheirValues(subject *subject) {
	s := withIndexes(subject)
	s.declare(1, scores)
	s.wantStale(scores, 1)
	first := s.commit(s.profile("ann", score(1, 1)), s.profile("bob", score(1, 2)))
	second := s.commit(s.profile("ann", nil))
	s.lasting(func() {
		s.wantStale(scores, 1, "ann")
		s.wantScores("bob=2 ann=1")
	})
	s.mend("ann", second, score(1, 3))
	s.declare(2, scores)
	s.wantStale(scores, 2, "ann", "bob")
	s.wantScores("ann=3 bob=2")
	s.mend("bob", first, score(2, 4))
	s.commit(s.profile("ann", score(1, 5))) // by a server that has yet to be updated
	s.wantStale(scores, 2, "ann")
	s.wantScores("ann=5 bob=4")

	s.declare(2, guilds)
	s.must("Drop", s.Drop(s.Context(), scores))
	s.lasting(func() {
		s.wantBusy()
		if all, err := s.Indexes(s.Context()); err != nil || !slices.Equal(all, []storage.Index{{IndexID: guilds, Version: 2}}) {
			s.Errorf("Indexes gave %v, %v", all, err)
		}
	})
}

func skippedEntriesWaitForTheNextOpen(subject *subject) {
	s := withIndexes(subject)
	s.declare(1, scores)
	first := s.commit(s.profile("ann", score(1, 1)), s.profile("bob", nil), s.profile("cy", score(1, 3)))
	s.declare(2, scores)
	s.commit(s.profile("cy", score(2, 4))) // between a build's read and its Mend
	skip := func(account string) {
		none := storage.NewIndexValues(2).With(scores, "", false)
		s.must("Mend", s.Mend(s.Context(), []storage.Mend{{Key: names.Account(account), Version: first, Values: none, Skip: true}}))
	}
	for _, account := range []string{"ann", "bob", "cy"} {
		skip(account)
	}
	s.declare(2, scores)
	s.wantStale(scores, 2)
	s.wantScores("cy=4 ann=1")

	s.reopen(storage.Options{})
	s.declare(2, scores)
	s.wantStale(scores, 2, "ann", "bob")
	skip("ann")
	skip("bob")
	s.commit(s.profile("bob", nil))
	s.wantStale(scores, 2, "bob")
}

func anIndexFollowsAVersionThatFalls(subject *subject) {
	s := withIndexes(subject)
	s.declare(2, scores)
	s.wantStale(scores, 2)
	first := s.commit(s.profile("ann", score(2, 100)), s.profile("bob", score(1, 2)))
	s.reopen(storage.Options{})
	s.declare(1, scores)
	s.wantStale(scores, 1, "ann", "bob")
	s.mend("ann", first, score(1, 1))
	s.mend("bob", first, score(1, 2))
	s.wantStale(scores, 1)
	s.wantScores("bob=2 ann=1")
}

func indexesOrderAsAModelDoes(subject *subject) {
	s := withIndexes(subject)
	s.declare(0, scores, guilds)
	s.wantStale(scores, 0)
	s.wantStale(guilds, 0)
	long := strings.Repeat("x", storage.MaxIndexValue-1)
	choices := map[storage.IndexID][]storage.IndexValue{
		scores: {storage.IntValue(math.MinInt64), storage.IntValue(-1), storage.IntValue(0), storage.IntValue(256), storage.IntValue(math.MaxInt64)},
		guilds: {"", "\x00", "B", "a", "a\x00", "é", "\xff", "the same start 1", "the same start 2", storage.IndexValue(long + "a"), storage.IndexValue(long + "b")},
	}
	accounts := []string{"Zed", "a\x00b", "é", strings.Repeat("𝄞", 1023) + "a", strings.Repeat("𝄞", 1023) + "b"}
	for i := range 40 {
		accounts = append(accounts, fmt.Sprint("p", i))
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(index storage.IndexID) *storage.IndexValue {
		return &choices[index][random.IntN(len(choices[index]))]
	}
	var model map[storage.IndexID][]storage.IndexEntry
	for range 2 {
		var writes []storage.Write
		model = map[storage.IndexID][]storage.IndexEntry{}
		for _, account := range accounts {
			values := storage.NewIndexValues(0)
			for _, index := range []storage.IndexID{scores, guilds} {
				value, has := *pick(index), random.IntN(8) > 0
				if values = values.With(index, value, has); has {
					model[index] = append(model[index], storage.IndexEntry{Account: account, Value: value})
				}
			}
			writes = append(writes, s.profile(account, values))
		}
		s.commit(writes...)
	}
	s.lasting(func() {
		for _, index := range []storage.IndexID{scores, guilds} {
			for i, want := range answer(model[index], storage.Query{Limit: len(accounts)}) {
				if rank, got, err := s.Rank(s.Context(), index, names.Account(want.Account)); err != nil || rank != i+1 || got != want {
					s.Fatalf("the rank of %.20q is %d with %.20q, %v; want %d", want, rank, got, err, i+1)
				}
			}
			for i := range 96 {
				query := storage.Query{Index: index, Order: storage.Order(i % 3), Limit: 1 + random.IntN(30)}
				if i&4 != 0 {
					query.From = pick(index)
				}
				if i&8 != 0 {
					query.To = pick(index)
				}
				if i&16 != 0 {
					query.After = &storage.IndexEntry{Account: accounts[random.IntN(len(accounts))], Value: *pick(index)}
				}
				got, err := s.Find(s.Context(), query)
				if want := answer(model[index], query); err != nil || !slices.Equal(got, want) {
					s.Fatalf("query %d of %v gave %.20q, %v; want %.20q", i, index, got, err, want)
				}
			}
		}
	})
}

// answer is what Find must give.
func answer(entries []storage.IndexEntry, q storage.Query) []storage.IndexEntry {
	compare := func(a, b storage.IndexEntry) int {
		byValue, byAccount := cmp.Compare(a.Value, b.Value), cmp.Compare(storage.AccountOrder(a.Account), storage.AccountOrder(b.Account))
		switch q.Order {
		case storage.HighestFirst:
			return cmp.Or(-byValue, byAccount)
		case storage.Upward:
			return cmp.Or(byValue, -byAccount)
		}
		return cmp.Or(byValue, byAccount)
	}
	entries = slices.DeleteFunc(slices.Clone(entries), func(e storage.IndexEntry) bool {
		return q.From != nil && e.Value < *q.From || q.To != nil && e.Value > *q.To || q.After != nil && compare(e, *q.After) <= 0
	})
	slices.SortFunc(entries, compare)
	return entries[:min(len(entries), q.Limit)]
}
