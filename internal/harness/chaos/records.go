package chaos

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

// followUpdate takes in what a command's Update finds, and changes.
func (j *judge) followUpdate(c *sim.Step) {
	// A function that runs at a later Poll is still about the records of now.
	records := map[string]*record{}
	for _, name := range []string{c.Arg("holder"), c.Arg("other"), c.Arg("player")} {
		if j.runsAtPoll(c) && j.seat(name) != nil && j.usable(name) {
			records[name] = j.recordOf(name)
		}
	}
	var changed []mark
	then := func([]mark) {}
	switch c.Verb() {
	case "end run":
		then = j.followEndRun(c)
		fallthrough
	case "trade to":
		j.onSuccess(c, func() { j.secure(changed...) })
	case "mail to", "mail to from":
		if !refused(c) {
			then = func(changed []mark) { j.mail(c, append(changed, mark{})[0]) }
		}
	}
	j.whenRun(c, func() {
		changed = j.followFound(c, records)
		then(changed)
	})
}

// followFound returns the versions of stored records that a command's Update has made.
func (j *judge) followFound(c *sim.Step, records map[string]*record) (changed []mark) {
	for _, found := range c.Found {
		j.object(found.Err)
		if found.Holder == sim.GameName {
			j.followGameUpdate(c, found)
			continue
		}
		if refused(c) {
			continue
		}
		r := records[found.Holder]
		if r == nil {
			r = j.recordOf(found.Holder)
		}
		j.object(r.see(found.Values, viewing{synced: j.readsDurably()}))
		if m := r.change(sim.Item(c.Arg("item")), found.Added); r.isStored() {
			changed = append(changed, m)
		}
	}
	if len(changed) == 2 && changed[0].record != changed[1].record {
		tie(changed[0], changed[1])
	}
	return changed
}

func (j *judge) secure(marks ...mark) {
	for _, m := range marks {
		if m.isStored() && !m.damaged && m.at != m.hearsay {
			j.object(m.secure())
		}
	}
}

// holding returns the record that a holder showed after the last command, or nil.
func (j *judge) holding(name string) *record {
	if s := j.seat(name); s != nil {
		return s.holds
	}
	if name == sim.SettingsName {
		return j.settings
	}
	return nil
}

// followRecords takes in what a command promises of records, or lets happen to them.
func (j *judge) followRecords(c *sim.Step) {
	name := c.Arg("holder") + c.Arg("player") + c.Arg("world")
	held := j.holding(name)
	if strings.HasPrefix(c.Verb(), "damage") {
		j.followDamage(c)
	} else if refused(c) {
		return
	}
	switch c.Verb() {
	case "save", "close world", "leave", "switch to":
		stays := c.Verb() == "switch to" && held != nil && held.name == localPrefix+c.Key
		if c.Has("unsaved") {
			j.mayDrop(c, j.suspects(name))
		} else if held != nil && !stays {
			now := held.now()
			j.onSuccess(c, func() { j.secure(now) })
		}
	case "reset":
		j.mayReplace(c, j.suspects(name), held, version{fresh: true})
	case "restore version":
		j.mayReplace(c, j.suspects(name), held, version{fresh: true, restored: true})
	case "erase":
		account := j.account(c.Arg("account"))
		only := func() []*record { return []*record{account} }
		j.mayDrop(c, only)
		j.mayReplace(c, only, account, version{fresh: true})
		j.onEnd(c, func(err error) { account.halfErased = account.halfErased || inDoubt(err) })
	}
}

func (j *judge) mayDrop(c *sim.Step, suspects func() []*record) {
	j.until(c, func() {
		for _, r := range suspects() {
			r.drop()
		}
	})
}

// mayReplace lets a command give a version to any of the suspects. If it
// succeeds, target, unless nil, has got it for good.
func (j *judge) mayReplace(c *sim.Step, suspects func() []*record, target *record, v version) {
	offered := map[*record]mark{}
	j.until(c, func() {
		for _, r := range suspects() {
			m, found := offered[r]
			// With hooks, a trade that was asked for earlier is made at a later Poll, and still comes first.
			traded := found && j.session.Hooked() && slices.ContainsFunc(r.versions[m.at+1:], func(v version) bool { return v.togetherWith != nil })
			if !found || traded || r.versions[m.at].lost || r.shown > m.at && (target == nil || j.session.Hooked()) {
				offered[r] = r.add(v)
			}
			r.waiveMail()
			r.mending = true
		}
	})
	j.onSuccess(c, func() {
		for r := range offered {
			r.mending = false
		}
	})
	if first := offered[target]; target != nil {
		j.onSuccess(c, func() {
			if !target.versions[first.at].lost {
				target.shown = max(target.shown, first.at)
				j.secure(first)
			}
		})
	}
}

