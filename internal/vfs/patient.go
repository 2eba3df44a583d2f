package vfs

import (
	"errors"
	"syscall"
	"time"
)

// The pauses double, and add up to about a second.
const (
	firstPause = time.Millisecond
	lastPause  = 512 * time.Millisecond
)

// patient waits for scanners and indexers, which hold a file for a moment.
type patient struct{ FS }

func (p patient) Open(path string, mode Mode) (file File, err error) {
	err = retrySharing(func() error {
		file, err = p.FS.Open(path, mode)
		return err
	})
	return file, err
}

func (p patient) Remove(path string) error {
	return retrySharing(func() error { return p.FS.Remove(path) })
}

func (p patient) Rename(from, to string) error {
	return retrySharing(func() error { return p.FS.Rename(from, to) })
}

// SyncDir does without, on a file system that cannot sync a folder, as some
// shared folders of virtual machines cannot.
func (p patient) SyncDir(path string) error {
	err := p.FS.SyncDir(path)
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.EBADF) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

func retrySharing(try func() error) error {
	for pause := firstPause; ; pause *= 2 {
		if err := try(); err == nil || pause > lastPause || !isSharing(err) {
			return err
		}
		time.Sleep(pause)
	}
}
