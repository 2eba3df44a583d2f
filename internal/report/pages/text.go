package pages

import (
	"fmt"
	"html/template"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

var functions = template.FuncMap{
	"link": link, "visible": visible, "short": short, "explain": explain,
	"count": count, "number": number, "size": size, "ago": ago, "span": span, "stamp": stamp,
	"machine": func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
	"played":  func(n int64) string { return span(time.Duration(n)) },
	"nanos":   func(n int64) time.Time { return time.Unix(0, n) },
}

// visible escapes what would not show as itself, such as a line break or a mark
// that turns the direction of the text round. So no name passes for another that way.
func visible(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, width := utf8.DecodeRuneInString(text)
		if strconv.IsPrint(r) && (r != utf8.RuneError || width > 1) {
			out.WriteString(text[:width])
		} else {
			out.WriteString(strings.Trim(strconv.Quote(text[:width]), `"`))
		}
		text = text[width:]
	}
	return out.String()
}

// shortLength is how many characters of a name or value are shown among others.
const shortLength = 120

// short is visible for the start of a text.
func short(text string) string {
	if start := fmt.Sprintf("%.*s", shortLength, text); len(start) < len(text) {
		return visible(start) + "…"
	}
	return visible(text)
}

// explain words an error as a sentence, without the name of its sentinel.
func explain(err error) string {
	text := err.Error()
	for _, trouble := range troubles {
		text = strings.ReplaceAll(text, trouble.cause.Error()+": ", "")
	}
	first, width := utf8.DecodeRuneInString(text)
	return visible(string(unicode.ToUpper(first)) + strings.TrimSuffix(strings.ReplaceAll(text[width:], "\n", "; "), ".") + ".")
}

var english = message.NewPrinter(language.English)

func number(n int) string { return english.Sprintf("%d", n) }

func count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "y"):
		noun = strings.TrimSuffix(noun, "y") + "ies"
	default:
		noun += "s"
	}
	return number(n) + " " + noun
}

func size(bytes int64) string {
	if bytes < 1024 {
		return count(int(bytes), "byte")
	}
	amount, units := float64(bytes)/1024, []string{"KiB", "MiB", "GiB", "TiB"}
	for ; amount >= 1024 && len(units) > 1; units = units[1:] {
		amount /= 1024
	}
	return fmt.Sprintf("%.1f %s", amount, units[0])
}

// span gives a length of time in its largest fitting unit.
func span(d time.Duration) string {
	switch {
	case d < 100*time.Second:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < 100*time.Minute:
		return fmt.Sprintf("%d min", d.Round(time.Minute)/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h", d.Round(time.Hour)/time.Hour)
	}
	return count(int(d/(24*time.Hour)), "day")
}

// stamp gives a time in UTC, so that every server of a fleet shows the same.
func stamp(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04:05 MST") }

func ago(now, then time.Time) string {
	switch d := now.Sub(then); {
	case d.Abs() < 2*time.Second:
		return "just now"
	case d < 0:
		return span(-d) + " from now"
	default:
		return span(d) + " ago"
	}
}
