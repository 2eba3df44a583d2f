// Package report tells the game what happened: by events, logs and counters.
package report

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"go.uber.org/zap"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
)

// Reporter is safe from any goroutine, and never blocks.
type Reporter struct {
	Bus
	Counters
	Log *zap.Logger

	noticeTexts map[event.NoticeKind]string
	mu          sync.Mutex
	diagnosed   map[cause]struct{}
}

type cause struct {
	code    event.Code
	subject string
}

// mostCauses bounds the memory of diagnostics. Past it they start afresh.
const mostCauses = 4096

var noticeTexts = map[event.NoticeKind]string{
	event.NoticeLowStorage:   "Storage space is running low. Free some space to keep saving.",
	event.NoticeSavingPaused: "Saving is paused. Sign in, then load a game or start a new one.",
	event.NoticeSaveFailed:   "Your progress could not be saved. The game will keep trying.",
	event.NoticeRecovered:    "Your latest save was damaged, so the one before it was loaded.",
	event.NoticeConflict:     "Your saves hold two different lines of progress. Choose which to keep.",
	event.NoticeSyncPending:  "Progress from another device has not fully arrived. Let it finish syncing before you play.",
	event.NoticeFilesMissing: "Some of your save files were missing. Check that your progress is as you left it.",
}

// New returns a reporter. texts replace those of notices.
func New(log *zap.Logger, texts map[event.NoticeKind]string) *Reporter {
	return &Reporter{Log: log, noticeTexts: texts, diagnosed: map[cause]struct{}{}}
}

// Diagnose logs and sends a diagnostic, once per code and subject.
func (r *Reporter) Diagnose(code event.Code, subject, format string, args ...any) {
	r.mu.Lock()
	_, known := r.diagnosed[cause{code, subject}]
	if len(r.diagnosed) == mostCauses {
		clear(r.diagnosed)
	}
	r.diagnosed[cause{code, subject}] = struct{}{}
	r.mu.Unlock()
	if !known {
		text := fmt.Sprintf(format, args...)
		r.Log.Warn(text, zap.String("diagnostic", string(code)))
		r.Send(event.Diagnostic{Code: code, Text: text})
	}
}

// Notify sends a notice for the player.
func (r *Reporter) Notify(kind event.NoticeKind) {
	r.Send(event.Notice{Kind: kind, Text: cmp.Or(r.noticeTexts[kind], noticeTexts[kind])})
}

// Fail logs and sends a failure that has no event of its own.
func (r *Reporter) Fail(what string, err error) {
	r.Log.Error(what+" failed", zap.Error(err))
	r.Send(event.Failed{What: what, Err: err})
}

// Loaded reports the end of a load.
func (r *Reporter) Loaded(record event.Record, isNew bool, err error) {
	// Having no save yet is how every game's first Continue ends.
	if err != nil && !errors.Is(err, errs.NotFound) {
		r.Log.Error("a load failed", zap.Error(err))
	}
	if r.Heard() {
		r.Send(event.Loaded{Record: record, IsNew: isNew, Err: err})
	}
}

// Saved reports the end of a save of a profile, a world or the settings.
func (r *Reporter) Saved(record event.Record, cause event.Cause, err error) {
	if err != nil {
		r.SaveFailed(err)
	}
	if r.Heard() {
		r.Send(event.Saved{Record: record, Cause: cause, Err: err})
	}
}

// SaveFailed logs and counts a failed save. The player hears of the first in a row.
func (r *Reporter) SaveFailed(err error) {
	r.Log.Error("a save failed", zap.Error(err))
	if r.countFailure(err) {
		r.Notify(event.NoticeSaveFailed)
	}
}

// Warn logs and sends an event about a record's copies.
func (r *Reporter) Warn(text string, record event.Record, e event.Event) {
	r.Log.Warn(text, zap.String("record", Name(record)))
	r.Send(e)
}

// Name names a record in a message.
func Name(record event.Record) string {
	if record.Key == "" {
		return "the " + record.Kind.String()
	}
	return fmt.Sprintf("%v %q", record.Kind, record.Key)
}
