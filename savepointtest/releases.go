package savepointtest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/probe"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/report"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder"
)

// KeepSaves is Restart, and in between copies the machine's saves to a real
// folder, such as testdata/saves/v1.2, for [CheckSaves]. A folder that exists is
// left as it is, since it stands for what that release's players have.
func (m *Machine) KeepSaves(dir string) {
	m.t.Helper()
	m.quit()
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		must(m.t, m.rig.CopyOut(rig.Dir, dir))
	}
	m.boot()
}

// CheckSaves loads every record in every save folder under dir as config's build
// would, and changes none. The folders come from [Machine.KeepSaves], or are
// copies of real ones. The test fails for a record that does not load, for a
// stored part or field that has no place and was not removed on purpose, and if
// a folder in dir holds no saves.
func CheckSaves(t testing.TB, config savepoint.Config, dir string) {
	t.Helper()
	schemas, err := probe.SchemasOf(config)
	must(t, err)
	entries, err := os.ReadDir(dir)
	must(t, err)
	releases := 0
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		releases++
		release := filepath.Join(dir, entry.Name())
		if records := checkRelease(t, schemas, release); records == 0 {
			t.Errorf("savepointtest: %s holds no saves of this Config; check its FilePrefix and Instance", release)
		}
	}
	if releases == 0 {
		t.Errorf("savepointtest: %s has no folders; give it one for each release, with KeepSaves", dir)
	}
}

// checkRelease checks a save folder and those of its users, and counts their records.
func checkRelease(t testing.TB, schemas probe.Schemas, release string) (records int) {
	t.Helper()
	people, err := folder.UserDirs(t.Context(), release)
	must(t, err)
	for _, dir := range append([]string{release}, people...) {
		store := folder.New(dir)
		must(t, store.Open(t.Context(), storage.Options{Namespace: schemas.Namespace, ReadOnly: true}))
		for _, space := range storage.Spaces() {
			if space == storage.History {
				continue // it holds what was dropped, which is what it is for
			}
			for key, err := range store.List(t.Context(), space, "") {
				must(t, err)
				records++
				stored, err := store.Read(t.Context(), key)
				if err == nil {
					err = checkRecord(schemas, stored.Data)
				}
				if err != nil {
					t.Errorf("savepointtest: %s: %v: %v", dir, key, err)
				}
			}
		}
		must(t, store.Close(t.Context()))
	}
	return records
}

func checkRecord(schemas probe.Schemas, data []byte) error {
	head, _, err := record.ParseHead(data)
	if err != nil {
		return err
	}
	name := report.Name(event.Record{Kind: event.Kind(head.Header.GetKind()), Key: head.Header.GetName()})
	schema := schemas.Of(head.Header)
	if schema == nil {
		return fmt.Errorf("%s is mail of the kind %q, which Config.Mail lacks", name, head.Header.GetLabel())
	}
	root, _, err := schema.Load(data)
	if err != nil {
		return fmt.Errorf("%s does not load: %w", name, err)
	}
	var losses []error
	for _, u := range root.Unplaced() {
		losses = append(losses, fmt.Errorf("%s has the fields %q in %s, whose type has no place for them; add a was tag, or list them in Dropped", name, u.Fields, u.Part))
	}
	if parts := root.Foreign(); len(parts) > 0 {
		losses = append(losses, fmt.Errorf("%s has the parts %q, which the schema lacks; Rename or Remove them in a migration", name, parts))
	}
	return errors.Join(losses...)
}
