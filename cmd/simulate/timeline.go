package main

import (
	"cmp"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

var marks = map[sim.EntryKind]string{sim.ResultEntry: "  ended: ", sim.EventEntry: "  · ", sim.NoticeEntry: "  notice: "}

// print writes a timeline for each player and world, the game and the machine.
// Times and line numbers show how they interleave.
func (o outcome) print(out io.Writer) error {
	var order []string
	lanes := map[string][]sim.Entry{}
	for _, e := range o.Timeline {
		if lanes[e.Who] == nil {
			order = append(order, e.Who)
		}
		lanes[e.Who] = append(lanes[e.Who], e)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	for _, who := range order {
		fmt.Fprintln(table, cmp.Or(who, "(machine)"))
		for _, e := range lanes[who] {
			line, text := "", marks[e.Kind]+e.Text
			if e.Line > 0 {
				line = fmt.Sprint("line ", e.Line)
			}
			if e.Error != "" {
				text += " → " + e.Error
			}
			fmt.Fprintf(table, "%v\t%s\t  %s\n", e.At, line, sim.Printable(text))
		}
		fmt.Fprintln(table)
	}
	fmt.Fprintln(table, map[bool]string{true: "ok  ", false: "FAIL"}[o.Passed], sim.Printable(o.Scenario))
	return table.Flush()
}
