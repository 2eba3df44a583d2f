package admin_test

import (
	"net/http"
	"testing"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/admin"
	"github.com/savepoint-runtime/savepoint/backup"
	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

// backUpWithALetter makes a backup in which Ann has 100 gold, and a letter with 50 waits for her.
func (s *server) backUpWithALetter(place backup.Place) {
	s.t.Helper()
	s.wait(s.join("ann", 100).Leave())
	s.wait(giftMail.Send(s.Runtime, "ann", gift{Gold: 50}))
	s.backUp(place)
}

// visit has Ann take her mail, and leave.
func (s *server) visit() {
	s.t.Helper()
	ann := s.Join(savepoint.Account("ann"))
	s.wait(ann.Loaded())
	s.wait(ann.Leave())
}

func (s *server) restoreBackup() page {
	s.t.Helper()
	return s.get("backups?account=ann").follow("Restore").want(http.StatusOK)
}

func TestALetterThatWaitedInABackupComesOnceAfterItsCopyIsRestored(t *testing.T) {
	place := backup.Folder(t.TempDir())
	s := start(t, gameConfig(), admin.WithBackups(place))
	s.backUpWithALetter(place)
	s.restoreBackup().confirm().want(http.StatusOK, "Done") // it is waiting still
	s.visit()
	s.wantGold(150)

	s.restoreBackup().want(http.StatusOK, "1 letter").confirm().want(http.StatusOK, "Done")
	s.wantGold(100)
	s.edit("account=ann", "hero.Gold", "7").follow("The version before").follow("Restore").confirm().want(http.StatusOK, "Done")
	s.visit()
	s.wantGold(150)
}

func TestUndoingARestoreTakesOutTheLettersThatItPutBack(t *testing.T) {
	place := backup.Folder(t.TempDir())
	s := start(t, gameConfig(), admin.WithBackups(place))
	s.backUpWithALetter(place)
	s.visit()
	done := s.restoreBackup().confirm().want(http.StatusOK, "Done")
	s.wait(giftMail.Send(s.Runtime, "ann", gift{Gold: 1}))
	done.follow("The version before").follow("Restore").confirm().want(http.StatusOK, "Done")
	s.visit()
	s.wantGold(151)
}

func TestALetterThatIsDeliveredElsewhereWhileARestoreIsConfirmedIsNotLost(t *testing.T) {
	place, database := backup.Folder(t.TempDir()), pgtest.Database(t)
	eastConfig, westConfig := gameConfig(), gameConfig()
	eastConfig.Storage, westConfig.Storage = postgres.New(database), postgres.New(database)
	east, west := start(t, eastConfig, admin.WithBackups(place)), start(t, westConfig)
	east.backUpWithALetter(place)
	question := east.restoreBackup()
	ann := west.join("ann", 9000)
	question.confirm("regardless", "on").want(http.StatusOK, "Done")
	eventually(t, "the letter comes again", func() bool { return west.hero("ann").Gold == 150 })
	west.wait(ann.Leave())
	west.visit()
	west.wantGold(150)
}
