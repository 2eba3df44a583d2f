package admin_test

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/admin"
	"github.com/savepoint-runtime/savepoint/backup"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/memstore"
)

// watchedStore notes the keys of each commit.
type watchedStore struct {
	storage.Store
	mu      sync.Mutex
	commits []string
}

func (w *watchedStore) Commit(ctx context.Context, commits []storage.Commit) []error {
	w.mu.Lock()
	for _, commit := range commits {
		var keys []string
		for _, write := range commit.Writes {
			keys = append(keys, write.Key.String()+";")
		}
		w.commits = append(w.commits, strings.Join(keys, " "))
	}
	w.mu.Unlock()
	return w.Store.Commit(ctx, commits)
}

// wantTogether fails unless the one commit since the last call that logs a change also writes the others.
func (w *watchedStore) wantTogether(t *testing.T, others ...string) {
	t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	logging := 0
	for _, commit := range w.commits {
		if !strings.Contains(commit, "adminlog-") {
			continue
		}
		logging++
		for _, other := range others {
			if !strings.Contains(commit, other) {
				t.Errorf("the commit that logs the change lacks %s: %s", other, commit)
			}
		}
	}
	if w.commits = nil; logging != 1 {
		t.Errorf("%d commits log the change", logging)
	}
}

func TestAChangeItsLogEntryAndTheVersionBeforeAreOneCommit(t *testing.T) {
	config, store := gameConfig(), &watchedStore{Store: memstore.New()}
	config.Storage, config.Indexes = store, nil
	s := start(t, config)
	ann := s.join("ann", 5)
	s.edit("account=ann", "hero.Gold", "6")
	store.wantTogether(t, "profile_id_ann;", "profile_id_ann/edit-", "profile_id_ann/log_")
	s.wait(ann.Leave())
	s.get("history?account=ann").follow("Restore").confirm().want(http.StatusOK)
	store.wantTogether(t, "profile_id_ann;", "profile_id_ann/restore-", "profile_id_ann/log_")
	s.get("letter?account=ann").submit("value", `{"Gold": 1}`).confirm().want(http.StatusOK)
	store.wantTogether(t, "profile_id_ann/log_")
	s.get("erase?account=ann").confirm().want(http.StatusOK)
	store.wantTogether(t, "profile_id_ann;")
}

func TestTheVersionBeforeAnEditHasWhatWasNotSavedYet(t *testing.T) {
	s := start(t, gameConfig())
	ann := s.join("ann", 5)
	question := s.review("account=ann", "hero.Gold", "6")
	s.set(ann, func(h *hero) { h.Title = "the Unsaved" })
	question.confirm().want(http.StatusOK, "Edith changed a value of account ann", "ticket 7", "UTC").
		follow("The version before").want(http.StatusOK, "the Unsaved", "Gold 5")
	if h := s.hero("ann"); h.Gold != 6 || h.Title != "the Unsaved" {
		t.Errorf("she has %+v", h)
	}
	if versions, err := ann.History(t.Context()); err != nil || len(versions) != 1 || versions[0].Reason != "edit" {
		t.Errorf("her history is %+v, %v", versions, err)
	}
}

func TestAChangeFailsIfWhatWasShownHasChanged(t *testing.T) {
	s := start(t, gameConfig())
	ann := s.join("ann", 5)
	s.edit("account=ann", "hero.Level", "2")

	edit, restore := s.review("account=ann", "hero.Gold", "500"), s.get("history?account=ann").follow("Restore")
	s.set(ann, func(h *hero) { h.Gold = 6 })
	edit.confirm().want(http.StatusConflict, "changed since you looked")
	restore.confirm().want(http.StatusConflict, "changed since you looked")
	s.wantGold(6)

	s.set(ann, func(h *hero) { h.Gold = 7 })
	restore.confirm("regardless", "on").want(http.StatusOK).follow("The version before").want(http.StatusOK, "Gold 7")
	s.wantGold(5)

	s.get("erase?account=ann").want(http.StatusConflict, "in use on this server")
	s.wait(ann.Leave())
	erase := s.get("erase?account=ann")
	s.wait(s.join("ann", 8).Leave())
	erase.confirm().want(http.StatusConflict, "changed since you looked")
	s.wantGold(8)
}

