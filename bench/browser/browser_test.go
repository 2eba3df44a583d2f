//go:build !wasm

package browser

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/savepoint-runtime/savepoint/internal/harness/chromium"
)

var contenders = []string{"savepoint", "localStorage"}

// measure returns, in milliseconds, how long each save held the page up and how long it took.
// own has the first of these for the saves into which no collection fell.
func measure(t testing.TB, browser *chromium.Browser, program []byte, contender string, saves int) (held, own, took []float64) {
	printed, err := browser.Run(chromium.Serve(t, program), contender, strconv.Itoa(saves))
	if err != nil {
		t.Fatalf("%v\n%s", err, printed)
	}
	for line := range strings.Lines(printed) {
		figures, isSave := strings.CutPrefix(line, "save ")
		if !isSave {
			continue // the runtime's log
		}
		var h, d float64
		var collected bool
		if _, err := fmt.Sscan(figures, &h, &d, &collected); err != nil {
			t.Fatalf("the page printed %q", line)
		}
		held, took = append(held, h), append(took, d)
		if !collected {
			own = append(own, h)
		}
	}
	return held, own, took
}

func BenchmarkSaveOfOneMiB(b *testing.B) {
	program, browser := chromium.Compile(b, "./page", "build"), chromium.Start(b)
	for _, contender := range contenders {
		b.Run(contender, func(b *testing.B) {
			held, own, took := measure(b, browser, program, contender, b.N)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(held[0], "held-first-ms")
			slices.Sort(held)
			slices.Sort(took)
			b.ReportMetric(held[0], "held-least-ms")
			b.ReportMetric(held[b.N/2], "held-median-ms")
			b.ReportMetric(held[b.N*9/10], "held-p90-ms")
			b.ReportMetric(held[b.N-1], "held-most-ms")
			b.ReportMetric(float64(b.N-len(own)), "saves-with-collection")
			if len(own) > 0 {
				b.ReportMetric(slices.Max(own), "held-most-without-collection-ms")
			}
			if contender == "savepoint" { // localStorage never says when, or whether, it has reached the disk
				b.ReportMetric(took[b.N/2], "durable-median-ms")
			}
		})
	}
}

func TestEachContenderSavesAndLoads(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a browser")
	}
	program, browser := chromium.Compile(t, "./page", "build"), chromium.Start(t)
	for _, contender := range contenders {
		if held, _, _ := measure(t, browser, program, contender, 2); len(held) != 2 || slices.Min(held) <= 0 {
			t.Errorf("%s held the page up for %v ms", contender, held)
		}
	}
}
