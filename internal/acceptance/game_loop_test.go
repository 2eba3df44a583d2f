package acceptance

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/platform"
)

func TestAskingNeverWaitsForAStalledDisk(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		game := f.beginWith(1)
		release := f.stallDisk(isWrite)
		game.Save("Day 1", savepoint.WithThumbnail([]byte("picture")))
		slots := savepoint.Ask(f.Context(), game.Slots)
		picture := savepoint.Ask(f.Context(), func(ctx context.Context) ([]byte, error) { return game.Thumbnail(ctx, "Day 1") })
		ctx, cancel := context.WithCancel(f.Context())
		abandoned := savepoint.Ask(ctx, game.Slots)
		f.pass(time.Second)
		_, err := slots.Result()
		f.is(err, savepoint.ErrPending)
		cancel()
		<-abandoned.Done()
		_, err = abandoned.Result()
		f.is(err, context.Canceled)

		release()
		f.pass(time.Second)
		if list, err := slots.Result(); err != nil || len(list) != 1 {
			f.Errorf("the slots are %v, %v", list, err)
		}
		if got, err := picture.Result(); err != nil || string(got) != "picture" {
			f.Errorf("the thumbnail is %q, %v", got, err)
		}
		broken := savepoint.Ask(f.Context(), func(context.Context) (int, error) { panic("a bug") })
		<-broken.Done()
		_, err = broken.Result()
		f.is(err, savepoint.ErrInvalidInput)
	})
}

func TestSlotsHaveLabelsFitForAMenu(t *testing.T) {
	run(t, savepoint.Config{ProfileKeys: savepoint.ByName}, func(f *fixture) {
		f.localUser(0)
		game := f.beginWith(1)
		f.pass(time.Minute)
		f.done(game.Checkpoint())
		f.done(game.Save("@home: day-1"))
		slots, err := game.Slots(f.Context())
		f.ok(err)
		var labels []string
		for _, slot := range slots {
			labels = append(labels, slot.Label())
		}
		if want := []string{"@home: day-1", "Checkpoint", "Autosave 1"}; !slices.Equal(labels, want) {
			f.Errorf("the labels are %q, want %q", labels, want)
		}
	})
}

func TestBeforeSaveHooksLearnTheMoment(t *testing.T) {
	var ofGame, ofWorld, ofProfile []platform.Moment
	config := savepoint.Config{Lifecycle: savepoint.LifecycleConfig{SaveOnFocusLoss: true, MinimumGap: -1}, Hooks: savepoint.Hooks{
		BeforeGameSave: func(s *savepoint.State, _ event.Cause) error {
			ofGame = append(ofGame, s.Moment())
			return nil
		},
		BeforeProfileSave: func(_ *savepoint.Player, s *savepoint.State, _ event.Cause) error {
			ofProfile = append(ofProfile, s.Moment())
			return nil
		},
		BeforeWorldSave: func(_ *savepoint.World, s *savepoint.State, _ event.Cause) error {
			ofWorld = append(ofWorld, s.Moment())
			return nil
		},
	}}
	source := &heldListener{}
	config.Lifecycle.Source = source
	run(t, config, func(f *fixture) {
		f.game().New("cave")
		f.Runtime.OpenWorld("island")
		f.Runtime.Join(savepoint.Account("ann"))
		f.ok(f.Runtime.Flush(f.Context()))
		want := func(moment platform.Moment) {
			f.Helper()
			if got := slices.Compact(ofGame); !slices.Equal(got, []platform.Moment{moment}) {
				f.Errorf("the game's hook was told %v, want %v", got, moment)
			}
			if moment != 0 && (len(ofWorld) == 0 || ofWorld[0] != moment) {
				f.Errorf("the world's hook was told %v, want %v", ofWorld, moment)
			}
			if moment != 0 && (len(ofProfile) == 0 || ofProfile[0] != moment) {
				f.Errorf("the profile's hook was told %v, want %v", ofProfile, moment)
			}
			ofGame, ofWorld, ofProfile = nil, nil, nil
		}
		for _, moment := range []platform.Moment{platform.SessionEnd, platform.Background} {
			f.ok(f.Runtime.Report(f.Context(), moment))
			want(moment)
		}
		f.game().Save("Day 1")
		f.ok(f.Runtime.Flush(f.Context()))
		want(0)

		// The window loses its focus as the session ends, and both come before the next frame.
		go source.Moment(f.Context(), platform.SessionEnd) //nolint:errcheck // The hooks are what is judged.
		f.pass(0)
		f.ok(source.Moment(f.Context(), platform.FocusLost))
		f.ok(f.Runtime.Flush(f.Context()))
		want(platform.SessionEnd)

		f.close()
		want(platform.Quit)
	})
}

// heldListener is a Source whose moments the test makes.
type heldListener struct{ platform.Listener }

func (h *heldListener) Watch(listener platform.Listener) func() {
	h.Listener = listener
	return func() {}
}

func TestAutosavesAndCheckpointsAskForAFreshThumbnail(t *testing.T) {
	answer := func(f *fixture) {
		f.Helper()
		give := f.game().ThumbnailWanted()
		if give == nil || f.game().ThumbnailWanted() != nil {
			f.Fatal("the save did not ask exactly once")
		}
		give([]byte("fresh"))
	}
	checkpoint := func(f *fixture, opts ...savepoint.SaveOption) {
		f.game().Checkpoint(opts...)
		f.pass(0)
	}
	for name, test := range map[string]struct {
		play func(*fixture)
		want string
	}{
		"an autosave": {func(f *fixture) { f.pass(time.Minute); answer(f) }, "fresh"},
		"a checkpoint, which keeps the state of its call": {func(f *fixture) { checkpoint(f); f.give(f.game(), 2); answer(f) }, "fresh"},
		"none comes":      {func(f *fixture) { checkpoint(f); f.pass(500 * time.Millisecond) }, "held"},
		"it has its own":  {func(f *fixture) { checkpoint(f, savepoint.WithThumbnail([]byte("own"))) }, "own"},
		"a save by hand":  {func(f *fixture) { f.game().Save("Day 1") }, "held"},
		"the game waits":  {func(f *fixture) { checkpoint(f); f.ok(f.Runtime.Flush(f.Context())) }, "held"},
		"the game closes": {func(f *fixture) { f.game().Checkpoint(); f.restart() }, "held"},
		"another level is on the screen": {func(f *fixture) {
			checkpoint(f)
			f.done(f.game().Travel("lake"))
			if f.game().ThumbnailWanted() != nil {
				f.Error("a picture of the lake was wanted for a save in the cave")
			}
		}, "held"},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, savepoint.Config{}, func(f *fixture) {
				game, began := f.beginWith(1), time.Now()
				game.HoldThumbnail([]byte("held"))
				if game.ThumbnailWanted() != nil {
					f.Fatal("a picture is wanted with no save")
				}
				test.play(f)
				picture, err := f.game().Thumbnail(f.Context(), f.newestSlot().Name)
				if err != nil || string(picture) != test.want {
					f.Errorf("the thumbnail is %q, %v; want %q", picture, err, test.want)
				}
				if waited := time.Since(began) % time.Minute; waited > 0 && name != "none comes" || waited > 500*time.Millisecond {
					f.Errorf("the save waited %v", waited)
				}
				f.continuesWith(1)
			})
		})
	}
}

func TestNoSaveWaitsForAGameThatGivesNoThumbnails(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		began := time.Now()
		f.done(f.beginWith(1).Checkpoint())
		if waited := time.Since(began); waited > 0 {
			f.Errorf("the checkpoint waited %v", waited)
		}
	})
}
