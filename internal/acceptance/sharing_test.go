package acceptance

import (
	"bytes"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/adrg/xdg"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/platform/console"
	"github.com/savepoint-runtime/savepoint/storage/folder"
	"github.com/savepoint-runtime/savepoint/storage/memstore"
)

func inExports(file string) string { return filepath.Join(rig.Dir, "SaveExports", file) }

// beginWithSave begins a game that saves only by hand, and saves it.
func (f *fixture) beginWithSave(slot string, amount int) {
	f.Helper()
	f.game().SetAutosave(false)
	f.done(f.game().New("cave"))
	f.saveGold(slot, amount)
}

func (f *fixture) exported(slot string) []byte {
	f.Helper()
	data, err := f.game().ExportBytes(f.Context(), slot)
	f.ok(err)
	return data
}

func (f *fixture) exportsAre(want ...string) []savepoint.SlotInfo {
	f.Helper()
	infos, err := f.game().Exports(f.Context())
	f.ok(err)
	var got []string
	for _, info := range infos {
		got = append(got, info.Name)
	}
	if !slices.Equal(got, want) {
		f.Fatalf("the exports are %q, want %q", got, want)
	}
	return infos
}

func (f *fixture) infoOfSlot(slot string) savepoint.SlotInfo {
	f.Helper()
	infos, err := f.game().Slots(f.Context())
	f.ok(err)
	return infos[slices.IndexFunc(infos, func(info savepoint.SlotInfo) bool { return info.Name == slot })]
}

// damageNewestCopy damages the file of a slot that save writes, across restarts.
func (f *fixture) damageNewestCopy(slot string, save func()) {
	f.Helper()
	f.restart()
	before := f.contents("slot_" + slot + "_")
	save()
	f.game().SetAutosave(false)
	f.close()
	rig.DropSpares(f.Disk, "")
	for path, data := range f.contents("slot_" + slot + "_") {
		if data != before[path] {
			f.Disk.Damage(path, -1)
		}
	}
	f.open()
}

func keepUsersApart(c *savepoint.Config) { c.Storage = folder.PerUser(rig.Dir) }

func TestAnExportIsListedAndImportedWithItsDetails(t *testing.T) {
	const title = "<b>=1+1</b>\x1b[2J ../x"
	run(t, savepoint.Config{Lifecycle: savepoint.LifecycleConfig{Client: true}}, func(f *fixture) {
		f.join(savepoint.LocalUser(0))
		f.beginWithSave("one", 7)
		f.pass(time.Second)
		f.game().Save("one", savepoint.WithTitle(title), savepoint.WithThumbnail([]byte("png")), savepoint.WithTags(map[string]string{"k": "v"}))
		f.done(f.game().Export("one", "Day 12"))
		f.crash()
		if _, found := f.Disk.Get(inExports("Day 12.savepoint")); !found || !f.Runtime.HasFiles() {
			t.Fatalf("the files are %q", f.files(""))
		}
		want := f.infoOfSlot("one")
		want.Name = "Day 12"
		if got := f.exportsAre("Day 12")[0]; !reflect.DeepEqual(got, want) || got.Title != title {
			t.Errorf("listed %+v, want %+v", got, want)
		}

		f.pass(time.Second)
		f.done(f.game().Import("two", "Day 12"))
		f.done(f.game().Rename("two", "three"))
		got := f.infoOfSlot("three")
		want.Name, want.Kind, want.ProfileKey, want.Size = "three", savepoint.SlotImported, "", got.Size
		if picture, err := f.game().Thumbnail(f.Context(), "three"); !reflect.DeepEqual(got, want) || string(picture) != "png" {
			t.Errorf("imported %+v with picture %q (%v), want %+v", got, picture, err, want)
		}
		f.slotHolds("three", 7)
	})
}

func TestAnExportIsTheNewestValidCopy(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		f.beginWithSave("one", 1)
		f.damageNewestCopy("one", func() { f.beginWithSave("one", 2) })
		f.done(f.game().Export("one", "file"))
		if len(eventsOf[event.Recovered](f)) != 1 {
			t.Error("no event says that a copy is damaged")
		}
		f.done(f.game().Import("two", "file"))
		f.slotHolds("two", 1)
		f.fails(f.game().Export("none", "file"), savepoint.ErrNotFound)
	})
}

func TestAnExportsNameFollowsTheRule(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		f.beginWithSave("one", 1)
		bad := []string{"", " a", "a ", "a.b", "../a", `a\b`, "a:b", "CON", "lpt1", "a\n", "\xff", strings.Repeat("a", 65)}
		for _, name := range slices.Concat(bad, bad) {
			f.fails(f.game().Export("one", name), savepoint.ErrInvalidInput)
		}
		if times := f.diagnosed(event.ExportNameInvalid); times != len(bad) || f.files("SaveExports") != nil {
			t.Errorf("%d diagnostics for %d names, and the files %q", times, len(bad), f.files("SaveExports"))
		}
		for _, name := range []string{"a_b-c 1", "世界", strings.Repeat("a", 64)} {
			f.done(f.game().Export("one", name))
			f.done(f.game().Import(name, name))
		}
	})
}

