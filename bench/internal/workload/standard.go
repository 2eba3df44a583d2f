package workload

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/savepoint-runtime/savepoint/bench/internal/contender"
)

const kib, mib = 1 << 10, 1 << 20

var (
	// batching peers commit several keys at once.
	batching = []string{contender.Pebble, contender.PebbleBlob, contender.Badger, contender.Bolt, contender.SQLiteBatched}
	// bulk leaves out the SQLite that differs only in how it takes single saves.
	bulk     = append(slices.Clip(batching), contender.Files)
	allPeers = append(slices.Clip(bulk), contender.SQLite)
)

func saves(name string, content Content, players, inFlight, size int, must float64, goal string) Row {
	return Row{
		Name: name, Measure: Saves, Content: content, Players: players, InFlight: inFlight, Size: size,
		Peers: allPeers, Reference: contender.Log, Must: must, Goal: goal,
	}
}

// Standard returns every row. payloads, unless empty, is a folder of save files.
func Standard(payloads string) ([]Row, error) {
	mixed, each, err := fileRows(payloads)
	if err != nil {
		return nil, err
	}
	small := saves("4k", Random, 10_000, 1000, 4*kib, 1.5, "2×")
	small.Usual = contender.JSONFile
	medium := saves("64k", Random, 4000, 1000, 64*kib, 2, "")
	medium.Targets = []Target{{Figure: Rate, Against: contender.Log, Lead: 0.75, Goal: "0.9×"}}
	play := saves("play", Play, 4000, 1000, 48*kib, 8, "12×")
	play.Reference, play.Usual = "", contender.JSONFile
	parts := saves("play-parts", Play, 4000, 1000, 48*kib, 1.5, "2×")
	parts.Reference, parts.KeyPerPart, parts.Peers = "", true, batching
	parts.Targets = []Target{{Figure: DiskWritten, Against: BestPeer, Most: 0.25}}
	crowd := saves("100k-players", Random, 100_000, 1000, 4*kib, 1, "2×")
	crowd.Targets = []Target{{Figure: ClosedRate, Against: BestPeer, Lead: 1.2, Goal: "2×"}, {Figure: PeakMemory, Against: contender.Pebble, Most: 1.5}}
	return slices.Concat([]Row{small}, mixed, []Row{
		medium,
		saves("1m", Random, 200, 50, mib, 2, "90% of the log"),
		play, parts, worldRow("world-row", batching, DiskWritten), crowd,
		{
			Name: "shutdown", Measure: Shutdown, Content: Random, Players: 10_000, InFlight: 1000, Size: 4 * kib, Peers: bulk, Reference: contender.Log,
			Must: 1.5, Goal: "2×", Targets: []Target{{Figure: SpanRestart, Against: BestPeer, Lead: 0.8, Goal: "2×"}},
		},
		{Name: "join", Measure: Join, Content: Typed, Players: 10_000, InFlight: 1000, Size: 4 * kib, Peers: bulk, Must: 0.8, Goal: "2×"},
		{Name: "join-play", Measure: JoinPlay, Content: Play, Players: 4000, InFlight: 1000, Size: 48 * kib, Peers: bulk, Usual: contender.JSONFile, Must: 2, Goal: "5×"},
		{Name: "lone", Measure: Lone, Content: Random, Players: 1, InFlight: 1, Size: 4 * kib, Peers: bulk, Reference: contender.Log, Must: 1.5, Goal: "1.1×"},
	}, each, aloneRows(), adminRows(), indexRows(), []Row{backupRow("backup", false, 19_600, 19_600)}, postgresRows(), []Row{backupRow("pg-backup", true, 20_500, 33_500)}), nil
}

// worldRow is one saver who changes a row of a large world, in either kind of store.
func worldRow(name string, peers []string, written Figure) Row {
	return Row{
		Name: name, Measure: WorldRow, Content: Rows, Players: 1_000_000, InFlight: 1, Size: 64, Peers: peers, Must: 0.7, Goal: "1.5×",
		Targets: []Target{{Figure: written, Most: 32}, {Figure: RowGrowth, Most: 2}},
	}
}

func adminRows() (rows []Row) {
	for _, prefix := range []string{"", "pg-"} {
		for _, measure := range []Measure{AdminCrowd, AdminWorld} {
			rows = append(rows, Row{
				Name: prefix + string(measure), Measure: measure, Postgres: prefix != "", Players: 1_000_000, InFlight: 1000,
				AtMost: map[Figure]float64{SlowestPage: 200, SlowestAgain: 200},
			})
		}
	}
	return rows
}

func aloneRows() []Row {
	// "About ten times" and "no slower" leave room for caches and for noise.
	const tenfold, level = 12, 1.5
	return []Row{
		{Name: "world", Measure: World, Players: 100_000, AtMost: map[Figure]float64{TickOfPlain: 2, TickOfQuiet: 2}},
		{Name: "update", Measure: Update, AtMost: map[Figure]float64{UpdateTime: 1000, UpdateAlloc: 3}},
		{Name: "idle", Measure: Idle, Content: Random, Players: 10_000, InFlight: 1000, Size: 4 * kib, AtMost: map[Figure]float64{IdleBytes: 4 * kib}},
		{
			Name: "scale-players", Measure: ScalePlayers, Content: Random, Players: 30_000, InFlight: 1000, Size: 8 * kib,
			AtMost: map[Figure]float64{HeapSlope: 2, SaveGrowth: tenfold, LoadGrowth: tenfold, CloseGrowth: tenfold, OpenGrowth: level, SlotsGrowth: level},
		},
		{Name: "scale-rows", Measure: ScaleRows, Players: 500_000, AtMost: map[Figure]float64{SaveGrowth: tenfold, LoadGrowth: tenfold}},
	}
}

