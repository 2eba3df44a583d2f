package acceptance

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/record"
)

// This is a model as a game would write it with no thought of saving.
type (
	rpgItem   interface{ use(*rpgHero) }
	rpgPotion struct{ heals int }
	rpgSword  struct {
		wear  int
		owner *rpgHero
	}
	rpgHero struct {
		health int
		bag    []rpgItem
		held   rpgItem
		party  *rpgParty
		flags  map[string]any
	}
	rpgParty struct {
		members []*rpgHero
		leader  *rpgHero
	}
)

func (p rpgPotion) use(h *rpgHero) { h.health += p.heals }
func (s *rpgSword) use(*rpgHero)   { s.wear++ }

var rpgPart = savepoint.NewPart[rpgParty]("party", savepoint.Unexported(), savepoint.Variant[rpgPotion]("potion"), savepoint.Variant[*rpgSword]("sword"))

func formParty(party *rpgParty) {
	flags := map[string]any{"met": []string{"smith"}}
	knight, squire := &rpgHero{party: party, flags: flags}, &rpgHero{party: party, flags: flags}
	knight.held = &rpgSword{owner: knight}
	knight.bag = []rpgItem{rpgPotion{5}, knight.held}
	party.members, party.leader = []*rpgHero{squire, knight}, knight
}

func TestAGamesOwnModelSavesWithNoMirrorTypes(t *testing.T) {
	runWithPart(t, rpgPart, func(f *fixture, ann *savepoint.Player, reloaded func() rpgParty) {
		f.ok(edit(ann, rpgPart, formParty))
		for range 2 {
			reloaded()
			f.ok(edit(f.account("ann"), rpgPart, func(party *rpgParty) {
				for _, item := range party.leader.bag {
					item.use(party.leader)
				}
				party.leader.party.members[0].flags["day"] = int32(party.leader.health)
			}))
		}
		party := reloaded()
		knight := party.members[1]
		if sword := knight.held.(*rpgSword); knight != party.leader || sword.owner != knight || sword.wear != 2 {
			t.Errorf("the knight is %+v, with %+v", knight, sword)
		}
		mustMatch(f, knight.flags, map[string]any{"met": []string{"smith"}, "day": int32(10)})
	})
}

func TestDroppedOrAMigrationThatSetsThePartEndsTheCarrying(t *testing.T) {
	type older struct{ Gold, Gems int }
	type newer struct{ Gold int }
	plain := savepoint.NewPart[newer]("hero")
	// Only Dropped says that the field is meant to go.
	for reported, end := range map[bool]func(*fixture){
		false: func(f *fixture) { savedAs(f, newer{2}, savepoint.Dropped("Gems")) },
		true: func(f *fixture) {
			f.updateTo(1, savepoint.Schema{plain}, migrateEverything(1, func(old *savepoint.OldRecord) error {
				plain.Set(old.State, plain.Get(old.State))
				return nil
			}))
			f.updateOneOfEach(func(s *savepoint.State) { plain.Edit(s).Gold++ })
		},
	} {
		for _, carried := range []bool{false, true} {
			runBuilds(t, func(f *fixture) {
				savedAs(f, older{0, 500})
				if carried {
					savedAs(f, newer{1})
					loadsAs(f, older{1, 500})
				} else {
					savedAs(f, older{1, 500})
				}
				synctest.Wait()
				f.TakeEvents()
				end(f)
				// The game has been told of a carried field already.
				mustMatch(f, f.diagnosed(event.FieldUnplaced) > 0, reported && !carried)
				part := savepoint.NewPart[older]("hero")
				f.updateTo(1, savepoint.Schema{part})
				for _, h := range f.oneOfEach() {
					mustMatch(f, get(f, h, part), older{Gold: 2})
				}
			})
		}
	}
}