func (j *judge) followDamage(c *sim.Step) {
	if c.Err() != nil {
		return
	}
	if j.damage = true; c.Has("slot") {
		return
	}
	// The files of a name are spoiled in every storage that may have them.
	key := sim.SettingsName
	if m := j.session.Member(c.Arg("holder")); m != nil {
		key = m.Key
	}
	for _, r := range j.records {
		if strings.HasSuffix(r.name, key) || strings.HasPrefix(key, "player") && r.name == localPrefix+"player" {
			r.damage(j.session.Runtime() != nil)
			for _, other := range j.records {
				for _, l := range other.letters {
					if l.paid.record == r {
						l.paid = mark{}
					}
				}
			}
		}
	}
	j.named.forget()
}

// owed returns what must be durable once everything has been saved. The call
// that it returns secures that, but for what was dropped meanwhile.
func (j *judge) owed(include func(*record) bool) (secure func()) {
	var marks []mark
	for _, r := range j.records {
		if r.shown > r.durable && include(r) {
			marks = append(marks, r.now())
		}
	}
	drops := make([]int, len(marks))
	for i, m := range marks {
		drops[i] = m.drops
	}
	return func() {
		for i, m := range marks {
			if m.drops == drops[i] {
				j.secure(m)
			}
		}
	}
}

// restful is long enough for any timer and any retry to have run.
const restful = 90 * time.Second

// savesEverything returns what follows from a command that is to leave nothing unsaved, or nil.
func (j *judge) savesEverything(c sim.Command) func(*sim.Step) {
	setup, verb, moment := j.session.Setup(), c.Verb(), c.Arg("moment")
	ends := verb == "close" || verb == "restart" || moment == "quit" || moment == "session-end" || c.Has("warned") && j.at[c.Int("place")] != ""
	hookFailures, _ := j.session.HookFailures()
	rests := verb == "advance" && (c.Has("polling") || !j.session.Hooked()) && hookFailures == 0 && c.Duration() >= restful && j.session.Disk() == sim.DiskState{} && !j.quota && !j.slowStorage &&
		!j.session.Doomed() && j.session.CrashesDue() == 0 && setup.Profiles.Autosave == 0
	if !ends && !rests && moment != "background" {
		return nil
	}
	records, game := j.owed(func(*record) bool { return true }), func() {}
	if !rests || setup.Slots.AutosaveEvery == 0 && j.game.blocks == 0 && !j.failing && !j.game.untouched() {
		game = j.owedGame()
	}
	return func(c *sim.Step) {
		if c.Err() == nil {
			records()
			game()
			if rests && j.game.retry != nil {
				j.game.retry()
			}
		}
	}
}

// isSound reports whether a seat, which may be nil, certainly has a record that nothing has damaged.
func (j *judge) isSound(s *seat) bool {
	if s == nil {
		return false
	}
	// A sign-out that kept crashing leaves its player the error of the last person's profile.
	if j.crashes >= fatalCrashes && s.fixed == nil && !j.session.Setup().OneFolder && j.storageOf(s) == "" {
		return false
	}
	r := j.certain(s)
	return r != nil && !r.damaged && !r.mending
}

// lookAtRecords checks all that the game can see of its players, worlds and settings.
func (j *judge) lookAtRecords(calm bool) {
	holders := map[*record]string{}
	look := func(name string) *record {
		values, err := j.session.Shown(name)
		if err != nil {
			if errors.Is(err, sim.ErrGarbled) {
				j.object(fmt.Errorf("%s: %w", name, err))
			} else if calm && errors.Is(err, savepoint.ErrBusy) {
				j.object(fmt.Errorf("%s is still loading, and nothing is under way", name))
			} else if s := j.seat(name); errors.Is(err, savepoint.ErrDamaged) && j.isSound(s) {
				j.object(fmt.Errorf("nothing has damaged the record of %s since it last loaded: %w", name, err))
			}
			return nil
		}
		r := j.recordOf(name)
		if s := j.seat(name); s != nil && s.isLocal() && r.isStored() && !j.session.Setup().OneFolder && r.person == "" {
			j.object(fmt.Errorf("%s has a profile while nobody is signed in", name))
		}
		if other := holders[r]; other != "" && j.usable(other) && j.recordOf(other) == r {
			j.object(fmt.Errorf("both %s and %s have %v", other, name, r.id))
		}
		holders[r] = name
		j.object(r.see(values, viewing{settled: calm && !j.wrongBuild, synced: j.readsDurably()}))
		return r
	}
	for _, s := range j.seats {
		// A record can be stored, and then damaged, before it has shown anything.
		// Asking for it makes it known to the model.
		j.certain(s)
		if s.holds = nil; j.seat(s.Name) == s {
			s.holds = look(s.Name)
		}
	}
	if j.settings = look(sim.SettingsName); j.settings != nil && calm {
		j.secure(j.settings.now()) // they save themselves at once
	}
}

func (j *judge) usable(name string) bool {
	_, err := j.session.Shown(name)
	return err == nil
}
