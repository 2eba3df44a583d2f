// Package contender puts Savepoint and its peers behind one interface.
package contender

import (
	"context"
	"fmt"
	"strings"

	"github.com/savepoint-runtime/savepoint/bench/internal/content"
)

// Contender keeps players' profiles, as a game server would use it. Calls for
// one player never overlap.
type Contender interface {
	// Join loads a profile, or begins an empty one.
	Join(ctx context.Context, player int) error
	// Touch decodes whatever Join has left for its first use.
	Touch(player int) error
	// Change changes a profile in memory.
	Change(content.Step) error
	// Save returns once a player's changes are durable.
	Save(ctx context.Context, player int) error
	// SaveAll returns once every change is durable, by the fastest way there is.
	SaveAll(ctx context.Context) error
	// Fill is SaveAll where no clock runs, so it may put off its syncs to the end.
	Fill(ctx context.Context) error
	// Check compares a profile with what the steps up to last must have made.
	Check(last content.Step) error
	Close(ctx context.Context) error
}

// Setup is what a contender is opened for.
type Setup struct {
	// Dir is an empty folder or one that it has written. URL, unless empty, is
	// a PostgreSQL database to use in its place.
	Dir, URL          string
	Kind              *content.Kind
	Players, InFlight int
	// Accounts is how many there are besides, for a peer with an index.
	Accounts int
	// Size is about how many bytes a profile has, encoded.
	Size int
	// Compress has a peer compress as Savepoint does.
	Compress bool
	// KeyPerPart has a peer store parts apart, and write only those that changed.
	KeyPerPart bool
	// World says that the players are the rows of one world.
	World bool
	// Fresh says that nothing has been stored yet.
	Fresh bool
}

// The names that workloads refer to.
const (
	Savepoint     = "savepoint"
	Log           = "log"
	Pebble        = "pebble"
	PebbleBlob    = "pebble-blob"
	Badger        = "badger"
	Bolt          = "bbolt"
	SQLite        = "sqlite"
	SQLiteBatched = "sqlite-batched"
	Files         = "files"
	JSONFile      = "json-file"
	Upsert16      = "upsert-16"
	Upsert64      = "upsert-64"
	UpsertBatched = "upsert-batched"
	JSONB         = "jsonb"

	// Raw, after a peer's name, turns its compression off.
	Raw = "-raw"
)

// An engine with several lanes builds one batch while it syncs another.
var engines = map[string]tuning{
	Log:           {open: openLog, lanes: logLanes, batch: 256},
	Pebble:        {open: openPebble(false), lanes: 4, batch: 256},
	PebbleBlob:    {open: openPebble(true), lanes: 4, batch: 256},
	Badger:        {open: openBadger, lanes: 2, batch: 512},
	Bolt:          {open: openBolt, lanes: 1, batch: 1000},
	SQLite:        {open: openSQLite, lanes: 1, batch: 1},
	SQLiteBatched: {open: openSQLite, lanes: 1, batch: 1000},
	Files:         {open: openFiles, lanes: 128, batch: 1, neverBatch: true},
	JSONFile:      {open: openFiles, lanes: 128, batch: 1, neverBatch: true, json: true},
	PebbleIndexed: {open: openIndexedPebble, lanes: 4, batch: 256},
	UpsertIndexed: {open: openIndexedUpsert, lanes: 16, batch: 1},
	Upsert16:      {open: openPostgres(16, "bytea"), lanes: 16, batch: 1},
	Upsert64:      {open: openPostgres(64, "bytea"), lanes: 64, batch: 1},
	UpsertBatched: {open: openPostgres(4, "bytea"), lanes: 4, batch: 256},
	JSONB:         {open: openPostgres(16, "jsonb"), lanes: 16, batch: 1, json: true},
}

// Open opens a contender by name.
func Open(ctx context.Context, name string, setup Setup) (Contender, error) {
	if name == Savepoint && setup.World {
		return openWorld(ctx, setup)
	}
	if name == Savepoint {
		return OpenRuntime(ctx, setup, setup.Config())
	}
	base, raw := strings.CutSuffix(name, Raw)
	tuned, ok := engines[base]
	if !ok {
		return nil, fmt.Errorf("there is no contender %q", name)
	}
	setup.Compress = setup.Compress && !raw && !tuned.json
	return openPeer(ctx, tuned, setup)
}

func accountKey(player int) string { return fmt.Sprintf("player:%07d", player) }
