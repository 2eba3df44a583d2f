package savepoint

import (
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/harness/probe"
	"github.com/savepoint-runtime/savepoint/internal/schema"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
)

// savepointtest makes a State of a Schema, and reads records as a Config would.
// Neither needs a public API this way.
func init() {
	probe.Define = func(part probe.Part) (state.Definition, error) {
		definition, _ := part.(Definition)
		all, err := Schema{definition}.definitions()
		if err != nil {
			return nil, err
		}
		return all[0], nil
	}
	probe.SchemasOf = func(config any) (probe.Schemas, error) {
		c := config.(Config)
		plan, err := c.plan(new(findings))
		if err != nil {
			return probe.Schemas{}, err
		}
		env := plan.Env
		return probe.Schemas{Namespace: env.Settings.Namespace, Of: func(header *messages.Header) *schema.Schema {
			all := []*schema.Schema{plan.Game, &env.Profile.Schema, &env.World.Schema, &env.Options.Schema, &env.Ledger.Schema}
			if letters := env.Profile.Mail[header.GetLabel()]; letters != nil {
				all = append(all, &letters.Schema)
			}
			if i := slices.IndexFunc(all, func(s *schema.Schema) bool { return s.CheckKind(header) == nil }); i >= 0 {
				all[i].Diagnose = nil // no runtime is there to hear it
				return all[i]
			}
			return nil
		}}, nil
	}
}
