package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// author writes one random scenario. Each has only some features and faults,
// so that those get used often enough to meet.
type author struct {
	*rand.Rand
	lines []string

	console, byName, byProvider bool
	hooked                      bool     // the game keeps its own objects
	updates                     bool     // its processes may be of different builds
	version                     int      // the newest so far
	locals                      []string // their names, by place
	accounts                    []string
	topics                      []topic
	faults                      []func(*author)
	async                       int // in ten commands
	letters                     int
	keyed                       string // the last letter that had a key

	// What is likely, if all went well.
	known   []string
	present []string
	people  [4]string
	hasGame bool
	stalled bool
}

var (
	localNames   = []string{"ann", "ben", "cho", "dev"}
	accountNames = []string{"kim", "lou", "max"}
	persons      = []string{"Ada", "Bo", "Cy", "Di", "Eve"}
	slotNames    = []string{"north", "south", "east"}
	levels       = []string{"meadow", "caves", "title"}
	profileNames = []string{"Knight", "Mage", `"Player 1"`, `"Player 2"`}
)

func pick[T any](a *author, choices ...T) T { return choices[a.IntN(len(choices))] }

// oneIn is true once in n.
func (a *author) oneIn(n int) bool { return a.IntN(n) == 0 }

// few returns a count that is mostly small.
func (a *author) few(most int) int { return a.IntN(1 + a.IntN(most) + 1) }

func (a *author) sometimes(n int, words string) string {
	if a.oneIn(n) {
		return words
	}
	return ""
}

func (a *author) say(format string, args ...any) {
	a.lines = append(a.lines, fmt.Sprintf(format, args...))
}

func (a *author) try(format string, args ...any) { a.say("try "+format, args...) }

// do gives a command, and may not wait for it.
func (a *author) do(format string, args ...any) {
	if a.IntN(10) < a.async || a.stalled && !a.oneIn(8) {
		a.say("async "+format, args...)
	} else {
		a.try(format, args...)
	}
}

// Generate returns the lines of the scenario for a seed.
func Generate(seed uint64) []string {
	if seed%oneInTwoMachines == 0 {
		return generateTwoMachines(seed)
	}
	a := &author{Rand: rand.New(rand.NewPCG(seed, 0x5a7e))}
	a.say("check promises")
	if a.oneIn(12) {
		a.race()
		return a.lines
	}
	a.cast()
	a.configure()
	for range 1 + a.IntN(3) {
		a.chooseBuild()
		a.begin()
		if a.oneIn(60) {
			pick(a, hoarding...)(a)
		}
		for range 6 + a.IntN(24) {
			if len(a.faults) > 0 && a.oneIn(7) {
				pick(a, a.faults...)(a)
			}
			a.act()
			if a.hooked && a.oneIn(3) {
				a.say("%s poll", pick(a, "try", "async"))
			}
		}
		a.end()
	}
	a.audit()
	return a.lines
}

// chooseBuild may update the game, or run a build that cannot read the saves.
func (a *author) chooseBuild() {
	if !a.updates {
		return
	}
	a.soundBuild()
	switch a.IntN(5) {
	case 0, 1:
		a.version++
		a.say("set version %d", a.version)
	case 2:
		a.version++
		a.say("set version %d", a.version)
		a.say("set migration failing")
	case 3:
		a.say("set version %d", max(a.version-1, 0))
	}
}

func (a *author) soundBuild() {
	if a.version > 0 {
		a.say("set version %d", a.version)
		a.say("set migration %s", pick(a, "plain", "plain", "compatible"))
	}
}

// advance lets time pass. A game with hooks mostly polls meanwhile.
func (a *author) advance(duration string) {
	if a.hooked && !a.oneIn(4) {
		duration += " polling"
	}
	a.say("advance %s", duration)
}

func (a *author) act() { pick(a, pick(a, a.topics...)...)(a) }

