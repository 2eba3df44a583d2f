// Package workload describes the rows of the benchmark.
package workload

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Measure is what a row does with its players.
type Measure string

// The measures.
const (
	Saves        Measure = "saves"
	Lone         Measure = "lone"
	Shutdown     Measure = "shutdown"
	Join         Measure = "join"
	JoinPlay     Measure = "join-play"
	WorldRow     Measure = "world-row"
	World        Measure = "world"
	Update       Measure = "update"
	Idle         Measure = "idle"
	ScalePlayers Measure = "scale-players"
	ScaleRows    Measure = "scale-rows"
	AdminCrowd   Measure = "admin-accounts"
	AdminWorld   Measure = "admin-world"
	Handover     Measure = "handover"
	DeadServer   Measure = "dead-server"
	GuildBank    Measure = "guild-bank"
	Indexes      Measure = "indexes"
	// IndexCrash is no row. It is the process that an Indexes row lets crash.
	IndexCrash Measure = "index-crash"
)

// Content is what a row's profiles hold.
type Content string

// The contents.
const (
	Random Content = "random"
	Files  Content = "files"
	Play   Content = "play"
	Typed  Content = "typed"
	// Rows are those of one world. Each takes the place of a player.
	Rows Content = "rows"
)

// Row is one workload. Results of equal rows can be merged.
type Row struct {
	Name    string
	Measure Measure
	Content Content `json:",omitempty"`
	// Players is the number of rows, where it is of a world.
	Players, InFlight, Size int           `json:",omitempty"`
	Files                   []string      `json:",omitempty"`
	Rate                    float64       `json:",omitempty"`
	Duration, Lease         time.Duration `json:",omitempty"`
	KeyPerPart, Postgres    bool          `json:",omitempty"`

	// Peers compete for the best place. Reference is shown beside them.
	Peers     []string `json:",omitempty"`
	Reference string   `json:",omitempty"`
	// Usual is the way that most Go servers save. It is shown too, and has one round.
	Usual string `json:",omitempty"`

	// Must bounds the row's ratio, unless it is zero.
	Must float64 `json:",omitempty"`
	Goal string  `json:",omitempty"`
	// AtMost and AtLeast bound figures of Savepoint alone.
	AtMost, AtLeast map[Figure]float64 `json:",omitempty"`
	// Targets are those of a row with peers, besides Must.
	Targets []Target `json:",omitempty"`
}

// Target bounds one of Savepoint's figures. It has either a Lead or a Most.
type Target struct {
	Figure Figure
	// Against is whom the figure is compared with: [BestPeer], or the best of the
	// contenders whose names begin with it. Empty means nobody.
	Against string `json:",omitempty"`
	// Lead is how many times better than that contender Savepoint must be.
	Lead float64 `json:",omitempty"`
	// Most is the highest value allowed: a multiple of that contender's, if there is one.
	Most float64 `json:",omitempty"`
	Goal string  `json:",omitempty"`
}

// BestPeer stands for the peer that does best in a target's figure.
const BestPeer = "best peer"

// Compressible reports whether compression may help a peer.
func (r Row) Compressible() bool { return r.Content != Random && r.Content != Rows }

// Headline returns the figure that ranks the contenders, and the one that adds
// the work that they may have put off or done beforehand, if there is one.
func (r Row) Headline() (main, whole Figure) {
	switch {
	case r.Rate > 0:
		return P99, ""
	case r.Measure == Saves || r.Measure == WorldRow:
		return Rate, ClosedRate
	case r.Measure == Shutdown:
		return Span, SpanRestart
	case r.Measure == Join || r.Measure == JoinPlay:
		return Span, SpanOpened
	}
	return P50, ""
}

// Title says in words what the row does.
func (r Row) Title() string {
	count, data := humanize.Comma(int64(r.Players)), r.describeContent()
	title := map[Measure]string{
		Saves:        fmt.Sprintf("%s players, %s in flight, %s", count, humanize.Comma(int64(r.InFlight)), data),
		Lone:         "One saver alone, " + data,
		Shutdown:     fmt.Sprintf("%s changed profiles made durable at shutdown, %s", count, data),
		Join:         fmt.Sprintf("%s players join at once, %s", count, data),
		JoinPlay:     fmt.Sprintf("%s players of 16 typed parts join and change one; peers decode all", count),
		WorldRow:     fmt.Sprintf("One row changed in a world of %s, and saved; peers keep a key per row", count),
		World:        fmt.Sprintf("A world of %s rows, 1%% edited per tick", count),
		Update:       "An Update of one small part",
		Idle:         fmt.Sprintf("%s idle players, %s", count, data),
		ScalePlayers: fmt.Sprintf("%s players against a tenth of them, %s", count, data),
		ScaleRows:    fmt.Sprintf("A world of %s rows against a tenth of them", count),
		Backups:      fmt.Sprintf("Backups of %s accounts, %s", count, data),
		AdminCrowd:   fmt.Sprintf("The admin pages with %s accounts", count),
		AdminWorld:   fmt.Sprintf("The admin pages of a world of %s rows", count),
		Handover:     fmt.Sprintf("handover between live servers, %d at a time, %s", r.InFlight, data),
		DeadServer:   fmt.Sprintf("%s players of a dead server, with a lease of %v", count, r.Lease),
		Indexes:      fmt.Sprintf("%s accounts with two indexes, %s", count, data),
		GuildBank:    fmt.Sprintf("three servers deposit into one guild bank, %d at a time", r.InFlight),
	}[r.Measure]
	if r.Rate > 0 {
		title += fmt.Sprintf(", %s saves/s offered", humanize.Commaf(r.Rate))
	}
	if r.Postgres {
		return "PostgreSQL: " + title
	}
	return title
}

func (r Row) describeContent() string {
	size := strings.Replace(humanize.IBytes(uint64(r.Size)), ".0 ", " ", 1)
	switch {
	case r.Content == Random:
		return size + " random"
	case r.Content == Typed:
		return size + " typed"
	case r.Content == Play && r.KeyPerPart:
		return "16 typed parts; peers write changed parts"
	case r.Content == Play:
		return "16 typed parts; peers write all " + size
	case len(r.Files) == 1:
		return fmt.Sprintf("%s (%s)", r.Files[0], size)
	}
	return fmt.Sprintf("%d save files (%s on average)", len(r.Files), size)
}
