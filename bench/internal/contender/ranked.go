package contender

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/bench/internal/content"
	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/harness/probe"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Ranked is a game of random profiles with two indexes: a score, which is the
// profile's first four bytes and so new at each save, and a guild, which stays.
type Ranked struct {
	Kind    *content.Kind
	Score   *savepoint.Index[int]
	Guild   *savepoint.Index[string]
	Profile savepoint.Schema
	data    *savepoint.Part[[]byte]
	guild   *savepoint.Part[string]
}

func scoreOf(profile []byte) int {
	var first [4]byte
	copy(first[:], profile)
	return int(binary.BigEndian.Uint32(first[:]))
}

// NewRanked returns the game, with profiles of a size.
func NewRanked(size int) *Ranked {
	g := &Ranked{Kind: content.Random(size), guild: savepoint.NewPart[string]("guild")}
	g.data, g.Profile = g.Kind.Schema()[0].(*savepoint.Part[[]byte]), append(g.Kind.Schema(), g.guild)
	g.Score = savepoint.NewIndex("score", func(s *savepoint.State) (int, bool) { return g.ScoreIn(s), true })
	g.Guild = savepoint.NewIndex("guild", func(s *savepoint.State) (string, bool) { return *g.guild.Peek(s), true })
	return g
}

// ScoreIn returns a profile's score.
func (g *Ranked) ScoreIn(s *savepoint.State) int { return scoreOf(*g.data.Peek(s)) }

// FirstScore returns the score that Fill gives a player.
func (g *Ranked) FirstScore(player int) int {
	profile := g.Kind.New()
	profile.Change(content.Step{Player: player, Version: 1})
	data, _ := profile.Encode(new(codec.Writer), g.Kind.All()) // bytes are given as they are
	return scoreOf(data)
}

// Account returns a player's key.
func (*Ranked) Account(player int) string { return accountKey(player) }

// Fill gives an empty store, which is not open, the players from 0 at version 1,
// with both indexes whole. It writes what a runtime would, many to a commit, and
// leaves neighbouring players far apart.
func (g *Ranked) Fill(ctx context.Context, store storage.Store, players int) (err error) {
	const perCommit, lanes = 1000, 4
	schemas, err := probe.SchemasOf(savepoint.Config{Profile: g.Profile})
	if err != nil {
		return err
	}
	schema := schemas.Of(&messages.Header{Kind: messages.RecordKind_RECORD_KIND_PROFILE})
	now := time.Now().UnixNano()
	ids := []storage.IndexID{{Name: g.Score.Name(), Type: "int"}, {Name: g.Guild.Name(), Type: "string"}}
	writeOf := func(player int) (write storage.Write, err error) {
		guild, values := fmt.Sprint("guild-", player%5000), storage.NewIndexValues(0)
		root, err := live.Detached(schema.Layout.Defaults(), true, func(scope *live.Scope) error {
			s := probe.StateOf(scope).(*savepoint.State)
			g.Kind.Change(s, content.Step{Player: player, Version: 1})
			g.guild.Set(s, guild)
			values = values.With(ids[0], storage.IntValue(int64(g.ScoreIn(s))), true).With(ids[1], storage.IndexValue(guild), true)
			return nil
		})
		body, failed := new(state.Encoder).Encode(root, 0)
		header := &messages.Header{Name: accountKey(player), Revision: 1, CreatedAt: now, SavedAt: now}
		schema.Stamp(header, nil)
		record.SetIndexed(header, values, body)
		pieces, unbuilt := record.Build(header, nil, body, 0)
		return storage.Write{Key: names.Account(header.GetName()), Data: pieces}, errors.Join(err, failed, unbuilt)
	}

	if err := store.Open(ctx, storage.Options{}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close(ctx)) }()
	indexer := store.(storage.Indexer)
	err = indexer.Declare(ctx, 0, ids...)
	for _, id := range ids {
		_, failed := indexer.Stale(ctx, id, 0, 1)
		err = errors.Join(err, failed)
	}
	order := rand.New(rand.NewPCG(1, 1)).Perm(players)
	var commits errgroup.Group
	commits.SetLimit(lanes)
	for some := range slices.Chunk(order, perCommit) {
		commits.Go(func() (err error) {
			commit := storage.Commit{ID: 1 + rand.N(storage.AnyVersion-1), Writes: make([]storage.Write, len(some))}
			for i, player := range some {
				if commit.Writes[i], err = writeOf(player); err != nil {
					return err
				}
			}
			return store.Commit(ctx, []storage.Commit{commit})[0]
		})
	}
	err = errors.Join(err, commits.Wait())
	if scrubber, ok := store.(storage.Scrubber); ok && err == nil {
		err = scrubber.Scrub(ctx) // so that every account is in its own file, as after a long life
	}
	return err
}

