package menu_test

import (
	"bytes"
	"context"
	"image"
	"image/png"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/ebiten/menu"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/memstore"
)

func TestOverwritingAsksFirstHoweverTheNameIsSpelt(t *testing.T) {
	inPlay(t, func(g *game, _ *memstore.Store) {
		g.save("Café", 1)
		g.save("CAFE\u0301", 2)
		g.shows("Overwrite “")
		g.do(menu.Input{Accept: true}) // a press too many
		g.loads("Café", 1)

		g.gold = 3
		g.open(g.ShowSave)
		g.click("Café", "Overwrite")
		g.click("", "Overwrite")
		g.loads("Café", 3)
	})
}

func TestDeletingASlotAsksFirst(t *testing.T) {
	inPlay(t, func(g *game, _ *memstore.Store) {
		g.save("One", 1)
		g.open(g.ShowLoad)
		g.click("One", "Delete")
		g.do(menu.Input{Accept: true})
		g.open(g.ShowLoad)
		g.click("One", "Delete")
		g.click("", "Delete")
		g.shows("There are no saves yet.")
	})
}

func TestAGamepadAloneCanNameASave(t *testing.T) {
	inPlay(t, func(g *game, _ *memstore.Store) {
		g.gold = 4
		g.open(g.ShowSave)
		for _, in := range []menu.Input{
			{Accept: true}, {Erase: true}, {Right: -2, Accept: true}, // New save, "Save ", Shift
			{Down: 1, Accept: true}, {Down: -1, Right: -3, Accept: true}, // D, Done
		} {
			g.do(in)
		}
		g.loads("Save D", 4)
	})
}

func TestPlayersTextStaysText(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := launch(t, savepoint.Config{Storage: memstore.New()}, strings.NewReplacer("Back", "Retour").Replace)
		g.play()
		g.Game().SetLocation("two\nlines\u202e")
		g.save("Back %d <b>\x1b\u202e", 1)
		g.open(g.ShowLoad)
		g.shows("| Back %d <b> | two\ufffdlines\ufffd ")
		g.shows("Retour")
		g.click("Back %d <b>", "Delete")
		g.shows("Delete “Back %d <b>”?")
	})
}

func TestOnlyASoundThumbnailIsShown(t *testing.T) {
	inPlay(t, func(g *game, _ *memstore.Store) {
		for name, width := range map[string]int{"sound": 16, "huge": 5000, "junk": 0} {
			file := bytes.NewBufferString("no picture")
			if width > 0 {
				file.Reset()
				g.must(png.Encode(file, image.NewGray(image.Rect(0, 0, width, 9))))
			}
			g.Game().Save(name, savepoint.WithThumbnail(file.Bytes()))
			g.settle()
		}
		g.open(g.ShowLoad)
		for _, row := range g.Top().Rows[:3] {
			if row.Label == "" || (row.Picture != nil) != (row.Label == "sound") {
				g.Errorf("%q has a picture: %v", row.Label, row.Picture != nil)
			}
		}
	})
}

func TestFramesGoOnAndThePlayerCanQuitWhileTheDiskStalls(t *testing.T) {
	inPlay(t, func(g *game, store *memstore.Store) {
		mended := make(chan struct{})
		defer close(mended)
		store.SetHooks(memstore.Hooks{BeforeCommit: func(context.Context, storage.Commit) error {
			<-mended
			return nil
		}})
		began := time.Now()
		g.save("One", 1)
		g.shows("Saving | Please wait")
		g.Quit()
		g.settle()
		if g.Done() || time.Since(began) != 0 {
			g.Fatalf("done: %v, after frames that took %v", g.Done(), time.Since(began))
		}
		time.Sleep(time.Minute)
		g.settle()
		g.click("", "Quit anyway")
		if !g.Done() {
			g.Error("the player is kept in the game")
		}
	})
}

func TestAFullDiskIsToldAndKeepsTheGameOpen(t *testing.T) {
	inPlay(t, func(g *game, store *memstore.Store) {
		store.SetQuota(1)
		g.save("One", 1)
		g.shows("could not be saved")
		g.shows("There is no room to save.")
		time.Sleep(20 * time.Second)
		g.settle()
		g.lacks("could not be saved")
		g.shows("Not saved")

		g.Quit()
		g.settle()
		if g.Done() {
			g.Fatal("the game quits unsaved, and nobody was asked")
		}
		store.SetQuota(1 << 30)
		g.click("", "Try again")
		next := launch(g.T, savepoint.Config{Storage: store.Clone()}, nil)
		next.play()
		if !g.Done() || next.gold != 1 {
			g.Errorf("done: %v, with %d gold saved", g.Done(), next.gold)
		}
	})
}

