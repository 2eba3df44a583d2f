package report

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/savepoint-runtime/savepoint/bench/internal/contender"
	"github.com/savepoint-runtime/savepoint/bench/internal/workload"
)

// Markdown returns the ratios, the figures of Savepoint alone, and each row in full.
func (r *Results) Markdown() string {
	var page strings.Builder
	for _, machine := range r.Machines {
		fmt.Fprintf(&page, "Measured on %s.\n", text(machine))
	}
	page.WriteString("\nFigures are medians, with the lowest and highest round in brackets.\n")
	ratios := table{{"Workload", "Savepoint", "Best peer", "Ratio", "Must", "Goal", "With Close or Open", "Against the reference"}}
	targets := table{{"Workload", "Figure", "Savepoint", "Against", "Ratio", "Must", "Goal"}}
	alone := table{{"Workload", "Figure", "Measured", "At most"}}
	var details strings.Builder
	for _, row := range r.Rows {
		title := text(row.Workload.Title())
		switch {
		case row.Skipped != "":
			fmt.Fprintf(&details, "\n### %s\n\nSkipped: %s\n", title, text(row.Skipped))
		case len(row.Workload.Peers) > 0:
			ratios, targets = append(ratios, row.ratios()), append(targets, row.targets()...)
			fmt.Fprintf(&details, "\n### %s\n\n`%s`, %v a round.\n\n%s%s", title, row.Workload.Name, row.Workload.Duration, row.details(), row.notes())
		default:
			alone = append(alone, row.alone()...)
			if notes := row.notes(); notes != "" {
				fmt.Fprintf(&details, "\n### %s\n%s", title, notes)
			}
		}
	}
	for _, section := range [][2]string{{"Against the best peer", "\n" + ratios.String()}, {"Further targets", "\n" + targets.String()}, {"Savepoint alone", "\n" + alone.String()}, {"Each workload", details.String()}} {
		if strings.TrimSpace(section[1]) != "" {
			fmt.Fprintf(&page, "\n## %s\n%s", section[0], section[1])
		}
	}
	return page.String()
}

func (r *Row) ratios() []string {
	w := r.Workload
	figure, whole := w.Headline()
	rival, reference := r.bestPeer(figure), r.find(w.Reference)
	unit := " ms"
	if figure == workload.Rate {
		unit = "/s"
	}
	show := func(e *Entry) string {
		if median, ok := e.Median(figure); ok {
			return Number(median) + unit
		}
		return ""
	}
	var best, ratio, must, withWhole, against string
	if rival != nil {
		best = text(rival.Contender) + ": " + show(rival)
	}
	lead, judged := r.lead(figure, rival)
	if judged {
		ratio = fmt.Sprintf("**%.2f×**", lead)
	}
	if w.Must > 0 {
		must = fmt.Sprintf("%g×", w.Must) + verdict(judged, lead >= w.Must)
	}
	if lead, ok := r.lead(whole, r.bestPeer(whole)); ok {
		withWhole = fmt.Sprintf("%.2f×", lead)
	}
	share, referred := r.lead(figure, reference)
	if referred {
		against = fmt.Sprintf("%.0f%% of the speed of %s (%s)", 100*share, text(w.Reference), show(reference))
	}
	if w.Measure == workload.Lone && referred {
		against = fmt.Sprintf("**%.2f×** the latency of %s (%s)", 1/share, text(w.Reference), show(reference))
	}
	usual := r.find(w.Usual)
	if lead, ok := r.lead(figure, usual); ok {
		against = strings.TrimPrefix(fmt.Sprintf("%s; %s× the speed of %s (%s)", against, Number(lead), text(w.Usual), show(usual)), "; ")
	}
	if w.Measure == workload.Lone && w.Must > 0 {
		must = fmt.Sprintf("at most %g× the log", w.Must) + verdict(referred, 1/share <= w.Must)
	}
	return []string{text(w.Title()), show(r.find(contender.Savepoint)), best, ratio, must, text(w.Goal), withWhole, against}
}

