package platform

import "golang.org/x/sys/windows"

// FreeSpace returns the bytes that this process may still write under dir,
// which must exist. An error means unknown, never full.
//
// gopsutil ignores quotas on Windows, and importing it writes to the registry.
func FreeSpace(dir string) (uint64, error) {
	path, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return 0, err
	}
	var free uint64
	err = windows.GetDiskFreeSpaceEx(path, &free, nil, nil)
	return free, err
}
