package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/cmd/savepoint/internal/saves"
	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/internal/harness/s3test"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"savepoint": main}) }

func TestOnFolders(t *testing.T) {
	crashed := crashedFolder(t)
	runScripts(t, "testdata/folder", func(env *testscript.Env) error {
		return os.CopyFS(filepath.Join(env.WorkDir, "crashed"), os.DirFS(crashed))
	})
}

func TestOnPostgreSQL(t *testing.T) {
	server := pgtest.New(t)
	runScripts(t, "testdata/postgres", func(env *testscript.Env) error {
		for _, name := range []string{"DB", "DB2"} {
			url, err := server.NewDatabase()
			if err != nil {
				return err
			}
			env.Setenv(name, url)
		}
		return nil
	})
}

func TestOnS3(t *testing.T) {
	server := s3test.New(t)
	runScripts(t, "testdata/s3", func(env *testscript.Env) error {
		env.Setenv("AWS_ENDPOINT_URL", server.URL)
		env.Setenv("AWS_REGION", s3test.Region)
		env.Setenv("AWS_ACCESS_KEY_ID", s3test.AccessKeyID)
		env.Setenv("AWS_SECRET_ACCESS_KEY", s3test.SecretAccessKey)
		return nil
	})
}

func runScripts(t *testing.T, dir string, setup func(*testscript.Env) error) {
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			g := &game{}
			env.Values[gameKey{}] = g
			env.Defer(func() { _ = g.close() })
			served := &adminPages{}
			env.Values[pagesKey{}] = served
			env.Defer(served.kill)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return setup(env)
		},
		Condition: func(name string) (bool, error) {
			if name != "root" {
				return false, fmt.Errorf("there is no condition %q", name)
			}
			return os.Geteuid() == 0, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"game": playGame, "pages": usePages, "exits": exits, "damage": damage, "capture": capture, "sql": runSQL,
			"digest": digest, "holds": holds, "cut-copy": cutCopy, "same-bytes": sameBytes, "give-away": giveAway, "owned": owned, "remove-all": removeAll,
		},
	})
}

// crashedFolder returns a folder whose journal holds three trades between ann and bob.
func crashedFolder(t *testing.T) string {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		r := rig.New(savepoint.Config{Profile: savepoint.Schema{gold}, Version: 7})
		err := r.Open(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		ann, bob := r.Runtime.Join(savepoint.Account("ann")), r.Runtime.Join(savepoint.Account("bob"))
		err = errors.Join(wait(ann.Loaded()), wait(bob.Loaded()))
		for range 3 {
			err = errors.Join(err, wait(r.Runtime.Transact(func(tx *savepoint.Tx) error {
				*gold.Edit(tx.Of(ann))--
				*gold.Edit(tx.Of(bob))++
				return nil
			}, ann, bob)))
		}
		r.Kill()
		if err = errors.Join(err, r.CopyOut(rig.Dir, dir)); err != nil {
			t.Fatal(err)
		}
	})
	return dir
}

// exits CODE ARGS... runs the tool. Its output must be plain text.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if exit, ok := errors.AsType[*exec.ExitError](ts.Exec("savepoint", args[1:]...)); ok {
		code = exit.ExitCode()
	}
	if code != number(args[0]) {
		ts.Fatalf("the exit code is %d", code)
	}
	if output := ts.ReadFile("stdout") + ts.ReadFile("stderr"); strings.ContainsFunc(output, func(r rune) bool { return r != '\n' && !strconv.IsPrint(r) }) {
		ts.Fatalf("the output is not plain text: %q", output)
	}
}

