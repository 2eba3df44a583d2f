package place

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// Documents returns the player's Documents folder, or "" if there is none.
//
// Package xdg would ask the shell for twenty folders when the program starts. That
// loads user32, after which Windows no longer tells a console program of a shutdown.
func Documents() string {
	if chosen := os.Getenv("XDG_DOCUMENTS_DIR"); filepath.IsAbs(chosen) {
		return chosen
	}
	documents, _ := windows.KnownFolderPath(windows.FOLDERID_Documents, windows.KF_FLAG_DONT_VERIFY)
	return documents
}
