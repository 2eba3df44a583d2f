package acceptance

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"
	_ "time/tzdata"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
)

// edit changes a part in one Update.
func edit[T any](h holder, part *savepoint.Part[T], change func(*T)) error {
	return h.Update(func(s *savepoint.State) error {
		change(part.Edit(s))
		return nil
	})
}

// runWithPart runs test with Ann, whose profile has one part besides her gold.
// reloaded restarts the runtime, and returns the part as it was stored.
func runWithPart[T any](t *testing.T, part *savepoint.Part[T], test func(f *fixture, ann *savepoint.Player, reloaded func() T)) {
	t.Helper()
	run(t, savepoint.Config{Profile: savepoint.Schema{gold, part}}, func(f *fixture) {
		test(f, f.account("ann"), func() T {
			f.Helper()
			f.restart()
			return get(f, f.account("ann"), part)
		})
	})
}

func TestAnItemThatIsHeldIsTheOneInTheBag(t *testing.T) {
	type item struct{ Wear int }
	type hero struct {
		Bag  []*item
		Held *item
	}
	part := savepoint.NewPart[hero]("hero")
	runWithPart(t, part, func(f *fixture, ann *savepoint.Player, reloaded func() hero) {
		f.ok(edit(ann, part, func(h *hero) {
			h.Bag = []*item{{}, {}}
			h.Held = h.Bag[0]
		}))
		f.ok(edit(ann, part, func(h *hero) { h.Held.Wear = 7 }))
		for _, h := range []hero{get(f, ann, part), reloaded()} {
			if h.Bag[0].Wear != 7 || h.Held != h.Bag[0] || h.Bag[1].Wear != 0 {
				t.Errorf("the bag has %v and %v, and the hand %v", h.Bag[0], h.Bag[1], h.Held)
			}
		}
	})
}

func TestAGridOfNodesKeepsItsSize(t *testing.T) {
	type node struct{ Right, Down *node }
	part := savepoint.NewPart[node]("grid")
	var grid [13][13]*node
	for i := 143; i >= 0; i-- {
		x, y := i%12, i/12
		grid[y][x] = &node{grid[y][x+1], grid[y+1][x]}
	}
	runWithPart(t, part, func(f *fixture, ann *savepoint.Player, reloaded func() node) {
		f.ok(ann.Update(func(s *savepoint.State) error {
			part.Set(s, *grid[0][0])
			return nil
		}))
		seen, corner := map[*node]bool{}, reloaded()
		for queue := []*node{&corner}; len(queue) > 0; queue = queue[1:] {
			if n := queue[0]; n != nil && !seen[n] {
				seen[n], queue = true, append(queue, n.Right, n.Down)
			}
		}
		mustMatch(f, len(seen), 144)
	})
}

func TestAPetCanPointBackAtItsOwner(t *testing.T) {
	type hero struct {
		Gold int
		Pet  *struct{ Owner *hero }
	}
	part := savepoint.NewPart[hero]("hero")
	adopt := func(h *hero) *hero {
		h.Pet = &struct{ Owner *hero }{h}
		return h
	}
	for name, store := range map[string]func(*savepoint.State){
		"Edit":           func(s *savepoint.State) { adopt(part.Edit(s)) },
		"Set":            func(s *savepoint.State) { part.Set(s, *adopt(new(hero))) },
		"Set after Edit": func(s *savepoint.State) { part.Set(s, *adopt(part.Edit(s))) },
		"Set of a Get":   func(s *savepoint.State) { adopt(part.Edit(s)); part.Set(s, part.Get(s)) },
	} {
		runWithPart(t, part, func(f *fixture, ann *savepoint.Player, reloaded func() hero) {
			f.ok(ann.Update(func(s *savepoint.State) error {
				store(s)
				return nil
			}))
			f.ok(edit(ann, part, func(h *hero) { h.Pet.Owner.Gold++ }))
			mustMatch(f, reloaded().Gold, 1)
			f.ok(edit(f.account("ann"), part, func(h *hero) {
				if h.Pet.Owner != h {
					t.Errorf("after %s and a load, the pet has another owner", name)
				}
			}))
		})
	}
}

