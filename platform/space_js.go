package platform

import "errors"

// FreeSpace returns the bytes that this process may still write under dir. A
// browser has no folders, so here it is always unknown.
func FreeSpace(string) (uint64, error) { return 0, errors.ErrUnsupported }
