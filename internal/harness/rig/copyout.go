package rig

import (
	"os"
	"path/filepath"
)

// CopyOut writes the files under a folder of the machine's disk to a real one.
func (r *Rig) CopyOut(dir, realDir string) error {
	for _, path := range r.Disk.Files(dir) {
		relative, err := filepath.Rel(dir, path)
		if err != nil {
			return err
		}
		target := filepath.Join(realDir, relative)
		if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
			return err
		}
		data, _ := r.Disk.Get(path)
		if err := os.WriteFile(target, data, 0o600); err != nil {
			return err
		}
	}
	return nil
}