func TestALongLinkedListSaves(t *testing.T) {
	type link struct {
		Number int
		Next   *link
	}
	part := savepoint.NewPart[*link]("list")
	runWithPart(t, part, func(f *fixture, ann *savepoint.Player, reloaded func() *link) {
		f.ok(edit(ann, part, func(head **link) {
			for i := range 1500 {
				*head = &link{i, *head}
			}
		}))
		left := 1500
		for l := reloaded(); l != nil; l = l.Next {
			left--
			mustMatch(f, l.Number, left)
		}
		mustMatch(f, left, 0)
	})
}

func TestABadProtobufStringFailsItsUpdateAndNotTheRoom(t *testing.T) {
	type chat struct{ Last *wrapperspb.StringValue }
	part := savepoint.NewPart[chat]("chat")
	run(t, savepoint.Config{Profile: savepoint.Schema{gold, part}}, func(f *fixture) {
		ann, room := f.account("ann"), f.room("cave")
		f.done(ann.Enter(room))
		f.refusedWith(room.Update(func(s *savepoint.State) error {
			hers, err := s.With(ann)
			gold.Set(s, 5)
			part.Edit(hers).Last = wrapperspb.String("é"[:1])
			return err
		}), savepoint.ErrInvalidInput, `part "chat"`, "field Last.value", "UTF-8")
		f.has(room, 0)
		f.give(room, 1)
		f.done(room.Save())
		f.done(ann.Save())
	})
}

func TestAValueThatCannotBeSavedFailsItsUpdateAndChangesNothing(t *testing.T) {
	type nest []nest
	type item struct{ Wear int }
	type hero struct {
		Data any
		Nest nest
		Bag  []item
		Held *item
	}
	part, table := savepoint.NewPart[hero]("hero"), savepoint.NewTable[hero]("heroes")
	spoilers := map[string]func(*hero){
		"field Data: it holds a acceptance.item": func(h *hero) { h.Data = item{} },
		"field Held: it points into":             func(h *hero) { h.Bag = make([]item, 1); h.Held = &h.Bag[0] },
		"field Nest[][]": func(h *hero) {
			for range 1001 {
				h.Nest = nest{h.Nest}
			}
		},
	}
	run(t, savepoint.Config{Profile: savepoint.Schema{gold, part, table}}, func(f *fixture) {
		ann := f.account("ann")
		for mention, spoil := range spoilers {
			var spoilt hero
			spoil(&spoilt)
			for _, store := range []func(*savepoint.State){
				func(s *savepoint.State) { spoil(part.Edit(s)) },
				func(s *savepoint.State) { spoil(part.Edit(s)); part.Get(s) },
				func(s *savepoint.State) { part.Set(s, spoilt) },
				func(s *savepoint.State) { spoil(table.Edit(s, "a")) },
				func(s *savepoint.State) { table.Set(s, "a", spoilt) },
			} {
				change := func(s *savepoint.State) error {
					store(s)
					return giveGold(1)(s)
				}
				f.refusedWith(ann.Update(change), savepoint.ErrInvalidInput, mention)
				f.refusedWith(f.wait(f.Runtime.Transact(func(tx *savepoint.Tx) error { return change(tx.Of(ann)) }, ann)), savepoint.ErrInvalidInput, mention)
			}
		}
		f.has(ann, 0)
		f.done(ann.Save())
	})
}

func TestAnAdoptedValueThatCannotBeSavedFailsTheLoad(t *testing.T) {
	part := savepoint.NewPart[map[string]any]("data")
	config := savepoint.Config{Profile: savepoint.Schema{part}, Adopt: func(_ context.Context, _ string, s *savepoint.State) error {
		*part.Edit(s) = map[string]any{"wait": time.Second}
		return nil
	}}
	run(t, config, func(f *fixture) {
		f.refusedWith(f.wait(f.Runtime.Join(savepoint.Account("ann")).Loaded()), savepoint.ErrMigrationFailed, "Variant[time.Duration]")
	})
}

