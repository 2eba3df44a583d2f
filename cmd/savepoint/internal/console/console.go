// Package console is the tool's only way to the terminal. Whatever passes
// through it is plain text, so no name in a save can move the cursor.
package console

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/term"
)

// ErrNotConfirmed ends a command whose question got no yes.
var ErrNotConfirmed = errors.New("not confirmed")

// Console is standard input, output and error.
type Console struct {
	out     *bufio.Writer
	secrets *strings.Replacer
	bar     bar
}

// New returns a console whose messages never repeat the secrets.
func New(secrets []string) *Console {
	var pairs []string
	for _, secret := range secrets {
		quoted := strconv.Quote(secret)
		pairs = append(pairs, secret, "[hidden]", quoted[1:len(quoted)-1], "[hidden]")
	}
	return &Console{out: bufio.NewWriter(os.Stdout), secrets: strings.NewReplacer(pairs...)}
}

// Hide returns text without the secrets.
func (c *Console) Hide(text string) string { return c.secrets.Replace(text) }

// Flush ends the progress bar, and returns the first error in writing the output.
func (c *Console) Flush() error {
	c.bar.end()
	return c.out.Flush()
}

// Line writes one line of output.
func (c *Console) Line(format string, args ...any) {
	c.bar.end()
	fmt.Fprintln(c.out, plain(fmt.Sprintf(format, args...)))
}

// Table writes rows in columns.
func (c *Console) Table(rows [][]string) {
	c.bar.end()
	table := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = plain(cell)
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	_ = table.Flush() // Flush reports it
}

// JSON writes a value.
func (c *Console) JSON(value any) error { return c.json(value, "  ") }

// JSONLine writes a value on one line.
func (c *Console) JSONLine(value any) error { return c.json(value, "") }

func (c *Console) json(value any, indent string) error {
	c.bar.end()
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// JSON leaves C1 controls and direction marks as they are. They occur only in strings.
	for rest := text.Bytes(); len(rest) > 0; {
		at := bytes.IndexFunc(rest, func(r rune) bool { return r != '\n' && !strconv.IsPrint(r) })
		if at < 0 {
			_, err := c.out.Write(rest)
			return err
		}
		r, size := utf8.DecodeRune(rest[at:])
		fmt.Fprintf(c.out, "%s", rest[:at])
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(c.out, `\u%04x`, unit)
		}
		rest = rest[at+size:]
	}
	return nil
}

// Warn writes one line to standard error.
func (c *Console) Warn(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "savepoint:", c.message(format, args...))
}

func (c *Console) message(format string, args ...any) string {
	_ = c.Flush() // keeps the order; the error comes again at the end
	return plain(c.Hide(fmt.Sprintf(format, args...)))
}

// Confirm asks a question, unless nobody is there to answer it.
func (c *Console) Confirm(ctx context.Context, format string, args ...any) error {
	question := c.message(format, args...)
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return fmt.Errorf("%w: %s Add --yes to go ahead", ErrNotConfirmed, question)
	}
	fmt.Fprint(os.Stderr, question, " [y/N] ")
	answered := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no line is no yes
		answered <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case answer := <-answered:
		if answer != "y" && answer != "yes" {
			return fmt.Errorf("%w: nothing was changed", ErrNotConfirmed)
		}
		return nil
	}
}

// plain escapes, as Go does, all that is not printable.
func plain(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r != utf8.RuneError && strconv.IsPrint(r) {
			out.WriteString(text[:size])
		} else {
			out.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return out.String()
}
