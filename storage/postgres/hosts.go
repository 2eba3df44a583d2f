package postgres

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// longestSilence is how long one of several hosts has to take a connection,
// unless the URL sets connect_timeout.
const longestSilence = 2 * time.Second

// ways returns all that a config would try, in order. A host may come twice,
// with TLS and without.
func ways(config *pgconn.Config) []*pgconn.FallbackConfig {
	return append([]*pgconn.FallbackConfig{{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}}, config.Fallbacks...)
}

func addressOf(way *pgconn.FallbackConfig) string {
	_, address := pgconn.NetworkAddress(way.Host, way.Port)
	return address
}

func countHosts(config *pgconn.Config) int {
	return len(slices.CompactFunc(ways(config), func(a, b *pgconn.FallbackConfig) bool { return addressOf(a) == addressOf(b) }))
}

// searchLimit is how long it can take to get past all hosts but the last.
func (n *network) searchLimit() time.Duration {
	config := &n.config.ConnConfig.Config
	return time.Duration(countHosts(config)-1) * config.ConnectTimeout
}

// preferFound changes the config of one connection to start with the host that
// took the last. Otherwise each would wait out a silent host that is listed earlier.
func (n *network) preferFound(ctx context.Context, config *pgconn.Config) {
	if countHosts(config) == 1 {
		return
	}
	all := ways(config)
	if found := n.found.Load(); found != nil {
		first := max(0, slices.IndexFunc(all, func(way *pgconn.FallbackConfig) bool { return leadsTo(ctx, config, way, *found) }))
		all = slices.Concat(all[first:], all[:first])
	}
	config.Host, config.Port, config.TLSConfig, config.Fallbacks = all[0].Host, all[0].Port, all[0].TLSConfig, all[1:]

	config.AfterConnect = func(_ context.Context, conn *pgconn.PgConn) error {
		n.found.Store(new(conn.Conn().RemoteAddr().String()))
		return nil
	}
}

// leadsTo reports whether a host, which may be given by name, has an address.
func leadsTo(ctx context.Context, config *pgconn.Config, way *pgconn.FallbackConfig, address string) bool {
	if kind, direct := pgconn.NetworkAddress(way.Host, way.Port); kind == "unix" {
		return direct == address
	}
	ctx, cancel := context.WithTimeout(ctx, config.ConnectTimeout)
	defer cancel()
	resolved, _ := config.LookupFunc(ctx, way.Host) // pgx reports a name that it cannot look up
	return slices.ContainsFunc(resolved, func(ip string) bool { return addressOf(&pgconn.FallbackConfig{Host: ip, Port: way.Port}) == address })
}
