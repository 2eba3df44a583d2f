package acceptance

import (
	"log/slog"
	"regexp"
	"strings"
	"testing"

	"github.com/savepoint-runtime/savepoint"
)

func TestAGameCanLogThroughSlog(t *testing.T) {
	var logged strings.Builder
	logger := slog.New(slog.NewTextHandler(&logged, &slog.HandlerOptions{Level: slog.LevelWarn}))
	config := savepoint.Config{Dir: t.TempDir(), Slog: logger.With("game", "cave"), MaxRecordSize: 1}
	rt, err := savepoint.Open(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	if err := rt.Close(t.Context()); err != nil { // this logs, at the level Info, that there is no game to save
		t.Fatal(err)
	}
	want := regexp.MustCompile(`^time=\S+ level=WARN msg="MaxRecordSize is 1.*" game=cave logger=savepoint diagnostic=setting-out-of-range\n$`)
	if !want.MatchString(logged.String()) {
		t.Errorf("the log is:\n%s", &logged)
	}
}

func TestTheManualPutsNoPasswordInAURL(t *testing.T) {
	t.Chdir(projectRoot)
	withPassword := regexp.MustCompile(`://[^\s/@]*:[^\s/@]*@|[?&]password=`)
	for path, page := range filesEndingIn(t, ".md") {
		if found := withPassword.FindString(page); found != "" {
			t.Errorf("%s has %q; other users of a machine can read its command lines", path, found)
		}
	}
}

func TestAnAppsNameCannotLeadOutOfItsFolder(t *testing.T) {
	for _, name := range []string{"..", "../up", `C:\Games`, "Game ", "nul"} {
		if _, err := (savepoint.Config{App: name}).Check(); err == nil || !strings.Contains(err.Error(), "Config.App") {
			t.Errorf("%q gave %v", name, err)
		}
	}
}
