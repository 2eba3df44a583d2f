package content

import "fmt"

// Play is 16 typed parts of about 3 KiB each, encoded.
func Play() *Kind {
	k := &Kind{cumulative: true}
	for i := range 4 {
		k.parts = append(k.parts,
			newPart(fmt.Sprint("bag", i), changeBag(52)),
			newPart(fmt.Sprint("quests", i), changeQuests),
			newPart(fmt.Sprint("skills", i), changeSkills),
			newPart(fmt.Sprint("region", i), changeRegion))
	}
	return k
}

// PlayOnePart is [Play] with one part changed at a time.
func PlayOnePart() *Kind {
	k := Play()
	k.onePart = true
	return k
}

// Typed is one typed part of about 4 KiB, encoded.
func Typed() *Kind { return &Kind{cumulative: true, parts: []part{newPart("bag", changeBag(80))}} }

var words = []string{
	"iron_sword", "healing_potion", "oak_shield", "wolf_pelt", "silver_ring", "fire_scroll", "rope", "lantern",
	"leather_boots", "ruby", "longbow", "arrow", "bread", "old_map", "copper_ore", "mana_crystal",
}

type bag struct {
	Revision int
	Items    []item
}

type item struct {
	ID         uint64
	Name       string
	Count      int
	Durability float32
}

func changeBag(items int) func(*bag, Step, dice) {
	return func(b *bag, step Step, d dice) {
		b.Revision = step.Version
		found := func() item {
			return item{d.next(), words[d.below(len(words))], 1 + d.below(99), float32(d.below(1000)) / 10}
		}
		for len(b.Items) < items {
			b.Items = append(b.Items, found())
		}
		b.Items[d.below(items)] = found()
	}
}

type quests struct {
	Revision int
	ByName   map[string]quest
}

type quest struct {
	Stage, Kills int
	StartedAt    int64
	Done         bool
}

var questNames = func() (names []string) {
	for i := range 54 {
		names = append(names, fmt.Sprint("find_", words[i%len(words)], "_", i))
	}
	return names
}()

func changeQuests(q *quests, step Step, d dice) {
	q.Revision = step.Version
	progress := func() quest { return quest{d.below(12), d.below(200), 1.7e9 + int64(d.below(1e7)), d.below(2) == 0} }
	if q.ByName == nil {
		q.ByName = make(map[string]quest, len(questNames))
		for _, name := range questNames {
			q.ByName[name] = progress()
		}
	}
	q.ByName[questNames[d.below(len(questNames))]] = progress()
}

type skills struct {
	Revision int
	Skills   [88]struct{ Level, Experience, Cooldown int32 }
}

func changeSkills(s *skills, step Step, d dice) {
	s.Revision = step.Version
	for i := 0; step.Version == 1 && i < len(s.Skills); i++ {
		s.Skills[i].Level, s.Skills[i].Experience = int32(d.below(60)), int32(d.below(1e6))
	}
	s.Skills[d.below(len(s.Skills))].Experience += int32(1 + d.below(500))
}

type region struct {
	Revision int
	Position [3]float64
	Explored []byte
	Visits   []uint32
}

func changeRegion(r *region, step Step, d dice) {
	r.Revision = step.Version
	if r.Explored == nil {
		r.Explored, r.Visits = make([]byte, 2048), make([]uint32, 330)
		for i := range r.Visits {
			r.Visits[i] = uint32(d.below(5000))
			r.Explored[d.below(len(r.Explored))] = byte(d.next())
		}
	}
	r.Position[d.below(3)] = float64(d.below(1e6)) / 7
	r.Explored[d.below(len(r.Explored))] |= 1 << d.below(8)
	r.Visits[d.below(len(r.Visits))]++
}
