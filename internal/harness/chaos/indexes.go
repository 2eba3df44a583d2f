package chaos

import "github.com/savepoint-runtime/savepoint/internal/harness/sim"

// isIndexed reports whether the game has indexes: half of those with accounts in one folder do.
func (a *author) isIndexed() bool { return len(a.accounts) > 2 && !a.console }

var claiming = topic{
	func(a *author) { a.do("claim %s name %d", pick(a, a.accounts...), a.IntN(3)) },
}

// lookAtIndexes follows each command that leaves a calm process at rest, and so
// every restart after a fault. A build that cannot read the saves has other values,
// and files that were damaged from outside are only noticed at a read or a restart.
func (j *judge) lookAtIndexes(c *sim.Step) {
	setup := j.session.Setup()
	if setup.Indexed && setup.OneFolder && !j.wrongBuild && !c.IsExpectation() && (!j.damage || c.Verb() == "open" || c.Verb() == "restart") {
		j.object(j.session.CheckIndexes())
	}
}
