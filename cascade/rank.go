package cascade

import (
	"cmp"
	"math"
	"slices"
)

// rank finds the best classes and their probabilities under softmax(sharpness·scores): at least so many, and
// any further candidates.
func (w *worker) rank(scores []float32, sharpness float32, least int) {
	highest := scores[0]
	for _, score := range scores {
		if score > highest {
			highest = score
		}
	}
	var classes [maxCandidates]int
	var gaps [maxCandidates]float32
	var total float32
	n, bound := 0, float32(math.Inf(1)) // a class with a smaller gap gets a place
	for class, score := range scores {
		gap := sharpness * (highest - score)
		if total += expNegative(gap); gap >= bound {
			continue
		}
		n = min(n+1, maxCandidates)
		at := n - 1
		for ; at > 0 && gaps[at-1] > gap; at-- {
			classes[at], gaps[at] = classes[at-1], gaps[at-1]
		}
		classes[at], gaps[at] = class, gap
		for n > least && gaps[n-1] > candidateGap {
			n--
		}
		if n == maxCandidates {
			bound = gaps[n-1]
		} else if n >= least {
			bound = max(gaps[n-1], candidateGap)
		}
	}
	w.ranking = w.ranking[:0]
	for i, gap := range gaps[:n] {
		w.ranking = append(w.ranking, ranked{classes[i], float64(-gap), float64(expNegative(gap)) / float64(total)})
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