func TestAnExportReplacesAnExportAndNothingElse(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		f.beginWithSave("one", 1)
		f.Disk.Put(inExports("torn.savepoint"), f.exported("one")[:30])
		f.done(f.game().Export("one", "torn"))
		f.saveGold("one", 2)
		f.done(f.game().Export("one", "TORN"))
		f.exportsAre("torn")
		f.done(f.game().Import("two", "TORN"))
		f.slotHolds("two", 2)

		f.Disk.Put(inExports("notes.savepoint"), []byte("a shopping list"))
		f.Disk.Put(inExports("Empty.SAVEPOINT"), nil)
		f.Disk.Put(inExports("folder.savepoint/inner"), nil)
		f.Disk.Put(inExports("profile.savepoint"), forge(forgedHeader(func(h *messages.Header) { h.Kind = messages.RecordKind_RECORD_KIND_PROFILE }), nil))
		before := f.contents("SaveExports")
		for _, name := range []string{"notes", "empty", "folder", "profile"} {
			f.fails(f.game().Export("one", name), savepoint.ErrNameCollision)
		}
		f.failDisk(crashfs.ErrIO, func(call crashfs.Call) bool { return call.Op == crashfs.Read && strings.Contains(call.Path, "notes") })
		f.fails(f.game().Export("one", "notes"), savepoint.ErrStorageFailed)
		f.Disk.SetFree(10)
		f.fails(f.game().Export("one", "torn"), savepoint.ErrLowStorage)
		if times := f.diagnosed(event.ExportNameTaken); times != 4 || !maps.Equal(before, f.contents("SaveExports")) {
			t.Errorf("%d diagnostics, and the files %q", times, f.files("SaveExports"))
		}
	})
}

func TestExportsGoWhereTheSettingsSay(t *testing.T) {
	for _, c := range []struct {
		sharing     savepoint.SharingConfig
		path        string
		diagnostics int
	}{
		{savepoint.SharingConfig{Folder: "My Saves", Extension: "sv2"}, filepath.Join(rig.Dir, "My Saves", "file.sv2"), 0},
		{savepoint.SharingConfig{InDocuments: "Cave Game"}, filepath.Join(xdg.UserDirs.Documents, "Cave Game", "SaveExports", "file.savepoint"), 0},
		{savepoint.SharingConfig{InDocuments: "..", Folder: "../up", Extension: "SAV", MaxImportSize: 5}, inExports("file.savepoint"), 4},
	} {
		run(t, savepoint.Config{Sharing: c.sharing}, func(f *fixture) {
			f.beginWithSave("one", 1)
			f.done(f.game().Export("one", "file"))
			f.exportsAre("file")
			if _, found := f.Disk.Get(c.path); !found || f.diagnosed(event.SettingOutOfRange) != c.diagnostics {
				t.Errorf("%+v: found at %s: %v; events %v", c.sharing, c.path, found, f.Events())
			}
		})
	}
}

func TestWithoutFilesOnlyBytesAreShared(t *testing.T) {
	locked := console.New(console.Options{Dir: rig.Dir, NoFiles: true})
	for _, config := range []savepoint.Config{
		{Storage: memstore.New()},
		{Platform: locked, Sharing: savepoint.SharingConfig{InDocuments: "Game"}},
	} {
		run(t, config, func(f *fixture) {
			f.beginWithSave("one", 1)
			_, err := f.game().Exports(f.Context())
			f.is(err, savepoint.ErrInvalidInput)
			f.fails(f.game().Export("one", "file"), savepoint.ErrInvalidInput)
			f.fails(f.game().Import("two", "file"), savepoint.ErrInvalidInput)
			if f.Runtime.HasFiles() || f.diagnosed(event.NoFiles) != 1 {
				t.Errorf("HasFiles is %v; events %v", f.Runtime.HasFiles(), f.Events())
			}
			f.done(f.game().ImportBytes("two", f.exported("one")))
			f.slotHolds("two", 1)
		})
	}
	run(t, savepoint.Config{Storage: memstore.New(), Sharing: savepoint.SharingConfig{InDocuments: "Game"}}, func(f *fixture) {
		f.beginWithSave("one", 1)
		f.done(f.game().Export("one", "file"))
	})
}

