package actors

import (
	"github.com/savepoint-runtime/savepoint/internal/local"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// coordinator is the actor that hands out profiles to local players. Within a
// storage it serves one at a time, in the order asked; one person's slow
// storage holds up nobody else.
func coordinator(roster *local.Roster) supervisors.Handler[local.Errand] {
	return func(r supervisors.Request[local.Errand]) *Op {
		step, done := coordinatorStep(roster, r), &Op{}
		var load *Op
		done.Then(func(err error) {
			if load == nil {
				roster.NoteUnserved(r.Cargo, err)
				r.Op.Finish(err)
			} else {
				load.Then(r.Op.Finish)
			}
		})
		r.Cargo.Home.Assigning.Do(done, func() (err error) {
			load, err = step()
			return err
		})
		return nil
	}
}

// coordinatorStep returns a step, which returns the load that it starts, if any.
func coordinatorStep(roster *local.Roster, r supervisors.Request[local.Errand]) func() (*Op, error) {
	errand := r.Cargo
	switch m := r.Message.(type) {
	case *messages.FindProfile, *messages.ResetRecord, *messages.RestoreRecord:
		return func() (*Op, error) { return roster.Pass(errand, m) }
	case *messages.UseProfile:
		return func() (*Op, error) { return roster.Use(errand, m.GetKey(), m.GetDiscard()) }
	case *messages.CreateProfile:
		return func() (*Op, error) { return nil, roster.Create(errand, m.GetKey(), m.GetName()) }
	case *messages.RenameProfile:
		return func() (*Op, error) { return nil, roster.Rename(errand, m.GetKey(), m.GetName()) }
	case *messages.DeleteProfile:
		return func() (*Op, error) { return nil, roster.Delete(errand, m.GetKey()) }
	case *messages.ListProfiles:
		return func() (_ *Op, err error) {
			*errand.Named, err = roster.ListNamed(errand.Home)
			return nil, err
		}
	}
	panic(unexpected(r.Message))
}
