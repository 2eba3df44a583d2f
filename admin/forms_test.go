package admin_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/savepoint-runtime/savepoint"
)

func TestAFormThatIsPostedToTwoServersAtOnceActsOnce(t *testing.T) {
	east, west := fleetOfTwo(t, func(*savepoint.Config) {})
	postToBoth := func(question page, pairs ...string) {
		form := question.form(append(pairs, "confirm", "yes", "why", "ticket 7")...)
		var posts sync.WaitGroup
		for _, s := range []*server{east, west} {
			posts.Go(func() {
				if answer := s.request(http.MethodPost, question.Request.URL.RequestURI(), form); answer.StatusCode != http.StatusOK && answer.StatusCode != http.StatusConflict {
					t.Errorf("a post gave %d: %s", answer.StatusCode, answer.text())
				}
			})
		}
		posts.Wait()
	}
	const rounds = 4
	for round := range rounds {
		ann := west.join("ann", 100)
		if round%2 == 0 {
			west.wait(ann.Leave())
		}
		postToBoth(east.review("account=ann", "hero.Gold", "500"))
		postToBoth(east.get("history?account=ann").follow("Restore"), "regardless", "on")
		postToBoth(east.get("letter?account=ann").submit("value", `{"Gold": 1}`))
	}
	log := east.get("log").text()
	for _, deed := range []string{"Edith changed", "Edith restored", "Edith sent"} {
		if times := strings.Count(log, deed); times != rounds {
			t.Errorf("the log has %q %d times, want %d", deed, times, rounds)
		}
	}
}
