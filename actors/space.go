package actors

import (
	"go.uber.org/zap"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/seats"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// afterCommit has a storage measured, if that is due.
func (s *System) afterCommit(home *seats.Home) {
	if s.Env.Settings.LowStorageWarning == 0 || !home.Gauge.Begin(s.Env.Clock.Now()) {
		return
	}
	op := &Op{}
	op.Then(func(error) {
		if home.Gauge.End() && home.Vault.Err() == nil {
			s.afterCommit(home)
		}
	})
	s.space.Post(&messages.MeasureSpace{}, op, home)
}

// spaceMonitor is the actor that warns of a disk that is filling up.
func (s *System) spaceMonitor(r supervisors.Request[*seats.Home]) *Op {
	home, threshold := r.Cargo, s.Env.Settings.LowStorageWarning
	switch m := r.Message.(type) {
	case *messages.MeasureSpace:
		home.IO.Schedule(func() {
			free, _ := home.Vault.FreeBytes(home.Vault.Context()) // an error means unknown
			s.space.Post(&messages.SpaceMeasured{FreeBytes: free}, r.Op, home)
		})
	case *messages.SpaceMeasured:
		if home.Gauge.Measured(m.FreeBytes, threshold, s.Env.Clock.Now()) {
			reporter := s.Env.Report
			reporter.Log.Warn("storage space is low", zap.Uint64("free", m.GetFreeBytes()), zap.Uint64("threshold", threshold))
			reporter.Send(event.LowStorage{Person: home.Person, Free: m.GetFreeBytes(), Threshold: threshold})
			reporter.Notify(event.NoticeLowStorage)
		}
		r.Op.Finish(nil)
	default:
		panic(unexpected(r.Message))
	}
	return nil
}
