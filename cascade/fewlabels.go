package cascade

import (
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/parallel"
	"github.com/sketchd/sketchd/internal/spread"
	"github.com/sketchd/sketchd/npclv"
	"github.com/sketchd/sketchd/record"
	"github.com/sketchd/sketchd/sketch"
)

// Unlabeled records guide the head while the classes have fewer labels than this on average.
const plentyOfLabels = 100

func (l *learner) hasFewLabels() bool {
	return l.options.UseUnlabeled && l.options.Readout == Discriminant && l.labels() < int64(plentyOfLabels*max(l.sketch.NumClasses(), 2))
}

// guides returns the number of unlabeled records that a fit would use, which is 0 if they would add too little.
func (l *learner) guides() int {
	const fewest, mostClasses = 500, 256
	n, classes := l.unlabeled.Len(), l.sketch.NumClasses()
	if !l.hasFewLabels() || classes < 2 || classes > mostClasses || n < fewest || 2*int64(n) < l.sketch.Count() {
		return 0
	}
	return n
}

// sample keeps some of the unlabeled records. It chooses by their bytes, so the rest are never decoded.
func (l *learner) sample(records []*record.Record) {
	if !l.hasFewLabels() && !l.options.trainsLatent() {
		return
	}
	var chosen []*record.Record
	for _, r := range records {
		if r.Label == "" && r.Err == nil && l.unlabeled.Wants(xxhash.Sum64(r.Value)) {
			chosen = append(chosen, r)
		}
	}
	inputs, errs := make([]features.Input, len(chosen)), make([]error, len(chosen))
	parallel.Chunks(len(chosen), chunkRows, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			_, errs[i] = l.features.Encode(&inputs[i], chosen[i])
		}
	})
	for i, r := range chosen {
		if errs[i] == nil {
			l.unlabeled.AddUnlabeled(xxhash.Sum64(r.Value), &inputs[i])
		}
	}
}

// guide is a classifier of guessed labels, and how it is mixed into the head. Guesses never enter the sketch.
type guide struct {
	*sketch.Linear
	labels      []string
	own, weight float64 // of the sketch's scores, and of the guide's
}

// fitGuide spreads the labels of the references, and mixes the result into the examples' scores.
func (m *Model) fitGuide(state *fit, examples []heldOut) *guide {
	problem, rows := spread.Problem{Size: m.features.Spec().Size(), Classes: len(m.head.Labels), Abandoned: state.abandoned.Load}, map[*npclv.Reference]int{}
	// An image that is moved by a pixel keeps its class.
	shifts := [][2]int{{0, 0}, {1, 0}, {-1, 0}, {0, 1}, {0, -1}}
	if len(m.features.Shapes()) == 0 || len(shifts)*len(state.references) > len(state.unlabeled) {
		shifts = shifts[:1]
	}
	var inputs []features.Input
	for i, e := range state.references {
		class, _ := slices.BinarySearch(m.head.Labels, e.Label)
		problem.Labels, rows[e.Reference] = append(problem.Labels, class), i
		for _, shift := range shifts {
			inputs = append(inputs, m.features.Shifted(e.Input, shift[0], shift[1]))
		}
	}
	for _, e := range state.unlabeled {
		inputs = append(inputs, e.Input)
	}
	if len(slices.Compact(slices.Sorted(slices.Values(problem.Labels)))) < problem.Classes {
		return nil // a class has no references here
	}
	problem.Records, problem.Views = len(inputs), len(shifts)
	problem.Source = func(dst *features.Rows, lo, hi int) { m.features.Apply(dst, inputs[lo:hi]) }
	linear, scores := problem.Solve()
	if linear == nil {
		return nil
	}
	guided := slices.Clone(examples)
	for i := range guided {
		guided[i].scores = scores.Row(rows[guided[i].Reference])
	}
	own, other := float64(m.sharpness), float64(fitSharpness(guided))
	perClass := float64(m.head.Total) / float64(problem.Classes)
	share := guideShare(examples, guided, own, other) * min(2*(1-perClass/plentyOfLabels), 1)
	g := &guide{linear, m.head.Labels, (1 - share) * own, share * other}
	for i, e := range examples {
		g.mix(e.scores, e.scores, guided[i].scores)
	}
	return g
}

func (g *guide) mix(dst, own, guided []float32) {
	for k := range dst {
		dst[k] = float32(g.own)*own[k] + float32(g.weight)*guided[k]
	}
}

// guideShare returns the guide's share of the mix: the mean of all shares, each weighted by how well it predicts the
// held-out labels, under a prior that favours the guide. So it fades as the labels alone get better, and where the graph misleads.
func guideShare(examples, guided []heldOut, own, other float64) float64 {
	const steps = 10
	var losses [steps + 1]float64
	var w worker
	for step := range losses {
		share, mixed := float64(step)/steps, make([]float32, len(examples[0].scores))
		g := guide{own: (1 - share) * own, weight: share * other}
		for i, e := range examples {
			g.mix(mixed, e.scores, guided[i].scores)
			w.rank(mixed, 1, maxCandidates)
			p := 0.0
			if place := slices.IndexFunc(w.ranking, func(r ranked) bool { return r.class == e.class }); place >= 0 {
				p = w.ranking[place].p
			}
			losses[step] -= e.weight * math.Log(p+0.02) // one wrong label costs only so much
		}
	}
	var sum, total float64
	for step, loss := range losses {
		weight := math.Exp(slices.Min(losses[:])-loss) * math.Pow(float64(step+1), 4)
		sum, total = sum+weight*float64(step)/steps, total+weight
	}
	return sum / total
}
