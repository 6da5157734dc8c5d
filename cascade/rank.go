package cascade

import (
	"cmp"
	"math"
	"slices"
)

// rank finds the best classes and their probabilities under softmax(sharpness·scores).
func (w *worker) rank(scores []float32, sharpness float32) {
	w.rankBest(scores, sharpness, maxCandidates)
}

func (w *worker) rankBest(scores []float32, sharpness float32, n int) {
	var classes [maxCandidates]int
	var best [maxCandidates]float32
	n = min(n, len(scores))
	for class, score := range scores {
		at := min(class, n-1)
		if class >= n && score <= best[at] {
			continue
		}
		for ; at > 0 && best[at-1] < score; at-- {
			classes[at], best[at] = classes[at-1], best[at-1]
		}
		classes[at], best[at] = class, score
	}
	var total float32
	for _, score := range scores {
		total += expNegative(sharpness * (best[0] - score))
	}
	w.ranking = w.ranking[:0]
	for i, class := range classes[:n] {
		gap := sharpness * (best[0] - best[i])
		w.ranking = append(w.ranking, ranked{class, float64(-gap), float64(expNegative(gap)) / float64(total)})
	}
}

func (w *worker) sortRanking() {
	slices.SortStableFunc(w.ranking, func(a, b ranked) int { return cmp.Compare(b.p, a.p) })
}

// expNegative returns e^(−x) within 0.02% for x from 0 to negligible, and 0 a little beyond.
func expNegative(x float32) float32 {
	// The bits of a float's size compare as the size does, and integers need no branch.
	scaled := math.Float32frombits(min(math.Float32bits(x)&math.MaxInt32, math.Float32bits(negligible+1))) * expSteps
	i := int(scaled)
	return expTable[i] + (scaled-float32(i))*(expTable[i+1]-expTable[i])
}

const expSteps = 32

var expTable = func() (table [(negligible+1)*expSteps + 2]float32) {
	for i := range negligible*expSteps + 1 {
		table[i] = float32(math.Exp(-float64(i) / expSteps))
	}
	return table
}()
