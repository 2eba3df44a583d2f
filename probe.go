package savepoint

import (
	"github.com/savepoint-runtime/savepoint/internal/harness/probe"
	"github.com/savepoint-runtime/savepoint/internal/state"
)

// savepointtest makes a State of a Schema, which needs no public API this way.
func init() {
	probe.Define = func(part probe.Part) (state.Definition, error) {
		definition, _ := part.(Definition)
		all, err := Schema{definition}.definitions()
		if err != nil {
			return nil, err
		}
		return all[0], nil
	}
}
