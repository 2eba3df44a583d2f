//go:build unix

package main

import (
	"flag"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

var (
	fleetFor  = flag.Duration("fleet.for", 0, "go on with faults for this long, two at a time in every other round")
	fleetSeed = flag.Uint64("fleet.seed", 1, "the seed of the faults and the bots")
)

const (
	fleetLease = time.Second
	fleetBots  = 24
)

var serverNames = []string{"north", "east", "west"}

// watchOwners has the database note, for each write of a profile or world,
// whether it came from the record's owner. A writer's transaction updates its lane.
const watchOwners = `
CREATE TABLE watched (by_owner boolean NOT NULL);
CREATE FUNCTION watch() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO watched SELECT EXISTS (
        SELECT FROM savepoint_claims c JOIN savepoint_lanes l USING (server)
        WHERE c.key = NEW.key AND l.xmin = pg_current_xact_id()::xid);
    RETURN NULL;
END $$;
CREATE TRIGGER watch AFTER INSERT OR UPDATE ON savepoint_records FOR EACH ROW
WHEN (split_part(NEW.key, '/', 2) IN ('accounts', 'worlds')) EXECUTE FUNCTION watch()`

// fleet is three servers on one database, each through a link of its own.
type fleet struct {
	*testing.T
	database  *pgtest.Server
	url       string
	links     [3]*pgtest.Proxy
	servers   [3]*process
	addresses directory
	totals    map[string]float64 // of the servers' metrics, as each was last seen
	faults    map[string]int
}

type fault struct {
	name   string
	inject func(f *fleet, server int) (heal func())
}

// The database comes first, so that it is healed first: the others' healing needs it.
var faults = []fault{
	{"database restarts", func(f *fleet, _ int) func() {
		must(f.T, f.database.Stop())
		return func() { must(f.T, f.database.Restart()) }
	}},
	{"kills", func(f *fleet, i int) func() { return f.end(i, syscall.SIGKILL) }},
	{"clean stops", func(f *fleet, i int) func() { return f.end(i, syscall.SIGTERM) }},
	{"freezes", func(f *fleet, i int) func() {
		must(f.T, f.servers[i].Process.Signal(syscall.SIGSTOP))
		return func() { must(f.T, f.servers[i].Process.Signal(syscall.SIGCONT)) }
	}},
	{"cut links", func(f *fleet, i int) func() {
		f.links[i].Cut()
		return f.links[i].Restore
	}},
	{"silent links", func(f *fleet, i int) func() {
		f.links[i].Silence()
		return f.links[i].Restore
	}},
	{"runs of dropped answers", func(f *fleet, i int) func() {
		before := f.links[i].Dropped()
		f.links[i].DropAnswers(10)
		return func() {
			await(f.T, "a dropped answer", func() bool { return f.links[i].Dropped() > before })
			f.links[i].Restore()
		}
	}},
}

func (f *fleet) start(i int) {
	f.servers[i] = startServer(f.T, "-name", serverNames[i], "-postgres", f.links[i].URL, "-lease", fleetLease.String())
	f.addresses.set(i, f.servers[i].address)
}

func (f *fleet) retire(i int) {
	f.addresses.set(i, "")
	for name, value := range f.servers[i].scrape() {
		f.totals[name] += value
	}
}

func (f *fleet) end(i int, signal syscall.Signal) (replace func()) {
	f.retire(i)
	must(f.T, f.servers[i].Process.Signal(signal))
	return func() {
		_ = f.servers[i].Wait() // a stop that meets another fault may lose what is unsaved, and says so
		f.start(i)
	}
}

// round brings every fault once, each for longer than the lease.
func (f *fleet) round(random *rand.Rand, atOnce int, bots *crowd) {
	for some := range slices.Chunk(random.Perm(len(faults)), atOnce) {
		slices.Sort(some)
		var heals []func()
		for i, server := range random.Perm(len(f.servers))[:len(some)] {
			f.faults[faults[some[i]].name]++
			heals = append(heals, faults[some[i]].inject(f, server))
		}
		time.Sleep(patience + fleetLease/4 + time.Duration(random.Int64N(int64(fleetLease))))
		for _, heal := range heals {
			heal()
		}
		trades := bots.tally.trades.Load()
		await(f.T, "play to go on", func() bool { return bots.tally.trades.Load() >= trades+20 })
		checkFame(f.T, f.url)
	}
}

func TestFleetLosesAndDuplicatesNothingThroughEveryFault(t *testing.T) {
	t.Logf("-fleet.seed=%d", *fleetSeed)
	f := &fleet{T: t, database: pgtest.New(t), totals: map[string]float64{}, faults: map[string]int{}}
	url := f.database.Database(t)
	f.url = url
	for i := range f.servers {
		f.links[i] = pgtest.NewProxy(t, url)
		f.start(i)
	}
	must(t, pgtest.Exec(url, watchOwners))

	bots := crowd{servers: f.addresses.list}
	stopBots := startBots(t, &bots, fleetBots, *fleetSeed)
	await(t, "play to begin", func() bool { return bots.tally.trades.Load() >= 20 })
	random, began := rand.New(rand.NewPCG(*fleetSeed, 0)), time.Now()
	for round := 0; round == 0 || time.Since(began) < *fleetFor; round++ {
		f.round(random, 1+round%2, &bots)
	}
	must(t, stopBots())

	dropped := 0
	for i, server := range f.servers {
		await(t, "a server to let go of every player", func() bool {
			figures := server.scrape()
			return figures["healthy"] == 1 && figures["profiles"] == 0
		})
		f.retire(i)
		server.stopCleanly(t)
		dropped += f.links[i].Dropped()
	}
	entries, named := checkFame(t, url)
	byOwners, byOthers := countWrites(t, url)
	config := gameConfig()
	config.Storage = postgres.New(url)
	prizes := audit(t, config, serverNames, bots.bots)

	handovers, lost := f.totals["handovers_total"], f.totals["records_lost_total"]
	t.Logf("in %v: %v; %d answers dropped", time.Since(began).Round(time.Second), f.faults, dropped)
	t.Logf("%v; %d prizes by mail", &bots.tally, prizes)
	t.Logf("%v commits, %v handovers, %v records taken from a lapsed server, %v reverted; %d writes by owners, %d by others",
		f.totals["commits_total"], handovers, lost, f.totals["records_reverted_total"], byOwners, byOthers)
	if byOthers > 0 {
		t.Error("a server wrote a record that it did not own")
	}
	if byOwners == 0 || bots.tally.bankMoves.Load() == 0 || prizes == 0 || handovers == 0 || lost == 0 || entries == 0 || named == 0 {
		t.Error("too little happened for this run to show anything")
	}
}

func countWrites(t *testing.T, url string) (byOwners, byOthers int) {
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	defer conn.Close(t.Context())
	const count = `SELECT count(*) FILTER (WHERE by_owner), count(*) FILTER (WHERE NOT by_owner) FROM watched`
	must(t, conn.QueryRow(t.Context(), count).Scan(&byOwners, &byOthers))
	return byOwners, byOthers
}
