package sim

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"time"
	"unicode"

	"github.com/savepoint-runtime/savepoint/event"
)

// EntryKind says what an Entry tells of.
type EntryKind string

// The kinds of entry.
const (
	CommandEntry EntryKind = "command"
	ResultEntry  EntryKind = "result" // of a command that had not ended at its own entry
	EventEntry   EntryKind = "event"
	NoticeEntry  EntryKind = "notice"
)

// Entry is a line of the timeline. Its texts are raw: pass them through
// Printable on their way to a terminal.
type Entry struct {
	At   time.Duration `json:"at_ns"`
	Kind EntryKind     `json:"kind"`
	Line int           `json:"line,omitempty"`
	// Who is a holder's name, or "" for the machine.
	Who  string `json:"who,omitempty"`
	Text string `json:"text"`
	// Event is the name by which a scenario expects an event, notice or diagnostic.
	Event     string `json:"event,omitempty"`
	Error     string `json:"error,omitempty"`
	ErrorName string `json:"error_name,omitempty"`
}

func (e *Entry) setResult(err error) {
	if err != nil {
		e.Error, e.ErrorName = err.Error(), ErrorName(err)
	}
}

// Printable replaces what a terminal would obey rather than show.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func (s *Session) tell(e Entry) (index int) {
	e.At = s.Now()
	s.timeline = append(s.timeline, e)
	return len(s.timeline) - 1
}

// subject returns whose command it is.
func (s *Session) subject(c Command) string {
	if who := cmp.Or(c.Arg("name"), c.Arg("player"), c.Arg("holder"), c.Arg("world")); who != "" {
		return who
	}
	if c.Has("place") {
		return s.whoever(func(m *Member) bool { return m.Place == c.Int("place") })
	}
	if c.Has("slot") || c.Has("slots") || c.Has("level") || c.form.ofGame {
		return GameName
	}
	return ""
}

// whoever returns the name of a member that matches, if possible one that is present.
func (s *Session) whoever(matches func(*Member) bool) (name string) {
	for _, m := range s.members {
		if matches(m) && (name == "" || m.runtime == s.rig.Runtime && m.Player != nil && m.Player.Err() == nil) {
			name = m.Name
		}
	}
	return name
}

var eventNames = func() (names []string) {
	for _, e := range []event.Event{
		event.Loaded{}, event.Saved{}, event.SlotSaveStarted{}, event.SlotSaveEnded{}, event.Recovered{}, event.Restored{},
		event.Forked{}, event.Vanished{}, event.Reverted{}, event.EditLost{}, event.TakenOver{}, event.Failed{},
		event.JournalDamaged{}, event.LowStorage{},
		event.SignedIn{}, event.SignedOut{}, event.SavingUserChanged{}, event.ActorRestarted{},
	} {
		names = append(names, eventName(e))
	}
	return names
}()

// eventName turns SlotSaveEnded into slot-save-ended.
func eventName(e event.Event) string {
	var name strings.Builder
	for i, r := range reflect.TypeOf(e).Name() {
		if unicode.IsUpper(r) && i > 0 {
			name.WriteByte('-')
		}
		name.WriteRune(unicode.ToLower(r))
	}
	return name.String()
}

// field returns an event's field of a name, if it has one.
func field[T any](e event.Event, name string) (value T, found bool) {
	if f := reflect.ValueOf(e).FieldByName(name); f.IsValid() {
		value, found = f.Interface().(T)
	}
	return value, found
}

// concerned returns whose event it is.
func (s *Session) concerned(e event.Event) string {
	if place, found := field[int](e, "Place"); found {
		return s.whoever(func(m *Member) bool { return m.Place == place })
	}
	switch e.(type) {
	case event.SlotSaveStarted, event.SlotSaveEnded:
		return GameName
	}
	switch r, _ := field[event.Record](e, "Record"); r.Kind {
	case event.Slot, event.Ledger:
		return GameName
	case event.Settings:
		return SettingsName
	case event.Profile, event.World:
		return s.whoever(func(m *Member) bool {
			return m.Key == r.Key && (m.World != nil) == (r.Kind == event.World) && (m.Guest || m.Person == r.Person)
		})
	}
	return ""
}

func (s *Session) tellEvent(e event.Event) {
	entry := Entry{Kind: EventEntry, Who: s.concerned(e), Text: eventName(e), Event: eventName(e)}
	if r, found := field[event.Record](e, "Record"); found {
		if entry.Text += " " + r.Kind.String(); r.Key != "" {
			entry.Text += " " + Quote(r.Key)
		}
	}
	for _, name := range []string{"Slot", "Actor", "What"} {
		if text, _ := field[string](e, name); text != "" {
			entry.Text += " " + Quote(text)
		}
	}
	if person, _ := field[string](e, "Person"); person != "" {
		entry.Text += " (" + person + ")"
	}
	if cause, found := field[event.Cause](e, "Cause"); found {
		entry.Text += ", by " + cause.String()
	}
	switch e := e.(type) {
	case event.Notice:
		entry.Kind, entry.Text, entry.Event = NoticeEntry, e.Text, string(e.Kind)
	case event.Diagnostic:
		entry.Text, entry.Event = fmt.Sprintf("diagnostic %s: %s", e.Code, e.Text), string(e.Code)
	case event.SlotSaveStarted:
		s.saving++
	case event.SlotSaveEnded:
		s.saving = max(s.saving-1, 0)
	}
	err, _ := field[error](e, "Err")
	entry.setResult(err)
	s.tell(entry)
}
