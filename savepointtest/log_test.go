package savepointtest_test

import (
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/savepointtest"
)

func TestStoppingAMachineLogsNoError(t *testing.T) {
	core, logged := observer.New(zap.ErrorLevel)
	coins := savepoint.NewPart[int]("coins")
	t.Run("play", func(t *testing.T) {
		m := savepointtest.Open(t, savepoint.Config{App: "Coins", Profile: savepoint.Schema{coins}, Logger: zap.New(core)})
		for _, stop := range []func(){m.Restart, m.Crash, func() {}} {
			must(t, join(t, m, "ann").Update(always(func(s *savepoint.State) { *coins.Edit(s)++ })))
			must(t, m.Flush(t.Context()))
			stop()
		}
	})
	for _, entry := range logged.All() {
		t.Errorf("logged %q", entry.Message)
	}
}
