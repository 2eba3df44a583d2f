package sim

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

const roomyDisk = 1 << 40

var diskForms = []Form{
	{Usage: "stall disk [after <calls> calls]", Help: "Holds every file-system call until `mend disk` or the end of the process", needs: simulatedDisk,
		run: onFaults(func(f *faults, c *Step) {
			if f.stall = (window{c.Int("calls"), forever}); f.gate == nil {
				f.gate = make(chan struct{})
			}
		})},
	{Usage: "slow disk <duration>", Help: "Has every call take this long", needs: simulatedDisk,
		run: onFaults(func(f *faults, c *Step) { f.delay = c.Duration() })},
	{Usage: "fail disk [after <calls> calls] [<times> times] [late]", Help: "Fails calls with an I/O error; `late` ones take effect first", needs: simulatedDisk,
		run: onFaults(func(f *faults, c *Step) {
			if f.fail, f.failure = (window{c.Int("calls"), cmp.Or(c.Int("times"), forever)}), crashfs.ErrIO; c.Has("late") {
				f.failure = crashfs.ErrLate
			}
		})},
	{Usage: "fill disk [to <bytes> free]", Help: "Leaves no room, or this many bytes", needs: simulatedDisk,
		run: plain(func(s *Session, c *Step) {
			s.rig.Disk.SetFree(int64(c.Int("bytes")))
			s.faults.change(func() { s.faults.full = true })
		})},
	{Usage: "mend disk", Help: "Ends all of the above", needs: simulatedDisk,
		run: plain(func(s *Session, _ *Step) {
			f := &s.faults
			s.rig.Disk.SetFree(roomyDisk)
			f.change(func() { f.fail, f.delay, f.full = window{}, 0, false })
			f.release()
		})},
	{Usage: "cut power [after <calls> calls] [leaving <debris>]", needs: simulatedDisk,
		Help: "Stops the machine. Of unsynced writes it leaves `nothing`, `everything`, `zeros`, `data` without names, or a mix chosen by a number",
		run: plain(func(s *Session, c *Step) {
			seed := uint64(c.Int("debris"))
			s.stop(c, &seed)
		})},
	{Usage: "kill [after <calls> calls]", Help: "Ends the process alone: what it wrote stays, unsynced", needs: simulatedDisk,
		run: plain(func(s *Session, c *Step) { s.stop(c, nil) })},
	{Usage: "damage <copy> copy of slot <slot>", Help: "Spoils the `newer`, the `older` or `each` file of a slot", needs: simulatedDisk,
		run: instant(func(s *Session, c *Step) error { return s.damageSlots(c.Arg("copy"), c.Arg("slot")) })},
	{Usage: "damage <copy> copy of <holder>", Help: "The same for the record that a player or world last had", needs: simulatedDisk,
		run: instant(func(s *Session, c *Step) error {
			if c.Arg("holder") == SettingsName {
				return s.damage(c.Arg("copy"), names.Settings, "")
			}
			m, err := s.member(c.Arg("holder"))
			if err != nil {
				return err
			}
			key, person := m.stored(s.opened)
			return s.damage(c.Arg("copy"), key, person)
		})},
}

func onFaults(change func(*faults, *Step)) func(*Session, *Step) *savepoint.Op {
	return plain(func(s *Session, c *Step) { s.faults.change(func() { change(&s.faults, c) }) })
}

func (s *Session) stop(c *Step, debris *uint64) {
	f := &s.faults
	if f.change(func() { f.debris = debris }); !c.Has("calls") {
		s.powerOff(f.outage(s.rig))
		return
	}
	f.change(func() { f.stop, f.stopped = window{c.Int("calls"), 1}, make(chan struct{}) })
}

// damageSlots spoils the slots of a name: the shared one, and that of each profile that the scenario knows.
func (s *Session) damageSlots(which, name string) error {
	owners := map[string]bool{"": true}
	for _, key := range s.profiles {
		owners[key] = true
	}
	for _, m := range s.members {
		owners[m.Key] = true
	}
	err := s.damage(which, names.Slot(name), "")
	for owner := range owners {
		if s.damage(which, names.OwnSlot(name, owner), "") == nil {
			err = nil
		}
	}
	return err
}

// damage spoils a record's files in one person's folder, or in every folder.
func (s *Session) damage(which string, key storage.Key, person string) error {
	const sequenceAt = 16
	disk, pairs := s.rig.Disk, map[string][]string{}
	sequences := map[string]uint64{}
	rig.DropSpares(disk, "_"+key.Name) // or nothing would come of it
	for _, path := range disk.Files(rig.Dir) {
		if !strings.HasSuffix(path, "_"+key.Name+"_a.sav") && !strings.HasSuffix(path, "_"+key.Name+"_b.sav") {
			continue
		}
		dir := filepath.Dir(path)
		if data, _ := disk.Get(path); len(data) >= sequenceAt+8 && (person == "" || strings.HasSuffix(dir, "_"+names.Safe(person))) {
			pairs[dir], sequences[path] = append(pairs[dir], path), binary.LittleEndian.Uint64(data[sequenceAt:])
		}
	}
	err := fmt.Errorf(`%w: there is no such file; a save may still be in the journal, so "advance 2s" or "close" first`, savepoint.ErrNotFound)
	for _, pair := range pairs {
		slices.SortFunc(pair, func(a, b string) int { return cmp.Compare(sequences[b], sequences[a]) })
		for _, path := range map[string][]string{"newer": pair[:1], "older": pair[1:], "each": pair}[which] {
			// Not an inversion, which a second damage would undo.
			data, _ := disk.Get(path)
			data[len(data)-1]++
			disk.Put(path, data)
			err = nil
		}
	}
	return err
}
