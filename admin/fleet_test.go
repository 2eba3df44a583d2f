package admin_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/actors"
	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

func TestAChangeOnAnotherServerGoesBetweenTheHooks(t *testing.T) {
	var object purse
	east, west := fleetOfTwo(t, func(config *savepoint.Config) {
		object.hook(config)
		config.Mail = nil // an order needs no Config.Mail
	})
	ann := object.play(west, "ann", 5)

	// Only the before-save hook knows of this, and east cannot see it.
	object.add(1)
	east.review("account=ann", "hero.Gold", "500").want(http.StatusOK, "in use on west").confirm().want(http.StatusConflict, "changed since you looked")
	east.edit("account=ann", "hero.Level", "2").follow("The version before").want(http.StatusOK, "Gold 6")
	east.edit("account=ann", "hero.Gold", "500")
	eventually(t, "the object has the gold", func() bool { return object.add(0) == 500 })
	west.wait(ann.Save())
	east.wantGold(500)

	east.get("history?account=ann").follow("Restore").confirm().want(http.StatusOK, "Done")
	eventually(t, "the object has gone back", func() bool { return object.add(0) == 6 })
	east.get("erase?account=ann").want(http.StatusConflict, "in use on west")
	east.get("mail").want(http.StatusOK, "No letter is waiting")
	must(t, ann.Err())
}

func TestTheServerThatHasAPlayerChecksAChangeWithItsOwnTypes(t *testing.T) {
	narrow := savepoint.NewPart[struct{ Gold int8 }]("hero")
	east, west := fleetOfTwo(t, func(config *savepoint.Config) { config.Profile, config.Indexes = savepoint.Schema{narrow}, nil })
	ann := west.Join(savepoint.Account("ann"))
	west.wait(ann.Loaded())
	west.wait(ann.Save())
	east.review("account=ann", "hero.Gold", "500").confirm().want(http.StatusBadRequest, "server that has it refused", "could not load")
	east.get("log?account=ann").want(http.StatusOK, "Nobody has changed it")
	must(t, ann.Err())
}

func TestAWorldThatAnotherServerHasOpenIsChangedThere(t *testing.T) {
	east, west := fleetOfTwo(t, func(*savepoint.Config) {})
	cave := west.OpenWorld("cave")
	west.wait(cave.Loaded())
	must(t, cave.Update(func(s *savepoint.State) error { cells.Set(s, "3,4", item{Name: "lava"}); return nil }))
	west.wait(cave.Save())
	east.edit("world=cave", `cells["3,4"].Name`, "grass").want(http.StatusOK, "Open on west")
	must(t, cave.View(func(s *savepoint.State) error {
		if cell, _ := cells.Get(s, "3,4"); cell.Name != "grass" {
			t.Errorf("the cell is %+v", cell)
		}
		return nil
	}))
	east.get("").want(http.StatusOK, "east this one Live 0 0", "west Live 0 1")
}

func TestAChangeThatNoServerTakesIsWithdrawn(t *testing.T) {
	config, database := gameConfig(), pgtest.Database(t)
	config.Storage = postgres.New(database)
	east := start(t, config)
	actors.DeskOf(east.Runtime).Shelf().OrderPatience = 50 * time.Millisecond
	east.wait(east.join("ann", 5).Leave())
	// A store with no runtime holds her as an older build would, which knows nothing of orders.
	older := postgres.New(database)
	must(t, older.Open(t.Context(), storage.Options{}))
	_, err := older.Claim(t.Context(), names.Account("ann"), false)
	must(t, err)

	east.review("account=ann", "hero.Gold", "6").confirm().want(http.StatusServiceUnavailable, "nothing was done")
	must(t, older.Close(t.Context()))
	east.get("export?account=ann").want(http.StatusOK, "0 waiting letters")
	east.wait(east.Join(savepoint.Account("ann")).Loaded())
	east.wantGold(5)
}