func TestAValueThatWouldNotLoadIsRefused(t *testing.T) {
	s := start(t, gameConfig())
	s.join("ann", 5)
	for _, try := range [][3]string{
		{"hero.Level", "300", "could not load"},
		{"hero.Gold", "1.5", "could not load"},
		{"hero.Gold", "1,000", "not a number"},
		{"hero.Gold", `"5"`, "could not load"},
		{"hero.Gold", "5", "has already"},
		{"hero.Joined", "01/02/2027", "not a time"},
		{"hero.Bag", `[{"Title": "sword"}]`, `no field "`},
		{"hero.Bag", `[{`, "not JSON"},
	} {
		s.review("account=ann", try[0], try[1]).want(http.StatusBadRequest, try[2])
	}
	s.review("account=ann", "hero.Gold", "6").confirm("why", " ").want(http.StatusBadRequest, "reason is empty")
	s.wantGold(5)
	s.get("log").want(http.StatusOK, "Nobody has changed anything")
}

func TestEachKindOfValueCanBeTyped(t *testing.T) {
	s := start(t, gameConfig())
	s.wait(s.join("ann", 5).Leave())
	for path, typed := range map[string]string{
		"hero.Title": `"two\nlines"`, "hero.Gold": " -3 ", "hero.Speed": "0.1", "hero.Banned": "true",
		"hero.Joined": "2027-01-31T19:00:00+01:00", "hero.Bag": `[{"Name": "sword"}, {"Name": "hat", "Wear": 2}]`,
	} {
		s.edit("account=ann", path, typed)
	}
	s.edit("account=ann", "hero.Bag[1].Name", "cap <3")
	h := s.hero("ann")
	got := fmt.Sprintf("%q %d %v %v %v %v", h.Title, h.Gold, h.Speed, h.Banned, h.Joined.Format(time.RFC3339), h.Bag)
	if want := `"two\nlines" -3 0.1 true 2027-01-31T19:00:00+01:00 [{sword 0} {cap <3 2}]`; got != want {
		t.Errorf("she has %s, want %s", got, want)
	}
}

func TestAnEditOfAnOldSaveIsOfItsMigratedValues(t *testing.T) {
	config := gameConfig()
	config.Dir = t.TempDir()
	old := start(t, config)
	old.join("ann", 5)
	must(t, old.Close(t.Context()))
	config.Version, config.Migrations = 1, []savepoint.Migration{{To: 1, Profile: func(r *savepoint.OldRecord) error {
		heroPart.Edit(r.State).Gold *= 100
		return nil
	}}}
	s := start(t, config)
	s.edit("account=ann", "hero.Gold", "501").want(http.StatusOK, "from 500")
	s.wantGold(501)
}

func TestAVersionThatWouldNotLoadIsNotRestored(t *testing.T) {
	config := gameConfig()
	config.Dir, config.Version = t.TempDir(), 2
	newer := start(t, config)
	newer.join("ann", 5)
	newer.edit("account=ann", "hero.Gold", "6")
	must(t, newer.Close(t.Context()))
	config.Version = 1
	s := start(t, config)
	s.get("record?account=ann").want(http.StatusOK, "The game cannot load this", "Gold 6").lacks("Change")
	s.get("history?account=ann").follow("Restore").confirm().want(http.StatusBadRequest, "would not load")
}