// damage all|newest|oldest GLOB [OFFSET] flips a byte, by default the last.
func damage(ts *testscript.TestScript, _ bool, args []string) {
	paths, err := filepath.Glob(ts.MkAbs(args[1]))
	if ts.Check(err); len(paths) == 0 {
		ts.Fatalf("no file matches")
	}
	// Each version stays in one file only, or the damage would have no effect.
	for _, path := range paths {
		stem, isCopy := strings.CutSuffix(strings.Replace(path, "_b.sav", "_a.sav", 1), "_a.sav")
		spares, _ := filepath.Glob(stem + "@*.sav")
		first, _ := os.ReadFile(stem + "_a.sav")
		if second, _ := os.ReadFile(stem + "_b.sav"); min(len(first), len(second)) > 32 && bytes.Equal(first[:32], second[:32]) {
			spares = append(spares, stem+"_b.sav")
		}
		for _, spare := range spares {
			if isCopy {
				ts.Check(os.Remove(spare))
			}
		}
	}
	paths, _ = filepath.Glob(ts.MkAbs(args[1]))
	if args[0] != "all" {
		sequence := func(path string) uint64 { return binary.LittleEndian.Uint64([]byte(ts.ReadFile(path))[16:]) }
		if len(paths) == 2 && (sequence(paths[0]) < sequence(paths[1])) == (args[0] == "newest") {
			paths = paths[1:]
		}
		paths = paths[:1]
	}
	for _, path := range paths {
		data := []byte(ts.ReadFile(path))
		at := len(data) - 1
		if len(args) > 2 {
			at = number(args[2])
		}
		data[at] ^= 0xff
		ts.Check(os.WriteFile(path, data, 0o600))
		ts.Check(os.WriteFile(ts.MkAbs("damaged-bytes"), data, 0o600))
	}
}

// remove-all GLOB removes files.
func removeAll(ts *testscript.TestScript, _ bool, args []string) {
	paths, err := filepath.Glob(ts.MkAbs(args[0]))
	ts.Check(err)
	for _, path := range paths {
		ts.Check(os.Remove(path))
	}
}

// capture VARIABLE PATTERN takes the pattern's group from the last output.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match")
	}
	ts.Setenv(args[0], match[1])
}

func runSQL(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(pgtest.Exec(args[0], args[1]))
}

func eachFile(ts *testscript.TestScript, dir string, visit func(path, contents string)) {
	ts.Check(filepath.WalkDir(ts.MkAbs(dir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			visit(path, ts.ReadFile(path))
		}
		return err
	}))
}

// digest DIR FILE lists a folder's files with their contents' hashes.
func digest(ts *testscript.TestScript, _ bool, args []string) {
	var list []byte
	eachFile(ts, args[0], func(path, contents string) {
		list = fmt.Appendf(list, "%s %x\n", path, sha256.Sum256([]byte(contents)))
	})
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), list, 0o600))
}

// holds DIR TEXT looks for text in a folder's files and their names.
func holds(ts *testscript.TestScript, negated bool, args []string) {
	found := false
	eachFile(ts, args[0], func(path, contents string) { found = found || strings.Contains(path+contents, args[1]) })
	if found == negated {
		ts.Fatalf("found: %v", found)
	}
}

// cut-copy FROM TO STAGE interrupts a copy as it begins a stage.
func cutCopy(ts *testscript.TestScript, _ bool, args []string) {
	var ends [2]saves.Location
	for i := range ends {
		var err error
		if ends[i], err = saves.ParseLocation(args[i]); ends[i].Dir != "" {
			ends[i].Dir = ts.MkAbs(args[i])
		}
		ts.Check(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	_, _, err := saves.Copy(ctx, ends[0], ends[1], saves.Filter{}, func(stage string, _ int) func() {
		if stage == args[2] {
			cancel()
		}
		return func() {}
	})
	if !errors.Is(err, context.Canceled) {
		ts.Fatalf("the copy ended with %v", err)
	}
}

// same-bytes BASE64 FILE
func sameBytes(ts *testscript.TestScript, _ bool, args []string) {
	if args[0] != base64.StdEncoding.EncodeToString([]byte(ts.ReadFile(args[1]))) {
		ts.Fatalf("the bytes differ")
	}
}
