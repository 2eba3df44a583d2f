package acceptance

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/savepoint-runtime/savepoint"
)

func TestOpenExplainsANewcomersMistakesAndMakesNoFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	inProfile := func(part savepoint.Definition) savepoint.Config {
		return savepoint.Config{Dir: "saves", Profile: savepoint.Schema{part}}
	}
	for advice, config := range map[string]savepoint.Config{
		"postgres.New(url)":        {Dir: "postgres://ann:secret@db/saves"},
		"os.UserHomeDir":           {Dir: "~/saves"},
		"write Default[int64]":     inProfile(savepoint.NewPart[int64]("gold", savepoint.Default(5))),
		"Variant[T](name)":         inProfile(savepoint.NewPart[map[string]error]("extras")),
		"only the game has levels": inProfile(savepoint.NewPart[int]("stars", savepoint.PerLevel())),
	} {
		_, err := savepoint.Open(t.Context(), config)
		if !errors.Is(err, savepoint.ErrInvalidInput) || !strings.Contains(err.Error(), advice) || strings.Contains(err.Error(), "secret") {
			t.Errorf("want advice of %q, got %v", advice, err)
		}
	}
	if made, err := os.ReadDir("."); len(made) > 0 || err != nil {
		t.Errorf("made %v: %v", made, err)
	}
}

func TestAFirstStartWithNoSaveLogsNoFailure(t *testing.T) {
	core, logs := observer.New(zap.WarnLevel)
	run(t, savepoint.Config{Logger: zap.New(core)}, func(f *fixture) {
		f.fails(f.game().Continue(), savepoint.ErrNotFound)
		mustMatch(f, logs.Len(), 0)
	})
}

func TestAWaitThatGivesUpOnALoadNamesIt(t *testing.T) {
	hooks := savepoint.Hooks{AfterProfileLoad: func(*savepoint.Player, *savepoint.State) error { return nil }}
	run(t, savepoint.Config{Hooks: hooks}, func(f *fixture) {
		ctx, cancel := context.WithTimeout(f.Context(), time.Second)
		defer cancel()
		if err := f.Runtime.Join(savepoint.Account("ann")).Loaded().Wait(ctx); err == nil || !strings.Contains(err.Error(), `"ann"`) {
			f.Errorf("the wait gave %v", err)
		}
	})
}