func TestOnlyTheGamesOwnTypeIsRefusedForARenamedField(t *testing.T) {
	type older struct{ Level, Coins int }
	type newer struct{ Level, Money int }
	from, to := savepoint.NewPart[older]("hero"), savepoint.NewPart[newer]("hero")
	runBuilds(t, func(f *fixture) {
		savedAs(f, older{1, 900})
		// A step that edits through a narrower type leaves the field as it found it.
		f.updateTo(1, savepoint.Schema{to}, migrateEverything(1, func(old *savepoint.OldRecord) error {
			savepoint.NewPart[struct{ Level int }]("hero").Edit(old.State).Level++
			return nil
		}))
		f.loadsAreRefused("was=Coins")

		convert := migrateEverything(1, func(old *savepoint.OldRecord) error {
			to.Set(old.State, newer{to.Get(old.State).Level, from.Get(old.State).Coins})
			return nil
		})
		convert.OlderBuildsCanRead = true
		f.updateTo(1, savepoint.Schema{to}, convert)
		f.updateOneOfEach(func(s *savepoint.State) { to.Edit(s).Money++ })
		loadsAs(f, older{Level: 1}) // the record is of a newer version
	})
}

func TestADefaultForAStructFillsNewFieldsInElementsAndRows(t *testing.T) {
	type oldItem struct{ Name string }
	type newItem struct {
		Name       string
		Durability int
	}
	before, after := savepoint.NewTable[[]oldItem]("chests"), savepoint.NewTable[[]newItem]("chests", savepoint.Default(newItem{Durability: 100}))
	runBuilds(t, func(f *fixture) {
		f.updateTo(0, savepoint.Schema{before})
		f.updateOneOfEach(func(s *savepoint.State) { before.Set(s, "a", []oldItem{{"sword"}}) })
		f.updateTo(0, savepoint.Schema{after})
		f.updateOneOfEach(func(s *savepoint.State) { mustMatch(f, *after.Peek(s, "a"), []newItem{{"sword", 100}}) })
	})
}

func TestADefaultForAnEmbeddedStructFillsItsNewFields(t *testing.T) {
	type Stats struct {
		Health, Luck int
		Charm        *int
	}
	type pet struct{ Stats }
	type hero struct {
		Stats
		Pets []pet
	}
	type oldPet struct{ Health int }
	type oldHero struct {
		Health int
		Pets   []oldPet
	}
	lucky := savepoint.Default(Stats{Health: 10, Luck: 7, Charm: new(1)})
	runBuilds(t, func(f *fixture) {
		savedAs(f, oldHero{1, []oldPet{{0}}})
		pets := []pet{{Stats{0, 7, new(1)}}}
		loadsAs(f, hero{Stats{1, 7, new(1)}, pets}, lucky)
		loadsAs(f, hero{Stats{1, 2, nil}, pets}, lucky, savepoint.Default(hero{Stats: Stats{Luck: 2}}))
	})
}

func TestADefaultFillsNewFieldsInRowsAndVariants(t *testing.T) {
	type oldSword struct{ Edge int }
	type sword struct{ Edge, Durability int }
	type oldChest struct{ Loot any }
	type chest struct {
		Loot  any
		Locks int
	}
	before := savepoint.NewTable[oldChest]("chests", savepoint.Variant[*oldSword]("sword"))
	after := savepoint.NewTable[chest]("chests", savepoint.Variant[*sword]("sword"), savepoint.Default(chest{Locks: 2}), savepoint.Default(sword{Durability: 100}))
	runBuilds(t, func(f *fixture) {
		f.updateTo(0, savepoint.Schema{before})
		f.updateOneOfEach(func(s *savepoint.State) { before.Set(s, "a", oldChest{&oldSword{3}}) })
		f.updateTo(0, savepoint.Schema{after})
		f.updateOneOfEach(func(s *savepoint.State) { mustMatch(f, *after.Peek(s, "a"), chest{&sword{3, 100}, 2}) })
	})
}

