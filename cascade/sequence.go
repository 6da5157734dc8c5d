package cascade

import (
	"math"
	"slices"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/npclv"
	"github.com/sketchd/sketchd/record"
	"github.com/sketchd/sketchd/sketch"
)

// In some streams the last few labels say more about the next record than all others do. That is of use only
// while labels come promptly, among the queries.

// rhythm is how labels and queries take turns.
type rhythm struct {
	// Of the recent labels, the share that followed a query, and the mean number of queries before each.
	Turns   float64 `json:"turns"`
	Gap     float64 `json:"gap"`
	Queries int64   `json:"queries"` // since the last label
}

func (r *rhythm) observe(records []*record.Record) {
	const rate = 0.01
	for _, next := range records {
		if next.Label == "" {
			r.Queries++
			continue
		}
		turn := float64(min(r.Queries, 1))
		if next.Delayed {
			turn = 0
		}
		r.Turns, r.Gap, r.Queries = r.Turns+rate*(turn-r.Turns), r.Gap+rate*(float64(r.Queries)-r.Gap), 0
	}
}

func (l *learner) isInterleaved() bool {
	return l.options.TestThenTrain || l.rhythm.Turns > 0.3 && float64(l.rhythm.Queries) < 20+10*l.rhythm.Gap
}

// Sequential reports whether answers now depend on the very last labels, so that records should be given one by one.
func (c *Classifier) Sequential() bool {
	m := c.Current()
	return m != nil && m.sequence != nil && c.learner.isInterleaved()
}

// repeats reports whether a label follows itself far more often than chance would have it.
func repeats(recent npclv.Recent) bool {
	counts, same, chance, n := map[string]float64{}, 0.0, 0.0, float64(len(recent))
	for i, r := range recent {
		if counts[r.Label]++; i > 0 && r.Label == recent[i-1].Label {
			same++
		}
	}
	for _, count := range counts {
		chance += count * count / n / n
	}
	return n >= 50 && same/n > chance+4*math.Sqrt(chance*(1-chance)/n)
}

// gatherRecency is gather with the evidence of the last labels.
func (w *worker) gatherRecency(m *Model, recent npclv.Recent, key []int16) {
	w.forgetEvidence()
	var labels []string
	for place, r := range w.ranking {
		if m.shift(r.class) > hiddenShift/2 {
			w.places, w.nearest, labels = append(w.places, place), append(w.nearest, nil), append(labels, m.head.Labels[r.class])
		}
	}
	for i, found := range recent.Recencies(labels, key) {
		// A class that the sketch finds impossible is no more than unlikely.
		r := w.ranking[w.places[i]]
		logit := max(r.logit-m.shift(r.class), -candidateGap)
		w.evidence = append(w.evidence, evidence{logit, found.Trend, found.Shares[0], found.Shares[1], found.Shares[2], found.Costs[0], found.Costs[1]})
	}
}

// fitSequence tests the last records against those before each, and returns the fusion if it beats the sketch.
// Their scores come from a head that has seen none of them, as each would give its neighbours away.
func (m *Model) fitSequence(state *fit) *fusion {
	const history = 16
	recent, before := state.recent, state.sums
	first := max(len(recent)-int(m.head.Total/2), len(recent)-len(recent.Since(state.cutSerial)), history)
	var inputs []features.Input
	for _, r := range recent[first:] {
		inputs = append(inputs, r.Input)
	}
	var rows features.Rows
	m.features.Apply(&rows, inputs)
	last := sketch.New(before.Size())
	for i, r := range recent[first:] {
		last.Add(r.Label, rows.Row(i))
	}
	before.Subtract(last)
	earlier := fitted{}
	if m.factor != nil {
		earlier.factor = before.Moments().Factor(m.features.BlockSizes())
	}
	// Classes that are new among the last records keep their means, so that the head lists them all.
	var w worker
	head := earlier.readOut(before.MeansOr(last))
	head.Score(&w.scores, rows)
	tested := &Model{fitted: m.fitted, head: head}
	var trials []trial
	for i, r := range recent[first:] {
		class, _ := slices.BinarySearch(head.Labels, r.Label)
		w.rank(w.scores.Row(i), m.sharpness, maxCandidates)
		w.gatherRecency(tested, recent[:first+i], r.Key)
		if t, ok := w.trial(&heldOut{class: class, weight: 1}); ok {
			trials = append(trials, t)
		}
	}
	if f, helps := fitFusion(trials); helps {
		return &f
	}
	return nil
}
