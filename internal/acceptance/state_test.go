package acceptance

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
)

func TestValuesComeBackExactly(t *testing.T) {
	type awkward struct {
		Big    uint64
		Odd    int64
		Floats []float64
		At     time.Time
		Bytes  string
		Lives  int `json:"lives,omitempty"`
		Keys   map[string]int
	}
	part := savepoint.NewPart[awkward]("awkward", savepoint.Default(awkward{Lives: 3, Keys: map[string]int{"jump": 32}}))
	rows := savepoint.NewTable[awkward]("rows")
	message := savepoint.NewPart[*durationpb.Duration]("message")
	want := awkward{
		Big: math.MaxUint64, Odd: 1<<53 + 1, Floats: []float64{math.NaN(), math.Inf(1), math.Inf(-1)},
		At: time.Unix(1_700_000_000, 123_456_789), Bytes: "\xff\x00", Keys: map[string]int{},
	}
	run(t, savepoint.Config{Profile: savepoint.Schema{part, rows, message}}, func(f *fixture) {
		f.ok(f.account("ann").Update(func(s *savepoint.State) error {
			part.Set(s, want)
			rows.Set(s, "\xfe", want)
			message.Set(s, durationpb.New(time.Second+1))
			return nil
		}))
		f.restart()
		f.ok(f.account("ann").View(func(s *savepoint.State) error {
			row, _ := rows.Get(s, "\xfe")
			if diff := cmp.Diff([]awkward{want, want}, []awkward{part.Get(s), row}, cmpopts.EquateNaNs()); diff != "" {
				f.Error(diff)
			}
			if got := message.Get(s).AsDuration(); got != time.Second+1 {
				f.Errorf("the message came back as %v", got)
			}
			return nil
		}))
	})
}

func TestAddedFieldsTakeTheirDefaultsAndUnknownPartsSurvive(t *testing.T) {
	type before struct{ Level int }
	type after struct{ Level, Lives int }
	old := savepoint.NewPart[before]("hero")
	hero := savepoint.NewPart[after]("hero", savepoint.Default(after{Level: 1, Lives: 3}))
	run(t, savepoint.Config{Profile: savepoint.Schema{old, gold}}, func(f *fixture) {
		f.ok(f.account("ann").Update(func(s *savepoint.State) error {
			old.Edit(s).Level = 5
			gold.Set(s, 9)
			return nil
		}))
		f.Config.Profile = savepoint.Schema{hero}
		f.restart()
		p := f.account("ann")
		if got := get(f, p, hero); got != (after{5, 3}) {
			f.Fatalf("the hero is %+v", got)
		}
		f.ok(p.Update(func(s *savepoint.State) error {
			hero.Edit(s).Level++
			return nil
		}))
		f.Config.Profile = savepoint.Schema{gold}
		f.restart()
		f.has(f.account("ann"), 9)
	})
}

func TestOpenRefusesASetUpThatWouldLoseData(t *testing.T) {
	type secretive struct{ Name, password string }
	type loose struct{ Anything error }
	type hidden struct {
		Name  string
		Score int `json:"-"`
	}
	_ = secretive{}.password
	of := func(parts ...savepoint.Definition) savepoint.Config { return savepoint.Config{Profile: parts} }
	for mention, config := range map[string]savepoint.Config{
		"password":       of(savepoint.NewPart[secretive]("a")),
		"Anything":       of(savepoint.NewTable[loose]("a")),
		"Score":          of(savepoint.NewPart[hidden]("a")),
		`"empty"`:        of(savepoint.NewPart[struct{}]("empty")),
		`"gold"`:         of(gold, savepoint.NewTable[int]("gold")),
		"Default":        of(savepoint.NewPart[int64]("a", savepoint.Default(5))),
		"nil":            of(nil),
		"FilePrefix":     {FilePrefix: "../up"},
		"two migrations": {Version: 1, Migrations: []savepoint.Migration{{To: 1}, {To: 1}}},
	} {
		_, checked := config.Check()
		config.Dir = t.TempDir()
		_, opened := savepoint.Open(t.Context(), config)
		for _, err := range []error{checked, opened} {
			if !errors.Is(err, savepoint.ErrInvalidInput) || !strings.Contains(err.Error(), mention) {
				t.Errorf("want ErrInvalidInput that mentions %s, got %v", mention, err)
			}
		}
	}
	type marked struct {
		At    time.Time
		Cache func() `savepoint:"-"`
	}
	if _, err := of(savepoint.NewPart[marked]("a")).Check(); err != nil {
		t.Error(err)
	}
	if _, err := savepoint.Open(t.Context(), savepoint.Config{}); !errors.Is(err, savepoint.ErrInvalidInput) {
		t.Errorf("Open with no storage gave %v", err)
	}
}

