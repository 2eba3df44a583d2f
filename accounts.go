package savepoint

import (
	"cmp"
	"context"
	"iter"

	"github.com/savepoint-runtime/savepoint/messages"
)

// Accounts yields, in no order, the key of every account that has a stored
// profile. One whose key cannot be read yields an error, and the rest follow.
func (rt *Runtime) Accounts(ctx context.Context) iter.Seq2[string, error] {
	return rt.system.Roster.Root.Accounts(ctx)
}

// ViewAccount runs fn on an account's profile, read only, without joining it or
// disturbing whoever has. It sees what was last saved, or the live state if the
// account plays here. An account with no profile is [ErrNotFound].
func (rt *Runtime) ViewAccount(ctx context.Context, key string, fn func(*State) error) error {
	if err := cmp.Or(rt.system.Env.Err(), checkAccount(key)); err != nil {
		return err
	}
	return rt.system.Roster.Root.ViewAccount(ctx, key, onScope(fn))
}

// Erase removes all that is held for an account: its profile, history and mail,
// and what lingers of them in a journal. One that is joined is [ErrInUse].
//
// It does not reach backups, a database's own logs, or a damaged journal that was
// set aside (event.JournalDamaged), which may hold other players' only saves.
func (rt *Runtime) Erase(key string) *Op {
	if err := cmp.Or(rt.system.Env.Admit(0), checkAccount(key)); err != nil {
		return ended(err)
	}
	op := rt.system.Env.Requests.Begin("erase", key)
	rt.system.Roster.Root.Visit(rt.accountAt(key), false, &messages.EraseRecord{}, op)
	return (*Op)(op)
}