// vase marshals only while it is whole. Its pointer makes a copy go through its marshalling.
type vase struct {
	Broken bool
	spare  *int
}

func (b vase) MarshalBinary() ([]byte, error) {
	if b.Broken {
		return nil, errors.New("it is broken")
	}
	return nil, nil
}

func (b *vase) UnmarshalBinary([]byte) error {
	b.spare = new(int)
	return nil
}

func TestAValueWhoseMarshallerFailsCanBeMendedWithEdit(t *testing.T) {
	part := savepoint.NewPart[vase]("vase")
	runWithPart(t, part, func(f *fixture, ann *savepoint.Player, _ func() vase) {
		f.ok(edit(ann, part, func(b *vase) { b.Broken = true }))
		f.refusedWith(f.wait(ann.Save()), savepoint.ErrInvalidInput, "it is broken")
		f.ok(edit(ann, part, func(b *vase) { b.Broken = false }))
		f.done(ann.Save())
	})
}

func TestATreeOfAnyComesBackWithItsExactTypes(t *testing.T) {
	item := map[string]any{
		"Count": uint8(3), "Damage": int16(-2), "Speed": float32(0.5), "Seed": int64(1), "Level": 7, "Luck": 2.0, "Nothing": nil,
		"tag": map[string]any{"ench": []map[string]any{{"id": int16(9)}}, "Lore": []any{"old", "\xff", true, []byte{1}, []int32{1, 2}}},
	}
	runBuilds(t, func(f *fixture) {
		savedAs(f, item)
		loadsAs(f, item)
	})
}

func TestATimeKeepsTheRulesOfAZoneWithNoSlashInItsName(t *testing.T) {
	central, err := time.LoadLocation("CET")
	if err != nil {
		t.Fatal(err)
	}
	part := savepoint.NewPart[[]time.Time]("times")
	runWithPart(t, part, func(f *fixture, ann *savepoint.Player, reloaded func() []time.Time) {
		winter := time.Date(2024, 1, 2, 3, 0, 0, 0, central)
		f.ok(edit(ann, part, func(times *[]time.Time) { *times = []time.Time{winter, winter.In(time.FixedZone("CET", 3600))} }))
		var inSummer []string
		for _, loaded := range reloaded() {
			inSummer = append(inSummer, loaded.AddDate(0, 6, 0).Format("-0700"))
		}
		mustMatch(f, inSummer, []string{"+0200", "+0100"})
	})
}

func TestOpenReportsEveryFaultOfTheSchemasAtOnce(t *testing.T) {
	type hero struct {
		secret int
		OnHit  func()
	}
	_ = hero{secret: 1}
	runUnopened(t, savepoint.Config{
		Profile: savepoint.Schema{savepoint.NewPart[hero]("hero"), nil, savepoint.NewPart[int]("doors", savepoint.PerLevel()), gold, gold},
		Game:    savepoint.Schema{savepoint.NewTable[chan int]("pipes"), savepoint.NewPart[int]("lives", savepoint.Default("three"))},
	}, func(f *fixture) {
		f.refusedWith(f.Open(f.Context()), savepoint.ErrInvalidInput,
			"field secret", "Unexported()", "field OnHit", "nil part", `"doors" is PerLevel`, `two parts are named "gold"`, `table "pipes"`, "Default[int]")
	})
}

func TestNoFaultOfASchemaHidesAnotherOrLacksItsRemedy(t *testing.T) {
	type pet struct{ Trick any }
	type hero struct {
		Mood any
		Pets []pet
	}
	_, err := savepoint.Config{
		Profile: savepoint.Schema{savepoint.NewPart[hero]("hero", savepoint.Default(hero{Mood: time.Second}), savepoint.Default(pet{time.May}))},
		World:   savepoint.Schema{(*savepoint.Table[int])(nil)},
		Mail:    []savepoint.MailKind{nil},
	}.Check()
	(&fixture{T: t}).refusedWith(err, savepoint.ErrInvalidInput, "Variant[time.Duration]", "Variant[time.Month]", "NewTable", "NewMail")
}