func TestTheIndicatorShowsASaveForAMoment(t *testing.T) {
	inPlay(t, func(g *game, _ *memstore.Store) {
		g.save("One", 1)
		g.shows("Saved")
		time.Sleep(5 * time.Second)
		g.lacks("Saved")
	})
}

func TestLosingTheFocusIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := launch(t, savepoint.Config{Storage: memstore.New(), Lifecycle: savepoint.LifecycleConfig{SaveOnFocusLoss: true}}, nil)
		g.play()
		g.gold = 2
		g.SetFocused(false)
		g.settle()
		g.loads("Autosave 1", 2)
	})
}

func TestProfilesAreMadeChosenRenamedAndDeleted(t *testing.T) {
	inPlay(t, func(g *game, _ *memstore.Store) {
		profiles := func() { g.ShowProfiles(g.player, func() {}) }
		g.save("Mine", 1)
		g.open(profiles)
		g.click("", "New profile")
		g.enter(" ")
		g.shows("Type a name first.")
		g.enter("Bea")
		g.click("Bea", "Choose")
		g.open(g.ShowLoad)
		g.shows("There are no saves yet.")

		g.open(profiles)
		g.click("Bea", "Rename")
		g.enter("Beatrix")
		g.shows("Beatrix | This is you")
		g.click("Player 1", "Delete")
		g.do(menu.Input{Accept: true})
		g.open(profiles)
		g.click("Player 1", "Delete")
		g.click("", "Delete")
		g.lacks("Player 1")
	})
}

func TestADamagedProfileStartsAgainOnlyIfThePlayerAgrees(t *testing.T) {
	inPlay(t, func(g *game, store *memstore.Store) {
		var profile storage.Key
		saved := g.player.Key()
		g.must(g.close())
		copied := store.Clone()
		copied.SetHooks(memstore.Hooks{Read: func(_ context.Context, key storage.Key) error {
			if strings.HasSuffix(key.Name, saved) && profile != key {
				profile = key
				copied.Damage(key)
			}
			return nil
		}})
		g = launch(g.T, savepoint.Config{Storage: copied}, nil)
		g.shows("This save is damaged.")
		g.click("", "Start again")
		g.do(menu.Input{Accept: true})
		g.do(menu.Input{Back: true})
		g.click("", "Start again")
		g.click("", "Start again")
		if !g.ready || g.Paused() {
			g.Errorf("the game has not started: %s", g.Menus)
		}
	})
}

func TestASecondWindowIsRefusedUntilTheFirstCloses(t *testing.T) {
	config := savepoint.Config{Dir: t.TempDir()}
	synctest.Test(t, func(t *testing.T) {
		first, second := launch(t, config, nil), launch(t, config, nil)
		time.Sleep(time.Minute)
		second.settle()
		second.shows("already open")
		first.must(first.close())
		second.click("", "Try again")
		if !second.ready {
			t.Errorf("the game has not started: %s", second.Menus)
		}
	})
}

func TestAConflictIsOfferedBeforeTheStartAndCanBePutOff(t *testing.T) {
	config, backup := savepoint.Config{Dir: t.TempDir()}, t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		g := launch(t, config, nil)
		g.play()
		g.save("One", 1)
		g.must(g.close())
		g.must(os.CopyFS(backup, os.DirFS(config.Dir)))
		g = launch(t, config, nil)
		g.play()
		g.gold = 2
		g.Game().Save("One")
		g.must(g.close())
		files, err := os.ReadDir(backup)
		g.must(err)
		for _, file := range files {
			if !file.IsDir() {
				data, err := os.ReadFile(backup + "/" + file.Name())
				g.must(err)
				g.must(os.WriteFile(config.Dir+"/"+file.Name(), data, 0o600))
			}
		}

		g = launch(t, config, nil)
		g.shows("Which progress")
		if g.player != nil {
			t.Fatal("the game started before the choice")
		}
		g.click("", "Decide later")
		g.play()
		g.loads("One", 1)
		g.open(g.ShowLoad)
		g.click("", "Other device's progress")
		if strings.Contains(g.Top().Rows[0].Note, "in use") {
			g.do(menu.Input{Down: 1})
		}
		g.do(menu.Input{Accept: true})
		g.click("", "Keep")
		g.lacks("Other device's progress")
		g.loads("One", 2)
	})
}
