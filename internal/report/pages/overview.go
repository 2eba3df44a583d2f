package pages

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/storage"
)

const (
	sampleEvery = 2 * time.Second
	samplesKept = 450 // a quarter of an hour
)

type sample struct {
	at time.Time
	savepoint.Stats
}

func (s sample) failures() (total uint64) {
	for _, failed := range s.Failures {
		total += failed
	}
	return total
}

// sampler keeps a runtime's latest figures, for the charts.
type sampler struct {
	runtime *savepoint.Runtime

	mu      sync.Mutex
	samples []sample
}

func (s *sampler) run(ctx context.Context) {
	ticker := time.NewTicker(sampleEvery)
	defer ticker.Stop()
	for {
		taken := sample{time.Now(), s.runtime.Stats()}
		s.mu.Lock()
		s.samples = append(s.samples[max(len(s.samples)-samplesKept, 0):], taken)
		s.mu.Unlock()
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func (s *sampler) all() []sample {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.samples)
}

// chart is a figure over time, in a box of chartWidth by chartHeight.
type chart struct {
	Title, Unit       string
	Latest, Peak, Top string
	// Line is the points of an SVG polyline, and Area those of the polygon under it.
	Line, Area string
	Span       time.Duration
}

const chartWidth, chartHeight = 600, 100

// chartOf plots what figure makes of each sample and the one before. There are at least three.
func chartOf(title, unit string, samples []sample, figure func(before, now sample) float64) chart {
	values := make([]float64, len(samples)-1)
	for i := range values {
		values[i] = figure(samples[i], samples[i+1])
	}
	peak := slices.Max(values)
	top := roundUp(peak)
	var line strings.Builder
	for i, value := range values {
		fmt.Fprintf(&line, "%.1f,%.1f ", float64(i*chartWidth)/float64(len(values)-1), chartHeight*(1-value/top))
	}
	return chart{
		Title: title, Unit: unit, Latest: amount(values[len(values)-1]), Peak: amount(peak), Top: amount(top),
		Line: line.String(), Area: fmt.Sprintf("%s%d,%d 0,%d", &line, chartWidth, chartHeight, chartHeight),
		Span: samples[len(samples)-1].at.Sub(samples[1].at),
	}
}

// roundUp returns the top of a chart: 1, 2 or 5 times a power of ten, and above the peak.
func roundUp(peak float64) float64 {
	for top := 1.0; ; top *= 10 {
		for _, step := range []float64{1, 2, 5} {
			if top*step > peak {
				return top * step
			}
		}
	}
}

func amount(value float64) string {
	if value < 100 && value != math.Round(value) {
		return fmt.Sprintf("%.1f", value)
	}
	return number(int(math.Round(value)))
}

func chartsOf(samples []sample) []chart {
	if len(samples) < 3 {
		return nil
	}
	seconds := func(before, now sample) float64 { return max(now.at.Sub(before.at).Seconds(), 1) }
	return []chart{
		chartOf("Records saved", "a second", samples, func(before, now sample) float64 {
			return float64(now.Records-before.Records) / seconds(before, now)
		}),
		chartOf("Time to durable", "ms", samples, func(before, now sample) float64 {
			return 1000 * (now.LatencyTotal - before.LatencyTotal).Seconds() / float64(max(now.Commits-before.Commits, 1))
		}),
		chartOf("Oldest unsaved change", "s", samples, func(_, now sample) float64 { return now.OldestUnsaved.Seconds() }),
		chartOf("Failed saves", "a second", samples, func(before, now sample) float64 {
			return float64(now.failures()-before.failures()) / seconds(before, now)
		}),
	}
}

type overviewPage struct {
	// Trouble is why saving, or without a runtime reading, does not work.
	Trouble error
	// Figures are names and amounts.
	Figures [][2]string
	Charts  []chart
	Shared  bool
	Servers []storage.Server
	Recent  []entry
	// ServersErr and LogErr leave the rest of the page, which matters most when the store is down.
	ServersErr, LogErr error
}

func (v *visit) overview() error {
	const recentEntries, patience = 5, 3 * time.Second
	ctx, cancel := context.WithTimeout(v.ctx, patience)
	defer cancel()
	page := overviewPage{Shared: v.Shelf.Vault.IsShared()}
	page.Servers, page.ServersErr = v.Shelf.Vault.Servers(ctx)
	logged, err := v.Shelf.WholeLog(ctx, "", recentEntries)
	page.Recent, page.LogErr, page.Trouble = entriesOf(logged), err, err
	if v.game != nil {
		now := sample{Stats: v.game.runtime.Stats()}
		page.Trouble, page.Charts = v.game.runtime.Health(), chartsOf(v.game.samples.all())
		page.Figures = [][2]string{
			{"Players here", number(now.Profiles)}, {"Worlds here", number(now.Worlds)}, {"Commits", number(int(now.Commits))},
			{"Written", size(int64(now.Bytes))}, {"Failed saves", number(int(now.failures()))},
		}
	}
	if free, _ := v.Shelf.Vault.FreeBytes(ctx); free != nil {
		page.Figures = append(page.Figures, [2]string{"Free space", size(int64(*free))})
	}
	return v.show("overview", "Overview", page)
}
