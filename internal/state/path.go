package state

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/savepoint-runtime/savepoint/internal/errs"
)

// Path leads to a value in a record: a part's name, a row's id if that is a table,
// and then keys and indexes. Each is marked as codec.MarkKey does. The path of a
// part that is kept per level starts with Levels and the level.
type Path []string

// Levels is the step to the parts that are kept per level.
const Levels = "$levels"

var (
	plainStep = regexp.MustCompile(`^[$A-Za-z_][$A-Za-z0-9_]*`)
	indexStep = regexp.MustCompile(`^-?[0-9]+`)
)

// String returns the path as people type it, such as hero.Items[2] or chests["room 7"].
func (p Path) String() string {
	var text strings.Builder
	for i, step := range p {
		switch {
		case step != "" && plainStep.FindString(step) == step:
			if i > 0 {
				text.WriteByte('.')
			}
			text.WriteString(step)
		case step != "" && indexStep.FindString(step) == step:
			text.WriteString("[" + step + "]")
		default:
			text.WriteString("[" + strconv.Quote(step) + "]")
		}
	}
	return text.String()
}

// Then returns a longer path, and leaves p as it is.
func (p Path) Then(step string) Path { return append(p[:len(p):len(p)], step) }

// ParsePath reads what String writes, and the paths that the tool's diff prints.
func ParsePath(text string) (path Path, err error) {
	rest := strings.TrimSpace(text)
	fromDiff := strings.HasPrefix(rest, ".")
	if rest != "" && !fromDiff && rest[0] != '[' {
		rest = "." + rest
	}
	for rest != "" {
		var step string
		var found bool
		if step, rest, found = cutStep(rest); !found {
			return nil, errs.New(errs.InvalidInput, `%.80q is not a path; write it like hero.Items[2] or chests["room 7"]`, text)
		}
		path = append(path, step)
	}
	switch {
	case fromDiff && path[0] == "parts":
		path = path[1:]
	case fromDiff && path[0] == "levels":
		path[0] = Levels
	}
	return path, nil
}

func cutStep(text string) (step, rest string, found bool) {
	opening, rest := text[0], text[1:]
	if opening == '.' {
		step = plainStep.FindString(rest)
		return step, rest[len(step):], step != ""
	}
	written := indexStep.FindString(rest)
	step = written
	if quoted, err := strconv.QuotedPrefix(rest); err == nil {
		written = quoted
		step, _ = strconv.Unquote(quoted)
	}
	rest, closed := strings.CutPrefix(rest[len(written):], "]")
	return step, rest, opening == '[' && written != "" && closed
}

// partSteps returns how many of the steps lead to the part.
func (p Path) partSteps() int {
	if len(p) > 0 && p[0] == Levels {
		return 3
	}
	return 1
}