func TestAnEmbeddedLockIsRefusedThoughUnexportedFieldsAreSaved(t *testing.T) {
	type hero struct {
		sync.Mutex
		Gold int
	}
	_, err := savepoint.Config{Profile: savepoint.Schema{savepoint.NewPart[hero]("hero", savepoint.Unexported())}}.Check()
	(&fixture{T: t}).refusedWith(err, savepoint.ErrInvalidInput, "field Mutex: sync.Mutex means nothing")
}

func TestAHookThatSetsAValueThatCannotBeSavedFailsItsSave(t *testing.T) {
	part := savepoint.NewPart[any]("data")
	config := savepoint.Config{Game: savepoint.Schema{part}}
	config.Hooks.BeforeGameSave = func(s *savepoint.State, _ event.Cause) error {
		part.Set(s, time.Second)
		return nil
	}
	run(t, config, func(f *fixture) {
		f.flushed(f.game().New("cave"))
		save := f.game().Save("slot")
		f.frames(time.Second)
		f.refusedWith(save.Err(), savepoint.ErrInvalidInput, "Variant[time.Duration]")
	})
}

func TestAPointerToAnEmbeddedStructFailsItsUpdate(t *testing.T) {
	type Entity struct{ Health int }
	type wolf struct{ Entity }
	type knight struct {
		Gold int
		wolf
	}
	type field struct {
		Knight knight
		Wolves []*wolf
		Target *Entity
	}
	part := savepoint.NewPart[field]("field")
	runWithPart(t, part, func(f *fixture, ann *savepoint.Player, reloaded func() field) {
		for _, aim := range []func(*field){
			func(v *field) { v.Target = &v.Knight.Entity },
			func(v *field) { v.Wolves = []*wolf{{}}; v.Target = &v.Wolves[0].Entity },
		} {
			f.refusedWith(edit(ann, part, aim), savepoint.ErrInvalidInput, "field Target: it points into")
		}
		f.ok(edit(ann, part, func(v *field) { v.Wolves, v.Target = []*wolf{{}}, &Entity{3} }))
		mustMatch(f, reloaded().Target.Health, 3)
	})
}

func TestOnePointerUnderTwoTypesFailsItsUpdateAndNotTheSave(t *testing.T) {
	type coins int
	type purses struct {
		Plain []*int
		Named []*coins
	}
	part := savepoint.NewPart[purses]("purses")
	runWithPart(t, part, func(f *fixture, ann *savepoint.Player, _ func() purses) {
		f.refusedWith(edit(ann, part, func(p *purses) {
			one := new(1)
			*p = purses{[]*int{one}, []*coins{(*coins)(one)}}
		}), savepoint.ErrInvalidInput, "field Named[]: it points into")
	})
}

func TestARowSharesItsOwnPointersButNoSlicesAndNothingWithAnotherRow(t *testing.T) {
	type chest struct {
		Top, Best  *int
		All, First []int
	}
	chests, spare := savepoint.NewTable[chest]("chests"), savepoint.NewPart[*int]("spare")
	for _, reloads := range []bool{false, true} {
		runBuilds(t, func(f *fixture) {
			f.updateTo(0, savepoint.Schema{chests, spare})
			update := func(change func(*savepoint.State)) {
				f.ok(f.account("ann").Update(func(s *savepoint.State) error {
					change(s)
					return nil
				}))
				if reloads {
					f.restart()
				}
			}
			update(func(s *savepoint.State) {
				gem, all := new(1), []int{1, 1}
				*chests.Edit(s, "a"), *chests.Edit(s, "b"), *spare.Edit(s) = chest{gem, gem, all, all[:1]}, chest{Top: gem}, gem
			})
			update(func(s *savepoint.State) {
				a := chests.Edit(s, "a")
				*a.Top, a.All[0] = 7, 7
			})
			update(func(s *savepoint.State) {
				a, _ := chests.Get(s, "a")
				mustMatch(f, a.Top == a.Best, true)
				mustMatch(f, []int{*a.Best, a.First[0], *chests.Peek(s, "b").Top, *spare.Get(s)}, []int{7, 1, 1, 1})
			})
		})
	}
}