func TestASettingOutOfRangeTakesItsDefaultWithADiagnostic(t *testing.T) {
	config := savepoint.Config{
		Profiles:  savepoint.ProfileConfig{Autosave: time.Nanosecond},
		Lifecycle: savepoint.LifecycleConfig{QuitLimit: time.Millisecond},
	}
	found, err := config.Check()
	if text := fmt.Sprint(found); err != nil || len(found) != 2 || !strings.Contains(text, "10s is used") || !strings.Contains(text, "100ms is used") {
		t.Fatalf("Check gave %v, %v", found, err)
	}
	if found, err := (savepoint.Config{}).Check(); err != nil || len(found) != 0 {
		t.Fatalf("the defaults gave %v, %v", found, err)
	}
	run(t, config, func(f *fixture) {
		if times := f.diagnosed(event.SettingOutOfRange); times != 2 {
			f.Fatalf("%d diagnostics", times)
		}
	})
}

func panicOf(run func()) (text string) {
	defer func() { text = fmt.Sprint(recover()) }()
	run()
	return ""
}

func TestAnUpdateThatFailsOrPanicsChangesNothing(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		p := f.account("ann")
		f.give(p, 1)
		refusal := errors.New("cannot afford it")
		f.is(p.Update(func(s *savepoint.State) error {
			gold.Set(s, 2)
			return refusal
		}), refusal)
		if got := panicOf(func() {
			_ = p.Update(func(s *savepoint.State) error {
				gold.Set(s, 3)
				panic("oops")
			})
		}); got != "oops" {
			f.Fatalf("the caller saw %q", got)
		}
		f.has(p, 1)
		f.give(p, 4)
	})
}

func TestMisuseOfAStatePanicsClearly(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		p := f.account("ann")
		var kept *savepoint.State
		f.ok(p.Update(func(s *savepoint.State) error {
			kept = s
			return nil
		}))
		for mention, misuse := range map[string]func(){
			"View": func() {
				_ = p.View(func(s *savepoint.State) error { return fmt.Errorf("%d", *gold.Edit(s)) })
			},
			"Profile schema": func() {
				_ = p.Update(func(s *savepoint.State) error { return fmt.Errorf("%v", temper.Get(s)) })
			},
			"callback had returned": func() { gold.Get(kept) },
		} {
			if got := panicOf(misuse); !strings.Contains(got, mention) {
				f.Errorf("want a panic that mentions %q, got %q", mention, got)
			}
		}
	})
}

func TestAViewWaitsForNobodyAndAStuckUpdateIsLogged(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		p := f.account("ann")
		f.give(p, 1)
		f.pass(3 * time.Second)
		unstick, done := make(chan struct{}), make(chan error)
		go func() {
			done <- p.Update(func(s *savepoint.State) error {
				gold.Set(s, 2)
				<-unstick
				return nil
			})
		}()
		synctest.Wait()
		f.has(p, 1)
		f.pass(9 * time.Second)
		early := f.diagnosed(event.UpdateStuck)
		if f.pass(time.Second); early != 0 || f.diagnosed(event.UpdateStuck) != 1 {
			f.Errorf("%d diagnostics after 9 s, %d after 10 s", early, f.diagnosed(event.UpdateStuck))
		}
		close(unstick)
		f.ok(<-done)
		f.has(p, 2)
	})
}

func TestALargePartThatIsEditedOftenIsDiagnosed(t *testing.T) {
	tiles := savepoint.NewPart[[]int]("tiles")
	run(t, savepoint.Config{Profile: savepoint.Schema{tiles}}, func(f *fixture) {
		p := f.account("ann")
		for round := range 20 {
			f.ok(p.Update(func(s *savepoint.State) error {
				all := tiles.Edit(s)
				for len(*all) < 200_000 {
					*all = append(*all, len(*all))
				}
				(*all)[0] = round
				return nil
			}))
			f.done(p.Save())
		}
		if times := f.diagnosed(event.HeavyPart); times != 1 {
			f.Fatalf("%d diagnostics", times)
		}
	})
}

