package main

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/savepoint-runtime/savepoint/cmd/savepoint/internal/saves"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/report/pages"
)

type adminCommand struct {
	storeArg
	Port    uint16 `help:"The port on loopback; by default any that is free."`
	Viewer  bool   `help:"Offer no changes."`
	Backups string `placeholder:"PLACE" help:"Show the backups in this folder, or s3://bucket/prefix."`
	whoFlag
}

func (c *adminCommand) Run(t *tool) error {
	who, err := c.who()
	if err != nil {
		return err
	}
	location, err := saves.ParseLocation(c.Store)
	if err != nil {
		return err
	}
	place, err := location.OnePlace(t.ctx, t.filter())
	if err != nil {
		return err
	}
	desk := &saves.Desk{Place: place}
	site := &pages.Site{
		Changer: desk, Prefix: place.Prefix,
		Visitor: func(*http.Request) pages.Visitor { return pages.Visitor{Name: who, Editor: !c.Viewer} },
		ReadOnly: func() string {
			if desk.IsHeld() {
				return "A game has this folder open, so these pages only read. Close it, or use the pages that it serves."
			}
			return ""
		},
	}
	if c.Backups != "" {
		if site.Backups, err = saves.ParseBackupPlace(c.Backups); err != nil {
			return err
		}
	}
	return t.inPlace(place, saves.Place.Read, func(s *saves.Store) error {
		t.warnOf(s)
		site.Shelf = &s.Queue.Shelf
		return c.serve(t, site)
	})
}

// serve runs until the command is interrupted, and then lets the requests under way end.
func (c *adminCommand) serve(t *tool, site http.Handler) error {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(c.Port))))
	if err != nil {
		return errs.New(errs.InUse, "%w; give another --port, or none", err)
	}
	defer listener.Close()
	token := strings.ToLower(rand.Text())
	address := fmt.Sprintf("http://%s/%s/", listener.Addr(), token)
	if err := errors.Join(t.report(map[string]string{"address": address}, "Open %s", address), t.out.Flush()); err != nil {
		return err
	}
	server := &http.Server{Handler: onlyWith(token, site), ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-t.ctx.Done():
		return server.Shutdown(context.WithoutCancel(t.ctx))
	}
}

// onlyWith keeps out this machine's other users, who lack the token, and a web
// site that has pointed its own name at loopback. The token is in the path, since
// a browser would send a cookie to every port of the host.
func onlyWith(token string, site http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Any port will do, so that the pages can be reached through a tunnel.
		host, _, err := net.SplitHostPort(r.Host)
		if err != nil {
			host = r.Host
		}
		given, _, inside := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		switch {
		case host != "127.0.0.1" && host != "localhost" && host != "::1":
			http.Error(w, "These pages answer only as 127.0.0.1 or localhost.", http.StatusMisdirectedRequest)
		case subtle.ConstantTimeCompare([]byte(given), []byte(token)) != 1 || !inside:
			http.Error(w, "Open the whole address that the savepoint command has printed.", http.StatusForbidden)
		default:
			site.ServeHTTP(w, r)
		}
	})
}
