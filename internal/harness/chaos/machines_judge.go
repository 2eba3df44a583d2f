package chaos

import (
	"errors"
	"fmt"
	"slices"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

const traveller = "ann"

// syncJudge holds a runtime to the promises of cloud sync, in the scenarios of an itinerary.
type syncJudge struct {
	s       *sim.Session
	machine int
	// together has each gold of the profile and of the story that were saved together.
	together map[[2]int]bool
	// before leads from each gold that a profile has had to the one that it had before.
	before map[int]int
	// savedWith has the profile's gold in each machine's last save that gave nil, whether
	// or not the game was closed afterwards.
	savedWith [2]int
	lastGold  int // of the running process, if it has played
	places    [2]int
	// unsynced says that a machine has run since all files last synced.
	unsynced [2]bool
	mayFork  bool
	// wasRunning says that the game was running when the last command began.
	wasRunning bool
	// muddled says that a backup was copied over a folder that may have had two sides
	// already. Its files need not be of one side, and the conflict is the report.
	muddled bool
	// deleted has the slots that each machine knows to be deleted.
	deleted  [2][]string
	resolved bool
	// didNotWait says that a player has saved or chosen, though told that files were pending.
	didNotWait bool
	// restored says that the last check has put a profile from history beside the story.
	restored bool
	// opened is how many events there were before the running process.
	opened int
}

func newSyncJudge(s *sim.Session) *syncJudge {
	return &syncJudge{s: s, together: map[[2]int]bool{{}: true}, before: map[int]int{}}
}

func (*syncJudge) Asked(*sim.Step) {}
func (*syncJudge) Dying()          {}

func (*syncJudge) Race(int, uint64) error { return errors.New("a race is for one machine") }

func (j *syncJudge) gold() (profile, story int, err error) {
	player, err := j.s.Values(traveller)
	game, _ := j.s.Values(sim.GameName) // without a game it has none
	return player.Gold, game.Gold, err
}

func (j *syncJudge) Before(c sim.Command) {
	j.wasRunning = j.s.Runtime() != nil
	switch c.Verb() {
	case "open":
		j.opened = len(j.s.Events())
	case "save slot", "close", "resolve":
		if profile, story, err := j.gold(); err == nil {
			j.together[[2]int{profile, story}] = true
			j.didNotWait = j.didNotWait || c.Verb() != "close" && j.wasTold(event.NoticeSyncPending)
		}
	}
}

func (j *syncJudge) After(step *sim.Step) error {
	ok := step.Err() == nil
	// A save that the power cuts short was never acknowledged. It may be left in the
	// journal alone, where no sync finds it.
	if verb := step.Verb(); j.wasRunning && j.s.Runtime() == nil && (verb == "save slot" || verb == "delete slot" || verb == "close" && !ok) {
		j.mayFork, ok = true, false
	}
	switch step.Verb() {
	case "use machine":
		j.machine = slices.Index([]string{"desk", "deck"}, step.Arg("machine"))
	case "join place":
		j.places[j.machine], j.unsynced[j.machine] = step.Int("place"), true
		j.mayFork = j.mayFork || j.unsynced[1-j.machine] && j.places[0] == j.places[1]
	case "sync":
		if !step.Has("some") {
			j.unsynced = [2]bool{}
			j.unsynced[j.machine] = j.s.Runtime() != nil
			j.deleted[0] = slices.Concat(j.deleted[0], j.deleted[1])
			j.deleted[1] = slices.Clone(j.deleted[0])
		}
	case "copy backup over":
		j.muddled, j.mayFork = j.muddled || j.mayFork, true
	case "play":
		if profile, _, err := j.gold(); ok && err == nil && step.Arg("holder") == traveller {
			j.before[profile] = profile - step.Int("amount")
			j.lastGold = profile
		}
	case "save slot", "close":
		if ok && j.lastGold != 0 {
			j.savedWith[j.machine] = j.lastGold
		}
	case "open":
		j.lastGold = 0
	case "delete slot":
		if ok {
			j.deleted[j.machine] = append(j.deleted[j.machine], step.Arg("slot"))
		}
	case "resolve":
		if j.resolved = j.resolved || ok; !ok && !errors.Is(step.Err(), savepoint.ErrNotFound) && j.s.Runtime() != nil {
			return step.Err()
		}
		if ok && step.Arg("side") == "other" {
			return j.checkWhole()
		}
	case "continue":
		if !ok && !errors.Is(step.Err(), savepoint.ErrNotFound) {
			return step.Err()
		}
		return errors.Join(j.checkWhole(), j.checkDeleted())
	case "expect sides":
		if !ok {
			return nil // which fails the scenario by itself
		}
		return errors.Join(j.checkDeleted(), j.checkLastSaves())
	}
	if !j.mayFork && j.wasTold(event.NoticeConflict) {
		return errors.New("machines that took turns, or played different profiles, have a conflict")
	}
	return nil
}

func (j *syncJudge) wasTold(kind event.NoticeKind) bool {
	return slices.ContainsFunc(j.s.Events()[j.opened:], func(e event.Event) bool {
		notice, ok := e.(event.Notice)
		return ok && notice.Kind == kind
	})
}

func (j *syncJudge) checkWhole() error {
	profile, story, err := j.gold()
	if j.wasTold(event.NoticeSyncPending) || j.wasTold(event.NoticeFilesMissing) || j.muddled && j.wasTold(event.NoticeConflict) {
		j.together[[2]int{profile, story}] = true // a choice may make it last
	}
	if err != nil || j.restored || j.together[[2]int{profile, story}] {
		return err
	}
	// A side that has no story leaves the game as it was, and out of play.
	if !j.s.Runtime().Game().InPlay() {
		story = 0
	}
	// A slot that was pending may outrank those saved without it. It is then an earlier one of the same side.
	for earlier := profile; ; earlier = j.before[earlier] {
		if j.together[[2]int{earlier, story}] {
			return nil
		}
		if earlier == 0 || !j.didNotWait {
			break
		}
	}
	return fmt.Errorf("a profile with %d gold has loaded with a story of %d, which were never saved together, and nobody was told", profile, story)
}

// checkDeleted stops once a side has been chosen, which saves its slots again: that is later play.
func (j *syncJudge) checkDeleted() error {
	slots, err := sim.Ask(j.s, j.s.Runtime().Game().Slots)
	for _, slot := range slots {
		if !j.resolved && slices.Contains(j.deleted[j.machine], slot.Name) {
			return fmt.Errorf("the deleted slot %s has come back", slot.Name)
		}
	}
	return err
}

// checkLastSaves looks for each machine's last save, or a later one of its line, in
// the profile and its history.
func (j *syncJudge) checkLastSaves() error {
	player := j.s.Player(traveller)
	now, _, err := j.gold()
	versions, listErr := sim.Ask(j.s, player.History)
	if err := errors.Join(err, listErr); err != nil {
		return err
	}
	missing := map[int]bool{}
	for machine, gold := range j.savedWith {
		if gold != 0 && j.places[machine] == j.places[j.machine] && (machine == j.machine || !j.unsynced[machine]) {
			missing[gold] = true
		}
	}
	found := func(gold int) {
		for ; gold != 0; gold = j.before[gold] {
			delete(missing, gold)
		}
	}
	// A restore has cut the profile off from the line that the first check found.
	if found(now); j.restored {
		return nil
	}
	for _, version := range versions {
		if len(missing) == 0 || version.Reason != "fork" {
			continue
		}
		j.restored = true
		if err := j.s.Wait(player.Restore(version.ID)); err != nil {
			return err
		}
		gold, _, _ := j.gold()
		found(gold)
	}
	if len(missing) > 0 {
		return fmt.Errorf("the last saves, with the gold %v, can no longer be had", missing)
	}
	return nil
}
