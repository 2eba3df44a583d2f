package menu

import (
	"errors"
	"slices"

	"github.com/savepoint-runtime/savepoint"
)

// AwaitProfile pauses until a player who has joined has a profile, and calls then.
// If it fails to load, the player is offered the ways out that fit the failure.
func (m *Menus) AwaitProfile(p *savepoint.Player, then func()) {
	m.await(p.Loaded(), func(err error) {
		if err == nil {
			then()
			return
		}
		var screen *Screen
		loaded := func() {
			m.remove(screen)
			m.AwaitProfile(p, then)
		}
		buttons := []Button{m.button("Try again", func() { m.Await(p.Reload(), loaded) })}
		if errors.Is(err, savepoint.ErrDamaged) {
			buttons = append(buttons,
				m.button("Go back to an earlier version", func() { m.restore(p, loaded) }),
				m.button("Start again", func() {
					m.question(m.say("Start this profile again?"), m.say("Its progress will be set aside."),
						m.button("Start again", func() { m.Await(p.Reset(), loaded) }))
				}))
		}
		if m.config.ProfileKeys == savepoint.ByName {
			buttons = append(buttons, m.button("Choose another profile", func() { m.ShowProfiles(p, loaded) }))
		}
		screen = m.Show(m.say("A profile cannot be loaded"), buttons...)
		screen.Back, screen.Problem = nil, m.explain(err)
	})
}

func (m *Menus) restore(p *savepoint.Player, then func()) {
	ask(m, p.History, func(versions []savepoint.Version, err error) {
		if !m.succeeded(err) {
			return
		}
		newest := slices.IndexFunc(versions, func(v savepoint.Version) bool { return v.Err == nil })
		if newest < 0 {
			m.Top().Problem = m.say("There is no earlier version.")
			return
		}
		m.Await(p.Restore(versions[newest].ID), then)
	})
}

// ShowProfiles opens the screen on which a local player makes, renames, deletes
// and chooses named profiles. closed runs when it closes, with a choice or without.
func (m *Menus) ShowProfiles(p *savepoint.Player, closed func()) {
	place, _ := p.Place()
	s := &profileScreen{m, m.Show(m.say("Who is player %d?", place+1)), p, m.Profiles(place)}
	s.screen.Back = func() {
		m.remove(s.screen)
		closed()
	}
	s.refresh()
}

type profileScreen struct {
	*Menus
	screen   *Screen
	player   *savepoint.Player
	profiles savepoint.NamedProfiles
}

func (s *profileScreen) refresh() {
	ask(s.Menus, s.profiles.List, func(all []savepoint.ProfileInfo, err error) {
		s.succeeded(err)
		var rows []Row
		for _, profile := range all {
			rows = append(rows, s.row(profile))
		}
		s.fill(s.screen, rows, s.button("New profile", func() {
			s.name("", func(name string) *savepoint.Op {
				_, created := s.profiles.Create(name)
				return created
			})
		}))
	})
}

func (s *profileScreen) name(old string, give func(string) *savepoint.Op) {
	s.askName(s.say("Name the profile"), old, longestProfileName, func(name string, closeScreen func()) {
		s.Await(give(name), func() {
			closeScreen()
			s.refresh()
		})
	})
}

func (s *profileScreen) row(profile savepoint.ProfileInfo) Row {
	row := Row{Label: Plain(profile.Name), Detail: s.date(profile.SavedAt)}
	if row.Label == "" {
		row.Label = s.say("Unknown profile")
	}
	choose := s.button("Choose", func() { s.Await(s.player.UseProfile(profile.Key), s.screen.Back) })
	rename := s.button("Rename", func() {
		s.name(Plain(profile.Name), func(name string) *savepoint.Op { return s.profiles.Rename(profile.Key, name) })
	})
	remove := s.button("Delete", func() {
		s.question(s.say("Delete “%s”?", row.Label),
			s.say("This profile will be gone for good. Its saves are kept: any player can load or delete them."),
			s.button("Delete", func() { s.Await(s.profiles.Delete(profile.Key), s.refresh) }))
	})
	switch {
	case profile.Err != nil:
		row.Detail, row.Buttons = s.explain(profile.Err), []Button{remove}
	case profile.Key == s.player.Key():
		row.Detail, row.Buttons = s.say("This is you"), []Button{rename}
	case profile.InUse:
		row.Detail, row.Buttons = s.say("Another player has it"), []Button{rename}
	default:
		row.Buttons = []Button{choose, rename, remove}
	}
	return row
}
