package actors

import (
	"go.uber.org/zap"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/messages"
)

// spaceMonitor is the actor that warns when one storage is filling up.
type spaceMonitor struct {
	store     *store
	space     rules.Space
	measuring bool
	// again says that a commit came meanwhile, which the measurement may have missed.
	again bool
}

func (s *spaceMonitor) Receive(c *actorContext) {
	switch m := c.Message.(type) {
	case *messages.Committed:
		s.again = true
	case *messages.SpaceMeasured:
		s.measuring = false
		if threshold := s.store.Settings.LowStorageWarning; s.space.Measured(m.FreeBytes, threshold, c.Now()) {
			c.Do(func() { s.warn(m.GetFreeBytes(), threshold) })
		}
	case *messages.Stopping:
		return
	default:
		panic(unexpected(m))
	}
	if s.again && !s.measuring {
		s.again = false
		s.measureIfDue(c)
	}
}

func (s *spaceMonitor) measureIfDue(c *actorContext) {
	store := s.store
	if s.measuring = s.space.Due(c.Now()) && store.vault.Err() == nil; s.measuring {
		measured := &messages.SpaceMeasured{}
		c.Go(store.io, measured, func(*beside) error {
			measured.FreeBytes, _ = store.vault.FreeBytes(store.ctx()) // an error means unknown
			return nil
		})
	}
}

func (s *spaceMonitor) warn(free, threshold uint64) {
	reporter := s.store.Report
	reporter.Log.Warn("storage space is low", zap.Uint64("free", free), zap.Uint64("threshold", threshold))
	reporter.Send(event.LowStorage{Person: s.store.person, Free: free, Threshold: threshold})
	reporter.Notify(event.NoticeLowStorage)
}