func (a *author) race() {
	a.say("set storage folder")
	a.say("open")
	if a.oneIn(2) {
		a.say("slow disk %dus", 1+a.IntN(500))
	}
	if a.oneIn(2) {
		a.say("crash actor any after %d messages %d times", a.IntN(60), 1+a.IntN(4))
	}
	a.say("race %d calls seed %d", 40+a.IntN(80), a.IntN(1_000_000))
	a.say("close")
}

func (a *author) cast() {
	server := a.oneIn(3)
	a.console, a.async = !server && !a.oneIn(3), pick(a, 0, 2, 5, 8)
	a.updates, a.hooked = a.oneIn(6), a.oneIn(3)
	if server || a.oneIn(4) {
		a.accounts = accountNames[:2+a.IntN(2)]
	}
	if !server {
		a.locals = localNames[:1+a.few(3)]
		a.byName = a.oneIn(3)
	}
	a.byProvider = !a.byName && a.oneIn(6)
	offer := func(t topic, possible bool, oneIn int) {
		if possible && a.oneIn(oneIn) {
			a.topics = append(a.topics, t)
		}
	}
	offer(playing, true, 1)
	offer(playing, true, 2)
	offer(comings, true, 2)
	offer(trading, true, 2)
	offer(timing, true, 2)
	offer(rewinding, true, 4)
	offer(worlds, a.accounts != nil, 2)
	offer(mailing, a.accounts != nil, 2)
	offer(claiming, a.isIndexed(), 1)
	offer(signing, a.console, 2)
	offer(signing, !server, 6)
	offer(naming, a.byName, 1)
	offer(guests, !server, 6)
	offer(failingHooks, a.hooked, 3)
	if !server && !a.oneIn(5) {
		offer(saving, true, 1)
		offer(saving, true, 2)
		offer(managing, true, 2)
		offer(crowding, true, 4)
		offer(running, true, 3)
		offer(sharing, true, 3)
		offer(pacing, true, 3)
		offer(rethinking, true, 3)
		offer(failingLoads, true, 4)
		offer(takingTurns, a.byName || a.byProvider, 2)
	}
	for _, fault := range faults {
		if a.oneIn(3) {
			a.faults = append(a.faults, fault)
		}
	}
}

func (a *author) configure() {
	if !a.console {
		a.say("set storage folder")
	}
	if a.byName {
		a.say("set profile-keys by-name")
	} else if a.byProvider {
		a.say("set profile-keys by-provider")
	}
	if a.hooked {
		a.say("set hooks on")
	}
	if a.isIndexed() {
		a.say("set indexes on")
	}
	for _, setting := range [][]string{
		{"portable-disk on"}, {"not-with-game on"}, {"keep-guests on"}, {"reuse-oldest on"}, {"primary-saves on"},
		{"follow on"}, {"skip-prepare on"}, {"checkpoint-to-current-slot on"}, {"ledger-in-profile on"},
		{"save-on-focus-loss on"}, {"save-in-any-level on"}, {"respect-save-blocks on"}, {"level-without-autosave title"},
		{"lifecycle-target current-slot", "lifecycle-target resume-slot"}, {"profile-autosave off", "profile-autosave 200ms"},
		{"autosave-every off", "autosave-every 2s"}, {"autosave-slots 1", "autosave-slots 2"}, {"max-named 2", "max-named 3"},
		{"history-gap off"}, {"history-gap 1s"}, {"history-kept 1", "history-kept off"}, {"minimum-gap off", "client on"},
	} {
		if a.oneIn(7) {
			a.say("set %s", pick(a, setting...))
		}
	}
	for place := range a.locals {
		if a.console || a.oneIn(2) {
			a.people[place] = persons[place]
			a.say("sign in %d %s", place, persons[place])
		}
	}
}

