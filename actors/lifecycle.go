package actors

import (
	"sync/atomic"
	"time"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/codec/pause"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/platform"
)

// lifecycleWatcher is the actor that turns moments into saves, and gathers their answers.
type lifecycleWatcher struct {
	*host
	game   *ref
	roster *atomic.Pointer[roster]
	// lastSave is when a moment last saved, which starts the minimum gap.
	lastSave time.Time
	// told is the saves of the moment that the hooks are told of.
	told *Op
}

func (w *lifecycleWatcher) Receive(c *actorContext) {
	switch m := c.Message.(type) {
	case *messages.MomentCame:
		w.answer(c, m)
	case *messages.RetrySaves:
		w.saveAll(c, event.Retry, c.Op, nil)
	case *messages.Stopping:
	default:
		panic(unexpected(m))
	}
}

func (w *lifecycleWatcher) answer(c *actorContext, m *messages.MomentCame) {
	now, op := c.Now(), c.Op
	response := w.Settings.Lifecycle.Respond(platform.Moment(m.GetMoment()), w.lastSave, now)
	if !response.Save {
		if response.PutOff > 0 && w.Err() == nil {
			c.SetTimer(response.PutOff, m)
		}
		c.Finish(op, nil)
		return
	}
	if op == nil { // the timer has brought back a moment that was put off
		op = w.begin(c, "the saves at", platform.FocusLost.String())
	}
	w.lastSave = now
	c.StopTimer()
	w.tellHooks(c, platform.Moment(m.GetMoment()), op)
	gameSaved := c.Ask(w.game, w.lifecycleSave(), w.begin(c, "save the game", ""))
	if !pause.PageIsHidden() || !w.Settings.Profiles.SaveWithGame {
		w.saveAll(c, event.Lifecycle, op, nil, gameSaved)
		return
	}
	// A page that is being closed never hears that a commit has ended. A profile that went
	// ahead would hold the game's commit up for good, and be stored without its game.
	players, playersSaved := w.roster.Load().storedPlayers(), &Op{}
	w.saveAll(c, event.Lifecycle, op, players, gameSaved, playersSaved)
	c.Do(func() {
		go playersSaved.Run(func() error {
			<-gameSaved.Done()
			var saves []*Op
			for _, player := range players {
				saves = append(saves, player.saveIfChanged(event.Lifecycle, false))
			}
			return allOf(saves).Result()
		})
	})
}

// tellHooks publishes a moment for the before-save hooks. Several may come before
// one Poll, and the hooks then learn the most final.
func (w *lifecycleWatcher) tellHooks(c *actorContext, moment platform.Moment, saves *Op) {
	if w.told == nil || !w.told.IsOpen() || rules.Finality(moment) >= rules.Finality(w.Moment()) {
		w.told = saves
		c.Do(func() { w.SetMoment(moment) })
	}
}

func (h *host) lifecycleSave() *messages.SaveGame {
	return &messages.SaveGame{Target: h.Settings.Lifecycle.Target, Cause: messages.Cause_CAUSE_LIFECYCLE}
}

// saveAll saves the changed records, and the slots whose saves had failed. op
// ends when those have, and the saves that have been asked for already.
func (w *lifecycleWatcher) saveAll(c *actorContext, cause event.Cause, op *Op, except []*liveRecord, saves ...*Op) {
	saves = append(saves, c.Ask(w.game, &messages.RetrySlots{}, &Op{}))
	stores := w.roster.Load().stores
	c.Do(func() {
		for _, store := range stores {
			saves = append(saves, store.saveAll(cause, except...))
		}
		op.Follow(saves...)
	})
}
