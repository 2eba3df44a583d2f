package sim

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/savepoint-runtime/savepoint"
)

// Setup is what the "set" commands have made.
type Setup struct {
	savepoint.Config
	// OneFolder has everybody share a storage, in place of the console's one per user.
	OneFolder bool
	// Portable takes away the disk's sync of a whole volume, which only Linux has.
	Portable bool
	// Hooked gives the game hooks, and objects of its own.
	Hooked bool
	// Indexed gives it two indexes of accounts.
	Indexed bool
}

type setting func(*Setup, string) error

var settings = map[string]setting{
	"storage": choice(func(s *Setup) *bool { return &s.OneFolder }, map[string]bool{"console": false, "folder": true}),
	"profile-keys": choice(func(s *Setup) *savepoint.ProfileKeys { return &s.ProfileKeys },
		map[string]savepoint.ProfileKeys{"by-user": savepoint.ByUser, "by-name": savepoint.ByName, "by-provider": savepoint.ByProvider}),
	"lifecycle-target": choice(func(s *Setup) *savepoint.LifecycleTarget { return &s.Lifecycle.Target },
		map[string]savepoint.LifecycleTarget{"autosaves": savepoint.ToAutosaves, "current-slot": savepoint.ToCurrentSlot, "resume-slot": savepoint.ToResumeSlot}),

	"portable-disk":              flag(func(s *Setup) *bool { return &s.Portable }),
	"hooks":                      flag(func(s *Setup) *bool { return &s.Hooked }),
	"indexes":                    flag(func(s *Setup) *bool { return &s.Indexed }),
	"not-with-game":              flag(func(s *Setup) *bool { return &s.Profiles.NotWithGame }),
	"keep-guests":                flag(func(s *Setup) *bool { return &s.Profiles.KeepGuests }),
	"reuse-oldest":               flag(func(s *Setup) *bool { return &s.Profiles.ReuseOldest }),
	"primary-saves":              flag(func(s *Setup) *bool { return &s.Users.PrimarySaves }),
	"follow":                     flag(func(s *Setup) *bool { return &s.Users.Follow }),
	"skip-prepare":               flag(func(s *Setup) *bool { return &s.Users.SkipPrepare }),
	"checkpoint-to-current-slot": flag(func(s *Setup) *bool { return &s.Slots.CheckpointToCurrentSlot }),
	"ledger-in-profile":          flag(func(s *Setup) *bool { return &s.Slots.LedgerInProfile }),
	"client":                     flag(func(s *Setup) *bool { return &s.Lifecycle.Client }),
	"save-on-focus-loss":         flag(func(s *Setup) *bool { return &s.Lifecycle.SaveOnFocusLoss }),
	"save-in-any-level":          flag(func(s *Setup) *bool { return &s.Lifecycle.SaveInAnyLevel }),
	"respect-save-blocks":        flag(func(s *Setup) *bool { return &s.Lifecycle.RespectSaveBlocks }),

	"profile-autosave":  period(func(s *Setup) *time.Duration { return &s.Profiles.Autosave }),
	"autosave-every":    period(func(s *Setup) *time.Duration { return &s.Slots.AutosaveEvery }),
	"history-gap":       period(func(s *Setup) *time.Duration { return &s.History.Gap }),
	"minimum-gap":       period(func(s *Setup) *time.Duration { return &s.Lifecycle.MinimumGap }),
	"background-limit":  period(func(s *Setup) *time.Duration { return &s.Lifecycle.BackgroundLimit }),
	"session-end-limit": period(func(s *Setup) *time.Duration { return &s.Lifecycle.SessionEndLimit }),
	"quit-limit":        period(func(s *Setup) *time.Duration { return &s.Lifecycle.QuitLimit }),

	"version":             amount(func(s *Setup) *int { return &s.Version }),
	"max-named":           amount(func(s *Setup) *int { return &s.Profiles.MaxNamed }),
	"autosave-slots":      amount(func(s *Setup) *int { return &s.Slots.AutosaveSlots }),
	"history-kept":        amount(func(s *Setup) *int { return &s.History.Kept }),
	"max-record-size":     amount(func(s *Setup) *int64 { return &s.MaxRecordSize }),
	"low-storage-warning": amount(func(s *Setup) *int64 { return &s.LowStorageWarning }),

	"migration": setMigration,
	"new-name": func(s *Setup, value string) error {
		s.Profiles.NewName = value
		return nil
	},
	"level-without-autosave": func(s *Setup, value string) error {
		s.Lifecycle.LevelsWithoutAutosave = append(slices.Clip(s.Lifecycle.LevelsWithoutAutosave), value)
		return nil
	},
}

// Settings returns the names that "set" takes.
func Settings() []string { return slices.Sorted(maps.Keys(settings)) }

func choice[T any](field func(*Setup) *T, choices map[string]T) setting {
	check := keyOf(choices)
	return func(s *Setup, value string) error {
		value, err := check(value)
		*field(s) = choices[value]
		return err
	}
}

func flag(field func(*Setup) *bool) setting {
	return choice(field, map[string]bool{"on": true, "off": false})
}

func period(field func(*Setup) *time.Duration) setting {
	return orOff(field, func(value string) (time.Duration, error) {
		value, err := duration(value)
		d, _ := time.ParseDuration(value)
		return d, err
	})
}

func amount[T int | int64](field func(*Setup) *T) setting {
	return orOff(field, func(value string) (T, error) {
		n, err := strconv.ParseUint(value, 10, 62)
		if err != nil {
			return 0, fmt.Errorf("%q is neither a whole number nor off", value)
		}
		return T(n), nil
	})
}

func orOff[T ~int | ~int64](field func(*Setup) *T, parse func(string) (T, error)) setting {
	return func(s *Setup, value string) (err error) {
		if *field(s) = -1; !strings.EqualFold(value, "off") {
			*field(s), err = parse(value)
		}
		return err
	}
}
