package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/errgroup"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/admin"
	"github.com/savepoint-runtime/savepoint/metrics"
)

// serve runs the game until ctx ends, and returns once every player has left.
func serve(ctx context.Context, rt *savepoint.Runtime, name, address, adminAddress string) error {
	rooms := map[string]*room{}
	for _, roomName := range roomNames {
		var err error
		if rooms[roomName], err = openRoom(ctx, rt, name+"/"+roomName); err != nil {
			return err
		}
	}
	players, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	defer players.Close()
	operators, err := net.Listen("tcp", adminAddress)
	if err != nil {
		return err
	}
	defer operators.Close()
	support, err := admin.New(rt, developer)
	if err != nil {
		return err
	}
	web := &http.Server{Handler: operatorPages(rt, support), ReadHeaderTimeout: 10 * time.Second}
	fmt.Printf("players on %s and metrics on %s and admin pages at http://%[2]s/admin/\n", players.Addr(), operators.Addr())

	running, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, func() { _, _ = players.Close(), web.Close() })
	for _, r := range rooms {
		running.Go(func() error { return r.run(ctx) })
	}
	running.Go(func() error { return web.Serve(operators) })
	running.Go(func() error {
		for {
			conn, err := players.Accept()
			if err != nil {
				return err
			}
			running.Go(func() error {
				(&session{rt: rt, rooms: rooms}).run(ctx, conn)
				return nil
			})
		}
	})
	if err := running.Wait(); !errors.Is(err, net.ErrClosed) && !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// developer lets anybody on this machine edit. A real game asks who is signed in.
// The check of the name keeps out a web site that has pointed its own at loopback.
func developer(r *http.Request) admin.Visitor {
	if host, _, _ := net.SplitHostPort(r.Host); host != "127.0.0.1" && host != "localhost" {
		return admin.Visitor{}
	}
	return admin.Visitor{Name: "developer", Role: admin.Editor}
}

func operatorPages(rt *savepoint.Runtime, support http.Handler) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics.NewCollector(rt))

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if err := rt.Health(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})
	mux.Handle("/admin/", support)
	return mux
}
