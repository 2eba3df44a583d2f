package folder

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/storagetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestKeepsTheStoreContract(t *testing.T) {
	storagetest.Run(t, func(t *testing.T) storage.Store { return PerUser(t.TempDir()) })
}
