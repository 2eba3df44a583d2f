package acceptance

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/platform/console"
)

// couchOwner is a profile: its key, in a person's storage or the one folder.
type couchOwner struct{ Person, Key string }

// couchMark is progress that says whose it is. Its zero value is none.
type couchMark struct {
	Owner  couchOwner
	Serial int
}

var couchMarks = savepoint.NewPart[couchMark]("mark")

// couchPast is the model of one profile: every serial that it has had.
type couchPast struct {
	serials []int
	durable int  // none before this index may come back
	exact   bool // nothing has allowed the last one to be dropped
	deleted bool
}

// couch plays at random, and checks what the players see against the model.
type couch struct {
	*fixture
	*rand.Rand
	box                  *console.Console
	apart, named, hooked bool

	players     [8]*savepoint.Player
	objects     [8]couchMark
	joined      []int // places, in joining order
	savingPlace int
	keys        map[string][]string // the named profiles, by person
	pasts       map[couchOwner]*couchPast
	serial      int
	pending     map[*savepoint.Op]func()
}

func TestRandomCouchPlayLosesAndMixesUpNothing(t *testing.T) {
	for seed := range uint64(48) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			runUnopened(t, savepoint.Config{Profile: savepoint.Schema{couchMarks}, Game: savepoint.Schema{couchMarks}}, func(f *fixture) {
				c := &couch{
					fixture: f, Rand: rand.New(rand.NewPCG(seed, 0)), apart: seed%3 > 0, named: seed&1 > 0, hooked: seed&2 > 0,
					keys: map[string][]string{}, pasts: map[couchOwner]*couchPast{}, pending: map[*savepoint.Op]func(){},
				}
				c.start(seed)
				for range 300 {
					c.act(c.IntN(len(c.players)))
					if c.IntN(3) == 0 {
						c.pass(time.Duration(c.IntN(1500)) * time.Millisecond)
						c.Runtime.Poll()
					}
					c.look()
				}
				c.finish()
			})
		})
	}
}

var couchPeople = []string{"ada", "bob", "cyd", "dee", "eve", "fay", "gus", "hal", "ivy", "jon"}

func (c *couch) start(seed uint64) {
	if c.box = c.plugIn(console.Options{}); !c.apart {
		c.Configure = func(config *savepoint.Config) { config.Platform = c.box }
	}
	if c.named {
		c.Config.ProfileKeys, c.Config.Profiles.MaxNamed, c.Config.Profiles.ReuseOldest = savepoint.ByName, 10, seed&4 > 0
	}
	if c.hooked {
		c.Config.Hooks.BeforeProfileSave = func(p *savepoint.Player, s *savepoint.State, _ event.Cause) error {
			place, _ := p.Place()
			couchMarks.Set(s, c.objects[place])
			return nil
		}
		c.Config.Hooks.AfterProfileLoad = func(p *savepoint.Player, s *savepoint.State) error {
			place, _ := p.Place()
			c.objects[place] = couchMarks.Get(s)
			return nil
		}
	}
	for place := range c.players {
		c.box.SetPreparation(couchPeople[place], console.Preparation{Takes: time.Duration(c.IntN(2)) * time.Second})
		c.box.SignIn(place, couchPeople[place])
	}
	c.open()
	var mu sync.Mutex
	dice := rand.New(rand.NewPCG(seed, 1))
	c.Disk.SetHook(func(crashfs.Call) error {
		mu.Lock()
		roll := dice.IntN(200)
		mu.Unlock()
		if roll < 8 {
			time.Sleep(time.Duration(roll) * 100 * time.Millisecond)
		}
		return map[int]error{0: crashfs.ErrIO, 1: crashfs.ErrLate}[roll]
	})
}

// personAt returns whose storage the profile at a place is in.
func (c *couch) personAt(place int) string {
	if !c.apart {
		return ""
	}
	return c.box.Users()[place]
}