// The peers that keep a score in order, beside Setup.Accounts others.
const (
	PebbleIndexed = "pebble-indexed"
	UpsertIndexed = "upsert-indexed"
)

// indexedPebble has a key for each score, which it replaces in the profile's batch.
// It remembers the last, as a server would for a player who is online.
type indexedPebble struct {
	pebbleEngine
	scores *sync.Map // *atomic.Uint32 by key
}

func scoreKey(score uint32, key []byte) []byte {
	return append(binary.BigEndian.AppendUint32(append(make([]byte, 0, 6+len(key)), "s/"...), score), key...)
}

func openIndexedPebble(ctx context.Context, setup Setup) (engine, error) {
	opened, err := openPebble(false)(ctx, setup)
	if err != nil {
		return nil, err
	}
	e := indexedPebble{opened.(pebbleEngine), new(sync.Map)}
	b, profile := e.NewBatch(), make([]byte, setup.Size)
	for player := setup.Players; player < setup.Accounts && setup.Fresh && err == nil; player++ {
		key := []byte(accountKey(player))
		err = errors.Join(b.Set(key, profile, nil), b.Set(scoreKey(rand.Uint32(), key), nil, nil))
	}
	return closeAfter(e, errors.Join(err, b.Commit(pebble.Sync), b.Close(), e.Flush()))
}

func (e indexedPebble) commit(_ context.Context, entries []entry) (err error) {
	b := e.NewBatch()
	for _, entry := range entries {
		last, known := e.scores.Load(string(entry.key))
		if !known {
			last = new(atomic.Uint32)
			e.scores.Store(string(entry.key), last)
		}
		score := uint32(scoreOf(entry.value))
		old := last.(*atomic.Uint32).Swap(score)
		err = errors.Join(err, b.Set(entry.key, entry.value, nil), b.Delete(scoreKey(old, entry.key), nil), b.Set(scoreKey(score, entry.key), nil, nil))
	}
	return errors.Join(err, b.Commit(pebble.Sync), b.Close())
}

// indexedUpsert has the score and the guild in indexed columns of the profile's row.
type indexedUpsert struct{ postgresEngine }

func openIndexedUpsert(ctx context.Context, setup Setup) (engine, error) {
	pool, err := pgxpool.New(ctx, setup.URL+"&pool_max_conns=16")
	if err != nil {
		return nil, err
	}
	if setup.Fresh {
		_, err = pool.Exec(ctx, fmt.Sprintf(`
			CREATE TABLE saves WITH (autovacuum_vacuum_scale_factor = 0.02) AS
			SELECT convert_to('player:' || to_char(n, 'FM0000000'), 'UTF8') AS key, convert_to(repeat('x', %d), 'UTF8') AS data,
				(random() * 4294967295)::bigint AS score, 'guild-' || n %% 5000 AS guild
			FROM generate_series(0, %d) n;
			ALTER TABLE saves ADD PRIMARY KEY (key);
			CREATE INDEX ON saves (score DESC, key);
			CREATE INDEX ON saves (guild, key)`, setup.Size, setup.Accounts-1))
	}
	if setup.Fresh && err == nil {
		_, err = pool.Exec(ctx, `VACUUM ANALYZE saves`)
	}
	return closeAfter(indexedUpsert{postgresEngine{pool: pool}}, err)
}

func (e indexedUpsert) commit(ctx context.Context, entries []entry) error {
	for _, entry := range entries {
		_, err := e.pool.Exec(ctx, `INSERT INTO saves VALUES ($1, $2, $3, '') ON CONFLICT (key) DO UPDATE SET data = excluded.data, score = excluded.score`,
			entry.key, entry.value, scoreOf(entry.value))
		if err != nil {
			return err
		}
	}
	return nil
}
