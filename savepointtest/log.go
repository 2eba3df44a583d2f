package savepointtest

import (
	"sync/atomic"

	"go.uber.org/zap/zapcore"
)

// mortalLog falls silent when its runtime is killed, as a real process does.
// Otherwise the work that was under way would report that its disk has gone.
type mortalLog struct {
	zapcore.Core
	dead *atomic.Bool
}

func (l mortalLog) With(fields []zapcore.Field) zapcore.Core {
	return mortalLog{l.Core.With(fields), l.dead}
}

func (l mortalLog) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if l.dead.Load() {
		return checked
	}
	return l.Core.Check(entry, checked)
}
