// Package sim plays scenarios, one command a line, against a real runtime on a
// simulated machine and in virtual time. docs/simulate.md gives the language.
package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// Mode says what a scenario makes of a command's result.
type Mode uint8

// The modes. All but Must are written before the command.
const (
	Must  Mode = iota // wait; an error fails the scenario unless the next line expects it
	Try               // wait, and take any result
	Async             // go on at once
)

// Command is a checked line.
type Command struct {
	Line int    // in its file, or 0
	Text string // as typed, without its comment
	Mode Mode

	form *form
	args map[string]string
	list []string
}

// Verb returns the fixed words of the command's form, such as "join place".
func (c Command) Verb() string { return c.form.verb }

// Arg returns the argument that the form calls <name>, or "".
func (c Command) Arg(name string) string { return c.args[name] }

// Has reports whether an optional word or argument was given.
func (c Command) Has(name string) bool {
	_, given := c.args[name]
	return given
}

// Int returns an argument that is a number, or 0.
func (c Command) Int(name string) int {
	n, _ := strconv.Atoi(c.args[name])
	return n
}

// Duration returns the <duration> argument.
func (c Command) Duration() time.Duration {
	d, _ := time.ParseDuration(c.args["duration"])
	return d
}

// IsExpectation reports whether the command only checks something.
func (c Command) IsExpectation() bool { return c.form.words[0] == "expect" }

// Quote returns text as one word of a command.
func Quote(text string) string {
	if text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsPrint(r) || strings.ContainsRune(` "#“”`, r)
	}) {
		return text
	}
	return strconv.Quote(text)
}

// split cuts a line into words, and returns it without its comment.
func split(line string) (words []string, text string, err error) {
	for rest := line; ; {
		rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
		switch {
		case rest == "" || rest[0] == '#':
			return words, strings.TrimSpace(line[:len(line)-len(rest)]), nil
		case rest[0] == '"':
			quoted, err := strconv.QuotedPrefix(rest)
			if err != nil {
				return nil, "", errors.New(`a quotation is not closed, or holds a lone \; write \" and \\ inside one`)
			}
			word, _ := strconv.Unquote(quoted)
			words, rest = append(words, word), rest[len(quoted):]
		default:
			end := strings.IndexFunc(rest+" ", unicode.IsSpace)
			if strings.ContainsAny(rest[:end], `"“”`) {
				return nil, "", fmt.Errorf(`%q has a stray or curly quotation mark; put plain " marks round the whole text`, rest[:end])
			}
			words, rest = append(words, rest[:end]), rest[end:]
		}
	}
}

// ErrBlank is ParseLine's answer to a line that has no command.
var ErrBlank = errors.New("the line has no command")

// ParseLine checks one command.
func ParseLine(line string) (Command, error) {
	words, text, err := split(line)
	if err != nil {
		return Command{}, err
	}
	if len(words) == 0 {
		return Command{}, ErrBlank
	}
	c := Command{Text: text, Mode: map[string]Mode{"try": Try, "async": Async}[strings.ToLower(words[0])]}
	if c.Mode != Must {
		if words = words[1:]; len(words) == 0 {
			return c, fmt.Errorf("%q needs a command after it", text)
		}
	}
	candidates := formsByWord()[strings.ToLower(words[0])]
	if candidates == nil {
		return c, fmt.Errorf("%q is no command; did you mean %q?", words[0], nearest(words[0], firstWords()))
	}
	for _, f := range candidates {
		if f.distance(words) == 0 {
			return c, c.bind(f, words)
		}
	}
	closest := slices.MinFunc(candidates, func(a, b *form) int { return cmp.Compare(a.distance(words), b.distance(words)) })
	return c, fmt.Errorf("cannot read %q; did you mean: %s", text, closest.Usage)
}

func (c *Command) bind(f *form, words []string) error {
	c.form, c.args = f, map[string]string{}
	if c.IsExpectation() && c.Mode != Must {
		return errors.New(`an expectation takes no "try" or "async": it could never fail`)
	}
	for i, word := range words {
		name, isArgument := placeholder(f.words[min(i, len(f.words)-1)])
		if !isArgument {
			if !c.Has(name) { // "<calls> calls" keeps its number
				c.args[name] = ""
			}
			continue
		}
		value, err := argumentKinds[name](word)
		if err != nil {
			return fmt.Errorf("<%s> in %q: %w", name, f.Usage, err)
		}
		if c.args[name] = value; f.variadic && i >= len(f.words)-1 {
			c.list = append(c.list, value)
		}
	}
	if f.check != nil {
		return f.check(*c)
	}
	return nil
}

// typos counts the edits between a word and what it should be. A long word is
// far from everything, and not worth measuring.
func typos(word, want string) int {
	return levenshtein.ComputeDistance(strings.ToLower(word[:min(len(word), 40)]), want)
}

func nearest(word string, choices []string) string {
	return slices.MinFunc(choices, func(a, b string) int { return cmp.Compare(typos(word, a), typos(word, b)) })
}
