package main

import (
	"errors"
	"testing"

	"github.com/savepoint-runtime/savepoint/internal/harness/chaos"
)

func swap[T any](t *testing.T, variable *T, value T) {
	old := *variable
	t.Cleanup(func() { *variable = old })
	*variable = value
}

func TestChaosShowsItsProgress(t *testing.T) {
	swap(t, &progressEvery, 0)
	check(t, "chaos --seed 7 --runs 3 --jobs 2", 0, `^1 of 3 runs passed, .* a second\n2 of 3 .*\n3 of 3 .*\nok: 3 runs passed, seeds 7 to 9, in .* s\n$`, `^$`)
}

func TestChaosShowsAScenarioThatRunPlays(t *testing.T) {
	inFolder(t, map[string]string{"shown": check(t, "chaos --seed 7 --show", 0, `^check promises\n`, `^$`)})
	check(t, "run -q shown", 0, `^ok `, `^$`)
}

func TestChaosWritesAFailureForRunToReplay(t *testing.T) {
	inFolder(t, nil)
	// The model knows of no migration that doubles gold.
	swap(t, &hunt, func(seed, _ uint64, _, most int, ended func(*chaos.Failure)) (found []*chaos.Failure) {
		ended(nil)
		for i := range most {
			found = append(found, &chaos.Failure{Seed: seed + 1 + uint64(i), Err: errors.New("account kim has too much"), Lines: []string{
				"check promises", "try join kim account kim", "advance 1s", "try play kim 7 gold", "try close",
				"set version 1", "set migration double-gold", "try open", "try join kim account kim",
			}})
			ended(found[i])
		}
		return found
	})
	check(t, "chaos --seed 4 --failures 2", 1, `^seed 5 failed after 1 runs passed\nseed 6 .*\nshrinking the 9 lines of seed 5\n.* seed 6\n$`,
		`account kim has {Gold:14 .*\nreplay its 8 lines with: simulate run --repeat 200 .*chaos-5.scenario\n.*\n.*chaos-6.scenario\n$`)
	check(t, "run -q --repeat 200 chaos-5.scenario", 1, `^FAIL `, `^chaos-5.scenario:8: account kim has {Gold:14 `)
}

func TestChaosRefusesAWrongCommandLine(t *testing.T) {
	inFolder(t, nil)
	for args, complaint := range map[string]string{"--runs 0": "at least 1", "--failures 0": "at least 1", "--runs many": "--runs", "--seed=-1": "--seed", "--out nowhere": "nowhere"} {
		check(t, "chaos "+args, 2, `^$`, complaint)
	}
}
