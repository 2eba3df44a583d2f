// Package saveinfo describes a runtime's files to a platform that lists saves.
package saveinfo

import (
	"cmp"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/report"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/platform"
)

// Answerer is a link in a platform's chain of answerers, for as long as it is
// watched as a platform.Source. It answers from a file's header alone.
type Answerer struct {
	Lister   platform.SaveLister
	Settings *rules.Settings
	Report   *report.Reporter

	previous platform.Answerer
	inChain  atomic.Bool
}

// Watch puts the answerer in front of the one that was there.
func (a *Answerer) Watch(platform.Listener) (stop func()) {
	a.previous = a.Lister.Answerer()
	a.Lister.SetAnswerer(a)
	a.inChain.Store(true)
	return func() {
		if !a.replaced() {
			a.Lister.SetAnswerer(a.previous)
		}
		a.inChain.Store(false)
	}
}

// replaced reports, and diagnoses, that the game has put in its own answerer.
func (a *Answerer) replaced() bool {
	if !a.inChain.Load() || a.Lister.Answerer() == platform.Answerer(a) {
		return false
	}
	a.Report.Diagnose(event.AnswererReplaced, "",
		"the game has put in its own answerer for the platform's list of saves; have it call the one it replaced for the files that it does not know, or set Users.NoSaveInfo")
	return true
}

// Describe implements platform.Answerer.
func (a *Answerer) Describe(file platform.SaveFile) (platform.SaveInfo, bool) {
	a.replaced()
	if file.Namespace == a.Settings.Namespace {
		info, users := describe(file), a.Settings.Users
		info.Icon, info.ReservedSize = users.SaveIcon, cmp.Or(users.ReservedSize, int64(len(file.Data)))
		return info, true
	}
	if a.previous == nil {
		return platform.SaveInfo{}, false
	}
	return a.previous.Describe(file)
}

func describe(file platform.SaveFile) platform.SaveInfo {
	head, need, err := record.ParseHead(file.Data)
	if err != nil || need > 0 {
		stem, _ := names.SlotStem(file.Key)
		return platform.SaveInfo{Title: cmp.Or(stem, file.Key.Name), Subtitle: "Cannot be read"}
	}
	header := head.Header
	info := platform.SaveInfo{Detail: time.Unix(0, header.GetSavedAt()).Format("2006-01-02 15:04")}
	switch slot := header.GetSlot(); header.GetKind() {
	case messages.RecordKind_RECORD_KIND_SLOT:
		info.Title, info.Subtitle = cmp.Or(slot.GetTitle(), rules.SlotLabel(header.GetName())), cmp.Or(slot.GetLocation(), slot.GetLevel())
		played := time.Duration(slot.GetPlayTime())
		info.Detail += fmt.Sprintf(", played %d:%02d", played/time.Hour, played%time.Hour/time.Minute)
	case messages.RecordKind_RECORD_KIND_PROFILE:
		info.Title, info.Subtitle = cmp.Or(header.GetLabel(), header.GetName()), "Profile"
	case messages.RecordKind_RECORD_KIND_SETTINGS:
		info.Title = "Settings"
	default:
		info.Title = cmp.Or(header.GetName(), "Game data")
	}
	return info
}
