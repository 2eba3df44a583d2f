package admin_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/admin"
)

func TestThePagesCannotBeMadeWithoutKnowingWhoVisits(t *testing.T) {
	s := start(t, gameConfig())
	if _, err := admin.New(s.Runtime, nil); !errors.Is(err, savepoint.ErrInvalidInput) {
		t.Errorf("got %v", err)
	}
	s.join("ann", 7654)
	for _, role := range []string{"stranger", "roleless", "nameless"} {
		s.get("record?account=ann", "Cookie", "role="+role).want(http.StatusForbidden).lacks("7654")
	}
}

func TestAViewerCanChangeNothing(t *testing.T) {
	s := start(t, gameConfig())
	s.wait(s.join("ann", 5).Leave())
	s.edit("account=ann", "hero.Gold", "6")
	questions := []page{
		s.review("account=ann", "hero.Gold", "7"),
		s.get("history?account=ann").follow("Restore"),
		s.get("letter?account=ann").submit("value", `{"Gold": 1}`),
		s.get("export?account=ann"),
		s.get("erase?account=ann"),
	}
	for _, question := range questions {
		form := question.want(http.StatusOK, "Reason").form("confirm", "yes", "why", "because")
		s.request(http.MethodPost, question.Request.URL.String(), form, "Cookie", "role=viewer").want(http.StatusForbidden, "only an editor")
	}
	s.wantGold(6)
	s.get("log").lacks("because")
}

func TestAChangeNeedsAPostFromThePagesThemselves(t *testing.T) {
	s := start(t, gameConfig())
	s.join("ann", 5)
	question := s.review("account=ann", "hero.Gold", "6")
	address, form := question.Request.URL.String(), question.form("confirm", "yes", "why", "because")
	for _, headers := range [][]string{
		{"Sec-Fetch-Site", "cross-site"},
		{"Sec-Fetch-Site", "same-site"},
		{"Sec-Fetch-Site", ""},
		{"Sec-Fetch-Site", "", "Origin", "null"},
		{"Sec-Fetch-Site", "", "Origin", "http://elsewhere.example"},
	} {
		s.request(http.MethodPost, address, form, headers...).want(http.StatusForbidden)
	}
	s.get(address+"&"+form.Encode()).want(http.StatusOK, "New value")
	s.request(http.MethodPut, address, form).want(http.StatusMethodNotAllowed)
	s.wantGold(5)

	s.request(http.MethodPost, address, form, "Sec-Fetch-Site", "", "Origin", "http://"+question.Request.URL.Host)
	s.wantGold(6)
}

func TestThePagesWorkUnderAStrippedPrefix(t *testing.T) {
	s := start(t, gameConfig())
	s.address = strings.Replace(s.address, "/support/", "/stripped/", 1)
	s.join("ann", 5)
	s.get("").want(http.StatusOK, "Saving works")
	if done := s.edit("account=ann", "hero.Gold", "6"); done.Request.URL.Path != "/stripped/record" {
		t.Errorf("the change led to %s", done.Request.URL)
	}
}

func TestBadAddressesGetAnAnswerInWords(t *testing.T) {
	s := start(t, gameConfig())
	s.join("ann", 5)
	for address, want := range map[string]struct {
		status int
		text   string
	}{
		"nowhere":                           {http.StatusNotFound, "no such page"},
		"record":                            {http.StatusNotFound, "names no account"},
		"record?account=":                   {http.StatusBadRequest, "key is empty"},
		"record?account=%ff":                {http.StatusBadRequest, "not valid UTF-8"},
		"record?account=bob":                {http.StatusNotFound, "Nothing is saved"},
		"history?local=profile_id_ann":      {http.StatusNotFound, "names no account"},
		"record?local=slot_../x":            {http.StatusBadRequest, "not a record's key"},
		"record?account=ann&path=hero[":     {http.StatusBadRequest, "is not a path"},
		"record?account=ann&path=hero.Mana": {http.StatusNotFound, "no value hero.Mana"},
		"record?account=ann&version=x":      {http.StatusNotFound, "no such version"},
		"edit?account=ann&path=quests":      {http.StatusBadRequest, "whole table"},
		"edit?account=ann":                  {http.StatusBadRequest, "whole table or record"},
		"letter?world=cave":                 {http.StatusBadRequest, "Only an account"},
		"board?index=none":                  {http.StatusNotFound, "no such index"},
	} {
		answer := s.get(address).want(want.status, want.text)
		if policy := answer.Header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none';") {
			t.Errorf("%s has the policy %q", address, policy)
		}
	}
}
