// Package rules holds Savepoint's decisions as plain functions, with no I/O
// and no clock.
package rules

import (
	"time"
)

// Settings are a Config with its defaults filled in. A duration or size of
// zero means off.
type Settings struct {
	Namespace     string
	MaxRecordSize int64

	Profiles  Profiles
	Users     Users
	Slots     Slots
	History   History
	Lifecycle Lifecycle
	Sharing   Sharing

	LowStorageWarning uint64
}

// Keys says how local players' profiles are told apart.
type Keys uint8

// The ways to key profiles.
const (
	ByUser Keys = iota
	ByName
	ByProvider
)

// Profiles are the settings for profiles.
type Profiles struct {
	Keys         Keys
	Autosave     time.Duration
	SaveWithGame bool
	KeepGuests   bool
	NewName      string
	MaxNamed     int
	ReuseOldest  bool
}

// Users are the settings for storage that keeps users apart.
type Users struct {
	PrimarySaves      bool
	Follow            bool
	Prepare           bool
	PlatformInterface bool
	SaveIcon          string
	ReservedSize      int64
}

// Slots are the settings for the game's saves.
type Slots struct {
	AutosaveEvery       time.Duration
	AutosaveSlots       int
	CheckpointToCurrent bool
	LedgerInProfile     bool
}

// Fixed bounds.
const (
	// MaxOpenOps is where new work is refused as overload.
	MaxOpenOps = 1 << 19
	// MaxBacklog bounds the requests that wait for one record or for the slots.
	MaxBacklog = 1024
	// MaxPlace is the highest user index.
	MaxPlace = 255
	// StuckAfter is when a running Update is logged.
	StuckAfter = 10 * time.Second
	// PollMissingAfter is when hooks that wait for Poll are diagnosed.
	PollMissingAfter = 5 * time.Second
)

// Retries spaces the attempts after a failed save.
var Retries = Backoff{First: 250 * time.Millisecond, Longest: 30 * time.Second}

// RetriesAtClose spaces them while Close waits.
var RetriesAtClose = Backoff{First: 50 * time.Millisecond, Longest: time.Second}
