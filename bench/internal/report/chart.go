package report

import (
	"errors"
	"fmt"
	"image/color"
	"io/fs"
	"os"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/savepoint-runtime/savepoint/bench/internal/workload"
)

const barWidth vg.Length = 11

// series is one bar of each row, with its label.
type series struct {
	lengths plotter.Values
	labels  plotter.XYLabels
}

func (s *series) add(row *Row, figure workload.Figure) {
	rival, label := row.bestPeer(figure), ""
	lead, ok := row.lead(figure, rival)
	if ok {
		label = fmt.Sprintf("%.2f× %s", lead, rival.Contender)
	} else {
		lead = 0
	}
	s.labels.XYs = append(s.labels.XYs, plotter.XY{X: lead, Y: float64(len(s.lengths))})
	s.labels.Labels, s.lengths = append(s.labels.Labels, label), append(s.lengths, lead)
}

func (s *series) draw(p *plot.Plot, legend string, fill color.Color, offset vg.Length) error {
	bars, err := plotter.NewBarChart(s.lengths, barWidth)
	if err != nil {
		return err
	}
	labels, err := plotter.NewLabels(s.labels)
	if err != nil {
		return err
	}
	bars.Horizontal, bars.Color, bars.Offset, bars.LineStyle.Width = true, fill, offset, 0
	labels.Offset = vg.Point{X: 4, Y: offset - 3}
	p.Add(bars, labels)
	p.Legend.Add(legend, bars)
	return nil
}

// writeChart draws Savepoint's ratios. With none, it removes the chart of earlier results.
func (r *Results) writeChart(path string) error {
	var titles []string
	var main, whole series
	for _, row := range slices.Backward(r.Rows) {
		figure, wholeFigure := row.Workload.Headline()
		if _, ok := row.lead(figure, row.bestPeer(figure)); ok {
			titles = append(titles, control.ReplaceAllString(row.Workload.Title(), " "))
			main.add(row, figure)
			whole.add(row, wholeFigure)
		}
	}
	if len(titles) == 0 {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}

	plot.DefaultFont = font.Font{Typeface: "Liberation", Variant: "Sans"}
	plotter.DefaultFont = plot.DefaultFont
	p := plot.New()
	p.Title.Text, p.X.Label.Text = "Savepoint against the best peer of each workload", "Times as fast; the line is level with the peer"
	top := float64(len(titles)) + 0.5 // with room for the legend
	level, err := plotter.NewLine(plotter.XYs{{X: 1, Y: -0.6}, {X: 1, Y: top}})
	if err != nil {
		return err
	}
	level.Color, level.Dashes = color.Gray{Y: 170}, []vg.Length{3, 3}
	p.Add(level)
	if err := errors.Join(
		main.draw(p, "The timed span", color.RGBA{R: 31, G: 96, B: 168, A: 255}, barWidth/2),
		whole.draw(p, "With Close, Open or both", color.RGBA{R: 160, G: 196, B: 232, A: 255}, -barWidth/2),
	); err != nil {
		return err
	}
	p.NominalY(titles...)
	p.X.Min, p.X.Max, p.Legend.Top = 0, 1.25*p.X.Max, true
	return p.Save(11*vg.Inch, vg.Length(len(titles))*3*barWidth+110, path)
}
