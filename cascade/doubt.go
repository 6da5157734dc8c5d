package cascade

import (
	"cmp"
	"math"
	"slices"

	"github.com/sketchd/sketchd/internal/kernel"
)

// reliability bends the first stage's confidence, where one temperature does not fit all of its range.
// It is a fusion of the two outcomes, right and wrong.
type reliability struct{ *fusion }

func outcomes(confidence float64) [2]evidence {
	logit := kernel.Log(max(confidence, 1e-4) / max(1-confidence, 1e-4))
	return [2]evidence{{logit, 1, logit * math.Abs(logit)}, {}}
}

func (m *Model) fitReliability(examples []heldOut) (r reliability) {
	var w worker
	var trials []trial
	for _, e := range examples {
		if w.rank(e.scores, m.sharpness, 1); !w.escalates(m) {
			both := outcomes(w.ranking[0].p)
			trials = append(trials, trial{both[:], min(max(e.class-w.ranking[0].class, w.ranking[0].class-e.class), 1), e.weight})
		}
	}
	const leastGain = 3 // nats
	if f, gain, _ := crossValidate(trials); gain > leastGain {
		r.fusion = &f
	}
	return r
}

// bend corrects the best class's probability, and scales the others so that it stays the best.
func (r reliability) bend(w *worker) {
	if r.fusion == nil || len(w.ranking) < 2 {
		return
	}
	best, listed := w.ranking[0].p, 0.0
	for _, other := range w.ranking[1:] {
		listed += other.p
	}
	rest := max(1-best, listed, 1e-9) // near certainty, rounding takes 1 − best to 0
	both := outcomes(best)
	w.shares = r.probabilities(w.shares[:0], both[:])
	runnerUp := w.ranking[1].p / rest
	w.ranking[0].p = max(w.shares[0], runnerUp/(1+runnerUp))
	for i := range w.ranking[1:] {
		w.ranking[1+i].p *= (1 - w.ranking[0].p) / rest
	}
}

// fitAbstention returns the least confidence at which the held-out answers keep to the error rate.
func (m *Model) fitAbstention(examples []heldOut) float64 {
	type outcome struct{ confidence, wrong, weight float64 }
	var w worker
	var all []outcome
	for i := range examples {
		e := &examples[i]
		w.decideHeldOut(m, e)
		o := outcome{w.ranking[0].p, 0, e.weight}
		if w.ranking[0].class != e.class {
			o.wrong = e.weight
		}
		all = append(all, o)
	}
	slices.SortFunc(all, func(a, b outcome) int { return cmp.Compare(b.confidence, a.confidence) })
	// By calibration alone, answers this sure keep to it.
	least, wrong, answered := 1-m.options.AbstainError, 1.0, 1.0
	for _, o := range all {
		if wrong, answered = wrong+o.wrong, answered+o.weight; wrong <= m.options.AbstainError*answered {
			least = o.confidence
		}
	}
	if wrong <= m.options.AbstainError*answered {
		return 0
	}
	return least
}
