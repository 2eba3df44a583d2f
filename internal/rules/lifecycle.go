package rules

import (
	"slices"
	"time"

	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/platform"
)

// Lifecycle are the settings for saves at lifecycle moments.
type Lifecycle struct {
	HasGame         bool // Config.Game has parts
	Client          bool
	SaveOnFocusLoss bool
	Target          messages.Target
	Unsaved         []string // levels that are never in play
	AnyLevel        bool
	RespectBlocks   bool
	MinimumGap      time.Duration

	BackgroundLimit, SessionEndLimit, QuitLimit time.Duration
}

// Limit returns how long a moment waits for its saves; zero if it does not.
func (l Lifecycle) Limit(moment platform.Moment) time.Duration {
	switch moment {
	case platform.Background:
		return l.BackgroundLimit
	case platform.SessionEnd:
		return l.SessionEndLimit
	case platform.Quit:
		return l.QuitLimit
	}
	return 0
}

// Finality ranks the moments that save, by how sure it is that play is over.
func Finality(moment platform.Moment) int {
	return slices.Index([]platform.Moment{platform.FocusLost, platform.Background, platform.Quit, platform.SessionEnd}, moment)
}

// Response is what a moment calls for.
type Response struct {
	Save   bool
	PutOff time.Duration // ask again after this
}

// Respond decides on a moment. last is the time of the last lifecycle save.
func (l Lifecycle) Respond(moment platform.Moment, last, now time.Time) Response {
	var gapLeft time.Duration
	if !last.IsZero() {
		gapLeft = l.MinimumGap - now.Sub(last)
	}
	switch {
	case moment == platform.Foreground, moment == platform.FocusLost && !l.SaveOnFocusLoss:
		return Response{}
	case moment == platform.FocusLost && gapLeft > 0:
		return Response{PutOff: gapLeft}
	}
	return Response{Save: true}
}

// Play tracks whether a game is in play, and so is saved automatically.
type Play struct {
	begun bool // by a load, save or new game, and not ended by OpenLevel
	off   bool // by the game, until the next level
}

// Begin notes a whole load or a new game.
func (p *Play) Begin() { *p = Play{begun: true} }

// Saved notes a whole save.
func (p *Play) Saved() { p.begun = true }

// Set is the game's own word.
func (p *Play) Set(inPlay bool) { *p = Play{begun: p.begun || inPlay, off: !inPlay} }

// Move notes a change of level, by Travel or by OpenLevel.
func (p *Play) Move(from, to string, travel bool) {
	*p = Play{begun: p.begun && (travel || from == to)}
}

// InPlay reports whether the game is in play in a level.
func (l Lifecycle) InPlay(p Play, level string) bool {
	if len(l.Unsaved) > 0 {
		return !p.off && !slices.Contains(l.Unsaved, level)
	}
	return !p.off && p.begun
}

// SavesIn reports whether a moment saves the game in a level.
func (l Lifecycle) SavesIn(p Play, level string) bool {
	return l.InPlay(p, level) || l.AnyLevel && !slices.Contains(l.Unsaved, level)
}
