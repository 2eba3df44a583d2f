package backup_test

import (
	"errors"
	"testing"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/backup"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
)

func TestEachBackupIsListedAndGivesItsOwnInstant(t *testing.T) {
	g, place := openGame(t, newFolder(t)), backup.Folder(t.TempDir())
	g.set("ann", 1)
	schedule := g.start(place, backup.Options{})
	first := now(t, schedule)
	g.set("ann", 2)
	g.set("bob", 3)
	second := now(t, schedule)

	all, err := backup.List(t.Context(), place)
	check(t, err)
	if len(all) != 3 || all[0].ID != second.ID || all[1].ID != first.ID || all[0].Err != nil || all[0].Bytes <= all[1].Bytes {
		t.Fatalf("listed %+v", all)
	}
	check(t, backup.Verify(t.Context(), place, first.ID))
	then, _ := recovered(t, place, first.ID, newFolder(t))
	then.expect(map[string]int{"ann": 1, "bob": noAccount})
	later, _ := recovered(t, place, second.ID, newFolder(t))
	later.expect(map[string]int{"ann": 2, "bob": 3})

	store, err := backup.Open(t.Context(), place, first.ID)
	check(t, err)
	stored, err := store.Read(t.Context(), names.Account("ann"))
	check(t, err)
	if parsed, err := record.Parse(stored.Data, 1<<20); err != nil || parsed.Header.GetName() != "ann" {
		t.Errorf("Ann's copy is %v, %v", parsed, err)
	}
	if _, err := store.Read(t.Context(), names.Account("bob")); !errors.Is(err, savepoint.ErrNotFound) {
		t.Errorf("reading Bob from before he joined: %v", err)
	}
}
