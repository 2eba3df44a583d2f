package state_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
)

type entity struct {
	Kind    string
	X, Y, Z float64
	Health  int
	Owner   uint64
}

type stack struct {
	ID         string
	Count      int
	Durability float32
	Bound      bool
}

type inventory struct {
	Gold   int64
	Items  []stack
	Quests map[string]int
}

var (
	entities = state.NewTable[entity]("entities", nil, state.Options{})
	bag      = state.NewPart[inventory]("bag", nil, state.Options{})
)

// typicalBag encodes to about 3 KiB.
func typicalBag(random *rand.Rand) inventory {
	v := inventory{Gold: random.Int64(), Quests: map[string]int{}}
	for range 62 {
		v.Items = append(v.Items, stack{fmt.Sprintf("item-%d", random.IntN(9999)), random.IntN(99), random.Float32(), random.IntN(2) == 0})
	}
	for i := range 12 {
		v.Quests[fmt.Sprintf("quest-%d", i)] = random.IntN(9)
	}
	return v
}

const worldSize = 100_000

func world(tb testing.TB) (*state.Root, []string) {
	random, ids := rand.New(rand.NewPCG(1, 2)), make([]string, worldSize)
	return update(layoutOf(tb, entities).Defaults(), func(d *state.Draft) {
		for i := range ids {
			ids[i] = fmt.Sprintf("entity-%d", i)
			entities.Set(d, ids[i], entity{"crate", random.Float64(), random.Float64(), random.Float64(), random.IntN(100), random.Uint64()})
		}
	}), ids
}

func tick(root *state.Root, ids []string, random *rand.Rand) *state.Root {
	return update(root, func(d *state.Draft) {
		for range len(ids) / 100 {
			entities.Edit(d, ids[random.IntN(len(ids))]).X++
		}
	})
}

func BenchmarkUpdateSmallPart(b *testing.B) {
	root := layoutOf(b, wallet, bag, entities).Defaults()
	b.ReportAllocs()
	for b.Loop() {
		root = update(root, func(d *state.Draft) { wallet.Edit(d).Gold++ })
	}
}

func BenchmarkWorldFill(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		world(b)
	}
}

func BenchmarkWorldTick(b *testing.B) {
	for _, pause := range []time.Duration{0, time.Second / 60} {
		b.Run(fmt.Sprint("pause=", pause.Round(time.Millisecond)), func(b *testing.B) {
			root, ids := world(b)
			random := rand.New(rand.NewPCG(3, 4))
			var times []time.Duration
			b.ReportAllocs()
			for b.Loop() {
				start := time.Now()
				root = tick(root, ids, random)
				times = append(times, time.Since(start))
				time.Sleep(pause)
			}
			slices.Sort(times)
			b.ReportMetric(float64(times[len(times)/2]), "p50-ns")
			b.ReportMetric(float64(times[len(times)*99/100]), "p99-ns")
		})
	}
}

func BenchmarkWorldEncodeWhole(b *testing.B) {
	root, _ := world(b)
	b.ReportAllocs()
	for b.Loop() {
		encode(b, new(state.Encoder), root)
	}
}

func BenchmarkWorldEncodeAfterTick(b *testing.B) {
	root, ids := world(b)
	random, encoder := rand.New(rand.NewPCG(3, 4)), new(state.Encoder)
	encode(b, encoder, root)
	for b.Loop() {
		root = tick(root, ids, random)
		encode(b, encoder, root)
	}
}

func BenchmarkWorldDecode(b *testing.B) {
	root, _ := world(b)
	body := encode(b, new(state.Encoder), root)
	moveAll := func(m *state.Migration) error {
		for id := range entities.All(m.Draft()) {
			entities.Edit(m.Draft(), id).X++
		}
		return nil
	}
	for name, o := range map[string]state.DecodeOptions{"plain": {}, "migrated": steps(moveAll)} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				load(b, body, o, entities)
			}
		})
	}
}

// BenchmarkWorldMemory compares a saved world with the same rows in a plain map.
func BenchmarkWorldMemory(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	for b.Loop() {
		start := heap()
		root, _ := world(b)
		live, encoder := heap(), new(state.Encoder)
		encode(b, encoder, root)
		cached, plain := heap(), map[string]*entity{}
		for id, row := range entities.All(view(root)) {
			plain[string([]byte(id))] = &row
		}
		b.ReportMetric((heap()-cached)/worldSize, "map-B/row")
		b.ReportMetric((live-start)/worldSize, "state-B/row")
		b.ReportMetric((cached-live)/worldSize, "cache-B/row")
		runtime.KeepAlive([]any{root, encoder, plain})
	}
}

func bagRoot(b *testing.B) (*state.Layout, *state.Root) {
	layout := layoutOf(b, bag)
	return layout, update(layout.Defaults(), func(d *state.Draft) { bag.Set(d, typicalBag(rand.New(rand.NewPCG(5, 6)))) })
}

func BenchmarkEditTypedPart(b *testing.B) {
	_, root := bagRoot(b)
	b.ReportAllocs()
	for b.Loop() {
		root = update(root, func(d *state.Draft) { bag.Edit(d).Gold++ })
	}
}

func benchmarkSave(b *testing.B, roots [2]*state.Root) {
	encoder, header := new(state.Encoder), &messages.Header{Name: "steam:76561198000000000", Revision: 7, SavedAt: 1 << 60}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		body, err := encoder.Encode(roots[i%2], limit)
		if err == nil {
			_, err = record.Build(header, nil, body, limit)
		}
		if err != nil {
			b.Fatal(err)
		}
		b.SetBytes(int64(body.Sections[0].Size()))
	}
}

func BenchmarkSaveTypedPart(b *testing.B) {
	_, root := bagRoot(b)
	benchmarkSave(b, [2]*state.Root{root, update(root, func(d *state.Draft) { bag.Edit(d).Gold++ })})
}

func BenchmarkSaveRandomBytes(b *testing.B) {
	for _, size := range []int{4 << 10, 64 << 10, 1 << 20} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			root := update(layoutOf(b, blob).Defaults(), func(d *state.Draft) { blob.Set(d, noise(size)) })
			benchmarkSave(b, [2]*state.Root{root, update(root, func(d *state.Draft) { (*blob.Edit(d))[0]++ })})
		})
	}
}

func BenchmarkLoadProfile(b *testing.B) {
	layout, root := bagRoot(b)
	data := bytes.Join(pieces(b, new(state.Encoder), root), nil)
	b.ReportAllocs()
	for b.Loop() {
		parsed, err := record.Parse(data, limit)
		if err == nil {
			_, err = layout.Decode(parsed.Body, state.DecodeOptions{})
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
