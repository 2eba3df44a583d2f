package sim

import (
	"errors"
	"slices"

	"github.com/savepoint-runtime/savepoint"
)

// What differs from one build of the game to the next.

var migrations = map[string]savepoint.Migration{
	"double-gold": ofEveryKind(func(old *savepoint.OldRecord) error {
		wallet.Edit(old.State).Gold *= 2
		return nil
	}),
	"failing":    ofEveryKind(func(*savepoint.OldRecord) error { return errors.New("the scenario made this step fail") }),
	"plain":      {},
	"compatible": {OlderBuildsCanRead: true},
}

func ofEveryKind(step func(*savepoint.OldRecord) error) savepoint.Migration {
	return savepoint.Migration{Profile: step, Game: step, World: step, Settings: step}
}

// setMigration chooses the step that leads to the version last set.
func setMigration(s *Setup, value string) error {
	value, err := keyOf(migrations)(value)
	step := migrations[value]
	step.To = s.Version
	s.Migrations = append(migrationsWithout(s.Migrations, func(to int) bool { return to == step.To }), step)
	return err
}

func migrationsWithout(all []savepoint.Migration, unwanted func(to int) bool) []savepoint.Migration {
	return slices.DeleteFunc(slices.Clone(all), func(m savepoint.Migration) bool { return unwanted(m.To) })
}

// build returns the Config of a new process. A build has no step to a later version.
func (s *Session) build() savepoint.Config {
	config := s.setup.Config
	config.Migrations = migrationsWithout(config.Migrations, func(to int) bool { return to > config.Version })
	if s.setup.Hooked {
		config.Hooks = s.objects.hooks()
	}
	return config
}
