package content

import (
	"fmt"
	"unsafe"

	"github.com/klauspost/compress/s2"

	"github.com/savepoint-runtime/savepoint/internal/codec"
)

// Entity is a row of a world.
type Entity struct {
	Kind               string
	Position, Velocity [3]float32
	Health, Owner      int
	Moves              int
}

// NewEntity returns a world's nth row.
func NewEntity(n int) Entity {
	d := diceFor(Step{n, 1}, 0)
	e := Entity{Kind: words[d.below(len(words))], Health: d.below(100), Owner: d.below(10_000)}
	for axis := range e.Position {
		e.Position[axis], e.Velocity[axis] = float32(d.below(1e6))/7, float32(d.below(100))/7
	}
	return e
}

// Move is a tick's edit of a row.
func (e *Entity) Move() {
	e.Moves++
	for axis, speed := range e.Velocity {
		e.Position[axis] += speed
	}
}

// Rows has one row of a world where other kinds have a profile, which is how a
// peer with a key per row sees a world.
func Rows() *Kind {
	return &Kind{cumulative: true, parts: []part{newPart("row", func(e *Entity, step Step, _ dice) {
		if step.Version == 1 {
			*e = NewEntity(step.Player)
		} else {
			e.Move()
		}
	})}}
}

// EntityID returns the id of a world's nth row.
func EntityID(n int) string { return fmt.Sprintf("entity:%07d", n) }

var entityPlan = mustCompile[Entity]()

// WorldEncoder encodes and compresses whole worlds, reusing its buffers.
type WorldEncoder struct {
	writer codec.Writer
	packed []byte
}

// Encode returns the rows with their ids, until the next call.
func (w *WorldEncoder) Encode(ids []string, rows []Entity) ([]byte, error) {
	w.writer.Out = w.writer.Out[:0]
	for i := range rows {
		w.writer.Out = codec.AppendString(w.writer.Out, ids[i])
		if err := w.writer.Value(entityPlan, unsafe.Pointer(&rows[i])); err != nil {
			return nil, err
		}
	}
	w.packed = s2.Encode(w.packed, w.writer.Out)
	return w.packed, nil
}