func TestEachBoundedSettingTakesItsBoundsAndNothingPastThem(t *testing.T) {
	type config = savepoint.Config
	for name, c := range map[string]struct {
		set         func(*config, int64)
		bound, past int64
		usedInstead string
	}{
		"MaxRecordSize":             {func(c *config, n int64) { c.MaxRecordSize = n }, 2048 * mib, 1, fmt.Sprint(256 * mib)},
		"Profiles.MaxNamed":         {func(c *config, n int64) { c.Profiles.MaxNamed = int(n) }, 64, 1, "8"},
		"Slots.AutosaveSlots":       {func(c *config, n int64) { c.Slots.AutosaveSlots = int(n) }, 100, 1, "3"},
		"Slots.AutosaveEvery":       {func(c *config, n int64) { c.Slots.AutosaveEvery = time.Duration(n) }, int64(time.Second), -1, "1m0s"},
		"History.Kept":              {func(c *config, n int64) { c.History.Kept = int(n) }, 1000, 1, "5"},
		"History.Days":              {func(c *config, n int64) { c.History.Days = int(n) }, 1000, 1, "7"},
		"Sharing.MaxImportSize":     {func(c *config, n int64) { c.Sharing.MaxImportSize = n }, 2048 * mib, 1, fmt.Sprint(64 * mib)},
		"Lifecycle.MinimumGap":      {func(c *config, n int64) { c.Lifecycle.MinimumGap = time.Duration(n) }, int64(600 * time.Second), 1, "5s"},
		"Lifecycle.SessionEndLimit": {func(c *config, n int64) { c.Lifecycle.SessionEndLimit = time.Duration(n) }, int64(time.Hour), 1, "1h0m0s"},
	} {
		var within, outside config
		c.set(&within, c.bound)
		c.set(&outside, c.bound+c.past)
		if found, err := within.Check(); err != nil || len(found) != 0 {
			t.Errorf("%s at its bound gave %v, %v", name, found, err)
		}
		found, err := outside.Check()
		if err != nil || len(found) != 1 || !strings.HasPrefix(found[0].Text, name) || !strings.HasSuffix(found[0].Text, "; "+c.usedInstead+" is used") {
			t.Errorf("%s past its bound gave %v, %v", name, found, err)
		}
	}
}

// brittle panics when it is read back, once shatters is set.
type brittle bool

var shatters atomic.Bool

func (v brittle) MarshalBinary() ([]byte, error) { return fmt.Append(nil, bool(v)), nil }

func (v *brittle) UnmarshalBinary(data []byte) error {
	if shatters.Load() {
		panic("shattered")
	}
	_, err := fmt.Sscan(string(data), (*bool)(v))
	return err
}

func TestAPanicInAnUnmarshallerFailsThatLoadAlone(t *testing.T) {
	vase := savepoint.NewPart[brittle]("vase")
	run(t, savepoint.Config{Profile: savepoint.Schema{gold, vase}}, func(f *fixture) {
		f.ok(f.account("ann").Update(func(s *savepoint.State) error {
			*vase.Edit(s) = true
			return nil
		}))
		f.restart()
		shatters.Store(true)
		defer shatters.Store(false)
		f.fails(f.Runtime.Join(savepoint.Account("ann")).Loaded(), savepoint.ErrMigrationFailed)
		shatters.Store(false)
		mustMatch(f, get(f, f.account("ann"), vase), true)
	})
}

func TestADeletedRowStaysDeleted(t *testing.T) {
	hats := savepoint.NewTable[int]("hats")
	run(t, savepoint.Config{Profile: savepoint.Schema{hats}}, func(f *fixture) {
		for _, change := range []func(*savepoint.State){
			func(s *savepoint.State) { hats.Set(s, "red", 1); hats.Set(s, "blue", 2) },
			func(s *savepoint.State) { hats.Delete(s, "red") },
			func(s *savepoint.State) {
				mustMatch(f, []*int{hats.Peek(s, "red"), hats.Peek(s, "blue")}, []*int{nil, new(2)})
			},
		} {
			f.ok(f.account("ann").Update(func(s *savepoint.State) error {
				change(s)
				return nil
			}))
			f.restart()
		}
	})
}