func TestOnePersonsExportsAreNotAnothers(t *testing.T) {
	for _, documents := range []string{"", "Game"} {
		runUnopened(t, savepoint.Config{Sharing: savepoint.SharingConfig{InDocuments: documents}}, func(f *fixture) {
			f.Configure = keepUsersApart
			f.open()
			f.fails(f.game().Export("one", "file"), savepoint.ErrSignedOut)
			for amount, person := range []string{"ann", "bob"} {
				f.done(f.Runtime.SignIn(0, person))
				f.exportsAre()
				f.beginWithSave("one", amount)
				f.done(f.game().Export("one", "file"))
			}
			f.done(f.Runtime.SignIn(0, "ann"))
			f.done(f.game().Import("two", "file"))
			f.slotHolds("two", 0)
		})
	}
}

func TestAnExportHoldsNoAccountKey(t *testing.T) {
	config := savepoint.Config{ProfileKeys: savepoint.ByProvider, Profiles: savepoint.ProfileConfig{Provider: func(int, string) string { return "steam-4242" }}}
	run(t, config, func(f *fixture) {
		f.join(savepoint.LocalUser(0))
		f.done(f.game().New("cave"))
		f.done(f.game().Checkpoint())
		export := f.exported(f.slots()[0])
		if strings.Contains(string(export), "4242") {
			t.Errorf("the export is %q", export)
		}
		f.done(f.game().ImportBytes("copy", export))
	})
}

func TestTheExportListTakesFilesAsPeopleLeaveThem(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		f.exportsAre()
		for amount, file := range []string{"b.savepoint", "b.SAVEPOINT", "Day 12 (1).savepoint", "a.v2.SavePoint"} {
			f.pass(time.Second)
			f.beginWithSave("one", amount)
			f.Disk.Put(inExports(file), f.exported("one"))
		}
		export := f.exported("one")
		f.Disk.Put(inExports("cut.savepoint"), export[:len(export)-1])
		f.Disk.Put(inExports("newer.savepoint"), forge(forgedHeader(), nil))
		f.Disk.Put(inExports("notes.savepoint"), []byte("a shopping list"))
		f.Disk.Put(inExports("other.zip"), export)
		f.Disk.Put(inExports("folder.savepoint/inner.savepoint"), export)

		listed := f.exportsAre("a.v2", "cut", "Day 12 (1)", "b.SAVEPOINT", "b", "newer")
		f.is(listed[1].Err, savepoint.ErrDamaged)
		f.is(listed[5].Err, savepoint.ErrNewerVersion)
		for name, amount := range map[string]int{"b": 0, "b.SAVEPOINT": 1, "Day 12 (1)": 2, "day 12 (1).savepoint": 2, "a.v2": 3} {
			f.done(f.game().Import(name, name))
			f.slotHolds(name, amount)
		}
		f.fails(f.game().Import("x", "B"), savepoint.ErrInvalidInput)
		f.fails(f.game().Import("x", "folder.savepoint/inner"), savepoint.ErrInvalidInput)
		f.fails(f.game().Import("x", "other.zip"), savepoint.ErrNotFound)
		f.fails(f.game().Import("x", "notes"), savepoint.ErrDamaged)
	})
}

func TestTheExportListTakesTheFirstThousandByName(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		f.beginWithSave("one", 1)
		export := f.exported("one")
		var names []string
		for i := range 1001 {
			names = append(names, fmt.Sprintf("%04d", i))
			f.Disk.Put(inExports(names[i]+".savepoint"), export)
		}
		f.exportsAre(names[:1000]...)
		f.done(f.game().Import("two", "1000"))
	})
}

func TestAnImportTakesNoSlotThatIsTaken(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		f.beginWithSave("one", 1)
		export := f.exported("one")
		f.saveGold("one", 2)
		f.fails(f.game().ImportBytes("ONE", export), savepoint.ErrSlotExists)
		f.fails(f.game().ImportBytes("@autosave-1", export), savepoint.ErrInvalidInput)
		f.slotHolds("one", 2)

		f.done(f.game().StartRun("run", "cave"))
		f.done(f.game().Delete("run"))
		f.fails(f.game().ImportBytes("run", export), savepoint.ErrSlotExists)
		f.fails(f.game().Rename("one", "run"), savepoint.ErrSlotExists)

		imported := f.game().ImportBytes("two", export)
		clear(export) // the bytes are the caller's again at once
		f.done(imported)
		f.slotHolds("two", 1)
	})
}

func TestAnExportNamesNoAccountUnderOtherKeysEither(t *testing.T) {
	config := savepoint.Config{ProfileKeys: savepoint.ByProvider, Profiles: savepoint.ProfileConfig{Provider: func(int, string) string { return "steam-4242" }}}
	run(t, config, func(f *fixture) {
		f.localUser(0)
		f.beginWithSave("one", 3)
		f.Config.ProfileKeys, f.Config.Profiles.Provider = savepoint.ByName, nil
		f.restart()
		data, err := f.game().ExportBytes(f.Context(), f.slotList()[0].ID)
		if f.ok(err); bytes.Contains(data, []byte("4242")) {
			f.Error("the export names the account")
		}
	})
}
