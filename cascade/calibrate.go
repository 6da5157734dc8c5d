package cascade

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sketchd/sketchd/internal/kernel"
	"github.com/sketchd/sketchd/internal/parallel"
	"github.com/sketchd/sketchd/sketch"
)

// calibrate trusts the examples for the share of the labels that their classes have. For the rest, which other
// sites learned, it goes by the sums and what those sites measured.
func (m *Model) calibrate(examples []heldOut) float32 {
	covered, seen := 0.0, map[int]bool{}
	for _, e := range examples {
		if !seen[e.class] {
			covered, seen[e.class] = covered+m.head.Prior(e.class), true
		}
	}
	covered *= min(float64(len(examples))/min(float64(m.head.Total), 200), 1)
	measured := float64(fitSharpness(examples))
	m.calibration = sketch.NewCalibration(m.head, measured, len(examples))
	return float32(math.Pow(measured, covered) * math.Pow(m.correction*m.head.Sharpness(), 1-covered))
}

// fitSharpness returns the β for which the top probability of softmax(β·scores) best predicts whether the top
// class is right, by the Brier score, which a few wrong labels cannot sway.
func fitSharpness(examples []heldOut) float32 {
	if len(examples) == 0 || len(examples[0].scores) < 2 {
		return 1
	}
	var w worker
	right, leads := make([]float64, len(examples)), make([]float64, len(examples))
	for i, e := range examples {
		w.rank(e.scores, 1, 2)
		if leads[i] = -w.ranking[1].logit; w.ranking[0].class == e.class {
			right[i] = 1
		}
	}
	slices.Sort(leads)
	lead := cmp.Or(leads[len(leads)/2], leads[len(leads)-1], 1)
	loss := func(logLead float64) float64 {
		beta := math.Exp(logLead) / lead
		// Half a right and half a wrong answer at the usual lead keep a few easy records from giving certainty.
		usual := 1 / (1 + math.Exp(-beta*lead))
		sum := (usual*usual + (1-usual)*(1-usual)) / 2
		var searcher kernel.Searcher
		for i, e := range examples {
			miss := 1/searcher.Softmax(e.scores, float32(beta)) - right[i]
			sum += e.weight * miss * miss
		}
		return sum
	}
	best, step := 1.5, 1.0
	for range 5 {
		var losses [7]float64
		at := func(i int) float64 { return best + float64(i-len(losses)/2)*step }
		parallel.Each(len(losses), func(i int) { losses[i] = loss(at(i)) })
		best = at(floats.MinIdx(losses[:]))
		step /= 4
	}
	return float32(math.Exp(best) / lead)
}

// fitThreshold returns the confidence below which nearly all of the first stage's errors lie. It is lowered if
// more than a set share of records would be escalated, which budgets the second stage in work, not in time.
func fitThreshold(examples []heldOut, sharpness float32) float64 {
	const errorShare, mostEscalated, lowest = 0.95, 0.4, 0.7
	var w worker
	var all, wrong []float64
	for _, e := range examples {
		w.rank(e.scores, sharpness, 1)
		if all = append(all, w.ranking[0].p); w.ranking[0].class != e.class {
			wrong = append(wrong, w.ranking[0].p)
		}
	}
	quantile := func(values []float64, share float64) float64 {
		if slices.Sort(values); len(values) == 0 {
			return lowest
		}
		return values[int(share*float64(len(values)))]
	}
	return max(min(quantile(wrong, errorShare), quantile(all, mostEscalated)), lowest)
}
