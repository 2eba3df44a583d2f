//go:build !windows && !js

package platform

import "github.com/shirou/gopsutil/v3/disk"

// FreeSpace returns the bytes that this process may still write under dir,
// which must exist. An error means unknown, never full.
func FreeSpace(dir string) (uint64, error) {
	usage, err := disk.Usage(dir)
	if err != nil {
		return 0, err
	}
	return usage.Free, nil
}
