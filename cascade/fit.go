package cascade

import (
	"slices"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/parallel"
	"github.com/sketchd/sketchd/npclv"
	"github.com/sketchd/sketchd/npclv/latent"
	"github.com/sketchd/sketchd/sketch"
)

// So many references are classified as if they had not been learned, to calibrate both stages.
const heldOutRecords = 3072

// fitted is the part of a model that only a fit changes.
type fitted struct {
	options   *Options
	features  *features.Map
	unknown   *fieldCounter
	labels    int64
	fitMerges int
	guides    int // unlabeled records

	latent      *latent.Model
	factor      *sketch.Factor // nil for the mean rule
	guide       *guide
	correction  float64 // from other sites
	calibration sketch.Calibration
	sharpness   float32 // turns scores into logits
	threshold   float64 // records less certain than this are escalated
	metric      *npclv.Metric
	fusion      fusion
}

func (f *fitted) readOut(means *sketch.Means) *sketch.Head {
	if f.factor == nil {
		return sketch.MeanRule(means)
	}
	head := sketch.Discriminant(means, f.factor)
	if f.guide != nil {
		return head.Mix(f.guide.own, f.guide.Linear, f.guide.weight)
	}
	return head
}

// heldOut is a reference with the scores that it gets when it is left out of the sketch.
type heldOut struct {
	npclv.Example
	class  int
	scores []float32
	weight float64
}

func (f *fitted) fit(state *fit) *Model {
	if f.options.Readout == Discriminant {
		f.factor = state.moments.Factor(f.features.BlockSizes())
	}
	m := &Model{f, f.readOut(state.moments.Means), state.index, f.fitMerges}
	sample := state.references[:min(len(state.references), heldOutRecords)]
	examples := m.holdOut(sample)
	if f.sharpness = m.calibrate(examples); f.guides > 0 && len(examples) > 0 {
		if f.guide = m.fitGuide(state, examples); f.guide != nil {
			m.head, f.sharpness = f.readOut(m.head.Means), fitSharpness(examples)
		}
	}
	if f.options.Escalation == Off {
		return m
	}
	f.metric = npclv.NewMetric(f.options.NPCLV, f.features, state.index, sample, f.latent)
	if f.threshold = 2; f.options.Escalation == Auto {
		f.threshold = fitThreshold(examples, f.sharpness)
	}
	if f.options.Combine == Fuse {
		var helps bool
		if f.fusion, helps = fitFusion(m.trials(examples)); !helps && f.options.Escalation == Auto {
			f.threshold = 0
		}
	}
	return m
}

// holdOut scores the sample, but for the only record of a class, which cannot be left out.
func (m *Model) holdOut(sample []npclv.Example) []heldOut {
	var examples []heldOut
	var copies float64
	for _, e := range sample {
		if class, _ := slices.BinarySearch(m.head.Labels, e.Label); m.head.Counts[class] > 1 {
			examples, copies = append(examples, heldOut{Example: e, class: class}), copies+float64(e.Copies)
		}
	}
	parallel.Chunks(len(examples), 256, func(lo, hi int) {
		var inputs []features.Input
		var classes []int
		var rows features.Rows
		for _, e := range examples[lo:hi] {
			inputs, classes = append(inputs, e.Input), append(classes, e.class)
		}
		m.features.Apply(&rows, inputs)
		scores := m.head.HeldOut(rows, classes)
		for i := lo; i < hi; i++ {
			examples[i].scores, examples[i].weight = scores.Row(i-lo), float64(examples[i].Copies)*float64(len(examples))/copies
		}
	})
	return examples
}

// trials runs the second stage on the examples that would be escalated, and keeps those that it could get right.
func (m *Model) trials(examples []heldOut) []trial {
	trials := make([]trial, len(examples))
	parallel.Chunks(len(examples), 32, func(lo, hi int) {
		var w worker
		for i := lo; i < hi; i++ {
			e := &examples[i]
			if w.rank(e.scores, m.sharpness); !w.escalates(m) {
				continue
			}
			exclude := e.Reference
			if e.Copies > 1 {
				exclude = nil // a copy remains
			}
			w.query.Start(m.metric, m.index, &e.Input, e.Key, exclude)
			w.gather(m)
			if truth := slices.IndexFunc(w.places, func(place int) bool { return w.ranking[place].class == e.class }); truth >= 0 && len(w.places) > 1 {
				trials[i] = trial{slices.Clone(w.evidence), truth, e.weight}
			}
		}
	})
	return slices.DeleteFunc(trials, func(t trial) bool { return t.candidates == nil })
}
