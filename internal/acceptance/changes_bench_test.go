package acceptance

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/savepoint-runtime/savepoint"
)

type benchUnit struct {
	Name      string
	Level, XP int
	Slots     [4]int32
}

type benchTown struct {
	Name  string
	Units []benchUnit
}

type benchRoom struct {
	Visits int
	Doors  []*benchRoom
}

// BenchmarkSmallChange times an Update and its Save, for 200 players at once, on
// kinds of value that the benchmark's own workloads do not have.
func BenchmarkSmallChange(b *testing.B) {
	for _, size := range []int{100, 5000} {
		benchChanges(b, "nested", size, func(towns *[]benchTown, n int) {
			for len(*towns)*20 < size {
				*towns = append(*towns, benchTown{fmt.Sprint("town", len(*towns)), make([]benchUnit, 20)})
			}
			(*towns)[n%len(*towns)].Units[n%20] = benchUnit{Name: fmt.Sprint("unit", n), XP: n}
		})
		benchChanges(b, "growing", size, func(log *[]benchUnit, n int) {
			for *log = append(*log, benchUnit{Name: "entry", XP: n}); len(*log) < size; {
				*log = append(*log, benchUnit{Name: "entry", XP: len(*log) * 7919})
			}
		})
		benchChanges(b, "map", size, func(units *map[int]benchUnit, n int) {
			if *units == nil {
				*units = map[int]benchUnit{}
				for i := range size {
					(*units)[i] = benchUnit{Name: "unit", XP: i * 7919}
				}
			}
			(*units)[n%size] = benchUnit{Name: "unit", XP: n}
		})
		benchChanges(b, "graph", size, func(rooms *[]*benchRoom, n int) {
			for i := len(*rooms); i < size; i++ {
				// A star, so that a build which copies shared values can save it too.
				*rooms = append(*rooms, &benchRoom{Visits: i * 7919, Doors: append([]*benchRoom(nil), (*rooms)[:min(i, 1)]...)})
			}
			(*rooms)[n%size].Visits++
		})
		benchChanges(b, "protobuf", size, func(list **structpb.ListValue, n int) {
			if *list == nil {
				*list = &structpb.ListValue{}
				for i := range size {
					(*list).Values = append((*list).Values, structpb.NewStringValue(fmt.Sprint("item", i*7919)))
				}
			}
			(*list).Values[n%size] = structpb.NewStringValue(fmt.Sprint("item", n))
		})
	}
}

func benchChanges[T any](b *testing.B, kind string, size int, change func(value *T, n int)) {
	b.Run(fmt.Sprint(kind, "/", size), func(b *testing.B) {
		part := savepoint.NewPart[T]("part")
		rt, err := savepoint.Open(b.Context(), savepoint.Config{Dir: b.TempDir(), Profile: savepoint.Schema{part}})
		if err != nil {
			b.Fatal(err)
		}
		players := make([]*savepoint.Player, 200)
		for i := range players {
			players[i] = rt.Join(savepoint.Account(fmt.Sprint("player", i)))
			if err := players[i].Loaded().Wait(b.Context()); err != nil {
				b.Fatal(err)
			}
		}
		play := func(saves int) {
			var done atomic.Int64
			var all sync.WaitGroup
			for _, player := range players {
				all.Go(func() {
					for n := done.Add(1); n <= int64(saves); n = done.Add(1) {
						err := player.Update(func(s *savepoint.State) error {
							change(part.Edit(s), int(n)*31)
							return nil
						})
						if err == nil {
							err = player.Save().Wait(b.Context())
						}
						if err != nil {
							b.Error(err)
						}
					}
				})
			}
			all.Wait()
		}
		play(3 * len(players))
		b.ResetTimer()
		play(b.N)
		b.StopTimer()
		if err := rt.Close(b.Context()); err != nil {
			b.Fatal(err)
		}
	})
}
