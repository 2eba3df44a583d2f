package menu

import (
	"slices"
	"time"

	"github.com/savepoint-runtime/savepoint/event"
)

// Indicator is what the saving indicator shows.
type Indicator uint8

// The states of the indicator.
const (
	Hidden Indicator = iota
	Saving
	Saved
	NotSaved
)

const (
	resultTime = 3 * time.Second
	noticeTime = 8 * time.Second
)

type status struct {
	// saving counts the saves of the game that have started and not ended.
	saving    int
	result    Indicator
	resultEnd time.Time
	notices   []notice
}

type notice struct {
	text string
	end  time.Time
}

func (m *Menus) hear(e event.Event) {
	switch e := e.(type) {
	case event.SlotSaveStarted:
		m.saving++
	case event.SlotSaveEnded:
		m.saving = max(m.saving-1, 0) // a refused save has no start
		m.result, m.resultEnd = Saved, time.Now().Add(resultTime)
		if e.Err != nil {
			m.result = NotSaved
		}
	case event.Dropped:
		m.saving = 0 // an end may have been among them
	case event.Notice:
		m.notices = slices.DeleteFunc(m.notices, func(old notice) bool { return old.text == e.Text })
		m.notices = append(m.notices, notice{e.Text, time.Now().Add(noticeTime)})
		m.conflictDue = m.conflictDue || e.Kind == event.NoticeConflict
	}
}

// Indicator returns the state of the saving indicator, and its label. It stays
// at NotSaved for as long as a save is owed and failing.
func (m *Menus) Indicator() (Indicator, string) {
	recent, failing := time.Now().Before(m.resultEnd), m.Runtime != nil && m.Health() != nil
	switch {
	case failing && !m.Waiting(): // retries in the background would make it flicker
		return NotSaved, m.say("Not saved")
	case m.saving > 0 || m.quitting:
		return Saving, m.say("Saving")
	case failing, recent && m.result == NotSaved:
		return NotSaved, m.say("Not saved")
	case recent:
		return Saved, m.say("Saved")
	}
	return Hidden, ""
}

// Notices returns the texts to show now, oldest first.
func (m *Menus) Notices() (texts []string) {
	for _, n := range m.notices {
		if time.Now().Before(n.end) {
			texts = append(texts, n.text)
		}
	}
	return texts
}

// String gives all that is shown in words, as for a screen reader.
func (m *Menus) String() string {
	_, indicator := m.Indicator()
	words := append(m.Notices(), indicator)
	if m.Waiting() {
		words = append(words, m.say("Please wait"))
	} else if m.Top() != nil {
		words = append(words, m.Top().String())
	}
	return join(" | ", words...)
}
