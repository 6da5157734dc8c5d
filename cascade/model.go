package cascade

import (
	"slices"
	"sync"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/kernel"
	"github.com/sketchd/sketchd/internal/parallel"
	"github.com/sketchd/sketchd/npclv"
	"github.com/sketchd/sketchd/record"
	"github.com/sketchd/sketchd/sketch"
)

// Model answers records. It never changes, and is safe for concurrent use. A record's answer does not depend
// on its batch or on the load.
type Model struct {
	*fitted
	view
	head   *sketch.Head
	index  *npclv.Index
	recent npclv.Recent // if the last labels are to count
	// The learner's revision, and the number of classes in its sketch, when the head was made.
	revision, liveClasses int
}

// Summary describes a model.
type Summary struct {
	// Labels is the number of labels that the model covers, and Fitted the number behind its last fit.
	Labels int64 `json:"labels"`
	Fitted int64 `json:"fitted"`
	// Unlabeled is the number of unlabeled records behind the fit.
	Unlabeled int `json:"unlabeled"`
	// Latent says whether it has a latent-variable model.
	Latent    bool    `json:"latent"`
	Shrinkage float64 `json:"shrinkage"`
	// EscalateBelow is the confidence under which a record goes to the second stage, if a second class is near.
	EscalateBelow float64 `json:"escalate_below"`
}

// Summary describes the model, which may be nil.
func (m *Model) Summary() (s Summary) {
	if m == nil {
		return s
	}
	if s.Latent = m.latent != nil; m.factor != nil {
		s.Shrinkage = m.factor.Shrinkage
	}
	s.Labels, s.Fitted, s.Unlabeled, s.EscalateBelow = m.retired+m.head.Total, m.retired+m.labels, m.guides, min(m.threshold, 1)
	return s
}

// Spec returns the spec that the model answers under, which in warm-up is a stand-in. Both may be nil.
func (m *Model) Spec() *features.Spec {
	if m == nil {
		return nil
	}
	return m.features.Spec()
}

// Predict returns an answer for each record, in dst's memory. It ignores labels, and uses all cores.
func (m *Model) Predict(dst []Prediction, records []*record.Record) []Prediction {
	dst = kernel.Grow(dst, len(records))
	if m == nil {
		for i, r := range records {
			if dst[i] = (Prediction{Status: NotReady}); r.Err != nil {
				dst[i] = Prediction{Status: Rejected, Err: r.Err}
			}
		}
		return dst
	}
	parallel.Chunks(len(records), chunkRows, func(lo, hi int) {
		w := workers.Get().(*worker)
		defer workers.Put(w)
		unknown := m.unknown
		if records[lo].Label != "" {
			unknown = nil // learning counts them
		}
		w.encode(m.features, records[lo:hi], unknown)
		m.head.Score(&w.scores, w.features)
		if w.errs[0] == nil && (unknown != nil || m.options.TestThenTrain) {
			m.watch.observe(m, w.features.Row(0)) // one a chunk is enough
		}
		for i := range hi - lo {
			w.answer(m, &dst[lo+i], i)
		}
	})
	return dst
}

// The second stage looks at no more than so many classes.
const maxCandidates = 14

type ranked struct {
	class int
	logit float64
	p     float64
}

// worker is the memory of one goroutine's predictions.
type worker struct {
	encoded
	searcher kernel.Searcher
	best     []kernel.Neighbour
	ranking  []ranked // the best classes, best first
	key      []int16
	query    npclv.Query

	// The classes that the second stage has evidence for, as places in the ranking.
	places   []int
	far      []int // those that were passed over
	evidence []evidence
	nearest  [][]npclv.Neighbour
	shares   []float64
}

var workers = sync.Pool{New: func() any { return new(worker) }}

func (w *worker) answer(m *Model, p *Prediction, row int) {
	if err := w.errs[row]; err != nil {
		*p = Prediction{Status: Rejected, Err: err}
		return
	}
	input, f, scores := &w.inputs[row], w.features.Row(row), w.scores.Row(row)
	first, escalated, deciding := w.decide(m, scores, input, func() []int16 {
		w.key = m.features.Key(w.key, input, f)
		return w.key
	}, nil)
	resemblance := m.head.Resemblance(first.class, scores[first.class]-float32(m.shift(first.class))/m.sharpness, f)
	*p = Prediction{Status: OK, Stage: StageSketch, Novelty: m.novelty.of(resemblance), Top: p.Top[:0]}
	if p.SketchLabel, p.SketchConfidence = m.names[first.class], first.p; escalated {
		if p.Stage = StageNPCLV; m.metric.Explain {
			p.References = slices.Clone(deciding)
		}
	}
	if m.renamed {
		w.join(&m.view)
	}
	for _, r := range w.ranking[:min(len(w.ranking), topClasses)] {
		p.Top = append(p.Top, Candidate{m.names[r.class], r.p})
	}
	switch {
	case len(p.Top) == 0: // every class is hidden
		*p = Prediction{Status: NotReady}
	case p.Top[0].P < m.abstention:
		p.Status, p.Confidence = Abstained, p.Top[0].P
	default:
		p.Label, p.Confidence = p.Top[0].Label, p.Top[0].P
	}
}

// decide leaves the final ranking in w. It returns the first stage's best, and the references that decided.
func (w *worker) decide(m *Model, scores []float32, input *features.Input, key func() []int16, exclude *npclv.Reference) (first ranked, escalated bool, deciding []npclv.Neighbour) {
	for class, shift := range m.shifts {
		scores[class] += shift / m.sharpness
	}
	least := topClasses
	if m.renamed || m.recent != nil || m.options.Combine == Replace {
		least = maxCandidates
	}
	w.rank(scores, m.sharpness, least)
	first = w.ranking[0]
	switch {
	case m.recent != nil:
		w.gatherRecency(m, m.recent, key())
		w.fuse(m, m.sequence)
	case !w.escalates(m):
		if m.shifts == nil {
			m.reliability.bend(w)
		}
		return first, false, nil
	case m.options.Combine == Replace:
		w.query.Start(m.metric, m.index, input, key(), exclude)
		deciding = w.vote(m)
	default:
		w.query.Start(m.metric, m.index, input, key(), exclude)
		w.gather(m)
		deciding = w.fuse(m, &m.fusion)
	}
	w.sortRanking()
	return first, true, deciding
}
