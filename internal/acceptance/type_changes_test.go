package acceptance

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/savepoint-runtime/savepoint"
)

// runBuilds is run for tests that go from build to build. It keeps no timed
// versions, so whatever is in history is there because of a type.
func runBuilds(t *testing.T, test func(*fixture)) {
	t.Helper()
	run(t, savepoint.Config{History: savepoint.HistoryConfig{Kept: -1}}, test)
}

// buildWith restarts as a build at version 0 whose one part, "hero", is a T.
func buildWith[T any](f *fixture, options ...savepoint.PartOption) *savepoint.Part[T] {
	f.Helper()
	part := savepoint.NewPart[T]("hero", options...)
	f.updateTo(0, savepoint.Schema{part})
	return part
}

// savedAs stores a value in one record of each kind, in a build that has its type.
func savedAs[T any](f *fixture, value T, options ...savepoint.PartOption) {
	f.Helper()
	part := buildWith[T](f, options...)
	f.updateOneOfEach(func(s *savepoint.State) { part.Set(s, value) })
}

// loadsAs checks every record in a build that has the type of want.
func loadsAs[T any](f *fixture, want T, options ...savepoint.PartOption) {
	f.Helper()
	part := buildWith[T](f, options...)
	for _, h := range f.oneOfEach() {
		mustMatch(f, get(f, h, part), want)
	}
}

func (f *fixture) refusedWith(err, want error, mentions ...string) {
	f.Helper()
	f.is(err, want)
	for _, word := range mentions {
		if !strings.Contains(err.Error(), word) {
			f.Fatalf("%q does not mention %q", err, word)
		}
	}
}

func (f *fixture) loadsAreRefused(mentions ...string) {
	f.Helper()
	for _, op := range []*savepoint.Op{f.Runtime.Join(savepoint.Account("ann")).Loaded(), f.Runtime.OpenWorld("cave").Loaded(), f.game().Load("slot")} {
		f.refusedWith(f.wait(op), savepoint.ErrMigrationFailed, mentions...)
	}
}

// keptVersions counts the versions in the history of each kind of record.
func (f *fixture) keptVersions() []int {
	f.Helper()
	f.restart()
	holders := f.oneOfEach()
	return []int{
		len(f.versionsOfRecord(holders[0].(historied))), len(f.versionsOfRecord(holders[1].(historied))),
		len(f.versionsOfRecord(f.Runtime.Settings())), len(f.versionsOfSlot("slot")),
	}
}

func TestARenamedFieldIsRefusedUntilATagSaysSo(t *testing.T) {
	type before struct{ Level, Coins int }
	type renamed struct{ Level, Money int }
	type tagged struct {
		Level int
		Money int `savepoint:"Money,was=Coins"`
	}
	runBuilds(t, func(f *fixture) {
		savedAs(f, before{1, 900})
		buildWith[renamed](f)
		f.loadsAreRefused("`savepoint:\"Money,was=Coins\"`", `Dropped("Coins")`)
		loadsAs(f, tagged{1, 900})
	})
}

func TestAFieldKeepsItsValueWhenItGainsAJSONTag(t *testing.T) {
	type before struct{ Gold int }
	type after struct {
		Gold int `json:"gold"`
	}
	runBuilds(t, func(f *fixture) {
		savedAs(f, before{900})
		loadsAs(f, after{900})
	})
}

func TestAnOlderBuildOfTheSameVersionCarriesANewFieldAndSaysSo(t *testing.T) {
	type older struct{ Gold int }
	type newer struct{ Gold, Gems int }
	runBuilds(t, func(f *fixture) {
		savedAs(f, newer{1, 500})
		for range 2 {
			f.TakeEvents()
			part := buildWith[older](f)
			f.updateOneOfEach(func(s *savepoint.State) { part.Edit(s).Gold++ })
			mustMatch(f, f.diagnosed("field-unplaced"), 4)
		}
		loadsAs(f, newer{3, 500})
		// The second load found the field carried already, and kept no more.
		mustMatch(f, f.keptVersions(), []int{1, 1, 1, 1})
	})
}