func TestADamagedAccountCanBeRestored(t *testing.T) {
	config := gameConfig()
	config.Dir = t.TempDir()
	first := start(t, config)
	first.join("ann", 5)
	first.edit("account=ann", "hero.Gold", "6")
	must(t, first.Close(t.Context()))
	copies, _ := filepath.Glob(filepath.Join(config.Dir, "accounts", "*", "*ann*"))
	for _, path := range copies {
		must(t, os.WriteFile(path, bytes.Repeat([]byte("junk"), 100), 0o600))
	}
	s := start(t, config)
	s.get("record?account=ann").want(http.StatusInternalServerError, "what can be restored").
		follow("history").follow("Restore").confirm().want(http.StatusOK, "Done")
	s.wantGold(5)
}

func TestALetterWhoseFormIsSentTwiceArrivesOnce(t *testing.T) {
	s := start(t, gameConfig())
	s.wait(s.join("ann", 5).Leave())
	question := s.get("letter?account=ann").submit("value", `{"Gold": 10, "Note": "sorry"}`).want(http.StatusOK, "Send this letter?")
	question.confirm()
	question.confirm().want(http.StatusOK, "sent a letter to account ann", "sorry")
	if log := s.get("log").text(); strings.Count(log, "sent a letter") != 1 {
		t.Errorf("the log is: %s", log)
	}
	s.get("mail").want(http.StatusOK, "gift ann")
	s.wait(s.Join(savepoint.Account("ann")).Loaded())
	s.wantGold(15)
}

func TestEraseClearsAnAccountsValuesFromTheLog(t *testing.T) {
	config := gameConfig()
	config.Dir = t.TempDir()
	s := start(t, config)
	s.wait(s.join("guest", 5).Leave())
	s.edit("account=guest", "hero.Title", "Qz7secret")
	s.wait(s.Rekey("guest", "ann"))
	s.get("letter?account=ann").submit("value", `{"Note": "Qz7private"}`).confirm()
	s.get("log").want(http.StatusOK, "Qz7secret", "Qz7private")

	s.wait(s.Erase("ann"))
	s.get("log").want(http.StatusOK, "Edith changed a value of account guest", "Its values have been erased").lacks("Qz7")
	must(t, filepath.WalkDir(config.Dir, func(path string, _ fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte("Qz7")) {
			t.Errorf("%s still has a value", path)
		}
		return nil
	}))
}

// The letter would follow the account, and its values would stay in the log of the old key.
func TestALetterToAMovedKeyIsRefused(t *testing.T) {
	s := start(t, gameConfig())
	s.wait(s.join("guest", 5).Leave())
	s.wait(s.Rekey("guest", "Annabel"))
	s.get("letter?account=guest").want(http.StatusBadRequest, "has been moved", "Annabel")
}

func TestEraseClearsTheValuesOfAnAccountsSlotsFromTheLog(t *testing.T) {
	config := gameConfig()
	config.ProfileKeys = savepoint.ByProvider
	config.Profiles.Provider = func(int, string) string { return "ann" }
	s := start(t, config)
	ann := s.Join(savepoint.LocalUser(0))
	s.wait(ann.Loaded())
	s.wait(s.Game().New("cave"))
	must(t, s.Game().Update(func(state *savepoint.State) error { doors.Set(state, 3); return nil }))
	s.wait(s.Game().Save("Day 1"))
	s.wait(ann.Leave())
	s.edit(s.get("slots").follow("Day 1").Request.URL.RawQuery, "$levels.cave.doors", "4")
	s.get("log").want(http.StatusOK, "doors from 3")
	s.wait(s.Erase("ann"))
	s.get("log").want(http.StatusOK, "Its values have been erased").lacks("doors from 3")
}

func TestAWorldIsErasedOnceItIsClosed(t *testing.T) {
	s := start(t, gameConfig())
	s.fillWorld("cave", 1)
	cave := s.OpenWorld("cave")
	s.wait(cave.Loaded())
	s.get("erase?world=cave").want(http.StatusConflict, "in use on this server")
	s.wait(cave.Close())
	eventually(t, "the world has left memory", func() bool { return s.get("erase?world=cave").StatusCode == http.StatusOK })
	s.get("erase?world=cave").confirm().want(http.StatusOK, "Edith erased world cave")
	s.get("record?world=cave").want(http.StatusNotFound)
}