// indexRows each take all their figures from one filled store, and measure their peer themselves.
func indexRows() []Row {
	onFolder := Row{
		Name: "indexes", Measure: Indexes, Content: Random, Players: 1_000_000, InFlight: 1000, Size: 256,
		AtMost:  map[Figure]float64{TopTime: 1, LookUpTime: 1, RankTime: 1, RankAfterSaves: 1, FirstAnswer: 1000, CrashAnswer: 5000, EntryBytes: 100},
		AtLeast: map[Figure]float64{RateOfPlain: 0.85},
	}
	// "At once" and "no memory" leave room for connecting, and for the runtime itself.
	shared := onFolder
	shared.Name, shared.Postgres = "pg-indexes", true
	shared.AtMost = map[Figure]float64{TopTime: 5, LookUpTime: 5, RankTime: 100, RankAfterSaves: 100, FirstAnswer: 250, CrashAnswer: 250, EntryBytes: 3}
	shared.AtLeast = map[Figure]float64{RateOfPlain: 0.6, RateOfPeer: 2}
	return []Row{onFolder, shared}
}

func postgresRows() []Row {
	load := saves("pg-saves", Random, 10_000, 1000, 4*kib, 2, "")
	load.Postgres, load.Peers, load.Reference = true, []string{contender.Upsert16, contender.Upsert64}, contender.UpsertBatched
	play := saves("pg-play", Play, 4000, 1000, 48*kib, 6, "12×")
	play.Postgres, play.Peers, play.Reference, play.Usual = true, load.Peers, "", contender.JSONB
	play.Targets = []Target{{Figure: WAL, Against: BestPeer, Most: 1.0 / 8}}
	row := worldRow("pg-world-row", []string{contender.Upsert16}, WAL)
	row.Postgres = true
	return []Row{
		load, play, row,
		{Name: "pg-handover", Measure: Handover, Postgres: true, Content: Random, Players: 1000, InFlight: 16, Size: 4 * kib, AtMost: map[Figure]float64{P99: 100}},
		{Name: "pg-dead", Measure: DeadServer, Postgres: true, Content: Random, Players: 1000, InFlight: 1000, Size: 4 * kib, Lease: 10 * time.Second, AtMost: map[Figure]float64{PastLease: 2000}},
		{Name: "pg-bank", Measure: GuildBank, Postgres: true, Content: Random, Players: 300, InFlight: 48, AtLeast: map[Figure]float64{Deposits: 500}},
	}
}

var (
	notPayload = regexp.MustCompile(`(?i)^\.|\.md$|^(readme|licen[cs]e)(\.txt)?$`)
	notPlain   = regexp.MustCompile(`[^\pL\pN.-]+`)
)

// fileRows returns a row of all the small files, if there are any, and a row for each file.
func fileRows(dir string) (mixed, each []Row, err error) {
	if dir == "" {
		return nil, nil, nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, nil, err
	}
	small := saves("files", Files, 10_000, 1000, 0, 1.3, "2×")
	for _, entry := range entries {
		if notPayload.MatchString(entry.Name()) {
			continue
		}
		info, err := os.Stat(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, nil, err
		}
		if !info.Mode().IsRegular() || info.Size() == 0 {
			continue
		}
		size := int(info.Size())
		players := min(max(200*mib/size, 4), 10_000)
		row := saves("file-"+strings.ToLower(notPlain.ReplaceAllString(entry.Name(), "-")), Files, players, min(players/4, 1000), size, 0, "")
		row.Files = []string{entry.Name()}
		if each = append(each, row); size < 32*kib {
			small.Files, small.Size = append(small.Files, entry.Name()), small.Size+size
		}
	}
	if len(each) == 0 {
		return nil, nil, fmt.Errorf("%q holds no save files: hidden, empty and Markdown files and subfolders do not count", dir)
	}
	if len(small.Files) > 0 {
		small.Size /= len(small.Files)
		mixed = []Row{small}
	}
	return mixed, each, nil
}

// Sizing is a user's own figures. Zero leaves a row's as it is.
type Sizing struct {
	Players, InFlight, Size int
	Rate                    float64
	Duration, Lease         time.Duration
}

// Sized returns the row with those figures that apply to it. Its targets hold
// only for its standard size.
func (r Row) Sized(s Sizing) Row {
	r.Duration = s.Duration
	resized := false
	set := func(field *int, value int, applies bool) {
		if applies && value > 0 && *field > 0 && *field != value {
			*field, resized = value, true
		}
	}
	set(&r.Players, s.Players, r.Measure != Lone)
	set(&r.InFlight, s.InFlight, r.Measure != Lone && r.Measure != WorldRow)
	set(&r.Size, s.Size, r.Content == Random)
	r.InFlight = min(r.InFlight, r.Players)
	if s.Rate > 0 && r.Measure == Saves {
		r.Rate, resized = s.Rate, true
	}
	if s.Lease > 0 && r.Lease > 0 {
		r.Lease = s.Lease
	}
	if resized {
		r.Must, r.Goal, r.AtMost, r.AtLeast, r.Targets = 0, "", nil, nil, nil
	}
	return r
}
