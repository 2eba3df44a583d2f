package sim

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/savepoint-runtime/savepoint"
)

// on makes a command of a call on what find gives for an argument.
func on[T any](argument string, find func(*Session, string) (T, error), call func(*Session, *Step, T) *savepoint.Op) func(*Session, *Step) *savepoint.Op {
	return func(s *Session, c *Step) *savepoint.Op {
		found, err := find(s, c.Arg(argument))
		if err != nil {
			return ended(err)
		}
		return call(s, c, found)
	}
}

func onRecord(call func(record) *savepoint.Op) func(*Session, *Step) *savepoint.Op {
	return on("holder", (*Session).record, func(_ *Session, _ *Step, r record) *savepoint.Op { return call(r) })
}

func notGame(c Command) error {
	if c.Arg("holder") == GameName {
		return fmt.Errorf(`%q is not for the game, which is kept in slots; use the command with "slot" in it`, c.form.Usage)
	}
	return nil
}

// gain changes a state by the command's amount, times sign.
func (c *Step) gain(s *savepoint.State, holder string, sign int) error {
	found := Found{Holder: holder, Added: sign * c.Int("amount")}
	found.Values, found.Err = read(s, holder == GameName)
	c.Found = append(c.Found, found)
	return add(s, holder == GameName, Item(c.Arg("item")), found.Added)
}

