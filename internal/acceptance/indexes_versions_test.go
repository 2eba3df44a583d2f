package acceptance

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
)

// hundredfold is the build that follows indexedConfig(richest). Its migration ends with failure.
func hundredfold(failure error) savepoint.Config {
	config := indexedConfig(richest)
	config.Version = 1
	config.Migrations = []savepoint.Migration{{To: 1, Profile: func(old *savepoint.OldRecord) error {
		*gold.Edit(old.State) *= 100
		return failure
	}}}
	return config
}

func (f *fixture) deploy(build savepoint.Config) {
	f.Helper()
	f.Config.Version, f.Config.Migrations = build.Version, build.Migrations
	f.restart()
}

func TestAnIndexOutlastsAFailingMigrationAndFollowsItsFixAndARollback(t *testing.T) {
	onBothStores(t, indexedConfig(richest), func(f *fixture) {
		f.fundedAccount("ann", 1)
		f.fundedAccount("bob", 2)
		f.top(richest, "{bob 2} {ann 1}")
		f.deploy(hundredfold(errors.New("a slip")))
		f.until("the build to fail", func() bool {
			return slices.ContainsFunc(f.Events(), func(e event.Event) bool {
				d, ok := e.(event.Diagnostic)
				return ok && d.Code == event.IndexFailed
			})
		})
		f.top(richest, "{bob 2} {ann 1}")
		f.deploy(hundredfold(nil))
		f.topComesTo(richest, "{bob 200} {ann 100}")
		f.deploy(indexedConfig(richest))
		f.topComesTo(richest, "{bob 2} {ann 1}")
	})
}

func TestAMixedFleetKeepsAnIndexAtTheHighestVersionThatIsRunning(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	old := serverOn(t, url, indexedConfig(richest), 0)
	old.done(old.fundedAccount("ann", 1).Leave())
	first, second := serverOn(t, url, hundredfold(nil), 0), serverOn(t, url, hundredfold(nil), 0)
	old.topComesTo(richest, "{ann 100}")
	second.top(richest, "{ann 100}")
	first.close()

	conn, err := pgx.Connect(t.Context(), url)
	old.ok(err)
	defer conn.Close(t.Context())
	old.restart()
	old.until("both servers to have declared the index", func() bool {
		var live, all, version int
		old.ok(conn.QueryRow(t.Context(), `
SELECT count(*) FILTER (WHERE NOT savepoint_is_gone(server)), count(*), (SELECT version FROM savepoint_indexes)
FROM savepoint_declarers`).Scan(&live, &all, &version))
		mustMatch(old, version, 1)
		return live == 2 && all == 2
	})
	second.close()
	old.topComesTo(richest, "{ann 1}")
}

func TestTheManualsSQLGivesTheLeaderboard(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(projectRoot, "docs", "indexes.md"))
	url := pgtest.Database(t)
	f := serverOn(t, url, indexedConfig(richest), 0)
	f.ok(err)
	f.fundedAccount("cy", 5)
	f.fundedAccount("bob", 10)
	f.fundedAccount("ann", 5)
	f.top(richest, "{bob 10} {ann 5} {cy 5}")

	conn, err := pgx.Connect(t.Context(), url)
	f.ok(err)
	defer conn.Close(t.Context())
	rows, _ := conn.Query(t.Context(), string(regexp.MustCompile("(?s)```sql(.*?)```").FindSubmatch(page)[1])) // the rows carry its error
	entries, err := pgx.CollectRows(rows, pgx.RowToStructByPos[savepoint.Entry[int]])
	f.ok(err)
	mustMatch(f, fmt.Sprint(entries), "[{bob 10} {ann 5} {cy 5}]")
}
