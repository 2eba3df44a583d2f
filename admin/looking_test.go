package admin_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/savepoint-runtime/savepoint"
)

func (s *server) fillWorld(name string, rows int) {
	s.t.Helper()
	must(s.t, s.EditWorld(s.t.Context(), name, func(state *savepoint.State) error {
		for i := range rows {
			cells.Set(state, fmt.Sprintf("cell-%05d", i), item{Name: fmt.Sprintf("%x", uint64(i)*0x9e3779b97f4a7c15), Wear: i})
		}
		return nil
	}))
}

// crowd makes accounts whose gold is their number, and waits for the index.
func (s *server) crowd(count int) {
	s.t.Helper()
	for i := range count {
		s.wait(s.join(fmt.Sprintf("player%03d", i), i).Leave())
	}
	eventually(s.t, "the index is whole", func() bool {
		_, err := byGold.Top(s.t.Context(), s.Runtime, 1)
		return err == nil
	})
}

func TestALargeTableIsPagedEditedAndCompared(t *testing.T) {
	for _, shown := range []string{"as last saved", "as it is now"} {
		t.Run(shown, func(t *testing.T) { pageEditAndCompare(t, shown) })
	}
}

func pageEditAndCompare(t *testing.T, shown string) {
	s := start(t, gameConfig())
	s.fillWorld("cave", 20_000)
	if shown == "as it is now" {
		s.wait(s.OpenWorld("cave").Loaded())
	}
	// EditWorld returns once its change is durable, a moment before the world leaves memory.
	eventually(t, "the world is shown "+shown, func() bool { return strings.Contains(s.get("record?world=cave").text(), shown) })
	table := s.get("worlds").follow("cave").want(http.StatusOK, shown, "table of", "cell-00011").lacks("cell-00012", "table of 101 rows").follow("Show all")
	table.want(http.StatusOK, "cell-00099").lacks("cell-00100").
		follow("Next page").want(http.StatusOK, "cell-00100", "cell-00199").lacks("cell-00099", "cell-00200")
	s.get("record?world=cave&path=cells&from=cell-1999").want(http.StatusOK, "cell-19990", "cell-19999").lacks("cell-19989", "Next page")

	s.edit("world=cave", `cells["cell-12345"].Wear`, "-1").want(http.StatusOK, "Wear -1")
	differences := s.get("history?world=cave").follow("Compare").want(http.StatusOK, `cells["cell-12345"].Wear from 12345`)
	if n := strings.Count(differences.body, "<del>"); n != 1 {
		t.Errorf("%d values differ", n)
	}
}

func TestAccountsAreFoundByKeyUniqueValueAndIndex(t *testing.T) {
	s := start(t, gameConfig())
	s.crowd(60)
	s.wait(displayName.Claim(s.Runtime, "player007", "Bond"))
	s.get("find?q=player003+").want(http.StatusOK, "player003 account key")
	s.get("find?q=BOND").want(http.StatusOK, "player007 account name Bond")
	s.get("find?q=42").want(http.StatusOK, "player042 account gold 42")
	s.get("find?q=nobody").want(http.StatusOK, "Nothing goes by")

	s.get("board").want(http.StatusOK, "1 player059 59", "50 player010 10").
		follow("Next page").want(http.StatusOK, "51 player009 9", "53 player007 Bond 7").lacks("player010", "Next page")
	s.get("board?from=3&to=4&order=lowest").want(http.StatusOK, "player003 3 – player004 4").lacks("player005", "player002")
	s.get("board?from=1,000").want(http.StatusBadRequest, "not a number")
	s.get("record?account=player020").follow("20").want(http.StatusOK, "30 player030", "40 player020").lacks("player031")
}

func TestTheLogIsPagedNewestFirst(t *testing.T) {
	s := start(t, gameConfig())
	ann := s.join("ann", 0)
	for gold := 1; gold <= 52; gold++ {
		s.review("account=ann", "hero.Gold", strconv.Itoa(gold)).confirm("why", fmt.Sprintf("case %d.", gold))
	}
	for _, log := range []string{"log", "log?account=ann"} {
		s.get(log).want(http.StatusOK, "case 52.", "case 3.").lacks("case 2.").
			follow("Next page").want(http.StatusOK, "case 2.", "case 1.").lacks("case 3.", "Next page")
	}
	if versions, err := ann.History(t.Context()); err != nil || len(versions) != 20 {
		t.Errorf("her history has %d versions, and %v", len(versions), err)
	}
}

func TestTheOverviewSaysWhenSavingDoesNotWork(t *testing.T) {
	config := gameConfig()
	config.MaxRecordSize = 1 << 20
	s := start(t, config)
	ann := s.join("ann", 5)
	s.get("").want(http.StatusOK, "Saving works", "Players here 1")
	s.set(ann, func(h *hero) { h.Title = strings.Repeat("x", 2<<20) })
	if ann.Save().Wait(t.Context()) == nil {
		t.Fatal("she was saved")
	}
	s.get("").want(http.StatusOK, "Saving does not work", "MaxRecordSize")
	s.set(ann, func(h *hero) { h.Title = "" })
}