// sees returns what the player at a place sees, and the model of that profile;
// or nil if there is no usable one.
func (c *couch) sees(place int) (mark couchMark, owner couchOwner, past *couchPast) {
	p := c.players[place]
	if p == nil || p.View(func(s *savepoint.State) error {
		mark = couchMarks.Get(s)
		return nil
	}) != nil {
		return mark, owner, nil
	}
	if owner = (couchOwner{c.personAt(place), p.Key()}); c.pasts[owner] == nil {
		c.pasts[owner] = &couchPast{serials: []int{0}, exact: true}
		c.keys[owner.Person] = append(c.keys[owner.Person], owner.Key)
	}
	if c.hooked {
		mark = c.objects[place]
	}
	return mark, owner, c.pasts[owner]
}

func (c *couch) look() {
	c.Helper()
	for op, succeeded := range c.pending {
		if err := op.Err(); !errors.Is(err, savepoint.ErrPending) {
			if delete(c.pending, op); err == nil && succeeded != nil {
				succeeded()
			}
		}
	}
	held := map[couchOwner]bool{}
	for place := range c.players {
		mark, owner, past := c.sees(place)
		if past == nil {
			continue
		}
		allowed := past.serials[past.durable:]
		if past.exact {
			allowed = allowed[len(allowed)-1:]
		}
		switch {
		case held[owner]:
			c.Fatalf("two players hold %v", owner)
		case c.apart && owner.Person == "":
			c.Fatalf("place %d has a profile, and nobody is signed in there", place)
		case mark.Serial != 0 && mark.Owner != owner:
			c.Fatalf("%v holds the progress of %v", owner, mark.Owner)
		case !slices.Contains(allowed, mark.Serial):
			c.Fatalf("%v is at %d, want one of %v", owner, mark.Serial, allowed)
		}
		held[owner] = true
	}
}

// saving returns what follows if a save that is asked for now succeeds.
func (p *couchPast) saving() func() {
	if p == nil || !p.exact {
		return func() {}
	}
	index := len(p.serials) - 1
	return func() { p.durable = max(p.durable, index) }
}

func (c *couch) act(place int) {
	p := c.players[place]
	_, owner, past := c.sees(place)
	switch roll := c.IntN(100); {
	case roll < 8:
		c.changeUser(place)
	case roll < 11:
		c.moment()
	case roll < 20:
		c.playGame()
	case roll < 24 && c.named:
		c.changeProfiles(place)
	case p == nil:
		c.players[place] = c.Runtime.Join(savepoint.LocalUser(place))
		c.pending[c.players[place].Loaded()] = nil
		c.joined = append(c.joined, place)
	case roll < 34:
		if c.IntN(4) > 0 || past == nil {
			c.pending[p.Leave()] = past.saving()
		} else {
			c.pending[p.LeaveWithoutSaving()], past.exact = nil, false
		}
		c.players[place], c.joined = nil, slices.DeleteFunc(c.joined, func(other int) bool { return other == place })
	case roll < 46 && c.named:
		if key := c.someKey(place); key == owner.Key || past == nil {
			c.pending[p.UseProfile(key)] = nil
		} else if c.IntN(4) > 0 {
			c.pending[p.UseProfile(key)] = past.saving()
		} else {
			c.pending[p.UseProfileWithoutSaving(key)], past.exact = nil, false
		}
	case past == nil:
		c.pending[p.Reload()] = nil
	case roll < 50:
		past.serials, past.exact = append(past.serials, 0), true
		c.pending[p.Reset()], past.exact = past.saving(), false
	case roll < 62:
		c.pending[p.Save()] = past.saving()
	default:
		c.serial++
		past.serials, past.exact = append(past.serials, c.serial), true
		if c.objects[place] = (couchMark{owner, c.serial}); !c.hooked {
			c.ok(setCouchMark(p, c.objects[place]))
		}
	}
	if len(c.joined) > 0 {
		c.savingPlace = c.joined[0]
	}
}

func setCouchMark(h holder, mark couchMark) error {
	return h.Update(func(s *savepoint.State) error {
		couchMarks.Set(s, mark)
		return nil
	})
}

func (c *couch) someKey(place int) string {
	keys := append([]string{"profile_00000000"}, c.keys[c.personAt(place)]...)
	return keys[c.IntN(len(keys))]
}

