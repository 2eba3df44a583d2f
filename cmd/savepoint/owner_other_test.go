//go:build !unix

package main

import "github.com/rogpeppe/go-internal/testscript"

func giveAway(ts *testscript.TestScript, _ bool, _ []string) { ts.Fatalf("only Unix has owners") }

var owned = giveAway
