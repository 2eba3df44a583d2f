package postgres

import (
	"errors"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/savepoint-runtime/savepoint/internal/errs"
)

// PostgreSQL's error codes.
const (
	undefinedTable   = "42P01"
	diskFull         = "53100"
	dataCorrupted    = "XX001"
	readOnly         = "25006"
	lockNotAvailable = "55P03"
	deadlockDetected = "40P01"
	// anotherRun is our own, from savepoint_check_run.
	anotherRun = "SP001"
)

func sqlState(err error) string {
	if reported, ok := errors.AsType[*pgconn.PgError](err); ok {
		return reported.Code
	}
	return ""
}

// stoppedByFullDisk reports whether a full disk ended a call, and not the database with it.
func stoppedByFullDisk(err error) bool {
	reported, ok := errors.AsType[*pgconn.PgError](err)
	return ok && reported.Code == diskFull && reported.SeverityUnlocalized == "ERROR"
}

// failure wraps an error from pgx in the sentinel that fits it.
func failure(doing string, err error) error {
	if sqlState(err) == diskFull {
		return errs.New(errs.LowStorage, "%s: %w; make room on PostgreSQL's disk", doing, err)
	}
	return errs.New(errs.StorageFailed, "%s: %w; check PostgreSQL and the way to it", doing, err)
}