func TestAnOldSaveIsAdoptedIntoAFreeSlot(t *testing.T) {
	doors := savepoint.NewPart[int]("doors", savepoint.PerLevel())
	config := timesTenAtVersionOne
	config.Game = savepoint.Schema{gold, doors}
	run(t, config, func(f *fixture) {
		old := savepoint.OldSave{Level: "pit", Title: "Day 3", SavedAt: time.Now().Add(-time.Hour), PlayTime: time.Minute, Thumbnail: []byte("picture")}
		fill := func(s *savepoint.State) error {
			doors.Set(s, 2)
			return giveGold(5)(s)
		}
		unreadable := errors.New("the old file is unreadable")
		f.fails(f.game().Adopt("one", old, func(*savepoint.State) error { return unreadable }), unreadable)
		f.fails(f.game().Adopt("one", old, func(*savepoint.State) error { panic("boom") }), savepoint.ErrMigrationFailed)
		f.slotsAre()

		f.done(f.game().Adopt("one", old, fill))
		f.fails(f.game().Adopt("one", old, giveGold(1)), savepoint.ErrSlotExists)
		f.crash()
		info := f.infoOfSlot("one")
		mustMatch(f, []any{info.Title, info.PlayTime, info.SavedAt.Equal(old.SavedAt)}, []any{"Day 3", time.Minute, true})
		f.thumbnailIs("one", "picture")
		f.continuesWith(5) // no migration has run on it
		mustMatch(f, []any{f.game().Level(), get(f, f.game(), doors)}, []any{"pit", 2})
	})
}

func TestCraftedGraphsAndVariantsAreRefusedInLittleMemory(t *testing.T) {
	const mebibyte, graph, reference = 1 << 20, "\xd9\x53\x50", "\xd8\x27"
	type slab struct{ Cells [4096]int }
	type tree struct {
		Ways  []tree
		Slabs []*slab
		Notes any
		Text  string
		Flags []*bool
	}
	config := importer()
	config.Game = savepoint.Schema{savepoint.NewPart[tree]("tree", savepoint.Variant[slab]("slab"))}
	config.Migrations = nil
	list := func(count int, item string) string { return string(cborList(count, item)) }
	doubling := graph + "\x98\x3d"
	for i := range byte(60) {
		doubling += "\xa1\x64Ways\x82" + strings.Repeat(reference+"\x18"+string([]byte{i + 1}), 2)
	}
	run(t, config, func(f *fixture) {
		f.forbidWrites()
		for name, content := range map[string]string{
			"many nodes":                            graph + list(mebibyte, "\xa0"),
			"copies that double":                    doubling + "\xa0",
			"copies of a long string":               graph + "\x82\xa1\x64Ways" + list(10_000, "\xa1\x64Text"+reference+"\x01") + "\x79\xff\xff" + strings.Repeat("a", 0xffff),
			"a copy of itself":                      graph + "\x81\xa1\x64Ways\x81" + reference + "\x00",
			"a reference to itself":                 graph + "\x81" + reference + "\x00",
			"an embedding of itself":                graph + "\x81\xa2\x62*A" + reference + "\x00\x62*B" + reference + "\x00",
			"many large variants":                   "\xa1\x65Notes" + list(10_000, "\xd8\x1b\x82\x64slab\xa0"),
			"many maps in an interface":             "\xa1\x65Notes" + list(mebibyte/4, "\xa1\x60\x00"),
			"many fields to carry":                  "\xa1\x64Ways" + list(mebibyte/8, "\xa1\x61x\x00"),
			"many references, and a field to carry": graph + "\x82\xa2\x61x\x00\x65Slabs" + list(mebibyte/3, reference+"\x01") + "\xa0",
			"many pointers, and a field to carry":   "\xa2\x61x\x00\x65Flags" + list(mebibyte/3, "\xf5"),
			"one field among many others":           "\xa2\x61x\x00\x64Ways" + list(20_000, "\xa0"),
		} {
			file := forge(forgedHeader(), nil, forgedSection{encoding: record.CBOR, name: "tree", payload: []byte(content)}.packed())
			var err error
			allocated := allocatedBy(func() { err = f.wait(f.game().ImportBytes("slot", file)) })
			if !errors.Is(err, savepoint.ErrInvalidInput) || allocated > 16*mebibyte {
				t.Errorf("%s: %d bytes allocated; got %v", name, allocated, err)
			}
		}
	})
}
