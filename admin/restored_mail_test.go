package admin_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/savepoint-runtime/savepoint/admin"
	"github.com/savepoint-runtime/savepoint/backup"
)

func TestALetterThatCameBackWithADamagedAccountOutlastsTheUndoOfALaterEdit(t *testing.T) {
	place, config := backup.Folder(t.TempDir()), gameConfig()
	config.Dir = t.TempDir()
	s := start(t, config, admin.WithBackups(place))
	s.backUpWithALetter(place)
	s.visit()
	must(t, s.Close(context.Background()))
	copies, err := filepath.Glob(filepath.Join(config.Dir, "accounts/*/*"))
	must(t, err)
	for _, path := range copies {
		must(t, os.WriteFile(path, []byte("scribbles"), 0o600))
	}
	s = start(t, config, admin.WithBackups(place))
	s.restoreBackup().want(http.StatusOK, "1 letter").confirm().want(http.StatusOK, "Done")
	s.wantGold(100)
	s.edit("account=ann", "hero.Gold", "7").follow("The version before").follow("Restore").confirm().want(http.StatusOK, "Done")
	s.visit()
	s.wantGold(150)
}