func TestASlotIsEditedAndRestoredWithTheGamesTypes(t *testing.T) {
	s := start(t, gameConfig())
	game := s.Game()
	doorsOpen := func() (n int) {
		s.wait(game.Load("Day 1"))
		must(t, game.View(func(state *savepoint.State) error { n = doors.Get(state); return nil }))
		return n
	}
	s.wait(game.New("cave"))
	must(t, game.Update(func(state *savepoint.State) error { doors.Set(state, 3); return nil }))
	s.wait(game.Save("Day 1"))
	slot := s.get("slots").follow("Day 1").want(http.StatusOK, "cave", "doors 3").Request.URL.RawQuery
	s.review(slot, "$levels.cave.doors", "true").want(http.StatusBadRequest, "could not load")
	s.edit(slot, "$levels.cave.doors", "4")
	if n := doorsOpen(); n != 4 {
		t.Errorf("after the edit %d doors are open", n)
	}
	s.get("history?"+slot).follow("Restore").confirm().want(http.StatusOK, "Done")
	if n := doorsOpen(); n != 3 {
		t.Errorf("after the restore %d doors are open", n)
	}
}

func TestABackupsCopyIsRestoredUnlessItsAccountWasErased(t *testing.T) {
	place := backup.Folder(filepath.Join(t.TempDir(), "backups"))
	s := start(t, gameConfig(), admin.WithBackups(place))
	s.get("backups").want(http.StatusOK, "no backup")
	ann := s.join("ann", 5)
	schedule, err := backup.Start(s.Runtime, place, backup.Options{})
	must(t, err)
	_, err = schedule.Now(t.Context())
	must(t, err)
	schedule.Stop()
	s.set(ann, func(h *hero) { h.Gold = 9999 })

	s.get("backups").want(http.StatusOK, "Whole")
	s.get("backups?account=ann").follow("Restore").want(http.StatusOK, "from 9999").confirm().want(http.StatusOK, "the copy in backup")
	s.wantGold(5)

	s.wait(ann.Leave())
	s.wait(s.Erase("ann"))
	s.get("backups?account=ann").follow("Restore").want(http.StatusNotFound, "erased since")
}

func TestABackupsCopyOfAMovedAccountIsNotRestored(t *testing.T) {
	place := backup.Folder(filepath.Join(t.TempDir(), "backups"))
	s := start(t, gameConfig(), admin.WithBackups(place))
	s.wait(s.join("guest", 5).Leave())
	schedule, err := backup.Start(s.Runtime, place, backup.Options{})
	must(t, err)
	_, err = schedule.Now(t.Context())
	must(t, err)
	schedule.Stop()
	s.wait(s.Rekey("guest", "Annabel"))
	s.get("backups?account=guest").follow("Restore").want(http.StatusBadRequest, "has been moved", "Annabel")
}

func TestAnExportHasAllThatIsHeldAndIsLogged(t *testing.T) {
	s := start(t, gameConfig())
	s.wait(s.join("ann", 5551).Leave())
	s.edit("account=ann", "hero.Gold", "5552")
	s.wait(giftMail.Send(s.Runtime, "ann", gift{Gold: 5553}))
	file := s.get("export?account=ann").want(http.StatusOK, "1 earlier version and 1 waiting letter").confirm().want(http.StatusOK, "5551", "5552", "5553")
	if disposition := file.Header.Get("Content-Disposition"); !strings.HasPrefix(disposition, "attachment") {
		t.Errorf("it is sent as %q", disposition)
	}
	s.get("log").want(http.StatusOK, "Edith exported account ann")
}