var playerForms = []Form{
	{Usage: "join <name> place <place> [using <profile>]", Help: "Joins the local user at a place, from 0",
		run: func(s *Session, c *Step) *savepoint.Op {
			place := c.Int("place")
			who := savepoint.LocalUser(place)
			if c.Has("profile") {
				if err := s.findProfile(c, place); err != nil {
					return ended(err)
				}
				who = who.Using(c.Key)
			}
			return s.join(who, Member{Name: c.Arg("name"), Place: place})
		}},
	{Usage: "join <name> account <account>", Help: "Joins an account",
		run: func(s *Session, c *Step) *savepoint.Op {
			var earlier []*savepoint.Player
			for _, m := range s.members {
				if m.Player != nil && m.Player.Key() == c.Arg("account") {
					earlier = append(earlier, m.Player)
				}
			}
			loaded := s.join(savepoint.Account(c.Arg("account")), Member{Name: c.Arg("name"), Place: -1})
			for _, p := range earlier {
				s.replacing(p, loaded)
			}
			return loaded
		}},
	{Usage: "join <name> guest", Help: "Joins a guest",
		run: func(s *Session, c *Step) *savepoint.Op {
			return s.join(savepoint.Guest(), Member{Name: c.Arg("name"), Place: -1, Guest: true})
		}},
	{Usage: "leave <player> [unsaved]", Help: "Leaves, with or without saving",
		run: on("player", (*Session).player, func(s *Session, c *Step, p *savepoint.Player) *savepoint.Op {
			if c.Has("unsaved") {
				return s.replacing(p, p.LeaveWithoutSaving())
			}
			return s.replacing(p, p.Leave())
		})},
	{Usage: "play <holder> <amount> <item>", Help: "Adds to an item in an `Update`; the amount may be negative",
		run: on("holder", (*Session).holder, func(_ *Session, c *Step, h holder) *savepoint.Op {
			return ended(h.Update(func(state *savepoint.State) error { return c.gain(state, c.Arg("holder"), 1) }))
		})},
	{Usage: "save <holder>", Help: "Saves a profile, a world or the settings", check: notGame, run: onRecord(record.Save)},
	{Usage: "reload <holder>", Help: "Reads again a record whose load failed", check: notGame, run: onRecord(record.Reload)},
	{Usage: "reset <holder>", Help: "Starts a record again from the defaults", check: notGame, run: onRecord(record.Reset)},
	{Usage: "restore <holder> version <version>", Help: "Goes back to a version in history; 1 is the newest", check: notGame,
		run: on("holder", (*Session).record, func(s *Session, c *Step, r record) *savepoint.Op {
			return s.withVersion(c, r.History, r.Restore)
		})},
	{Usage: "pin <holder> version <version>", Help: "Keeps a version in history for good", check: notGame,
		run: on("holder", (*Session).record, func(s *Session, c *Step, r record) *savepoint.Op {
			return s.withVersion(c, r.History, func(id string) *savepoint.Op { return r.Pin(id, true) })
		})},

	{Usage: "create profile <profile> [at <place>]", Help: "Makes a named profile in the storage of a place, by default 0",
		run: func(s *Session, c *Step) (op *savepoint.Op) {
			c.Key, op = s.rig.Runtime.Profiles(c.Int("place")).Create(c.Arg("profile"))
			if c.Key != "" {
				s.profiles[s.profileAt(c.Int("place"), c.Arg("profile"))] = c.Key
			}
			return op
		}},
	{Usage: "rename profile <profile> to <new-name> [at <place>]", Help: "Renames one",
		run: onProfile(func(c *Step, named savepoint.NamedProfiles) *savepoint.Op {
			return named.Rename(c.Key, c.Arg("new-name"))
		})},
	{Usage: "delete profile <profile> [at <place>]", Help: "Deletes one",
		run: onProfile(func(c *Step, named savepoint.NamedProfiles) *savepoint.Op { return named.Delete(c.Key) })},
	{Usage: "switch <player> to <profile> [unsaved]", Help: "Has a player use a named profile",
		run: on("player", (*Session).player, func(s *Session, c *Step, p *savepoint.Player) *savepoint.Op {
			place, _ := p.Place()
			if err := s.findProfile(c, place); err != nil {
				return ended(err)
			}
			if c.Has("unsaved") {
				return s.replacing(p, p.UseProfileWithoutSaving(c.Key))
			}
			return s.replacing(p, p.UseProfile(c.Key))
		})},

	{Usage: "open world <name> [ephemeral]", Help: "Opens a world",
		run: func(s *Session, c *Step) *savepoint.Op {
			var options []savepoint.WorldOption
			if c.Has("ephemeral") {
				options = append(options, savepoint.Ephemeral())
			}
			w := s.rig.Runtime.OpenWorld(c.Arg("name"), options...)
			if old, err := s.world(c.Arg("name")); err != nil || old.Err() != nil {
				s.admit(Member{Name: c.Arg("name"), World: w, Place: -1})
			}
			return w.Loaded()
		}},
	{Usage: "close world <world>", Help: "Saves and closes it",
		run: on("world", (*Session).world, func(s *Session, _ *Step, w *savepoint.World) *savepoint.Op { return s.replacing(w, w.Close()) })},
	{Usage: "move <player> [to <world>]", Help: "Moves a player into a world, or out of any",
		run: on("player", (*Session).player, func(s *Session, c *Step, p *savepoint.Player) *savepoint.Op {
			w, err := s.world(c.Arg("world"))
			if err != nil && c.Has("world") {
				return ended(err)
			}
			return p.Enter(w)
		})},
	{Usage: "trade <holder> <amount> <item> to <other>", Help: "Moves an amount between players or worlds, in a `Transact`; with hooks, in a `TransactWithHooks`",
		run: (*Session).trade},
	{Usage: "loot <player> <amount> <item> from <holder>", Help: "Moves an amount in an `Update` of a world or the game, through `With`",
		run: on("holder", (*Session).holder, func(s *Session, c *Step, h holder) *savepoint.Op {
			p, err := s.player(c.Arg("player"))
			if err != nil {
				return ended(err)
			}
			return ended(h.Update(func(state *savepoint.State) error {
				return errors.Join(c.gain(state, c.Arg("holder"), -1), c.reward(p, state))
			}))
		})},
	{Usage: "mail <amount> <item> to <account> [once <key>]", Help: "Sends a parcel; `once` gives an idempotency key",
		run: func(s *Session, c *Step) *savepoint.Op {
			var options []savepoint.MailOption
			if c.Has("key") {
				options = append(options, savepoint.IdempotencyKey(c.Arg("key")))
			}
			return parcels.Send(s.rig.Runtime, c.Arg("account"), c.parcel(), options...)
		}},
	{Usage: "mail <amount> <item> to <account> from <holder>", Help: "Sends a parcel from inside the `Update` that pays for it",
		run: on("holder", (*Session).holder, func(s *Session, c *Step, h holder) *savepoint.Op {
			return ended(h.Update(func(state *savepoint.State) error {
				return errors.Join(c.gain(state, c.Arg("holder"), -1), parcels.SendIn(s.rig.Runtime, state, c.Arg("account"), c.parcel()))
			}))
		})},
	{Usage: "claim <account> name <count>", Help: "Claims the unique name with that number for an account", run: (*Session).claim},
	{Usage: "erase <account>", Help: "Removes all that is held for an account",
		run: func(s *Session, c *Step) *savepoint.Op { return s.rig.Runtime.Erase(c.Arg("account")) }},
}

