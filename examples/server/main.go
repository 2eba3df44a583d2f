// Command server is a small multiplayer game on loopback: rooms that tick at
// 30 Hz, chests, trades, a guild bank, matches whose prizes go by mail, display
// names and a leaderboard.
//
//	go run ./examples/server                  # saves in a folder
//	go run ./examples/server -postgres URL    # the same, on PostgreSQL
//	go run ./examples/server -bots 8          # bots that play on it
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	flags := flag.NewFlagSet("server", flag.ExitOnError)
	var (
		dir       = flags.String("dir", "saves", "the folder for the saves")
		url       = flags.String("postgres", "", "a PostgreSQL `URL`, in place of the folder; put its password in PGPASSWORD")
		lease     = flags.Duration("lease", 0, "how long a dead server keeps its players on PostgreSQL (default 10s)")
		name      = flags.String("name", "main", "this server's name, one of its own in a fleet")
		port      = flags.Int("port", 7777, "the port for players; 0 picks one")
		adminPort = flags.Int("admin-port", 7878, "the port for /admin/, /metrics and /healthz; 0 picks one")
		bots      = flags.Int("bots", 0, "run this many bots, in place of a server")
		visit     = flags.String("visit", "7777", "the `ports` among which bots hop, with commas between")
	)
	if err := flags.Parse(os.Args[1:]); err != nil {
		return err
	}

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	if *bots > 0 {
		return runBots(ctx, *bots, strings.Split(*visit, ","))
	}

	config := gameConfig()
	if *url != "" {
		config.Storage = postgres.New(*url, postgres.WithLease(*lease), postgres.WithServerName(*name))
	} else {
		config.Dir = *dir
	}
	rt, err := savepoint.Open(ctx, config)
	if err != nil {
		return err
	}
	err = serve(ctx, rt, *name, loopback(*port), loopback(*adminPort))
	// ctx has ended by now, so Close waits its own limit of 25 s.
	return errors.Join(err, rt.Close(ctx))
}

// loopback keeps the game on this machine: it takes a player's word for who they are.
func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

func runBots(ctx context.Context, count int, ports []string) error {
	var addresses []string
	for _, text := range ports {
		port, err := strconv.ParseUint(strings.TrimSpace(text), 10, 16)
		if err != nil {
			return fmt.Errorf("-visit takes port numbers: %w", err)
		}
		addresses = append(addresses, loopback(int(port)))
	}
	bots := crowd{servers: func() []string { return addresses }}
	log.Printf("%d bots are playing; interrupt to stop", count)
	err := bots.play(ctx, count, 1)
	fmt.Println(&bots.tally)
	return err
}
