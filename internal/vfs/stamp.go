package vfs

import (
	"encoding/binary"
	"errors"
	"hash/fnv"
	"io/fs"
	"time"
)

// A file's times move in ticks, so a second write within one leaves them as they were.
const (
	fineTick   = 50 * time.Millisecond
	coarseTick = 2*time.Second + fineTick // of file systems that keep whole seconds, or as FAT every other one
)

// Stamper tells whether files have changed, without opening them. It is for one goroutine.
type Stamper struct {
	real bool
	dir  openDir
}

// fileState is what changes when a file does. The times are in nanoseconds. Where
// the system has it, changed is the one that no program can set.
type fileState struct{ number, size, written, changed int64 }

// NewStamper returns a stamper, which must be closed. Only the real file system has stamps.
func NewStamper(fsys FS) *Stamper { return &Stamper{real: fsys == (patient{OS{}})} }

// Stamp returns a number that is another once any of the files has been written,
// made or removed. It is 0 if that cannot be told, as when one has only just been written.
func (s *Stamper) Stamp(paths ...string) uint64 {
	if !s.real {
		return 0
	}
	now := time.Now().UnixNano()
	states := make([]byte, 0, 128)
	for _, path := range paths {
		state, err := s.dir.stat(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return 0
		}
		tick := fineTick
		if state.written%int64(time.Second) == 0 {
			tick = coarseTick
		}
		if now-state.changed < int64(tick) {
			return 0
		}
		for _, field := range [...]int64{state.number, state.size, state.written, state.changed} {
			states = binary.LittleEndian.AppendUint64(states, uint64(field))
		}
	}
	sum := fnv.New64a()
	sum.Write(states)
	return sum.Sum64()
}

// Close releases the stamper.
func (s *Stamper) Close() { s.dir.close() }
