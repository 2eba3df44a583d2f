package saves

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/savepoint-runtime/savepoint"
)

func TestACopyOfAClosedFolderNoticesAGameThatCameAndWent(t *testing.T) {
	ctx, gold := t.Context(), savepoint.NewPart[int]("gold")
	from, to := Location{Dir: t.TempDir()}, Location{Dir: filepath.Join(t.TempDir(), "copy")}
	play := func() {
		rt, err := savepoint.Open(ctx, savepoint.Config{Dir: from.Dir, Settings: savepoint.Schema{gold}})
		if err == nil {
			err = errors.Join(rt.Settings().Update(func(s *savepoint.State) error {
				*gold.Edit(s)++
				return nil
			}), rt.Close(ctx))
		}
		if err != nil {
			t.Error(err)
		}
	}
	play()

	_, _, err := Copy(ctx, from, to, Filter{}, func(stage string, _ int) func() {
		if stage == "copying" {
			return play
		}
		return func() {}
	})
	if !errors.Is(err, savepoint.ErrInUse) {
		t.Fatalf("the copy gave %v", err)
	}
	if _, err := savepoint.Open(ctx, savepoint.Config{Dir: to.Dir}); !errors.Is(err, savepoint.ErrDamaged) {
		t.Fatalf("opening the unfinished copy gave %v", err)
	}
	if result, _, err := Copy(ctx, from, to, Filter{}, noProgress); err != nil || result.Records != 1 {
		t.Errorf("the second try gave %+v, %v", result, err)
	}
}
