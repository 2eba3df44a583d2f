package actors

import (
	"slices"
	"sync/atomic"

	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
)

// camera is where a save that wants a fresh thumbnail meets the game loop that can draw one.
type camera struct {
	// manned says that the game has looked for a request. Until it has, no save waits.
	manned atomic.Bool
	// hurries counts the calls, such as Close, that wait for saves. The game draws nothing meanwhile.
	hurries atomic.Int32
	wanted  atomic.Pointer[shot]
}

// shot is one request for a thumbnail.
type shot struct {
	// over ends when the picture has come, or the save goes on without it.
	over    Op
	taken   atomic.Bool
	picture atomic.Pointer[[]byte]
	// play and level are those of the state that is being saved.
	play  uint64
	level string
}

// isOf reports whether the screen still shows what is being saved.
func (s *shot) isOf(status *Status) bool {
	return status.InPlay && status.play.GetInstance() == s.play && status.Level == s.level
}

// hurry lets saves go on without a picture, until it is undone.
func (c *camera) hurry() (undo func()) {
	c.hurries.Add(1)
	if s := c.wanted.Load(); s != nil {
		s.over.Finish(nil)
	}
	return func() { c.hurries.Add(-1) }
}

// ThumbnailWanted returns the function that takes a save's picture, once for
// each save that waits for one, and otherwise nil.
func (g *Game) ThumbnailWanted() (give func([]byte)) {
	g.camera.manned.Store(true)
	s := g.camera.wanted.Load()
	if s == nil || !s.over.IsOpen() || s.taken.Swap(true) {
		return nil
	}
	if !s.isOf(g.Status()) {
		s.over.Finish(nil)
		return nil
	}
	return func(picture []byte) {
		if len(picture) > 0 {
			s.picture.Store(new(slices.Clone(picture)))
		}
		s.over.Finish(nil)
	}
}

// thumbnailFor returns a save's picture, and waits a moment if it should be a
// fresh one. The state has been pinned by now, so waiting changes nothing that is saved.
func (w *SlotWork) thumbnailFor(m *messages.SaveSlot, root *state.Root) []byte {
	c, s := &w.game.camera, &shot{play: m.GetPlay().GetInstance(), level: root.Level()}
	if !m.GetFreshThumbnail() || !c.manned.Load() || !s.isOf(w.game.Status()) {
		return m.GetThumbnail()
	}
	// In this order, a hurry either finds the request or is found by it.
	c.wanted.Store(s)
	defer c.wanted.CompareAndSwap(s, nil)
	if c.hurries.Load() == 0 {
		defer w.Clock.AfterFunc(rules.ThumbnailWait, func() { s.over.Finish(nil) }).Stop()
		_ = s.over.Wait(w.ctx()) // after a sign-out, the write that follows gives the error
	}
	if picture := s.picture.Load(); picture != nil {
		return *picture
	}
	return m.GetThumbnail()
}
