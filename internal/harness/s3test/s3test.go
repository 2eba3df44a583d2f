// Package s3test runs a real S3 server on loopback for a test: rclone's, which
// keeps each object as a file.
package s3test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// What a client must be given, so that it looks for none of them elsewhere.
const (
	Bucket          = "backups"
	Region          = "us-east-1"
	AccessKeyID     = "tester"
	SecretAccessKey = "only-for-tests"
)

// Server is a server with one bucket.
type Server struct {
	URL string
	// Dir holds the bucket's objects. The server does not notice changes that are made there.
	Dir string
}

var listening = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)

// New starts a server that ends with the test. Without an rclone that can serve
// S3 the test is skipped, or fails if SAVEPOINT_REQUIRE_S3 is 1.
func New(t testing.TB) Server {
	t.Helper()
	root := t.TempDir()
	server := Server{Dir: filepath.Join(root, "data", Bucket)}
	if err := os.MkdirAll(server.Dir, 0o700); err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), "rclone", "serve", "s3", filepath.Dir(server.Dir), "--addr", "127.0.0.1:0",
		"--auth-key", AccessKeyID+","+SecretAccessKey, "--no-cleanup",
		"--config", filepath.Join(root, "none.conf"), "--cache-dir", filepath.Join(root, "cache"))
	log, err := command.StderrPipe()
	if err == nil {
		err = command.Start()
	}
	var said strings.Builder
	if err == nil {
		t.Cleanup(func() { _ = command.Wait() }) // it was killed when the test's context ended
		for lines := bufio.NewScanner(log); lines.Scan(); said.WriteString(lines.Text() + "\n") {
			if server.URL = listening.FindString(lines.Text()); server.URL != "" {
				go func() { _, _ = io.Copy(io.Discard, log) }()
				return server
			}
		}
	} else {
		said.WriteString(err.Error())
	}
	report := t.Skipf
	if os.Getenv("SAVEPOINT_REQUIRE_S3") == "1" {
		report = t.Fatalf
	}
	report("the S3 tests need rclone 1.65 or later on PATH, as from conda-forge: %.300s", &said)
	return server
}
