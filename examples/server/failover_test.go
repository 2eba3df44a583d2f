//go:build unix

package main

import (
	"flag"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

var fleetFailovers = flag.Int("fleet.failovers", 0,
	"bring each kind of failover this many times, directly and through PgBouncer, and want everybody back within two leases")

const failoverLease = 2 * time.Second

// setback is a way for a database to go back in time. prepare comes while all is
// well, and strike a moment later.
type setback struct {
	name    string
	loses   bool // acknowledged saves
	prepare func(t *testing.T, database *pgtest.Pair) (strike func(), mend func())
}

var setbacks = []setback{
	{"lagging", true, func(_ *testing.T, database *pgtest.Pair) (func(), func()) {
		database.Lag()
		return database.Failover, database.Rebuild
	}},
	{"synchronous", false, func(_ *testing.T, database *pgtest.Pair) (func(), func()) {
		database.Synchronise()
		return database.Failover, database.Rebuild
	}},
	{"restore", true, func(t *testing.T, database *pgtest.Pair) (func(), func()) {
		dump, err := database.Primary().Dump(database.URL)
		must(t, err)
		return func() { must(t, pgtest.Restore(database.URL, dump)) }, func() {}
	}},
}

func TestFleetLosesAndDuplicatesNothingThroughFailovers(t *testing.T) {
	for i, kind := range setbacks {
		for _, route := range []string{"direct", "pooled"} {
			if *fleetFailovers == 0 && (route == "pooled") != (i%2 == 1) {
				continue // the short run brings each kind once
			}
			t.Run(kind.name+"/"+route, func(t *testing.T) { playThrough(t, kind, route == "pooled") })
		}
	}
}

func playThrough(t *testing.T, kind setback, pooled bool) {
	database := pgtest.NewPair(t)
	url := database.URL
	if pooled {
		url = pgtest.Pooled(t, url)
	} else if kind.name == "synchronous" {
		url = database.BothHosts
	}
	var servers []*process
	var addresses []string
	for _, name := range serverNames {
		server := startServer(t, "-name", name, "-postgres", url, "-lease", failoverLease.String())
		servers, addresses = append(servers, server), append(addresses, server.address)
	}
	must(t, pgtest.Exec(database.URL, watchOwners))
	bots := crowd{servers: func() []string { return addresses }, forgiving: kind.loses}
	stopBots := startBots(t, &bots, fleetBots, *fleetSeed)
	playOn := func() {
		trades := bots.tally.trades.Load()
		await(t, "play to go on", func() bool { return bots.tally.trades.Load() >= trades+10 || t.Failed() })
	}
	wantOnlyOwnersWrote := func() {
		if byOwners, byOthers := countWrites(t, database.URL); byOwners == 0 || byOthers > 0 {
			t.Errorf("%d writes by owners, and %d by others", byOwners, byOthers)
		}
	}

	rounds, slowest := max(1, *fleetFailovers), time.Duration(0)
	for round := range rounds {
		playOn()
		strike, mend := kind.prepare(t, database)
		playOn()
		wantOnlyOwnersWrote()
		strike()
		slowest = max(slowest, joinEverybody(t, addresses))
		checkFame(t, database.URL)
		if round < rounds-1 {
			mend()
		}
	}
	playOn()
	must(t, stopBots())

	var reverted, lost float64
	for _, server := range servers {
		var figures map[string]float64
		await(t, "a server to let go of every player", func() bool {
			figures = server.scrape()
			return figures["healthy"] == 1 && figures["profiles"] == 0
		})
		reverted, lost = reverted+figures["records_reverted_total"], lost+figures["records_lost_total"]
		server.stopCleanly(t)
	}
	wantOnlyOwnersWrote()
	config := gameConfig()
	config.Storage = postgres.New(database.URL, postgres.WithLease(failoverLease))
	prizes := audit(t, config, serverNames, bots.bots)
	t.Logf("%d times; everybody had joined within %v, with a lease of %v; %v records reverted, %v lost; %v; %d prizes by mail",
		rounds, slowest.Round(time.Millisecond), failoverLease, reverted, lost, &bots.tally, prizes)
	if kind.loses && reverted == 0 {
		t.Error("nothing went back, so this run shows nothing")
	}
	if *fleetFailovers > 0 && slowest > 2*failoverLease {
		t.Error("somebody could not join within two leases")
	}
}

// joinEverybody returns how long it takes until each bot's account has joined some server.
func joinEverybody(t *testing.T, addresses []string) time.Duration {
	began := time.Now()
	var joining sync.WaitGroup
	for i := range fleetBots {
		joining.Go(func() {
			for !joinOnce(addresses[rand.IntN(len(addresses))], botAccount(i)) {
				if time.Sleep(20 * time.Millisecond); time.Since(began) > time.Minute {
					t.Errorf("%s is locked out", botAccount(i))
					return
				}
			}
		})
	}
	joining.Wait()
	return time.Since(began)
}

func joinOnce(address, account string) bool {
	server, err := dial(address)
	if err != nil {
		return false
	}
	defer server.Close()
	r, err := server.ask(request{Do: doJoin, Name: account}, time.Minute)
	return err == nil && r.Error == ""
}
