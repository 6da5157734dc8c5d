package cascade

import (
	"math"
	"slices"
	"sync"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/record"
)

// Explanation is an answer, and the references that lie nearest the record in its two likeliest classes.
type Explanation struct {
	Prediction
	Fields  []features.Shown
	Nearest []Nearby
}

// Nearby is a reference, as far as it can be shown.
type Nearby struct {
	Label    string
	Distance float64
	Fields   []features.Shown
}

// Explain answers one record for a person to look at. The record counts for no statistics.
func (m *Model) Explain(r *record.Record) (e Explanation) {
	const classes, each = 2, 2
	if m == nil {
		return Explanation{Prediction: m.Predict(nil, []*record.Record{r})[0]}
	}
	var w worker
	w.encode(m.features, []*record.Record{r}, nil)
	m.head.Score(&w.scores, w.features)
	if w.answer(m, &e.Prediction, 0); e.Err != nil {
		return e
	}
	in := &w.inputs[0]
	if e.Fields = m.features.Show(in, r); m.metric == nil {
		return e
	}
	w.query.Start(m.metric, m.index, in, m.features.Key(nil, in, w.features.Row(0)), nil)
	for _, best := range w.ranking[:min(classes, len(w.ranking))] {
		found := w.query.Match(m.head.Labels[best.class], math.Inf(1)).Neighbours
		for _, n := range found[:min(each, len(found))] {
			e.Nearest = append(e.Nearest, Nearby{m.names[best.class], n.Distance, m.features.Show(&n.Input, r)})
		}
	}
	return e
}

// Escalating returns a model that sends every record to the second stage, or nil if there is no second stage.
// Its records count for no statistics.
func (m *Model) Escalating() *Model {
	if m == nil || m.metric == nil {
		return nil
	}
	model, f := *m, *m.fitted
	model.fitted, f.threshold, f.abstention, f.unknown, f.watch = &f, always, 0, nil, new(queryWatch)
	return &model
}

// Trial is a reference's label, and the answer that it gets when it is left out of both stages.
type Trial struct {
	Truth string
	Prediction
}

// HeldOut returns up to a thousand trials from the model's last fit, under the labels' own names. The model may be nil.
func (m *Model) HeldOut() []Trial {
	if m == nil {
		return nil
	}
	return m.heldOut()
}

// tryOnDemand takes the model by value, since the original gets its aliases later.
func tryOnDemand(m Model, examples []heldOut) func() []Trial {
	examples = slices.Clone(examples[:min(len(examples), 1000)])
	return sync.OnceValue(func() (trials []Trial) {
		var w worker
		for i := range examples {
			first, escalated := w.decideHeldOut(&m, &examples[i])
			p := Prediction{Status: OK, Stage: StageSketch, Label: m.head.Labels[w.ranking[0].class], Confidence: w.ranking[0].p}
			if p.SketchLabel = m.head.Labels[first.class]; escalated {
				p.Stage = StageNPCLV
			}
			trials = append(trials, Trial{examples[i].Label, p})
		}
		return trials
	})
}
