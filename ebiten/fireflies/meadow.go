package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	meadowRadius = 720
	lanternHolds = 3
)

type vec struct{ x, y float64 }

func (a vec) plus(b vec) vec         { return vec{a.x + b.x, a.y + b.y} }
func (a vec) minus(b vec) vec        { return vec{a.x - b.x, a.y - b.y} }
func (a vec) times(k float64) vec    { return vec{a.x * k, a.y * k} }
func (a vec) length() float64        { return math.Hypot(a.x, a.y) }
func (a vec) distance(b vec) float64 { return a.minus(b).length() }
func (a vec) atMost(l float64) vec   { return a.times(l / max(l, a.length())) }
func polar(angle, r float64) vec     { return vec{r * math.Cos(angle), r * math.Sin(angle)} }

// meadow is the game in play. Its things point at each other and at the walkers,
// and are saved just as they are.
type meadow struct {
	night, ticks int
	// litFor counts the ticks since the last lantern was lit.
	litFor  int
	walkers []*walker
	things  []thing
}

type thing interface {
	update(m *meadow, delivered func(place int))
	draw(p pen)
}

type walker struct {
	at, speed vec
	// train is the fireflies that follow, each of which points back.
	train []*firefly
}

type firefly struct {
	at, home vec
	leader   *walker
	lantern  *lantern
	// shyUntil is the tick until which a fright keeps it from following.
	shyUntil int
}

type lantern struct {
	at   vec
	held int
}

type bat struct {
	at     vec
	haunts *lantern
}

type tree struct {
	at   vec
	size float64
}

// newMeadow has one more lantern each night, up to ten, and a bat for most of them.
func newMeadow(night int) meadow {
	dice := rand.New(rand.NewPCG(uint64(night), 7))
	m := meadow{night: night, walkers: []*walker{{at: vec{-40, -40}}, {at: vec{-40, 60}}}}
	// The first lantern lies straight ahead, with its fireflies on the way, to teach the game.
	lanterns := []*lantern{{at: vec{130, -40}}}
	homes := []vec{{20, -52}, {45, -28}, {70, -48}, {-150, 130}, {60, 170}}
	more := min(2+night, 9)
	for i := range more {
		l := &lantern{at: polar(2*math.Pi*(float64(i)+0.5)/float64(more), 430+180*dice.Float64())}
		lanterns = append(lanterns, l)
		m.things = append(m.things, &bat{at: l.at, haunts: l})
		for range lanternHolds + 1 {
			homes = append(homes, polar(2*math.Pi*dice.Float64(), 200+440*dice.Float64()))
		}
	}
	var ground []thing
	for range 70 {
		t := &tree{polar(2*math.Pi*dice.Float64(), 190+540*math.Sqrt(dice.Float64())), 24 + 16*dice.Float64()}
		if !slices.ContainsFunc(lanterns, func(l *lantern) bool { return l.at.distance(t.at) < 90 }) {
			ground = append(ground, t)
		}
	}
	for _, l := range lanterns {
		ground = append(ground, l)
	}
	for _, home := range homes {
		ground = append(ground, &firefly{at: home, home: home})
	}
	m.things = append(ground, m.things...) // bats are drawn last, over the rest
	return m
}

func (m *meadow) update(delivered func(place int)) {
	m.ticks++
	for _, t := range m.things {
		t.update(m, delivered)
	}
	if dark, _ := m.lanterns(); len(dark) == 0 {
		m.litFor++
	}
}

// isOver leaves the players two seconds to admire their work.
func (m *meadow) isOver() bool { return m.litFor > 120 }

func (m *meadow) lanterns() (dark []*lantern, all int) {
	for _, t := range m.things {
		if l, is := t.(*lantern); is {
			all++
			if !l.isLit() {
				dark = append(dark, l)
			}
		}
	}
	return dark, all
}

func (m *meadow) progress() string {
	dark, all := m.lanterns()
	return fmt.Sprintf("Night %d: %d of %d lit", m.night, all-len(dark), all)
}

// goal is the nearest firefly, or with enough of them the nearest dark lantern.
func (m *meadow) goal(w *walker) (goal vec, found bool) {
	var lamps, flies []vec
	for _, t := range m.things {
		if l, is := t.(*lantern); is && !l.isLit() {
			lamps = append(lamps, l.at)
		} else if f, is := t.(*firefly); is && f.leader == nil && f.lantern == nil {
			flies = append(flies, f.at)
		}
	}
	if len(w.train) >= lanternHolds || len(flies) == 0 {
		flies = lamps
	}
	for _, at := range flies {
		if !found || at.distance(w.at) < goal.distance(w.at) {
			goal, found = at, true
		}
	}
	return goal, found
}

func (w *walker) walk(way vec) {
	w.speed = w.speed.times(0.8).plus(way.times(0.7))
	w.at = w.at.plus(w.speed).atMost(meadowRadius)
}

func (f *firefly) update(m *meadow, _ func(int)) {
	phase := float64(m.ticks)/25 + f.home.x/12
	target := f.home.plus(polar(phase, 10))
	switch {
	case f.lantern != nil:
		target = f.lantern.at.plus(polar(phase, 30))
	case f.leader != nil:
		behind := 26 + 16*float64(slices.Index(f.leader.train, f))
		target = f.leader.at.plus(f.at.minus(f.leader.at).atMost(behind)).plus(polar(2*phase, 8))
	case m.ticks >= f.shyUntil:
		for _, w := range m.walkers {
			if f.leader == nil && w.at.distance(f.at) < 44 {
				f.leader, w.train = w, append(w.train, f)
			}
		}
	}
	f.at = f.at.plus(target.minus(f.at).times(0.15).atMost(6))
}

func (l *lantern) isLit() bool { return l.held == lanternHolds }

func (l *lantern) update(m *meadow, delivered func(int)) {
	for place, w := range m.walkers {
		if !l.isLit() && len(w.train) > 0 && w.at.distance(l.at) < 50 {
			f := w.train[0]
			w.train, f.leader, f.lantern = w.train[1:], nil, l
			l.held++
			delivered(place)
		}
	}
}

// A bat circles its lantern, and swoops on fireflies that come near while that is
// dark. It is slower than a walker, so one player can lure it away for the other.
func (b *bat) update(m *meadow, _ func(int)) {
	target := b.haunts.at.plus(polar(float64(m.ticks)/70, 120))
	for _, w := range m.walkers {
		if b.haunts.isLit() || len(w.train) == 0 || w.at.distance(b.haunts.at) > 230 {
			continue
		}
		target = w.at
		if w.at.distance(b.at) < 22 {
			for _, f := range w.train {
				f.leader, f.shyUntil = nil, m.ticks+90
			}
			w.train = nil
		}
	}
	b.at = b.at.plus(target.minus(b.at).atMost(min(1.6+0.2*float64(m.night), 3)))
}

func (t *tree) update(m *meadow, _ func(int)) {
	for _, w := range m.walkers {
		if away := w.at.minus(t.at); away.length() < t.size+8 {
			w.at = t.at.plus(polar(math.Atan2(away.y, away.x), t.size+8))
		}
	}
}
