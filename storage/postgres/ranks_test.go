package postgres_test

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Two servers write and survey at once. Values drift upwards, so that milestones are laid again and again.
func TestRanksStayExactWhileMilestonesAreLaid(t *testing.T) {
	t.Parallel()
	url, index := pgtest.Database(t), storage.IndexID{Name: "guild", Type: "string"}
	servers := []*server{start(t, url), start(t, url)}
	must(t, pgtest.Exec(url, `CREATE OR REPLACE FUNCTION savepoint_stride() RETURNS bigint LANGUAGE sql IMMUTABLE AS 'SELECT 4::bigint'`))
	must(t, servers[0].Declare(t.Context(), 0, index))
	survey := func(s *server) {
		if _, err := s.Stale(t.Context(), index, 0, 1); err != nil {
			t.Error(err)
		}
	}
	write := func(s *server, account string, dice *rand.Rand, round int) {
		value := storage.IndexValue([]byte{byte(round + dice.IntN(3))}[:min(dice.IntN(8), 1)]) // some are empty, and many equal
		header, body := &messages.Header{Name: account}, record.Raw("part", nil)
		record.SetIndexed(header, storage.NewIndexValues(0).With(index, value, dice.IntN(10) > 0), body)
		pieces, _ := record.Build(header, nil, body, 0)
		if err := s.try(commitOf(storage.Write{Key: names.Account(account), Base: storage.AnyVersion, Data: pieces, Delete: dice.IntN(10) == 0})); err != nil {
			t.Error(err)
		}
	}
	survey(servers[0])
	for round := range 12 {
		var work sync.WaitGroup
		for i, s := range servers {
			work.Go(func() {
				dice := rand.New(rand.NewPCG(uint64(round), uint64(i)))
				for range 25 {
					write(s, fmt.Sprint(dice.IntN(30), "-", i), dice, round)
				}
			})
			work.Go(func() {
				for range 4 {
					survey(s)
				}
			})
		}
		work.Wait()
		entries, err := servers[0].Find(t.Context(), storage.Query{Index: index, Limit: 100})
		must(t, err)
		for place, entry := range entries {
			if rank, _, err := servers[1].Rank(t.Context(), index, names.Account(entry.Account)); err != nil || rank != place+1 {
				t.Fatalf("in round %d, %q has the rank %d (%v), and is number %d of the top", round, entry.Account, rank, err, place+1)
			}
		}
	}
	must(t, pgtest.Exec(url, `DO $$ BEGIN
		ASSERT (SELECT count(*) > 4 AND min(id) > count(*) FROM savepoint_milestones), 'the milestones were not laid anew';
	END $$`))
}

func TestIndexesNeedOnlyRightsToTheTables(t *testing.T) {
	t.Parallel()
	url, role := pgtest.Database(t), fmt.Sprint("game", rand.Uint32())
	start(t, url)
	must(t, pgtest.Exec(url, fmt.Sprintf(`CREATE ROLE %[1]s LOGIN; GRANT ALL ON ALL TABLES IN SCHEMA public TO %[1]s`, role)))
	must(t, start(t, url+"&user="+role).Declare(t.Context(), 0, storage.IndexID{Name: "guild", Type: "string"}))
	must(t, pgtest.Exec(url+"&user="+role, `CALL savepoint_survey(1)`))
}

func TestAnOwnersRepeatedValueIsInEveryIndexThatIsDeclared(t *testing.T) {
	t.Parallel()
	s, index, key := start(t, pgtest.Database(t)), storage.IndexID{Name: "guild", Type: "string"}, names.Account("ann")
	version := s.own(key).Version
	saveAndFind := func(guild string) {
		t.Helper()
		header, body := &messages.Header{Name: "ann"}, record.Raw("part", nil)
		record.SetIndexed(header, storage.NewIndexValues(0).With(index, storage.IndexValue(guild), true), body)
		pieces, _ := record.Build(header, nil, body, 0)
		version = s.save(storage.Write{Key: key, Base: version, Data: pieces, Owned: true})
		_, err := s.Stale(t.Context(), index, 0, 10)
		must(t, err)
		entries, err := s.Find(t.Context(), storage.Query{Index: index, Limit: 10})
		if err != nil || len(entries) != 1 || string(entries[0].Value) != guild {
			t.Fatalf("after a save with %q the index has %v (%v)", guild, entries, err)
		}
	}
	must(t, s.Declare(t.Context(), 0, index))
	for _, guild := range []string{"owls", "owls", "bats", "bats", "", "", "owls"} {
		saveAndFind(guild)
	}
	must(t, s.Drop(t.Context(), index))
	must(t, s.Declare(t.Context(), 0, index))
	saveAndFind("owls")
}