func (c *couch) changeProfiles(place int) {
	person, profiles := c.personAt(place), c.Runtime.Profiles(place)
	switch key := c.someKey(place); c.IntN(3) {
	case 0:
		key, op := profiles.Create("Made")
		c.pending[op], c.keys[person] = nil, append(c.keys[person], key)
	case 1:
		c.pending[profiles.Rename(key, "Renamed")] = nil
	default:
		c.pending[profiles.Delete(key)] = nil
		if past := c.pasts[couchOwner{person, key}]; past != nil {
			past.deleted = true
		}
	}
}

func (c *couch) changeUser(place int) {
	before := c.box.Users()
	switch c.IntN(5) {
	case 0:
		c.box.SignOut(place)
	case 1:
		saved := c.savingAll()
		if c.box.WarnAndSignOut(c.Context(), place) == nil && before[place] != "" {
			saved()
		}
	default:
		c.box.SignIn(place, couchPeople[c.IntN(len(couchPeople))])
	}
	after := c.box.Users()
	for at, person := range before {
		for owner, past := range c.pasts {
			if owner.Person == person && after[at] != person {
				past.exact = false
			}
		}
	}
}

func (c *couch) savingAll() func() {
	var all []func()
	for _, past := range c.pasts {
		all = append(all, past.saving())
	}
	return func() {
		for _, saved := range all {
			saved()
		}
	}
}

func (c *couch) moment() {
	moment, saved := platform.Moment(1+c.IntN(5)), c.savingAll()
	if c.Runtime.Report(c.Context(), moment) == nil && momentLimits[moment] > 0 {
		saved()
	}
}

func (c *couch) playGame() {
	switch g := c.game(); c.IntN(4) {
	case 0:
		begun := g.New("cave")
		if c.Runtime.Poll(); c.wait(begun) == nil {
			c.ok(setCouchMark(g, couchMark{couchOwner{Person: c.personAt(c.savingPlace)}, 1}))
		}
	case 1:
		c.pending[g.Continue()] = nil
	case 2:
		c.pending[g.Checkpoint()] = nil
	default:
		c.pending[g.Save(fmt.Sprint("slot ", c.IntN(2)))] = nil
	}
}

// finish mends the disk, closes, and looks at what a power cut then leaves.
func (c *couch) finish() {
	c.Disk.SetHook(nil)
	saved := c.savingAll()
	c.close()
	for op := range c.pending {
		if errors.Is(op.Err(), savepoint.ErrPending) {
			c.Fatalf("%v never ended", op)
		}
	}
	saved()
	c.players, c.hooked, c.Config.Hooks = [8]*savepoint.Player{}, false, savepoint.Hooks{}
	c.crash()
	for _, person := range slices.Sorted(maps.Keys(c.keys)) {
		if c.apart && person == "" {
			continue
		} else if c.apart {
			c.box.SignIn(0, person)
		}
		c.inspect(person)
	}
}

// inspect loads every profile and slot in a person's storage.
func (c *couch) inspect(person string) {
	for owner, past := range maps.Clone(c.pasts) {
		place, who := 0, savepoint.LocalUser(0).Using(owner.Key)
		if !c.named {
			if _, err := fmt.Sscanf(owner.Key, "player%d", &place); err != nil || c.apart {
				place = 0
			}
			who = savepoint.LocalUser(place)
		}
		if owner.Person != person || past.deleted {
			continue
		}
		c.players[place] = c.join(who)
		if c.look(); c.players[place].Key() != owner.Key && past.durable > 0 && past.serials[past.durable] > 0 {
			c.Fatalf("%v was saved, and is not found", owner)
		}
		c.done(c.players[place].Leave())
	}
	for _, slot := range c.slots() {
		c.done(c.game().Load(slot))
		if mark := get(c.fixture, c.game(), couchMarks); mark.Serial != 0 && mark.Owner.Person != person {
			c.Fatalf("%q has a game of %q in slot %q", person, mark.Owner.Person, slot)
		}
	}
}
