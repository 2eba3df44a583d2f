package acceptance

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/savepoint-runtime/savepoint"
)

// tile encodes to about 1 KiB, and hardly compresses.
type tile struct {
	Height int
	Cells  [1000]byte
}

var tiles = savepoint.NewTable[tile]("tiles")

func orFail(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// openWithTiles returns a game of about that size on the real disk, saved in slot "first".
func openWithTiles(b *testing.B, dir string, mebibytes int) *savepoint.Runtime {
	ctx, random := b.Context(), rand.NewChaCha8([32]byte{})
	rt, err := savepoint.Open(ctx, savepoint.Config{Dir: dir, Game: savepoint.Schema{tiles}})
	orFail(b, err)
	b.Cleanup(func() { _ = rt.Close(context.Background()) })
	orFail(b, rt.Game().New("map").Wait(ctx))
	orFail(b, rt.Game().Update(func(s *savepoint.State) error {
		for i := range mebibytes << 10 {
			_, _ = random.Read(tiles.Edit(s, strconv.Itoa(i)).Cells[:])
		}
		return nil
	}))
	orFail(b, rt.Game().Save("first").Wait(ctx))
	return rt
}

func atBothSizes(b *testing.B, run func(b *testing.B, dir string, rt *savepoint.Runtime)) {
	for _, mebibytes := range []int{1, 50} {
		b.Run(fmt.Sprint(mebibytes, "MiB"), func(b *testing.B) {
			dir := b.TempDir()
			run(b, dir, openWithTiles(b, dir, mebibytes))
		})
	}
}

func BenchmarkExport(b *testing.B) {
	atBothSizes(b, func(b *testing.B, _ string, rt *savepoint.Runtime) {
		for b.Loop() {
			orFail(b, rt.Game().Export("first", "shared").Wait(b.Context()))
		}
	})
}

func BenchmarkImport(b *testing.B) {
	atBothSizes(b, func(b *testing.B, _ string, rt *savepoint.Runtime) {
		orFail(b, rt.Game().Export("first", "shared").Wait(b.Context()))
		for i := 0; b.Loop(); i++ {
			orFail(b, rt.Game().Import(fmt.Sprint("copy ", i), "shared").Wait(b.Context()))
		}
	})
}

func BenchmarkLoadWithMigration(b *testing.B) {
	raiseAll := func(old *savepoint.OldRecord) error {
		for id := range tiles.All(old.State) {
			tiles.Edit(old.State, id).Height++
		}
		return nil
	}
	atBothSizes(b, func(b *testing.B, dir string, earlier *savepoint.Runtime) {
		ctx := b.Context()
		orFail(b, earlier.Close(ctx))
		rt, err := savepoint.Open(ctx, savepoint.Config{
			Dir: dir, Game: savepoint.Schema{tiles}, Version: 1, Migrations: []savepoint.Migration{{To: 1, Game: raiseAll}},
		})
		orFail(b, err)
		for b.Loop() {
			orFail(b, rt.Game().Load("first").Wait(ctx))
		}
		orFail(b, rt.Close(ctx))
	})
}

func BenchmarkListOfAThousandSlots(b *testing.B) {
	const slots = 1000
	game := openWithTiles(b, b.TempDir(), 1).Game()
	for i := 1; i < slots; i++ {
		orFail(b, game.Save(strconv.Itoa(i)).Wait(b.Context()))
	}
	for b.Loop() {
		if listed, err := game.Slots(b.Context()); len(listed) != slots {
			b.Fatal(errors.Join(err, fmt.Errorf("%d slots are listed", len(listed))))
		}
	}
}

func BenchmarkSlotSaveWithFourProfiles(b *testing.B) {
	ctx := b.Context()
	rt, err := savepoint.Open(ctx, savepoint.Config{Dir: b.TempDir(), Game: savepoint.Schema{gold}, Profile: savepoint.Schema{gold}})
	orFail(b, err)
	holders := []holder{rt.Game()}
	for place := range 4 {
		p := rt.Join(savepoint.LocalUser(place))
		orFail(b, p.Loaded().Wait(ctx))
		holders = append(holders, p)
	}
	orFail(b, rt.Game().New("map").Wait(ctx))
	for b.Loop() {
		for _, h := range holders {
			orFail(b, h.Update(giveGold(1)))
		}
		orFail(b, rt.Game().Save("first").Wait(ctx))
	}
	orFail(b, rt.Close(ctx))
}
