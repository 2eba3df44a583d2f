//go:build unix

package postgres_test

import (
	"bufio"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/storage"
)

// The test runs itself again as the server that is frozen.
func TestFrozenServerKnowsOnWakingThatItMayNotWrite(t *testing.T) {
	const urlVariable = "SAVEPOINT_TEST_FROZEN_URL"
	if url := os.Getenv(urlVariable); url != "" {
		s := start(t, url, shortLease)
		s.own(ann)
		_, _ = os.Stdout.WriteString("ready\n")
		_, _ = os.Stdin.Read(make([]byte, 1)) // ends while frozen
		if s.Leased() == nil && s.heard(storage.Lost, ann) == 0 {
			t.Error("the lease is trusted, and the loss not reported")
		}
		wantError(t, s.try(commitOf(owned(ann, storage.AnyVersion, "stale"))), storage.ErrTakenOver)
		s.await(storage.Lost, ann)
		return
	}
	t.Parallel()
	url := pgtest.Database(t)
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), urlVariable+"="+url)
	input, err := child.StdinPipe()
	must(t, err)
	output, err := child.StdoutPipe()
	must(t, err)
	must(t, child.Start())
	lines := bufio.NewScanner(output)
	if lines.Scan(); lines.Text() != "ready" {
		t.Fatalf("the child said %q", lines.Text())
	}

	must(t, child.Process.Signal(syscall.SIGSTOP))
	other := start(t, url)
	other.save(owned(ann, other.own(ann).Version, "next"))
	must(t, input.Close())
	must(t, child.Process.Signal(syscall.SIGCONT))
	for lines.Scan() {
		t.Log(lines.Text())
	}
	must(t, child.Wait())
	other.wantData(ann, "next")
}
