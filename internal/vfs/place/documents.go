//go:build !js && !windows

package place

import "github.com/adrg/xdg"

// Documents returns the player's Documents folder, or "" if there is none.
func Documents() string { return xdg.UserDirs.Documents }
