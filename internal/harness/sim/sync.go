package sim

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
)

// The two machines. A session begins on the first.
var machineNames = []string{"desk", "deck"}

// machines is what a session has besides the machine that it is at.
type machines struct {
	at     int
	other  *crashfs.FS // nil until a command needs it
	cloud  rig.Cloud
	backup [2]rig.Files
	// The simulated disk has no times. lastWriter has the machine that changed each
	// file last, as found by comparing with the files that were there before.
	before     rig.Files
	lastWriter map[string]int
}

// noteWrites is called whenever the session leaves a machine, or syncs.
func (m *machines) noteWrites(disk *crashfs.FS) {
	if m.lastWriter == nil {
		m.lastWriter = map[string]int{}
	}
	for path, data := range rig.Backup(disk) {
		if !bytes.Equal(data, m.before[path]) {
			m.lastWriter[path] = m.at
		}
	}
}

var syncForms = []Form{
	{Usage: "use machine <machine>", Help: "Goes to the `desk`, where a scenario begins, or the `deck`. Each has its own disk; the game must not be running", needs: simulatedDisk,
		run: instant(func(s *Session, c *Step) error {
			if s.rig.Runtime != nil {
				return fmt.Errorf(`%w: the game is running; "close" it first`, savepoint.ErrInUse)
			}
			if to := slices.Index(machineNames, c.Arg("machine")); to != s.machines.at {
				s.machines.noteWrites(s.rig.Disk)
				s.rig.Disk, s.machines.other, s.machines.at = s.otherDisk(), s.rig.Disk, to
				s.machines.before = rig.Backup(s.rig.Disk)
			}
			return nil
		})},
	{Usage: "sync [keeping copies] [only some] [seed <count>]", needs: simulatedDisk,
		Help: "Syncs the files `*.sav`. Where both machines have changed one, the newer wins; `keeping copies`, the seed chooses, and the other becomes a conflict copy",
		run: plain(func(s *Session, c *Step) {
			random := rand.New(rand.NewPCG(uint64(c.Int("count")), 0))
			toss := func(string) bool { return random.IntN(2) == 0 }
			how := rig.Sync{SecondWins: toss, ConflictCopies: c.Has("copies")}
			if s.machines.noteWrites(s.rig.Disk); !how.ConflictCopies {
				how.SecondWins = func(path string) bool { return s.machines.lastWriter[path] == 1 }
			}
			if c.Has("some") {
				how.Arrives = toss
			}
			disks := [2]*crashfs.FS{s.rig.Disk, s.otherDisk()}
			s.machines.cloud.Sync(disks[s.machines.at], disks[1-s.machines.at], how)
			s.machines.before = rig.Backup(s.rig.Disk)
		})},
	{Usage: "back up", Help: "Copies this machine's files `*.sav`", needs: simulatedDisk,
		run: plain(func(s *Session, _ *Step) { s.machines.backup[s.machines.at] = rig.Backup(s.rig.Disk) })},
	{Usage: "copy backup over", Help: "Copies them back over its folder", needs: simulatedDisk,
		run: plain(func(s *Session, _ *Step) { s.machines.backup[s.machines.at].CopyOver(s.rig.Disk) })},
	{Usage: "resolve <side>", Help: "Ends the conflict for the side that is `in-use`, or for the `other`",
		run: func(s *Session, c *Step) *savepoint.Op {
			sides, err := s.Sides()
			at := slices.IndexFunc(sides, func(side savepoint.Side) bool { return side.InUse == (c.Arg("side") == "in-use") })
			if err != nil {
				return ended(err)
			} else if at < 0 {
				return ended(fmt.Errorf("%w: there is no conflict", savepoint.ErrNotFound))
			}
			return s.rig.Runtime.Resolve(sides[at].ID)
		}},
}

func (s *Session) otherDisk() *crashfs.FS {
	if s.machines.other == nil {
		s.machines.other = crashfs.New()
		s.machines.other.SetComputer(machineNames[1])
	}
	return s.machines.other
}

// Sides returns the sides of all conflicts.
func (s *Session) Sides() ([]savepoint.Side, error) {
	rt := s.rig.Runtime
	return Ask(s, func(ctx context.Context) (sides []savepoint.Side, err error) {
		conflicts, err := rt.Conflicts(ctx)
		for _, conflict := range conflicts {
			sides = append(sides, conflict.Sides...)
		}
		return sides, err
	})
}

// AcrossMachines reports whether the promises to check are those of cloud sync.
func (s *Session) AcrossMachines() bool { return s.acrossMachines }

// Wait returns an operation's result, as a command would.
func (s *Session) Wait(op *savepoint.Op) error { return s.await(op) }

// Player returns the player of a name, who must have joined.
func (s *Session) Player(name string) *savepoint.Player {
	m, _ := s.member(name)
	return m.Player
}
