package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

const expectError = "expect error"

// same fails unless a question was answered with what the scenario wants.
func same[T comparable](got T, err error, want T) error {
	if err == nil && got != want {
		return fmt.Errorf("got %v", got)
	}
	return err
}

func sameList[T any](items []T, err error, name func(T) string, want []string) error {
	got := make([]string, len(items))
	for i, item := range items {
		got[i] = name(item)
	}
	if err == nil && !slices.EqualFunc(got, want, strings.EqualFold) {
		return fmt.Errorf("got %q", got)
	}
	return err
}

var expectForms = []Form{
	{Usage: "expect <holder> has <amount> <item>", Help: "A holder's live state",
		run: instant(func(s *Session, c *Step) error {
			values, err := s.Values(c.Arg("holder"))
			return same(*values.Of(Item(c.Arg("item"))), err, c.Int("amount"))
		})},
	{Usage: "expect error <error>", Help: "The line before ended with this error", needs: nothing,
		run: instant(func(s *Session, c *Step) error {
			if s.previous == nil || s.previous.Err() == nil {
				return errors.New("got no error")
			}
			if err := s.previous.Err(); !errors.Is(err, sentinels[c.Arg("error")]) {
				return fmt.Errorf("got %s: %s", cmp.Or(ErrorName(err), "another"), err.Error())
			}
			return nil
		})},
	{Usage: "expect <holder> is <status>", Help: "`loading`, `playing`, `signed-out`, `unusable` or `gone`",
		run: instant(func(s *Session, c *Step) error {
			_, err := s.Values(c.Arg("holder"))
			return same(statusOf(err), nil, Status(c.Arg("status")))
		})},
	{Usage: "expect <count> sides", Help: "The sides that `Conflicts` lists",
		run: instant(func(s *Session, c *Step) error {
			sides, err := s.Sides()
			return same(len(sides), err, c.Int("count"))
		})},
	{Usage: "expect <player> is new", Help: "The latest load found no progress", run: expectNew(true)},
	{Usage: "expect <player> is back", Help: "It found some", run: expectNew(false)},
	{Usage: "expect <player> uses <profile>", Help: "The name of a player's named profile, or the key of any other",
		run: on("player", (*Session).player, func(s *Session, c *Step, p *savepoint.Player) *savepoint.Op {
			place, _ := p.Place()
			profiles, err := Ask(s, s.rig.Runtime.Profiles(place).List)
			return ended(same(nameAmong(profiles, p.Key()), err, c.Arg("profile")))
		})},
	{Usage: "expect profiles at <place> are [<profile>...]", Help: "The named profiles, in the order they were made",
		run: instant(func(s *Session, c *Step) error {
			profiles, err := Ask(s, s.rig.Runtime.Profiles(c.Int("place")).List)
			return sameList(profiles, err, func(p savepoint.ProfileInfo) string { return p.Name }, c.list)
		})},
	{Usage: "expect slots are <slot>...", Help: "All the slots, newest first", run: instant(expectSlots)},
	{Usage: "expect no slots", Help: "There are none", run: instant(expectSlots)},
	{Usage: "expect current slot <slot>", Help: "The current slot; `\"\"` for none",
		run: instant(func(s *Session, c *Step) error {
			slot, err := Ask(s, s.game().CurrentSlot)
			return sameList([]string{slot}, err, strings.Clone, []string{c.Arg("slot")})
		})},
	{Usage: "expect level <level>", Help: "The game's level",
		run: instant(func(s *Session, c *Step) error { return same(s.game().Level(), nil, c.Arg("level")) })},
	{Usage: "expect play <switch>", Help: "Whether the game is in play",
		run: instant(func(s *Session, c *Step) error { return same(s.game().InPlay(), nil, c.Arg("switch") == "on") })},
	{Usage: "expect <count> versions of slot <slot>", Help: "The length of a slot's history",
		run: instant(func(s *Session, c *Step) error { return s.expectVersions(c, s.slotHistory(c)) })},
	{Usage: "expect <count> versions of <holder>", Help: "The length of a record's history", check: notGame,
		run: on("holder", (*Session).record, func(s *Session, c *Step, r record) *savepoint.Op {
			return ended(s.expectVersions(c, r.History))
		})},
	{Usage: "expect <count> pending", Help: "How many commands have not ended", needs: nothing,
		run: instant(func(s *Session, c *Step) error { return same(len(s.untold), nil, c.Int("count")) })},
	{Usage: "expect <count> actors <actor>", Help: "How many actors of a kind are running",
		run: instant(func(s *Session, c *Step) error {
			return same(countActors(s.rig.Controls.Outline(), actorKinds[c.Arg("actor")]), nil, c.Int("count"))
		})},
	{Usage: "expect event <event> [for <holder>]", Help: "An event since the last command began", needs: nothing, run: expectEvent(true)},
	{Usage: "expect no event <event> [for <holder>]", Help: "No such event", needs: nothing, run: expectEvent(false)},
	{Usage: "expect notice <notice>", Help: "A notice, likewise", needs: nothing, run: expectEvent(true)},
	{Usage: "expect no notice <notice>", Help: "No such notice", needs: nothing, run: expectEvent(false)},
	{Usage: "expect diagnostic <diagnostic>", Help: "A diagnostic, likewise", needs: nothing, run: expectEvent(true)},
	{Usage: "expect no diagnostic <diagnostic>", Help: "No such diagnostic", needs: nothing, run: expectEvent(false)},
}

func expectNew(want bool) func(*Session, *Step) *savepoint.Op {
	return on("player", (*Session).player, func(s *Session, c *Step, p *savepoint.Player) *savepoint.Op {
		_, err := s.Values(c.Arg("player"))
		return ended(same(fmt.Sprint("IsNew ", p.IsNew()), err, fmt.Sprint("IsNew ", want)))
	})
}

func nameAmong(profiles []savepoint.ProfileInfo, key string) string {
	for _, p := range profiles {
		if p.Key == key && p.Name != "" {
			return p.Name
		}
	}
	return key
}

func expectSlots(s *Session, c *Step) error {
	slots, err := Ask(s, s.game().Slots)
	return sameList(slots, err, func(slot savepoint.SlotInfo) string { return slot.Name }, c.list)
}

func (s *Session) expectVersions(c *Step, list func(context.Context) ([]savepoint.Version, error)) error {
	versions, err := Ask(s, list)
	return same(len(versions), err, c.Int("count"))
}

func countActors(outline supervisors.Outline, prefix string) (n int) {
	if strings.HasPrefix(outline.Name, prefix) {
		n++
	}
	for _, child := range outline.Children {
		n += countActors(child, prefix)
	}
	return n
}

func expectEvent(want bool) func(*Session, *Step) *savepoint.Op {
	return instant(func(s *Session, c *Step) error {
		var seen []string
		found := false
		for _, e := range s.events[s.recent:] {
			name, who := eventName(e), s.concerned(e)
			matches := name == c.Arg("event")
			switch e := e.(type) {
			case event.Dropped:
				if !want {
					return fmt.Errorf("%d events came too fast to be looked at", e.Count)
				}
			case event.Notice:
				name, matches = name+" "+string(e.Kind), string(e.Kind) == c.Arg("notice")
			case event.Diagnostic:
				name, matches = name+" "+string(e.Code), string(e.Code) == c.Arg("diagnostic")
			}
			found = found || matches && (!c.Has("holder") || who == c.Arg("holder"))
			seen = append(seen, strings.TrimSuffix(name+" for "+who, " for "))
		}
		if found != want {
			return fmt.Errorf("the events since the last command are [%s]", strings.Join(seen, ", "))
		}
		return nil
	})
}
