package storage

import (
	"context"
	"time"
)

// Directory is a Fleet that can list its servers, for the admin pages.
type Directory interface {
	// Servers returns those that are live, and those that have died with records
	// that nobody has taken since, by name.
	Servers(context.Context) ([]Server, error)
}

// Server is one of a fleet.
type Server struct {
	Name string
	Here bool // it is the one that asks
	// LeaseLeft is not positive once the lease has lapsed.
	LeaseLeft time.Duration
	// Accounts and Worlds count those that it has open.
	Accounts, Worlds int
}