func TestACarriedFieldFollowsItsItemWhenAnOlderBuildSwapsTwo(t *testing.T) {
	type oldItem struct{ Name string }
	type newItem struct {
		Name    string
		Enchant int
	}
	type oldHero struct{ Hand, Back oldItem }
	type newHero struct{ Hand, Back newItem }
	older, newer := savepoint.NewPart[oldHero]("hero"), savepoint.NewPart[newHero]("hero")
	readable := savepoint.Migration{To: 1, OlderBuildsCanRead: true}
	runBuilds(t, func(f *fixture) {
		f.updateTo(1, savepoint.Schema{newer}, readable)
		f.updateOneOfEach(func(s *savepoint.State) { newer.Set(s, newHero{newItem{"sword", 9}, newItem{"stick", 0}}) })
		f.updateTo(0, savepoint.Schema{older})
		f.updateOneOfEach(func(s *savepoint.State) {
			h := older.Edit(s)
			h.Hand, h.Back = h.Back, h.Hand
		})
		f.updateTo(1, savepoint.Schema{newer}, readable)
		for _, h := range f.oneOfEach() {
			mustMatch(f, get(f, h, newer), newHero{newItem{"stick", 0}, newItem{"sword", 9}})
		}
	})
}

func TestRowsAndPartsOfOneNameThatAreSwappedDoNotTradeTheirCarriedFields(t *testing.T) {
	type oldItem struct {
		Name string
		Wear int
	}
	type newItem struct {
		Name          string
		Wear, Enchant int
	}
	oldHand, oldBag := savepoint.NewPart[oldItem]("hand"), savepoint.NewTable[oldItem]("bag")
	hand, bag := savepoint.NewPart[newItem]("hand"), savepoint.NewTable[newItem]("bag")
	runBuilds(t, func(f *fixture) {
		f.updateTo(0, savepoint.Schema{hand, bag})
		f.updateOneOfEach(func(s *savepoint.State) {
			hand.Set(s, newItem{"sword", 9, 9})
			for i, id := range []string{"a", "b", "c", "d", "e"} {
				bag.Set(s, id, newItem{"sword", i + 1, i + 1})
			}
		})
		f.updateTo(0, savepoint.Schema{oldHand, oldBag})
		f.updateOneOfEach(func(s *savepoint.State) {
			a, b, c, held := oldBag.Edit(s, "a"), oldBag.Edit(s, "b"), oldBag.Edit(s, "c"), oldHand.Edit(s)
			*a, *b, *c, *held = *b, *a, *held, *c
			oldBag.Edit(s, "d").Wear++
			oldBag.Edit(s, "e")
		})
		f.updateTo(0, savepoint.Schema{hand, bag})
		f.updateOneOfEach(func(s *savepoint.State) {
			mustMatch(f, hand.Get(s), newItem{"sword", 3, 0})
			mustMatch(f, maps.Collect(bag.All(s)), map[string]newItem{
				"a": {"sword", 2, 0}, "b": {"sword", 1, 0}, "c": {"sword", 9, 0}, "d": {"sword", 5, 4}, "e": {"sword", 5, 5},
			})
		})
		mustMatch(f, f.keptVersions(), []int{1, 1, 1, 1})
	})
}

func TestAFieldThatCannotBeCarriedOnIsStillInHistory(t *testing.T) {
	type oldItem struct{ Name string }
	type newItem struct {
		Name    string
		Enchant int
	}
	runBuilds(t, func(f *fixture) {
		savedAs(f, []newItem{{"sword", 9}, {"sword", 2}})
		older := buildWith[[]oldItem](f)
		f.updateOneOfEach(func(s *savepoint.State) { older.Set(s, []oldItem{{"sword"}}) })
		loadsAs(f, []newItem{{"sword", 0}})

		ann := f.account("ann")
		f.done(ann.Restore(f.keptFor(f.versionsOfRecord(ann), "migration")))
		f.done(f.game().Restore("slot", f.keptFor(f.versionsOfSlot("slot"), "migration")))
		newer := buildWith[[]newItem](f)
		f.done(f.game().Load("slot"))
		for _, h := range []holder{f.account("ann"), f.game()} {
			mustMatch(f, get(f, h, newer), []newItem{{"sword", 9}, {"sword", 2}})
		}
	})
}

func TestALoadedSlotGoesIntoHistoryThoughPlayGoesOnInAnother(t *testing.T) {
	type older struct{ Gold int }
	type newer struct{ Gold, Gems int }
	runBuilds(t, func(f *fixture) {
		savedAs(f, newer{1, 500})
		buildWith[older](f)
		f.done(f.game().Load("slot"))
		f.done(f.game().Save("another"))
		mustMatch(f, len(f.versionsOfSlot("slot")), 1)
	})
}

func TestAFieldThatWasAlreadyCarriedLocksNobodyOut(t *testing.T) {
	type first struct{ Gold, Gems int }
	type second struct{ Gold int }
	type third struct{ Gold, Keys int }
	runBuilds(t, func(f *fixture) {
		savedAs(f, first{1, 500})
		part := buildWith[second](f)
		f.updateOneOfEach(func(s *savepoint.State) { part.Edit(s).Gold++ })
		loadsAs(f, third{2, 0})
	})
}

