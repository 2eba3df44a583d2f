package admin_test

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/admin"
	"github.com/savepoint-runtime/savepoint/backup"
)

func (s *server) backUp(place backup.Place) {
	s.t.Helper()
	schedule, err := backup.Start(s.Runtime, place, backup.Options{})
	must(s.t, err)
	defer schedule.Stop()
	_, err = schedule.Now(s.t.Context())
	must(s.t, err)
}

func TestAnEditMissesAnItemThatHasMovedIntoThePosition(t *testing.T) {
	east, west := fleetOfTwo(t, func(*savepoint.Config) {})
	ann := west.join("ann", 5)
	// East sees only her last save, so there it is the server that has her that must notice.
	for _, desk := range []*server{west, east} {
		west.set(ann, func(h *hero) { h.Bag = []item{{"sword", 1}, {"shield", 1}} })
		west.wait(ann.Save())
		question := desk.review("account=ann", "hero.Bag[0].Wear", "99").want(http.StatusOK, "sword")
		west.set(ann, func(h *hero) { h.Bag = h.Bag[1:] })
		question.confirm().want(http.StatusConflict, "changed since you looked")
		if bag := west.hero("ann").Bag; !slices.Equal(bag, []item{{"shield", 1}}) {
			t.Errorf("she has %v", bag)
		}
	}
	west.wait(ann.Save())
	question := east.review("account=ann", "hero.Bag[0].Wear", "99")
	west.set(ann, func(h *hero) { h.Bag = append(h.Bag, item{"bow", 1}) })
	question.confirm().want(http.StatusOK, "hero.Bag[0].Wear from 1")
}

func TestAnEditOrARestoreWhoseFormIsSentTwiceActsOnce(t *testing.T) {
	s := start(t, gameConfig())
	ann := s.join("ann", 100)
	edit := s.review("account=ann", "hero.Gold", "500")
	edit.confirm().want(http.StatusOK, "Done")
	s.set(ann, func(h *hero) { h.Gold -= 400 })
	edit.confirm().want(http.StatusOK, "Done")
	s.wantGold(100)

	restore := s.get("history?account=ann").follow("Restore")
	var clicks sync.WaitGroup
	for range 3 {
		clicks.Go(func() { restore.confirm("regardless", "on") })
	}
	clicks.Wait()
	s.set(ann, func(h *hero) { h.Gold += 11 })
	restore.confirm("regardless", "on").want(http.StatusOK, "Done")
	s.wantGold(111)
	if log := s.get("log").text(); strings.Count(log, "Edith restored") != 1 {
		t.Errorf("the log is: %s", log)
	}
}

func TestALetterFormFromBeforeAnEraseSendsNothing(t *testing.T) {
	s := start(t, gameConfig())
	s.wait(s.join("ann", 5).Leave())
	form := s.get("letter?account=ann")
	question := form.submit("value", `{"Gold": 1}`)
	s.wait(s.Erase("ann"))
	form.submit("value", `{"Gold": 1}`).want(http.StatusConflict, "erased")
	question.confirm().want(http.StatusConflict, "erased")
	s.get("mail").want(http.StatusOK, "No letter is waiting")
}

func TestATypedTextHasPlainLineBreaksAndALimit(t *testing.T) {
	s := start(t, gameConfig())
	s.join("ann", 5)
	s.edit("account=ann", "hero.Title", "two\r\nlines")
	s.review("account=ann", "hero.Title", strings.Repeat("x", 40_000)).want(http.StatusBadRequest, "the most is 32768")
	if title := s.hero("ann").Title; title != "two\nlines" {
		t.Errorf("her title is %.40q", title)
	}
}

func TestRestoringTheCopyOfAnEarlierAccountUnderTheSameKeyWarns(t *testing.T) {
	place := backup.Folder(t.TempDir())
	s := start(t, gameConfig(), admin.WithBackups(place))
	s.wait(s.join("guest", 900).Leave())
	s.backUp(place)
	s.get("backups?account=guest").follow("Restore").want(http.StatusOK).lacks("somebody else's")
	anew := start(t, gameConfig(), admin.WithBackups(place)) // as after the loss of a store
	anew.wait(anew.join("guest", 1).Leave())
	anew.get("backups?account=guest").follow("Restore").want(http.StatusOK, "somebody else's")
}

func TestTheCopyOfAMovedAccountIsNotRestoredOverWhoeverHasItsKeyNow(t *testing.T) {
	place := backup.Folder(t.TempDir())
	s := start(t, gameConfig(), admin.WithBackups(place))
	s.wait(s.join("guest", 900).Leave())
	s.backUp(place)
	s.wait(s.Rekey("guest", "ann"))
	s.wait(s.join("guest", 1).Leave())
	s.get("backups?account=guest").follow("Restore").want(http.StatusBadRequest, "moved to another key")
	s.wait(s.Erase("guest"))
	s.wait(s.Rekey("ann", "guest"))
	s.get("backups?account=guest").follow("Restore").want(http.StatusOK)
}

func TestAnErasedAccountsCopyIsNotShownUnderAKeyThatAnotherHasNow(t *testing.T) {
	place := backup.Folder(t.TempDir())
	s := start(t, gameConfig(), admin.WithBackups(place))
	s.wait(s.join("guest", 900).Leave())
	s.backUp(place)
	s.wait(s.Rekey("guest", "ann"))
	s.wait(s.join("guest", 1).Leave())
	s.wait(s.Erase("ann"))
	s.get("backups?account=guest").follow("Restore").want(http.StatusNotFound, "erased since")
}
