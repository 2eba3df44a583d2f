// Package scenarios holds a scenario for each main topic of the manual.
// Play one with: go run ./cmd/simulate run scenarios/slots.scenario
package scenarios

import (
	"bytes"
	"embed"
	"slices"
	"testing"

	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

//go:embed *.scenario
var files embed.FS

func TestTheManualsScenariosPass(t *testing.T) {
	entries, err := files.ReadDir(".")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		t.Run(entry.Name(), func(t *testing.T) {
			text, err := files.ReadFile(entry.Name())
			if err != nil {
				t.Fatal(err)
			}
			scenario, err := sim.Parse(entry.Name(), bytes.NewReader(text))
			if err != nil {
				t.Fatal(err)
			}
			if !slices.ContainsFunc(scenario.Commands, sim.Command.IsExpectation) {
				t.Error("it expects nothing")
			}
			if _, err := scenario.Play(sim.Options{}); err != nil {
				t.Error(err)
			}
		})
	}
}
