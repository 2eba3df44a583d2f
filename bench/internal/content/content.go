// Package content makes the profiles that every contender saves. A profile is
// a function of its player and version, so it can be checked without a copy.
package content

import (
	"encoding/json"
	"fmt"
	"iter"
	"math/bits"
	"reflect"
	"unsafe"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/codec"
)

// Step names one change of one player. Version 1 makes the profile.
type Step struct{ Player, Version int }

// Kind is a shape of profile, and the way it changes.
type Kind struct {
	parts []part
	// cumulative says that a version builds on the one before.
	cumulative bool
	// onePart says that a version after the first never changes two parts.
	onePart bool
}

type part struct {
	definition savepoint.Definition
	plan       *codec.Type
	edit, peek func(*savepoint.State) unsafe.Pointer
	change     func(unsafe.Pointer, Step, dice)
	// toJSON and fromJSON go through encoding/json.
	toJSON   func(*json.Encoder, unsafe.Pointer) error
	fromJSON func(*json.Decoder, unsafe.Pointer) error
}

func newPart[T any](name string, change func(*T, Step, dice)) part {
	typed := savepoint.NewPart[T](name)
	return part{
		definition: typed,
		plan:       mustCompile[T](),
		edit:       func(s *savepoint.State) unsafe.Pointer { return unsafe.Pointer(typed.Edit(s)) },
		peek:       func(s *savepoint.State) unsafe.Pointer { return unsafe.Pointer(typed.Peek(s)) },
		change:     func(p unsafe.Pointer, step Step, d dice) { change((*T)(p), step, d) },
		toJSON:     func(e *json.Encoder, p unsafe.Pointer) error { return e.Encode((*T)(p)) },
		fromJSON:   func(d *json.Decoder, p unsafe.Pointer) error { return d.Decode((*T)(p)) },
	}
}

func mustCompile[T any]() *codec.Type {
	plan, err := codec.Compile(reflect.TypeFor[T]())
	if err != nil {
		panic(err)
	}
	return plan
}

// Parts is a set of a kind's parts.
type Parts uint32

// Each yields the index of every part in the set.
func (set Parts) Each() iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := uint32(set); rest != 0; rest &= rest - 1 {
			if !yield(bits.TrailingZeros32(rest)) {
				return
			}
		}
	}
}

// All returns every part.
func (k *Kind) All() Parts { return 1<<len(k.parts) - 1 }

// changedBy returns all parts for version 1, and then one or two.
func (k *Kind) changedBy(step Step) Parts {
	if step.Version == 1 || len(k.parts) == 1 {
		return k.All()
	}
	d, n := diceFor(step, len(k.parts)), len(k.parts)
	first := d.below(n)
	if k.onePart || d.below(2) == 0 {
		return 1 << first
	}
	return 1<<first | 1<<((first+1+d.below(n-1))%n)
}

// Schema returns the parts as Savepoint takes them.
func (k *Kind) Schema() (schema savepoint.Schema) {
	for _, p := range k.parts {
		schema = append(schema, p.definition)
	}
	return schema
}

// Change makes a step inside an Update.
func (k *Kind) Change(s *savepoint.State, step Step) {
	for i := range k.changedBy(step).Each() {
		k.parts[i].change(k.parts[i].edit(s), step, diceFor(step, i))
	}
}

// Touch reads every part of a state, so that none is left to be decoded later.
func (k *Kind) Touch(s *savepoint.State) {
	for _, p := range k.parts {
		p.peek(s)
	}
}

// Check compares a state with what the steps up to last must have made.
func (k *Kind) Check(s *savepoint.State, last Step) error {
	held := Profile{kind: k}
	for _, p := range k.parts {
		held.values = append(held.values, p.peek(s))
	}
	return held.Check(last)
}

// dice is a seeded wyrand generator, which is about as fast as a copy.
type dice uint64

func diceFor(step Step, stream int) dice {
	d := dice(uint64(step.Player)<<37 ^ uint64(step.Version)<<5 ^ uint64(stream))
	return dice(d.next())
}

func (d *dice) next() uint64 {
	*d += 0xa0761d6478bd642f
	high, low := bits.Mul64(uint64(*d), uint64(*d)^0xe7037ed1a0b428db)
	return high ^ low
}

func (d *dice) below(n int) int { return int(d.next() % uint64(n)) }

func (s Step) String() string { return fmt.Sprintf("player %d at version %d", s.Player, s.Version) }
