package savepointtest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/savepointtest"
)

func TestCheckSavesFailsForWhateverABuildWouldDrop(t *testing.T) {
	type hero struct{ Level, Gems int }
	part := savepoint.NewPart[hero]("hero")
	gift := savepoint.NewMail("gift", func(*savepoint.State, int) error { return nil })
	released := savepoint.Config{Profile: savepoint.Schema{part}, Game: savepoint.Schema{part}, Mail: []savepoint.MailKind{gift}}
	dir, m := t.TempDir(), savepointtest.Open(t, released)
	play := always(func(s *savepoint.State) { part.Set(s, hero{1, 500}) })
	must(t, join(t, m, "ann").Update(play))
	must(t, m.Game().New("cave").Wait(t.Context()))
	must(t, m.Game().Update(play))
	must(t, m.Game().Save("one").Wait(t.Context()))
	must(t, gift.Send(m.Runtime, "bob", 1).Wait(t.Context()))
	m.KeepSaves(filepath.Join(dir, "v1"))

	// What a release saved stays, whatever the test plays later.
	must(t, join(t, m, "ann").Update(always(func(s *savepoint.State) { part.Set(s, hero{}) })))
	must(t, m.Flush(t.Context()))
	m.KeepSaves(filepath.Join(dir, "v1"))

	type lacking struct{ Level int }
	profile := func(parts ...savepoint.Definition) func(*savepoint.Config) {
		return func(c *savepoint.Config) { c.Profile = parts }
	}
	for want, change := range map[string]func(*savepoint.Config){
		"":                                      profile(savepoint.NewPart[lacking]("hero", savepoint.Dropped("Gems"))),
		`profile "ann" has the fields ["Gems"]`: profile(savepoint.NewPart[lacking]("hero")),
		`profile "ann" has the parts ["hero"]`:  profile(savepoint.NewPart[hero]("player")),
		`profile "ann" does not load`:           profile(savepoint.NewPart[string]("hero")),
		`slot "one" has the fields ["Gems"]`:    func(c *savepoint.Config) { c.Game = savepoint.Schema{savepoint.NewPart[lacking]("hero")} },
		`mail of the kind "gift"`:               func(c *savepoint.Config) { c.Mail = nil },
		"holds no saves":                        func(c *savepoint.Config) { c.FilePrefix = "other" },
	} {
		next := released
		change(&next)
		failures := strings.Join(failuresOf(t, func(t testing.TB) { savepointtest.CheckSaves(t, next, dir) }), "\n")
		if !strings.Contains(failures, want) || (want == "") != (failures == "") {
			t.Errorf("got the failures %q, want %q", failures, want)
		}
	}
}

func TestCheckSavesFailsWithNothingToCheck(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "README"), nil, 0o600))
	if failures := failuresOf(t, func(t testing.TB) { savepointtest.CheckSaves(t, config, dir) }); len(failures) != 1 {
		t.Errorf("got the failures %q", failures)
	}
}

func TestABareStateFailsItsTestForAValueThatCannotBeSaved(t *testing.T) {
	data := savepoint.NewPart[any]("data")
	failures := failuresOf(t, func(t testing.TB) { *data.Edit(savepointtest.State(t, savepoint.Schema{data})) = Purse{} })
	if len(failures) != 1 || !strings.Contains(failures[0], "Variant[savepointtest_test.Purse]") {
		t.Errorf("got the failures %q", failures)
	}
}
