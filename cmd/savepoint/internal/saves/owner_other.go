//go:build !unix

package saves

// actAsOwner has nothing to do where new files take their folder's permissions.
func actAsOwner(string) (undo func() error, err error) { return func() error { return nil }, nil }