func (c *Step) parcel() parcel { return parcel{Item(c.Arg("item")), c.Int("amount")} }

// join gives the name to the new player, unless that was refused at once and
// the name is in use.
func (s *Session) join(who savepoint.Who, m Member) *savepoint.Op {
	m.Player = s.rig.Runtime.Join(who)
	if old, err := s.player(m.Name); err != nil || old.Err() != nil || m.Player.Err() == nil {
		s.admit(m)
	}
	return m.Player.Loaded()
}

// reward gives the command's amount to its player, inside another holder's Update.
func (c *Step) reward(p *savepoint.Player, state *savepoint.State) error {
	state, err := state.With(p)
	if err != nil {
		return err
	}
	return c.gain(state, c.Arg("player"), 1)
}

func (s *Session) trade(c *Step) *savepoint.Op {
	var sides [2]savepoint.Holder
	for i, name := range []string{c.Arg("holder"), c.Arg("other")} {
		h, err := s.holder(name)
		if err == nil && s.Hooked() {
			_, err = s.playable(name)
		}
		if err != nil {
			return ended(err)
		}
		if sides[i], _ = h.(savepoint.Holder); sides[i] == nil {
			return ended(fmt.Errorf("%w: only players and worlds trade, and %q is neither", savepoint.ErrInvalidInput, name))
		}
	}
	transact, o := s.rig.Runtime.Transact, s.objects
	if s.Hooked() {
		transact = s.rig.Runtime.TransactWithHooks
	}
	return transact(func(tx *savepoint.Tx) error {
		defer o.noteRun(c)
		return errors.Join(c.gain(tx.Of(sides[0]), c.Arg("holder"), -1), c.gain(tx.Of(sides[1]), c.Arg("other"), 1))
	}, sides[:]...)
}

func (s *Session) withVersion(c *Step, list func(context.Context) ([]savepoint.Version, error), call func(id string) *savepoint.Op) *savepoint.Op {
	versions, err := Ask(s, list)
	if err != nil {
		return ended(err)
	}
	if c.Int("version") > len(versions) {
		return ended(fmt.Errorf("%w: history has %d versions", savepoint.ErrNotFound, len(versions)))
	}
	c.Key = versions[c.Int("version")-1].ID
	return call(c.Key)
}

type profileName struct{ person, name string }

func (s *Session) profileAt(place int, name string) profileName {
	if s.opened.OneFolder {
		return profileName{"", name}
	}
	return profileName{s.Person(place), name}
}

// findProfile sets the step's Key. A profile that a command made is found
// without a question, which would wait for all that was asked earlier.
func (s *Session) findProfile(c *Step, place int) error {
	if c.Key = s.profiles[s.profileAt(place, c.Arg("profile"))]; c.Key != "" {
		return nil
	}
	profiles, err := Ask(s, s.rig.Runtime.Profiles(place).List)
	if err != nil {
		return err
	}
	for _, p := range profiles {
		if p.Name == c.Arg("profile") || p.Key == c.Arg("profile") {
			c.Key = p.Key
			return nil
		}
	}
	return fmt.Errorf("%w: no profile is called %q", savepoint.ErrNotFound, c.Arg("profile"))
}

// onProfile makes a command of a call that takes a profile's name away.
func onProfile(call func(*Step, savepoint.NamedProfiles) *savepoint.Op) func(*Session, *Step) *savepoint.Op {
	return func(s *Session, c *Step) *savepoint.Op {
		if err := s.findProfile(c, c.Int("place")); err != nil {
			return ended(err)
		}
		maps.DeleteFunc(s.profiles, func(_ profileName, key string) bool { return key == c.Key })
		return call(c, s.rig.Runtime.Profiles(c.Int("place")))
	}
}