func (a *author) begin() {
	if len(a.known) > 0 && a.oneIn(4) { // trouble during recovery itself
		if a.oneIn(2) {
			a.say("fail disk after %d calls 1 times", a.few(60))
			a.try("open")
		} else {
			a.stop(fmt.Sprintf(" after %d calls", a.few(80)))
			a.try("open")
			a.stop("")
		}
	}
	a.try("open")
	a.present, a.hasGame = nil, false
	for _, name := range slices.Concat(a.locals, a.accounts) {
		if !slices.Contains(a.known, name) || !a.oneIn(5) {
			a.join(name, a.do)
		}
	}
	if !a.oneIn(4) {
		a.try("wait")
	}
}

func (a *author) join(name string, give func(string, ...any)) {
	switch place := slices.Index(a.locals, name); {
	case place >= 0:
		give("join %s place %d", name, place)
	case name == "gus":
		give("join gus guest")
	case name == "arena":
		give("open world arena")
	default:
		give("join %s account %s", name, strings.TrimSuffix(name, "2"))
	}
	a.arrive(name)
}

func (a *author) arrive(name string) {
	if !slices.Contains(a.known, name) {
		a.known = append(a.known, name)
	}
	if !slices.Contains(a.present, name) {
		a.present = append(a.present, name)
	}
}

func (a *author) stop(when string) {
	if a.oneIn(4) {
		a.say("kill%s", when)
	} else {
		a.say("cut power%s leaving %s", when, pick(a, "nothing", "nothing", "zeros", "data", "everything", fmt.Sprint(4+a.IntN(1000)), fmt.Sprint(4+a.IntN(1000))))
	}
}

func (a *author) end() {
	switch a.IntN(8) {
	case 0:
		a.stop("")
	case 1, 2:
		if a.oneIn(2) {
			a.mend()
		}
		a.try("close")
		if a.oneIn(2) {
			a.stop("")
		}
		if a.oneIn(3) {
			a.damage()
		}
	default:
		a.stop(fmt.Sprintf(" after %d calls", a.few(50)))
		for range 1 + a.IntN(5) {
			a.act()
		}
		a.try("%s", pick(a, "advance 2s", "advance 15s", "wait", "close"))
		a.stop("")
	}
	if a.stalled = false; !a.oneIn(6) {
		a.mend()
	}
}

func (a *author) mend() {
	a.stalled = false
	a.say("mend disk")
}

func (a *author) damage() {
	if which := pick(a, "newer", "newer", "older", "each"); a.hasGame && a.oneIn(2) {
		a.try("damage %s copy of slot %s", which, a.slot())
	} else {
		a.try("damage %s copy of %s", which, pick(a, a.known...))
	}
}

// audit looks at all that is stored, on a sound disk.
func (a *author) audit() {
	a.mend()
	a.soundBuild()
	a.try("open")
	for _, name := range a.known {
		if !strings.HasSuffix(name, "2") && name != "match" {
			a.join(name, a.try)
		}
	}
	if !a.console {
		a.auditStorage()
	}
	for _, person := range persons {
		if a.console && slices.ContainsFunc(a.lines, func(line string) bool { return strings.HasSuffix(line, " "+person) }) {
			a.try("sign in 0 %s", person)
			a.auditStorage()
		}
	}
	a.try("close")
}

func (a *author) auditStorage() {
	mentions := func(word string) bool {
		return slices.ContainsFunc(a.lines, func(line string) bool { return strings.Contains(line, word) })
	}
	hadGame := mentions("new game")
	auditSlots := func() {
		if hadGame {
			a.try("continue")
		}
		for _, slot := range slotNames {
			if mentions(slot) {
				a.try("load slot %s", slot)
			}
		}
	}
	auditSlots()
	for _, profile := range profileNames {
		if !a.byName {
			break
		}
		used := mentions("to "+profile) || mentions("using "+profile)
		a.try("switch ann to %s", profile)
		if used || profile == profileNames[2] {
			auditSlots()
		}
	}
}
