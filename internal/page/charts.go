package page

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/sketchd/sketchd/internal/evaluate"
)

// matrix is a confusion matrix, of the classes with the most mistakes if there are many.
type matrix struct {
	Labels  []string
	Rows    [][]cell
	Omitted int
}

type cell struct {
	Count int64
	Right bool
	Shade int // from 0 to 5, by its share of the row
}

func newMatrix(r evaluate.Result) (m matrix) {
	const most = 26
	mistakes, counts := map[string]int64{}, map[[2]string]int64{}
	for _, c := range r.Confusions {
		mistakes[c.Label] += c.Records
		mistakes[c.Answer] += c.Records
		counts[[2]string{c.Label, c.Answer}] = c.Records
	}
	labels := slices.Sorted(maps.Keys(r.PerClass))
	slices.SortStableFunc(labels, func(a, b string) int { return cmp.Compare(mistakes[b], mistakes[a]) })
	m.Labels, m.Omitted = slices.Sorted(slices.Values(labels[:min(most, len(labels))])), max(len(labels)-most, 0)
	for _, label := range m.Labels {
		class, row := r.PerClass[label], []cell(nil)
		counts[[2]string{label, label}] = int64(math.Round(class.Recall * float64(class.Records)))
		for _, answer := range m.Labels {
			count := counts[[2]string{label, answer}]
			row = append(row, cell{count, label == answer, int(math.Ceil(5 * math.Sqrt(float64(count)/float64(max(class.Records, 1)))))})
		}
		m.Rows = append(m.Rows, row)
	}
	return m
}

// sparkline returns the points of a line in a box of 100 by 20.
func sparkline(values []int64) string {
	var points strings.Builder
	for i, v := range values {
		fmt.Fprintf(&points, "%.1f,%.1f ", 100*float64(i)/float64(max(len(values)-1, 1)), 19-18*float64(v)/float64(max(slices.Max(values), 1)))
	}
	return points.String()
}

// plot is accuracy over a share from 0 to 1, in a box of plotWidth by plotHeight.
type plot struct {
	Across      string
	Line, Guide string
	Dots        []mark
	XTicks      []mark
	YTicks      []mark

	low, high float64
}

type mark struct {
	X, Y float64
	Text string
}

const plotWidth, plotHeight = 400, 240

func (p *plot) place(at, accuracy float64, text string) mark {
	return mark{math.Round(at * plotWidth), math.Round(10*plotHeight*(p.high-accuracy)/(p.high-p.low)) / 10, text}
}

func (p *plot) polyline(points ...evaluate.Point) (line string) {
	for _, point := range points {
		m := p.place(point.At, point.Accuracy, "")
		line += fmt.Sprint(m.X, ",", m.Y, " ")
	}
	return line
}

func newPlot(across string, low, high float64, points []evaluate.Point) *plot {
	const ticks = 4
	p := &plot{Across: across, low: low, high: high}
	for i := range ticks + 1 {
		share := float64(i) / ticks
		accuracy := low + share*(high-low)
		p.XTicks = append(p.XTicks, p.place(share, low, fmt.Sprintf("%.0f%%", 100*share)))
		p.YTicks = append(p.YTicks, p.place(0, accuracy, fmt.Sprintf("%.4g%%", 100*accuracy)))
	}
	p.Line = p.polyline(points...)
	return p
}

func reliabilityPlot(points []evaluate.Point) *plot {
	p := newPlot("confidence", 0, 1, points)
	p.Guide = p.polyline(evaluate.Point{}, evaluate.Point{At: 1, Accuracy: 1})
	for _, point := range points {
		p.Dots = append(p.Dots, p.place(point.At, point.Accuracy, fmt.Sprint(point.Records, " answers")))
	}
	return p
}

// escalationPlot marks the share that was escalated.
func escalationPlot(points []evaluate.Point, escalated float64) *plot {
	byAccuracy := func(a, b evaluate.Point) int { return cmp.Compare(a.Accuracy, b.Accuracy) }
	low := min(math.Floor(100*slices.MinFunc(points, byAccuracy).Accuracy), 99) / 100
	high := max(math.Ceil(100*slices.MaxFunc(points, byAccuracy).Accuracy)/100, low+0.01)
	p := newPlot("share escalated, least certain first", low, high, points)
	p.Guide = p.polyline(evaluate.Point{At: escalated, Accuracy: low}, evaluate.Point{At: escalated, Accuracy: high})
	return p
}
