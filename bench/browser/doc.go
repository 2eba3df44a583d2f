// Package browser measures a save of a 1 MiB slot in Chromium, beside JSON in
// localStorage. It is a Go benchmark, since the others' driver cannot run in a page:
//
//	go test -C bench ./browser -run - -bench . -benchtime 100x
package browser
