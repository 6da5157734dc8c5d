package cascade

import (
	"slices"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/parallel"
	"github.com/sketchd/sketchd/npclv"
	"github.com/sketchd/sketchd/npclv/latent"
	"github.com/sketchd/sketchd/sketch"
	"gonum.org/v1/gonum/floats"
)

// So many references are classified as if they had not been learned, to calibrate both stages.
const heldOutRecords = 3072

// always is a threshold that no confidence reaches.
const always = 2

// fitted is the part of a model that only a fit changes.
type fitted struct {
	options  *Options
	features *features.Map
	unknown  *fieldCounter
	watch    *queryWatch

	// What the fit saw: labels in the head's sketch and retired ones, unlabeled records, and the learner's state.
	labels, retired, cuts int64
	guides, fitRevision   int
	inRuns                bool // labels came in runs, among the queries
	latent                *latent.Model
	correction            float64 // of the sharpness, from other sites

	factor      *sketch.Factor // nil for the mean rule
	variance    float64
	guide       *guide
	sharpness   float32 // turns scores into logits
	calibration sketch.Calibration
	reliability reliability
	novelty     novelty
	threshold   float64 // records less certain than this are escalated
	reach       float64 // how many nats behind the best class a candidate may be
	metric      *npclv.Metric
	fusion      fusion
	farShare    float64 // of its probability, what a class keeps whose references lie far off
	sequence    *fusion // with the last labels, if they help
	abstention  float64 // records less certain than this get no answer
	heldOut     func() []Trial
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
	class       int
	scores      []float32
	resemblance [2]float64
	weight      float64
}

// excluded returns the reference that the second stage must not see, which is none if a copy would remain.
func (e *heldOut) excluded() *npclv.Reference {
	if e.Copies > 1 {
		return nil
	}
	return e.Reference
}

func (w *worker) decideHeldOut(m *Model, e *heldOut) (first ranked, escalated bool) {
	first, escalated, _ = w.decide(m, slices.Clone(e.scores), &e.Input, func() []int16 { return e.Key }, e.excluded())
	return first, escalated
}

func (f *fitted) fit(state *fit) *Model {
	sample := state.references[:min(len(state.references), heldOutRecords)]
	var metric *parallel.Task // nil without a second stage
	if f.options.Escalation != Off {
		metric = parallel.Start(func() { f.fitMetric(state.index, sample) })
	}
	if f.variance = state.moments.Variance(); f.options.Readout == Discriminant {
		f.factor = state.moments.Factor(f.features.BlockSizes())
	}
	m := &Model{fitted: f, head: f.readOut(state.means), index: state.index, revision: f.fitRevision, liveClasses: len(state.moments.Labels)}
	examples := m.holdOut(sample)
	f.sharpness, f.novelty = m.calibrate(examples), fitNovelty(examples)
	if f.inRuns {
		f.sequence = m.fitSequence(state)
	}
	if f.guides > 0 && len(examples) > 0 && f.sequence == nil {
		if f.guide = m.fitGuide(state, examples); f.guide != nil {
			m.head, f.sharpness = f.readOut(m.head.Means), fitSharpness(examples)
		}
	}
	if metric != nil {
		metric.Wait()
		m.fitSecondStage(examples)
	}
	if f.reliability = m.fitReliability(examples); f.options.AbstainError > 0 {
		f.abstention = m.fitAbstention(examples)
	}
	f.heldOut = tryOnDemand(*m, examples)
	return m
}

func (f *fitted) fitMetric(index *npclv.Index, sample []npclv.Example) {
	options := f.options.NPCLV
	if f.guides > 0 { // few references make poor shortlists, and cost little
		options.Shortlist *= 3
	}
	f.metric = npclv.NewMetric(options, f.features, index, sample, f.latent)
	index.Prepare(f.metric)
}

func (m *Model) fitSecondStage(examples []heldOut) {
	if m.threshold, m.reach = always, candidateGap; m.options.Escalation == Auto {
		m.threshold = fitThreshold(examples, m.sharpness)
	}
	if m.options.Combine == Fuse {
		var helps bool
		var trials []trial
		trials, m.farShare = m.trials(examples)
		if m.fusion, helps = fitFusion(trials); !helps && m.options.Escalation == Auto {
			m.threshold = 0
		} else if helps && m.fusion[0] > 0 {
			m.reach = min(fusedGap/m.fusion[0], candidateGap)
		}
	}
}

// holdOut scores the sample, but for the only record of a class, which cannot be left out.
func (m *Model) holdOut(sample []npclv.Example) []heldOut {
	var examples []heldOut
	var copies float64
	for _, e := range sample {
		if class, known := slices.BinarySearch(m.head.Labels, e.Label); known && m.head.Counts[class] > 1 {
			examples, copies = append(examples, heldOut{Example: e, class: class}), copies+float64(e.Copies)
		}
	}
	parallel.Chunks(len(examples), 256, func(lo, hi int) {
		var inputs []features.Input
		var classes []int
		w := workers.Get().(*worker)
		defer workers.Put(w)
		for _, e := range examples[lo:hi] {
			inputs, classes = append(inputs, e.Input), append(classes, e.class)
		}
		m.features.Apply(&w.features, inputs)
		m.head.Score(&w.scores, w.features)
		scores := m.head.HeldOut(w.scores, w.features, classes)
		for i := range hi - lo {
			e := &examples[lo+i]
			e.scores, e.weight = scores.Row(i), float64(e.Copies)*float64(len(examples))/copies
			best := slices.Index(e.scores, slices.Max(e.scores))
			e.resemblance = m.head.Resemblance(best, w.scores.Row(i)[best], w.features.Row(i))
		}
	})
	return examples
}

// trials runs the second stage on the examples that would be escalated. It also returns how often a class that it
// passes over is right, for each time that the first stage expects so.
func (m *Model) trials(examples []heldOut) (trials []trial, farShare float64) {
	trials = make([]trial, len(examples))
	expected, right := make([]float64, len(examples)), make([]float64, len(examples))
	parallel.Chunks(len(examples), 32, func(lo, hi int) {
		w := workers.Get().(*worker)
		defer workers.Put(w)
		for i := lo; i < hi; i++ {
			e := &examples[i]
			if w.rank(e.scores, m.sharpness, topClasses); w.escalates(m) {
				w.query.Start(m.metric, m.index, &e.Input, e.Key, e.excluded())
				w.gather(m)
				trials[i], _ = w.trial(e)
				for _, place := range w.far {
					if expected[i] += w.ranking[place].p; w.ranking[place].class == e.class {
						right[i] = 1
					}
				}
			}
		}
	})
	return slices.DeleteFunc(trials, func(t trial) bool { return t.candidates == nil }), min((floats.Sum(right)+1)/(floats.Sum(expected)+1), 1)
}

// trial returns the evidence that was gathered, if the example's class is one of several candidates.
func (w *worker) trial(e *heldOut) (t trial, ok bool) {
	truth := slices.IndexFunc(w.places, func(place int) bool { return w.ranking[place].class == e.class })
	if truth < 0 || len(w.places) < 2 {
		return t, false
	}
	return trial{slices.Clone(w.evidence), truth, e.weight}, true
}
