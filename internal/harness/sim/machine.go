package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/platform/console"
)

// instant makes a command of a call that has its result at once.
func instant(call func(*Session, *Step) error) func(*Session, *Step) *savepoint.Op {
	return func(s *Session, c *Step) *savepoint.Op { return ended(call(s, c)) }
}

// plain makes a command of a call that cannot fail.
func plain(call func(*Session, *Step)) func(*Session, *Step) *savepoint.Op {
	return func(s *Session, c *Step) *savepoint.Op {
		call(s, c)
		return ended(nil)
	}
}

func (setup *Setup) apply(c Command) error { return settings[c.Arg("setting")](setup, c.Arg("value")) }

var machineForms = []Form{
	{Usage: "set <setting> <value>", Help: "Changes the Config of the next `open`", needs: nothing,
		check: func(c Command) error { return new(Setup).apply(c) },
		run:   instant(func(s *Session, c *Step) error { return s.setup.apply(c.Command) })},
	{Usage: "open", Help: "Starts the game's process; the first command that needs one does so too", needs: nothing,
		run: instant(func(s *Session, _ *Step) error {
			if s.rig.Runtime != nil {
				return fmt.Errorf(`%w: the game is running already; "restart" starts it again`, savepoint.ErrInUse)
			}
			return s.open()
		})},
	{Usage: "close", Help: "Calls `Close`, and ends the process",
		run: instant(func(s *Session, _ *Step) error { return s.quit() })},
	{Usage: "restart", Help: "`close` if the game is running, then `open`", needs: nothing,
		run: instant(func(s *Session, _ *Step) (err error) {
			if s.rig.Runtime != nil {
				err = s.quit()
			}
			return errors.Join(err, s.open())
		})},
	{Usage: "sign in <place> <person>", Help: "Signs a person in, in place of whoever was there", needs: nothing,
		run: (*Session).signIn},
	{Usage: "sign out <place> [warned]", Help: "Signs a person out; only a warning gives the game time to save", needs: nothing,
		run: (*Session).signOut},
	{Usage: "delay storage of <person> by <duration>", Help: "Has the console take this long to prepare a person's storage", needs: nothing,
		run: plain(func(s *Session, c *Step) {
			s.console.SetPreparation(c.Arg("person"), console.Preparation{Takes: c.Duration()})
		})},
	{Usage: "limit storage of <person> to <bytes> bytes", Help: "Sets a person's quota on the console; 0 lifts it", needs: nothing,
		run: plain(func(s *Session, c *Step) { s.console.SetQuota(c.Arg("person"), int64(c.Int("bytes"))) })},
	{Usage: "report <moment>", Help: "Reports `background`, `foreground`, `focus-lost`, `quit` or `session-end`",
		run: func(s *Session, c *Step) *savepoint.Op {
			rt := s.rig.Runtime
			return s.blocking(func(ctx context.Context) error { return rt.Report(ctx, moments[c.Arg("moment")]) })
		}},
	{Usage: "flush", Help: "Calls `Flush`",
		run: func(s *Session, _ *Step) *savepoint.Op { return s.blocking(s.rig.Runtime.Flush) }},
	{Usage: "advance <duration> [polling]", Help: "Lets virtual time pass; with `polling`, the game calls `Poll` at least once a second", needs: nothing,
		run: plain(func(s *Session, c *Step) {
			if c.Has("polling") {
				s.passPolling(c.Duration(), nil, nil)
			} else {
				s.Advance(c.Duration())
			}
		})},
	{Usage: "wait", Help: "Waits for the `async` commands so far, and ends with the first of their errors", needs: nothing,
		run: instant(func(s *Session, _ *Step) (err error) {
			for _, step := range s.pending {
				err = cmp.Or(err, s.await(step.op))
			}
			s.pending = slices.DeleteFunc(s.pending, (*Step).Ended) // the next wait takes up the rest
			return err
		})},
	{Usage: "crash actor <actor> [after <count> messages] [<times> times]", Help: "Has an actor of a kind panic at its next message", needs: nothing,
		run: plain(func(s *Session, c *Step) {
			s.faults.crashActor(actorKinds[c.Arg("actor")], window{c.Int("count"), max(c.Int("times"), 1)})
		})},
	{Usage: "check promises [across machines]", Help: "Has the model of `simulate chaos`, or its model of cloud sync, judge all that follows; it must come before `open`", needs: nothing,
		run: instant(func(s *Session, c *Step) error {
			if s.options.NewJudge == nil || s.booted {
				return errors.New(`the promises can be checked only by "simulate run", and from before the game opens`)
			}
			s.acrossMachines = c.Has("across")
			s.judge = s.options.NewJudge(s)
			return nil
		})},
	{Usage: "race <times> calls seed <count>", Help: "Has goroutines make random calls at once, and checks that some order explains the answers; it ends `check promises`",
		run: instant(func(s *Session, c *Step) error {
			judge := s.judge
			if judge == nil {
				return errors.New(`a race needs "check promises" at the top, and only one can follow it`)
			}
			s.judge = nil
			return judge.Race(c.Int("times"), uint64(c.Int("count")))
		})},
}