func TestASaveOfFormatOneIsNeverRefusedForAFieldThatLooksRenamed(t *testing.T) {
	type hero struct {
		ID       uint64
		Nickname string
	}
	renamed := savepoint.NewPart[hero]("hero")
	config := sampleConfig()
	config.Profile, config.Dir = savepoint.Schema{gold, renamed}, t.TempDir()
	if err := os.CopyFS(config.Dir, os.DirFS(filepath.Join(samplesDir(1), "closed"))); err != nil {
		t.Fatal(err)
	}
	f := onRealStorage(t, config)
	for range 2 {
		ann := f.account("steam:Ann")
		mustMatch(f, get(f, ann, renamed), hero{ID: theSampleHero.ID})
		f.ok(ann.Update(giveGold(1)))
		f.restart()
	}
	f.Config.Profile = sampleConfig().Profile
	f.restart()
	mustMatch(f, get(f, f.account("steam:Ann"), sampledHero).Name, theSampleHero.Name)
}

// The enums are those of two builds. The second has gained a member in front.
type (
	firstGoods  int
	secondGoods int
)

var firstNames, secondNames = []string{"sword"}, []string{"bread", "sword"}

func nameOf(names []string, i int) ([]byte, error) {
	if i < 0 || i >= len(names) {
		return nil, fmt.Errorf("%d has no name", i)
	}
	return []byte(names[i]), nil
}

func numberOf[E ~int](names []string, text []byte, into *E) error {
	if *into = E(slices.Index(names, string(text))); *into < 0 {
		return errors.New("no such goods")
	}
	return nil
}

func (g firstGoods) MarshalText() ([]byte, error)      { return nameOf(firstNames, int(g)) }
func (g *firstGoods) UnmarshalText(text []byte) error  { return numberOf(firstNames, text, g) }
func (g secondGoods) MarshalText() ([]byte, error)     { return nameOf(secondNames, int(g)) }
func (g *secondGoods) UnmarshalText(text []byte) error { return numberOf(secondNames, text, g) }

func TestAnEnumCanGainAMember(t *testing.T) {
	runBuilds(t, func(f *fixture) {
		savedAs(f, map[firstGoods][]firstGoods{0: {0, 77}})
		loadsAs(f, map[secondGoods][]secondGoods{1: {1, 77}})
	})
}

func TestAProtobufFieldThatNoLongerReadsIsRefused(t *testing.T) {
	runBuilds(t, func(f *fixture) {
		savedAs(f, wrapperspb.Int64(900))
		buildWith[*wrapperspb.DoubleValue](f)
		f.loadsAreRefused("google.protobuf.DoubleValue.value", "new field number")
	})
}

func TestAMigrationThatForgetsLevelsIsRefusedNamingThem(t *testing.T) {
	type purse struct{ Gold int }
	coins, wallet := savepoint.NewPart[int]("coins", savepoint.PerLevel()), savepoint.NewPart[purse]("wallet", savepoint.PerLevel())
	convert := func(old *savepoint.OldRecord) { wallet.Set(old.State, purse{coins.Get(old.State)}) }
	run(t, savepoint.Config{Game: savepoint.Schema{coins}}, func(f *fixture) {
		f.done(f.game().New("town"))
		for i, level := range []string{"cave", "pit", "town"} {
			f.done(f.game().Travel(level))
			f.ok(f.game().Update(func(s *savepoint.State) error {
				coins.Set(s, i+1)
				return nil
			}))
		}
		f.done(f.game().Save("slot"))
		loadWith := func(step func(*savepoint.OldRecord)) error {
			f.Config.Game, f.Config.Version = savepoint.Schema{wallet}, 1
			f.Config.Migrations = []savepoint.Migration{{To: 1, Game: func(old *savepoint.OldRecord) error {
				step(old)
				old.Remove("coins")
				return nil
			}}}
			f.restart()
			return f.wait(f.game().Load("slot"))
		}
		f.refusedWith(loadWith(convert), savepoint.ErrMigrationFailed, `["cave" "pit"]`, "InLevel")
		f.ok(loadWith(func(old *savepoint.OldRecord) {
			for _, level := range old.Levels() {
				old.InLevel(level)
				convert(old)
			}
		}))
		f.done(f.game().Travel("pit"))
		mustMatch(f, get(f, f.game(), wallet), purse{2})
	})
}
