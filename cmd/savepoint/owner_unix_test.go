//go:build unix

package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/rogpeppe/go-internal/testscript"
)

const serviceUser = 54321

// give-away DIR makes a folder a service user's.
func giveAway(ts *testscript.TestScript, _ bool, args []string) {
	// The script's own folder and the one above it are closed to others.
	ts.Check(os.Chmod(ts.MkAbs("."), 0o755))
	ts.Check(os.Chmod(ts.MkAbs(".."), 0o755))
	ts.Check(filepath.WalkDir(ts.MkAbs(args[0]), func(path string, _ fs.DirEntry, _ error) error { return os.Chown(path, serviceUser, serviceUser) }))
}

// owned DIR checks that all in a folder is its owner's.
func owned(ts *testscript.TestScript, _ bool, args []string) {
	owners := map[uint32]string{}
	ts.Check(filepath.Walk(ts.MkAbs(args[0]), func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			owners[info.Sys().(*syscall.Stat_t).Uid] = path
		}
		return err
	}))
	if len(owners) != 1 {
		ts.Fatalf("the owners are %v", owners)
	}
}
