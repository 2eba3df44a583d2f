package menu

import (
	"cmp"
	"context"
	"errors"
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

// ShowLoad opens the screen that loads and deletes slots. Where profiles have
// slots of their own, it lists those that Continue chooses from.
func (m *Menus) ShowLoad() {
	(&slotScreen{Menus: m, screen: m.Show(m.say("Load game"))}).refresh()
}

// ShowSave opens the screen that saves to a new slot, or over an old one. Where
// profiles have slots of their own, it lists those of the game's owner.
func (m *Menus) ShowSave() {
	(&slotScreen{Menus: m, screen: m.Show(m.say("Save game")), saves: true}).refresh()
}

type slotScreen struct {
	*Menus
	screen *Screen
	saves  bool
	shown  listing
}

func (s *slotScreen) refresh() {
	ask(s.Menus, s.list, func(found listing, err error) {
		s.shown = found
		var rows, lesser []Row
		if s.saves {
			rows = append(rows, Row{Buttons: []Button{s.button("New save", s.saveAs)}})
		}
		for _, listed := range found.slots {
			if listed.orphan || s.saves && !listed.byHand() {
				lesser = append(lesser, s.row(listed)) // they are seldom what the player is after
			} else {
				rows = append(rows, s.row(listed))
			}
		}
		rows = append(rows, lesser...)
		var whose, none string
		if found.ownerName != "" {
			whose = s.say("Saves of “%s”.", found.ownerName)
		}
		if s.succeeded(err) && len(found.slots) == 0 {
			none = s.say("There are no saves yet.")
		}
		s.screen.Text = join(" ", whose, none)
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
	if listed.orphan {
		row.Note = join("  ·  ", row.Note, s.say("its profile is gone"))
	}
	switch {
	case listed.Err != nil:
		row.Detail = s.explain(listed.Err)
	case listed.RunEnded:
		row.Detail = s.explain(savepoint.ErrRunEnded)
	case !s.saves:
		row.Buttons = []Button{s.button("Load", func() { s.load(listed) })}
	case listed.byHand() && listed.own:
		row.Buttons = []Button{s.button("Overwrite", func() { s.save(listed.Name, func() {}) })}
	}
	row.Buttons = append(row.Buttons, s.button("Delete", func() {
		s.question(s.say("Delete “%s”?", row.Label), s.say("This save will be gone for good."),
			s.button("Delete", s.asListed(func() { s.Await(s.Game().Delete(listed.id()), s.refresh) })))
	}))
	return row
}

func (s *slotScreen) load(listed slot) {
	load := s.asListed(func() { s.Await(s.Game().Load(listed.id()), s.Hide) })
	if !s.Game().InPlay() {
		load()
		return
	}
	s.question(s.say("Load “%s”?", listed.Label()), s.say("Progress since your last save will be lost."), s.button("Load", load))
}

func (s *slotScreen) saveAs() {
	var name string
	for n := 1; name == "" || slices.ContainsFunc(s.shown.slots, func(taken slot) bool { return taken.Name == name }); n++ {
		name = s.say("Save %d", n)
	}
	s.askName(s.say("Name this save"), name, longestSlotName, s.save)
}

// save asks first, unless the slot is free. Only the runtime knows that: the list
// may be stale, and names that differ in case or normalisation are one slot.
func (s *slotScreen) save(name string, agreed func()) {
	write := s.asListed(func() { s.Await(s.Game().Save(name), s.Hide) })
	save := func() {
		agreed()
		write()
	}
	look := func(ctx context.Context) (bool, error) { return s.Game().WouldOverwrite(ctx, name) }
	ask(s.Menus, look, func(taken bool, err error) {
		switch {
		case errors.Is(err, savepoint.ErrInvalidInput):
			s.succeeded(err)
		case taken || err != nil: // a slot that cannot be looked at may be there
			s.question(s.say("Overwrite “%s”?", name), s.say("The game in play will take its place."), s.button("Overwrite", save))
		default:
			save()
		}
	})
}

// asListed returns a call that acts only if the slots are still those of the
// profile that the player saw listed. Players can come and go while a screen is open.
func (s *slotScreen) asListed(act func()) func() {
	return func() {
		ask(s.Menus, s.owner, func(owner string, err error) {
			switch {
			case !s.succeeded(err):
			case owner == s.shown.owner:
				act()
			default:
				s.screen.Problem = s.say("The players have changed. Choose again.")
				s.refresh()
			}
		})
	}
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
