package menu

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"image"
	_ "image/jpeg" // for thumbnails
	_ "image/png"  // for thumbnails
	"slices"
	"time"

	"github.com/savepoint-runtime/savepoint"
)

// Continue loads the newest save, or with none begins a game in a level. Then it
// closes the screens.
func (m *Menus) Continue(firstLevel string) {
	m.await(m.Game().Continue(), func(err error) {
		if errors.Is(err, savepoint.ErrNotFound) {
			m.Await(m.Game().New(firstLevel), m.Hide)
		} else if m.succeeded(err) {
			m.Hide()
		}
	})
}

// ShowLoad opens the screen that loads and deletes slots. owner is the first
// player: where profiles have slots of their own, only that one's are listed.
func (m *Menus) ShowLoad(owner *savepoint.Player) {
	(&slotScreen{Menus: m, screen: m.Show(m.say("Load game")), owner: owner}).refresh()
}

// ShowSave opens the screen that saves to a new slot, or over an old one.
func (m *Menus) ShowSave(owner *savepoint.Player) {
	(&slotScreen{Menus: m, screen: m.Show(m.say("Save game")), owner: owner, saves: true}).refresh()
}

type slotScreen struct {
	*Menus
	screen *Screen
	owner  *savepoint.Player
	saves  bool
}

type slot struct {
	savepoint.SlotInfo
	picture image.Image
}

// id reaches this very slot, even where another profile has one of its name.
func (s slot) id() string { return cmp.Or(s.ID, s.Name) }

func (s slot) byHand() bool {
	return s.Kind == savepoint.SlotManual || s.Kind == savepoint.SlotImported
}

// list runs behind the frames.
func (s *slotScreen) list(ctx context.Context) (slots []slot, err error) {
	all, err := s.Game().Slots(ctx)
	for _, info := range all {
		if info.ID != "" && info.ProfileKey != "" && s.owner != nil && info.ProfileKey != s.owner.Key() {
			continue
		}
		listed := slot{SlotInfo: info}
		if info.HasThumbnail {
			data, _ := s.Game().Thumbnail(ctx, listed.id()) // it is listed without its picture, then
			listed.picture = decode(data)
		}
		slots = append(slots, listed)
	}
	return slots, err
}

// decode returns nil for a picture that is unreadable, or too large to be a
// thumbnail: a save may have come from anybody.
func decode(data []byte) image.Image {
	const longestSide = 2048
	size, _, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil || min(size.Width, size.Height) < 1 || max(size.Width, size.Height) > longestSide {
		return nil
	}
	picture, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil
	}
	return picture
}

func (s *slotScreen) refresh() {
	ask(s.Menus, s.list, func(slots []slot, err error) {
		var rows []Row
		if s.saves {
			rows = append(rows, Row{Buttons: []Button{s.button("New save", func() { s.saveAs(slots) })}})
		}
		var automatic []Row
		for _, listed := range slots {
			if s.saves && !listed.byHand() {
				automatic = append(automatic, s.row(listed)) // they cannot be overwritten, so they go last
			} else {
				rows = append(rows, s.row(listed))
			}
		}
		rows = append(rows, automatic...)
		s.screen.Text = ""
		if s.succeeded(err) && len(slots) == 0 {
			s.screen.Text = s.say("There are no saves yet.")
		}
		var last []Button
		if s.putOff != nil {
			last = append(last, s.button("Other device's progress", func() {
				s.putOff = nil
				s.offerConflict(s.refresh)
			}))
		}
		s.fill(s.screen, rows, last...)
	})
}

func (s *slotScreen) row(listed slot) Row {
	row := Row{
		Label: Plain(listed.Label()), Picture: listed.picture,
		Detail: s.progress(cmp.Or(listed.Location, listed.Level), listed.PlayTime), Note: s.date(listed.SavedAt),
	}
	if !listed.byHand() && listed.Err == nil {
		row.Label = s.translate(row.Label)
	}
	switch {
	case listed.Err != nil:
		row.Detail = s.explain(listed.Err)
	case listed.RunEnded:
		row.Detail = s.explain(savepoint.ErrRunEnded)
	case !s.saves:
		row.Buttons = []Button{s.button("Load", func() { s.load(listed) })}
	case listed.byHand():
		row.Buttons = []Button{s.button("Overwrite", func() { s.save(listed.Name, func() {}) })}
	}
	row.Buttons = append(row.Buttons, s.button("Delete", func() {
		s.question(s.say("Delete “%s”?", row.Label), s.say("This save will be gone for good."),
			s.button("Delete", func() { s.Await(s.Game().Delete(listed.id()), s.refresh) }))
	}))
	return row
}

func (s *slotScreen) load(listed slot) {
	load := func() { s.Await(s.Game().Load(listed.id()), s.Hide) }
	if !s.Game().InPlay() {
		load()
		return
	}
	s.question(s.say("Load “%s”?", listed.Label()), s.say("Progress since your last save will be lost."), s.button("Load", load))
}

func (s *slotScreen) saveAs(slots []slot) {
	var name string
	for n := 1; name == "" || slices.ContainsFunc(slots, func(taken slot) bool { return taken.Name == name }); n++ {
		name = s.say("Save %d", n)
	}
	s.askName(s.say("Name this save"), name, longestSlotName, s.save)
}

// save asks first, unless the slot is free. Only the runtime knows that: the list
// may be stale, and names that differ in case or normalisation are one slot.
func (s *slotScreen) save(name string, agreed func()) {
	save := func() {
		agreed()
		s.Await(s.Game().Save(name), s.Hide)
	}
	look := func(ctx context.Context) ([]byte, error) { return s.Game().Thumbnail(ctx, name) }
	ask(s.Menus, look, func(_ []byte, err error) {
		switch {
		case errors.Is(err, savepoint.ErrNotFound):
			save()
		case errors.Is(err, savepoint.ErrInvalidInput):
			s.succeeded(err)
		default:
			s.question(s.say("Overwrite “%s”?", name), s.say("The game in play will take its place."), s.button("Overwrite", save))
		}
	})
}

func (m *Menus) progress(place string, played time.Duration) string {
	seconds := int(played.Seconds())
	return join("  ·  ", Plain(place), m.say("%d:%02d:%02d played", seconds/3600, seconds/60%60, seconds%60))
}

func (m *Menus) date(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.Local().Format(m.translate("2 Jan 2006, 15:04"))
}
