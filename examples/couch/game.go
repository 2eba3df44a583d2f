package main

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/savepoint-runtime/savepoint"
)

const help = `Commands, where N is a player from 1 to 4:
  join N    leave N    name N NAME    open N
  go LEVEL  save SLOT  load SLOT      quit`

const places = 4

// The party and the level go back when a save is loaded; a hero does not.
type (
	party struct{ Gold int }
	level struct{ Chests []int } // the gold in those that are still shut
	hero  struct{ ChestsOpened int }
)

// game is used by one goroutine, hooks included, and so has no lock.
type game struct {
	party     party
	level     level
	levelName string
	heroes    [places]hero

	screen  io.Writer
	rt      *savepoint.Runtime
	players [places]*savepoint.Player
	awaited *savepoint.Op // what the last command began
}

func newGame(screen io.Writer) *game { return &game{screen: screen} }

func (g *game) say(format string, args ...any) { fmt.Fprintf(g.screen, format+"\n", args...) }

func (g *game) look() {
	line := fmt.Sprintf("%q: %d chests, %d gold", g.levelName, len(g.level.Chests), g.party.Gold)
	for place, p := range g.players {
		if isPlaying(p) {
			line += fmt.Sprintf(" | %q opened %d", p.ProfileName(), g.heroes[place].ChestsOpened)
		}
	}
	g.say("%s", line)
}

func isPlaying(p *savepoint.Player) bool {
	return p != nil && p.Err() == nil && p.Loaded().Err() == nil
}

func (g *game) obey(line string) {
	var err error
	if g.awaited, err = g.begin(line); g.awaited == nil {
		g.conclude(err)
	}
}

// isWaiting reports whether the last command is under way, and shows its result once it is not.
func (g *game) isWaiting() bool {
	if g.awaited != nil && !errors.Is(g.awaited.Err(), savepoint.ErrPending) {
		g.conclude(g.awaited.Err())
		g.awaited = nil
	}
	return g.awaited != nil
}

func (g *game) conclude(err error) {
	if err != nil {
		g.say("%v", err)
	} else {
		g.look()
	}
}

func (g *game) begin(line string) (*savepoint.Op, error) {
	verb, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
	switch verb {
	case "go":
		if rest == "" {
			break
		}
		return g.rt.Game().Travel(rest), nil
	case "save":
		return g.rt.Game().Save(rest), nil
	case "load":
		return g.rt.Game().Load(rest), nil
	case "join", "leave", "name", "open":
		number, name, _ := strings.Cut(rest, " ")
		if n, err := strconv.Atoi(number); err == nil && n >= 1 && n <= places {
			return g.beginAt(n-1, verb, name)
		}
	}
	g.say(help)
	return nil, nil
}

func (g *game) beginAt(place int, verb, name string) (*savepoint.Op, error) {
	p := g.players[place]
	switch joined := p != nil && p.Err() == nil; {
	case verb == "join" && joined:
		return p.Reload(), nil // tries again if the profile failed to load
	case verb == "join":
		g.players[place] = g.rt.Join(savepoint.LocalUser(place))
		return g.players[place].Loaded(), nil
	case !isPlaying(p):
		return nil, fmt.Errorf("player %d has not joined", place+1)
	case verb == "leave":
		return p.Leave(), nil
	case verb == "name":
		return g.rt.Profiles(place).Rename(p.Key(), name), nil
	}
	return nil, g.openChest(&g.heroes[place])
}

// openChest is the game's one rule. It knows nothing of saving.
func (g *game) openChest(by *hero) error {
	if len(g.level.Chests) == 0 {
		return errors.New("every chest here is open")
	}
	g.party.Gold += g.level.Chests[0]
	g.level.Chests = g.level.Chests[1:]
	by.ChestsOpened++
	return nil
}
