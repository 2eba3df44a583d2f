package sim

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/rules"
)

const (
	maxLines  = 100_000
	maxErrors = 20
)

// Scenario is a checked file.
type Scenario struct {
	Name     string
	Commands []Command
}

// LineError is a fault at a line of a scenario.
type LineError struct {
	File string
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err) }
func (e *LineError) Unwrap() error { return e.Err }

// Parse reads and checks a whole scenario. Its error lists the faulty lines.
func Parse(name string, r io.Reader) (*Scenario, error) {
	s := &Scenario{Name: name}
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	var faults []error
	number := 0
	for len(faults) < maxErrors && lines.Scan() {
		if number++; number > maxLines {
			return nil, &LineError{name, number, fmt.Errorf("a scenario has at most %d lines; split it", maxLines)}
		}
		if !utf8.Valid(lines.Bytes()) || strings.ContainsAny(lines.Text(), "\r\x00") {
			return nil, &LineError{name, number, errors.New("this is not UTF-8 text with LF or CRLF line ends; save the file as that")}
		}
		c, err := ParseLine(lines.Text())
		if c.Line = number; err == nil {
			s.Commands = append(s.Commands, c)
		} else if !errors.Is(err, ErrBlank) {
			faults = append(faults, &LineError{name, number, err})
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		faults = append(faults, &LineError{name, number + 1, errors.New("the line is longer than 64 KiB; shorten it")})
	} else if err != nil {
		faults = append(faults, fmt.Errorf("reading %s: %w", name, err))
	}
	if faults != nil {
		return nil, errors.Join(faults...)
	}
	if len(s.Commands) == 0 {
		return nil, fmt.Errorf("%s has no command", name)
	}
	return s, s.Check()
}

// Check finds what single lines cannot show: a name or slot that nothing introduced,
// or an expectation of an error that follows no command.
func (s *Scenario) Check() error {
	var faults []error
	kinds := map[string]string{GameName: GameName, SettingsName: SettingsName}
	slots := map[string]bool{"@autosave-1": true}
	for i, c := range s.Commands {
		err := cmp.Or(checkNames(c, kinds), checkSlot(c, slots))
		if c.Verb() == expectError && (i == 0 || s.Commands[i-1].Mode == Async || s.Commands[i-1].IsExpectation()) {
			err = errors.New(`"expect error" must come straight after the command that fails; after "async", put "wait" between`)
		}
		if err != nil && len(faults) < maxErrors {
			faults = append(faults, &LineError{s.Name, c.Line, err})
		}
	}
	return errors.Join(faults...)
}

func checkNames(c Command, kinds map[string]string) error {
	for _, word := range c.form.words {
		argument, isArgument := placeholder(word)
		if !isArgument {
			continue
		}
		name := c.Arg(argument)
		switch kind := kinds[name]; argument {
		case "name":
			kinds[name] = map[string]string{"join": "player", "open": "world"}[c.form.words[0]]
			if kind != "" && kind != kinds[name] {
				return fmt.Errorf("%q is a %s already; choose another name", name, kind)
			}
		case "player", "world", "holder", "other":
			if kind == "" {
				return fmt.Errorf(`no earlier "join" or "open world" names %q; did you mean %q?`, name, nearest(name, slices.Sorted(maps.Keys(kinds))))
			}
			if (argument == "player" || argument == "world") && kind != argument {
				return fmt.Errorf("%q is no %s, which %q needs", name, argument, c.form.Usage)
			}
		}
	}
	return nil
}

// checkSlot refuses an expectation that would hold of any mistyped slot.
func checkSlot(c Command, named map[string]bool) error {
	slot := names.Fold(c.Arg("slot"))
	if !c.IsExpectation() {
		named[slot], named[names.Fold(c.Arg("new-name"))] = true, true
	} else if c.Verb() == "expect versions of slot" && c.Int("count") == 0 && !named[slot] && !rules.IsAutomatic(slot) {
		return fmt.Errorf("no earlier command names slot %q; did you mean %q?", c.Arg("slot"), nearest(slot, slices.Sorted(maps.Keys(named))))
	}
	return nil
}

// CheckFor finds the commands that cannot run with options.
func (s *Scenario) CheckFor(options Options) error {
	for _, c := range s.Commands {
		if options.Dir != "" && c.form.needs == simulatedDisk {
			return &LineError{s.Name, c.Line, errRealFiles}
		}
	}
	return nil
}

// Play runs a scenario on a new machine, up to its first failure.
func (s *Scenario) Play(options Options) (timeline []Entry, err error) {
	if err := s.CheckFor(options); err != nil {
		return nil, err
	}
	err = Run(options, func(session *Session) error {
		defer func() { timeline = session.Timeline() }()
		for i, c := range s.Commands {
			step := session.Do(c)
			expected := i+1 < len(s.Commands) && s.Commands[i+1].Verb() == expectError
			if err := step.Err(); step.Violation != nil {
				return &LineError{s.Name, c.Line, step.Violation}
			} else if err != nil && c.Mode == Must && !expected {
				return &LineError{s.Name, c.Line, fmt.Errorf("%s: %w", c.Text, err)}
			}
		}
		return nil
	})
	return timeline, err
}
