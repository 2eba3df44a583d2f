package acceptance

import (
	"testing"

	"github.com/savepoint-runtime/savepoint"
)

func TestARekeyThatAFailoverLostLeavesTheAccountOnceUnderItsOldKey(t *testing.T) {
	a, b, database := replicated(t, lapsingLease)
	name := savepoint.NewUnique("name")
	a.done(a.fundedAccount("guest", 100).Leave())
	a.done(name.Claim(a.Runtime, "guest", "Zoe"))
	database.Lag()
	a.done(a.Runtime.Rekey("guest", "ann"))
	ann := a.account("ann")
	a.ok(ann.Update(giveGold(1)))
	a.done(ann.Save())
	database.Failover()

	a.awaitReverts(1)
	a.has(ann, 0)
	b.has(b.joinedAtLast("guest"), 100)
	owner, err := name.Owner(t.Context(), b.Runtime, "Zoe")
	b.ok(err)
	mustMatch(b, owner, "guest")
	a.hadBeforeReverting(ann, 101)
}
