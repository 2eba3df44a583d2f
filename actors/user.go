package actors

import (
	"github.com/savepoint-runtime/savepoint/internal/local"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// user is the actor of one place. It supervises the profile there and, where
// users are kept apart, all else of that person's; a sign-out stops them all.
func user(u *local.User) supervisors.Handler[struct{}] {
	return func(r supervisors.Request[struct{}]) *Op {
		switch r.Message.(type) {
		case *messages.PrepareUser:
			u.Prepare(r.Op)
		case *messages.SignOutUser:
			u.Stop(r.Op)
		default:
			panic(unexpected(r.Message))
		}
		return nil
	}
}
