package cascade

import (
	"math"
	"slices"

	"github.com/sketchd/sketchd/npclv"
)

// A class this many nats behind the best is no candidate, unless it is the runner-up. Nor is one that is behind by
// fusedGap once the fusion has weighed that lead, since the references hardly ever make up so much.
const candidateGap, fusedGap = 5, 2

// A class is not compressed with if its nearest key lies this many times as far as a better class's, in squared distance.
const farFactor = 1.3

// escalates reports whether the ranking is uncertain. If the best class has no references here, those of the others
// could only draw the answer to themselves.
func (w *worker) escalates(m *Model) bool {
	contested := m.threshold == always || len(w.ranking) > 1 && w.ranking[1].logit >= -m.reach
	return contested && w.ranking[0].p < m.threshold && (m.options.Combine == Replace || m.index.Has(m.head.Labels[w.ranking[0].class]))
}

func (w *worker) forgetEvidence() {
	w.places, w.evidence, w.nearest, w.far = w.places[:0], w.evidence[:0], w.nearest[:0], w.far[:0]
}

// gather collects the evidence for the candidates that have references.
func (w *worker) gather(m *Model) {
	w.forgetEvidence()
	nearest := math.Inf(1)
	for place, r := range w.ranking {
		if place > 1 && r.logit < -m.reach || m.shift(r.class) < hiddenShift/2 {
			break
		}
		within := math.Inf(1)
		if place > 1 {
			within = farFactor * (nearest + keyFloor)
		}
		if match := w.query.Match(m.head.Labels[r.class], within); len(match.Neighbours) > 0 {
			nearest = min(nearest, match.NearestKey)
			w.places, w.evidence = append(w.places, place), append(w.evidence, evidenceOf(r.logit-m.shift(r.class), m.head.Prior(r.class), match, m.metric.K))
			w.nearest = append(w.nearest, match.Neighbours[:min(m.metric.K, len(match.Neighbours))])
		} else if match.Far {
			w.far = append(w.far, place)
		}
	}
}

// fuse shares out anew the probability of the candidates that were gathered, and returns the winner's nearest.
func (w *worker) fuse(m *Model, weights *fusion) []npclv.Neighbour {
	if len(w.places) < 2 {
		return nil
	}
	w.shares = weights.probabilities(w.shares[:0], w.evidence)
	total, shifted := 0.0, 0.0
	for _, place := range w.far {
		total += (1 - m.farShare) * w.ranking[place].p
		w.ranking[place].p *= m.farShare
	}
	for i, place := range w.places {
		if m.shifts != nil {
			w.shares[i] *= math.Exp(m.shift(w.ranking[place].class))
		}
		total, shifted = total+w.ranking[place].p, shifted+w.shares[i]
	}
	for i, place := range w.places {
		w.ranking[place].p = total * w.shares[i] / shifted
	}
	return w.nearest[slices.Index(w.shares, slices.Max(w.shares))]
}

// vote replaces the ranking with the classes of the k nearest references, each with its share of them.
// Of classes with equal shares, that with the nearest reference comes first.
func (w *worker) vote(m *Model) []npclv.Neighbour {
	var neighbours []npclv.Neighbour
	for class, label := range m.head.Labels {
		if m.shift(class) < hiddenShift/2 {
			continue
		}
		if m.metric.Shortlist == 0 || slices.ContainsFunc(w.ranking, func(r ranked) bool { return r.class == class }) {
			neighbours = append(neighbours, w.query.Match(label, math.Inf(1)).Neighbours...)
		}
	}
	if len(neighbours) == 0 {
		return nil
	}
	npclv.SortNeighbours(neighbours)
	neighbours, w.ranking = neighbours[:min(m.metric.K, len(neighbours))], w.ranking[:0]
	for _, n := range neighbours {
		class, _ := slices.BinarySearch(m.head.Labels, n.Label)
		place := slices.IndexFunc(w.ranking, func(r ranked) bool { return r.class == class })
		if place < 0 {
			place, w.ranking = len(w.ranking), append(w.ranking, ranked{class: class})
		}
		w.ranking[place].p += 1 / float64(len(neighbours))
	}
	return neighbours
}
