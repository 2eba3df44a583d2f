package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// oneInTwoMachines is how many seeds there are to each that plays on two machines.
const oneInTwoMachines = 4

const checkAcrossMachines = "check promises across machines"

// itinerary generates play on two machines. Each save gives the story and the
// profile the same new gold, so their values tell which save they come from.
type itinerary struct {
	*rand.Rand
	lines []string
	// apart gives each machine its own player and slots. With named, those players have
	// named profiles, and so slots of their own under the same names.
	apart, named bool
	// The rest is what this run draws from.
	takesTurns, copies, partial, inPlay, crashes, backups bool

	scraps []string
}

func generateTwoMachines(seed uint64) []string {
	g := &itinerary{Rand: rand.New(rand.NewPCG(seed, 2))}
	g.apart, g.takesTurns = g.oneIn(6), g.oneIn(4)
	g.copies, g.partial, g.inPlay, g.crashes, g.backups = g.oneIn(2), g.oneIn(2), g.oneIn(2), g.oneIn(2), g.oneIn(4) && !g.takesTurns && !g.apart
	g.add(checkAcrossMachines)
	g.add("set storage folder")
	if g.named = g.apart && g.oneIn(2); g.named {
		g.lines = append(g.lines, "set profile-keys by-name", "use machine desk", "open", "create profile Mage0", "create profile Mage1", "close")
		g.sync(false)
	}
	for range 3 + g.IntN(6) {
		g.session(g.IntN(2))
		if g.takesTurns && g.partial {
			g.sync(true)
		}
		if g.takesTurns || g.oneIn(2) {
			g.sync(g.partial && !g.takesTurns && g.oneIn(2))
		}
	}
	// Whoever opens first settles what is left, and the other is not asked.
	first := g.IntN(2)
	for i, machine := range []int{first, 1 - first} {
		g.sync(false)
		g.open(machine)
		if i == 0 || g.backups || g.crashes { // a journal is a side that only its own machine knows of
			g.add("try resolve %s", g.side())
		}
		g.add("expect 0 sides")
		g.add("close")
	}
	return g.lines
}

// keepsItinerary reports whether a shortened scenario still has what the judge of two
// machines relies on: a player who has joined, a story that is continued, and gold
// that is given to both and saved. A scenario for one machine needs none of it.
func keepsItinerary(lines []string) bool {
	if lines[0] != checkAcrossMachines {
		return true
	}
	isApart := slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, "join ann place 1") })
	for i, line := range lines {
		var rest []string
		switch {
		case strings.Contains(line, " using ") && !slices.Contains(lines, "set profile-keys by-name"):
			return false
		case line == "open" && (i+1 == len(lines) || !strings.HasPrefix(lines[i+1], "create profile")):
			rest = []string{"join ann"}
		case (strings.HasPrefix(line, "new game") || line == "join ann place 0") && !isApart:
			rest = []string{"try continue"}
		case strings.HasPrefix(line, "try play ann"):
			rest = []string{"try play game", "try save slot"}
		case strings.HasPrefix(line, "try play game") && !strings.HasPrefix(lines[i-1], "try play ann"):
			return false
		}
		for k, start := range rest {
			if i+1+k < len(lines) && !strings.HasPrefix(lines[i+1+k], start) {
				return false
			}
		}
	}
	return true
}

func (g *itinerary) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *itinerary) add(format string, args ...any) {
	g.lines = append(g.lines, fmt.Sprintf(format, args...))
}

func (g *itinerary) side() string { return []string{"in-use", "other"}[g.IntN(2)] }

func (g *itinerary) sync(some bool) {
	line := "sync"
	if g.copies {
		line += " keeping copies"
	}
	if some {
		line += " only some"
	}
	g.add("%s seed %d", line, g.IntN(1000))
}

func (g *itinerary) open(machine int) {
	g.add("use machine %s", []string{"desk", "deck"}[machine])
	g.add("advance 1s")
	g.add("open")
	switch {
	case g.named:
		g.add("join ann place %d using Mage%[1]d", machine)
	case g.apart:
		g.add("join ann place %d", machine)
	default:
		g.add("join ann place 0")
		g.add("try continue")
	}
}

func (g *itinerary) session(machine int) {
	if g.backups && g.oneIn(2) {
		g.add("use machine %s", []string{"desk", "deck"}[machine])
		g.add("%s", []string{"back up", "copy backup over"}[g.IntN(2)])
	}
	g.open(machine)
	g.add("new game meadow")
	if !g.apart {
		g.add("try continue")
	}
	for step := range 1 + g.IntN(4) {
		if step > 0 && g.inPlay && g.oneIn(3) {
			g.sync(g.partial && g.oneIn(2))
		}
		if g.oneIn(5) {
			g.add("try resolve %s", g.side())
		}
		g.save(machine)
	}
	switch {
	case !g.crashes || g.oneIn(2):
		g.add("close")
	case g.oneIn(2):
		g.add("kill")
	default:
		g.add("cut power after %d calls leaving %d", g.IntN(120), g.IntN(1000))
		g.save(machine)
		g.add("try close")
		g.add("kill")
	}
}

func (g *itinerary) save(machine int) {
	slot, amount := []string{"north", "south", "east"}[g.IntN(3)], 1+g.IntN(1_000_000)
	if g.apart && !g.named {
		slot += fmt.Sprint(machine)
	}
	g.add("advance %ds", 1+g.IntN(5))
	g.add("try play ann %d gold", amount)
	g.add("try play game %d gold", amount)
	g.add("try save slot %s", slot)
	switch {
	case g.oneIn(5):
		g.scraps = append(g.scraps, fmt.Sprint("scrap", len(g.scraps)))
		g.add("try save slot %s", g.scraps[len(g.scraps)-1])
	case len(g.scraps) > 0 && g.oneIn(3):
		g.add("try delete slot %s", g.scraps[g.IntN(len(g.scraps))])
	}
}
