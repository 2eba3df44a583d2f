//go:build !linux

package vfs

import "os"

// openDir holds nothing on this system.
type openDir struct{}

func (openDir) stat(path string) (fileState, error) {
	info, err := os.Stat(path)
	if err != nil {
		return fileState{}, err
	}
	written := info.ModTime().UnixNano()
	return fileState{size: info.Size(), written: written, changed: written}, nil
}

func (openDir) close() {}
