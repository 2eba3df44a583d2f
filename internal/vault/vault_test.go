package vault_test

import (
	"testing"
	"testing/synctest"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/storage/folder"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

func TestAVaultThatNeverOpenedClosesAfterTheOneBeforeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		earlier, closed := &supervisors.Op{}, &supervisors.Op{}
		v := vault.New(t.Context(), folder.New(t.TempDir()), vault.Options{After: earlier})
		v.Shut(errs.SignedOut)
		go closed.Run(v.Close)
		if synctest.Wait(); !closed.IsOpen() {
			t.Error("it closed while the storage was still in use")
		}
		earlier.Finish(nil)
		if err := closed.Result(); err != nil {
			t.Error(err)
		}
	})
}
