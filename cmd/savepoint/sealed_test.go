package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
)

// TestOnASealedLog gives its scripts a folder whose 1,100 accounts are all in the sealed log.
func TestOnASealedLog(t *testing.T) {
	runScripts(t, "testdata/sealed", func(env *testscript.Env) (err error) {
		dir := filepath.Join(env.WorkDir, "saves")
		synctest.Test(t, func(t *testing.T) {
			r := rig.New(savepoint.Config{Profile: savepoint.Schema{gold}, Version: 7})
			if err = r.Open(t.Context()); err != nil {
				return
			}
			for n := range 1100 {
				p := r.Runtime.Join(savepoint.Account(fmt.Sprintf("player-%04d", n)))
				err = errors.Join(err, wait(p.Loaded()), p.Update(func(s *savepoint.State) error {
					gold.Set(s, 5000+n)
					return nil
				}))
				if n < 65 { // so that the store is a server's by the time of Close
					err = errors.Join(err, wait(p.Save()))
				}
			}
			err = errors.Join(err, r.Runtime.Close(t.Context()), r.CopyOut(rig.Dir, dir))
		})
		log, missing := os.Stat(filepath.Join(dir, "save@sealed.sav"))
		if missing == nil {
			env.Setenv("MIDDLE", fmt.Sprint(log.Size()/2))
		}
		return errors.Join(err, missing)
	})
}
