package savepoint_test

import (
	"testing"

	"github.com/savepoint-runtime/savepoint"
)

func TestAnExportedFileSurvivesAPowerCutAndImports(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		f.done(f.game().New("cave"))
		f.give(f.game(), 7)
		f.game().Save("one")
		f.done(f.game().Export("one", "Day 12"))
		f.crash()
		if listed, err := f.game().Exports(f.Context()); err != nil || len(listed) != 1 || listed[0].Name != "Day 12" {
			t.Fatalf("listed %v, %v", listed, err)
		}
		f.done(f.game().Import("two", "Day 12"))
		f.done(f.game().Load("two"))
		f.has(f.game(), 7)
	})
}