func (r *Row) targets() (lines table) {
	title := text(r.Workload.Title())
	for _, t := range r.Workload.Targets {
		value, judged := r.find(contender.Savepoint).Median(t.Figure)
		if !judged {
			continue
		}
		ours, against, ratio, unit := Number(value), "", "", ""
		if t.Against != "" {
			rival := r.rival(t)
			var theirs float64
			if theirs, judged = rival.Median(t.Figure); t.Lead > 0 {
				value = t.Figure.Lead(value, theirs)
			} else {
				value /= theirs
			}
			if unit = "×"; judged {
				against, ratio = text(rival.Contender)+": "+Number(theirs), fmt.Sprintf("**%.2f×**", value)
			}
		}
		must := fmt.Sprintf("at most %g%s", t.Most, unit) + verdict(judged, value <= t.Most)
		if t.Lead > 0 {
			must = fmt.Sprintf("%g× as fast", t.Lead) + verdict(judged, value >= t.Lead)
		}
		lines, title = append(lines, []string{title, t.Figure.Label(), ours, against, ratio, must, text(t.Goal)}), ""
	}
	return lines
}

func verdict(judged, met bool) string {
	switch {
	case !judged:
		return ""
	case met:
		return ": met"
	}
	return ": **missed**"
}

func (r *Row) alone() (lines table) {
	ours, title := r.find(contender.Savepoint), text(r.Workload.Title())
	for _, f := range workload.Figures {
		median, ok := ours.Median(f.Figure)
		if !ok {
			continue
		}
		bound := ""
		if most, ok := r.Workload.AtMost[f.Figure]; ok {
			bound = humanize.Commaf(most) + verdict(true, median <= most)
		} else if least, ok := r.Workload.AtLeast[f.Figure]; ok {
			bound = "at least " + humanize.Commaf(least) + verdict(true, median >= least)
		}
		lines, title = append(lines, []string{title, f.Label, ours.spread(f.Figure), bound}), ""
	}
	return lines
}

func (r *Row) details() table {
	entries := slices.DeleteFunc(slices.Clone(r.Entries), func(e *Entry) bool { return e.Failed || len(e.Rounds) == 0 })
	lines := table{{"Contender", "Rounds"}}
	for _, e := range entries {
		lines = append(lines, []string{text(e.Contender), strconv.Itoa(len(e.Rounds))})
	}
	for _, f := range workload.Figures {
		if !slices.ContainsFunc(entries, func(e *Entry) bool { return e.values(f.Figure) != nil }) {
			continue
		}
		lines[0] = append(lines[0], f.Label)
		for i, e := range entries {
			lines[i+1] = append(lines[i+1], e.spread(f.Figure))
		}
	}
	return lines
}

func (r *Row) notes() (list string) {
	for _, e := range r.Entries {
		if e.Note != "" {
			list += fmt.Sprintf("\n- %s: %s", text(e.Contender), text(e.Note))
		}
	}
	if list != "" {
		list += "\n"
	}
	return list
}

func (e *Entry) spread(figure workload.Figure) string {
	median, ok := e.Median(figure)
	if !ok {
		return ""
	}
	if values := e.values(figure); len(values) > 1 {
		return fmt.Sprintf("%s (%s–%s)", Number(median), Number(values[0]), Number(values[len(values)-1]))
	}
	return Number(median)
}

// Number gives three significant digits, or a whole number.
func Number(value float64) string {
	if math.Abs(value) >= 100 {
		return humanize.Comma(int64(math.Round(value)))
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

var (
	markup  = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~#]")
	control = regexp.MustCompile(`\pC+`)
)

// text keeps a file's name or an error from being read as markup.
func text(s string) string { return markup.ReplaceAllString(control.ReplaceAllString(s, " "), `\$0`) }

// table is a header and its lines. Without lines it is nothing.
type table [][]string

func (t table) String() string {
	if len(t) < 2 {
		return ""
	}
	var out strings.Builder
	for i, line := range t {
		out.WriteString("| " + strings.Join(line, " | ") + " |\n")
		if i == 0 {
			out.WriteString(strings.Repeat("|---", len(line)) + "|\n")
		}
	}
	return out.String()
}
