package cascade

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/sketchd/sketchd/npclv"
	"github.com/sketchd/sketchd/sketch"
)

// A model is renewed in two ways. A refresh is cheap: it puts the present class means and references through
// the last factorisation and calibration. A fit redoes those too.

// ready returns the learner if it has learned anything.
func (c *Classifier) ready() *learner {
	if c.warmUp != nil {
		c.standIn()
	}
	if c.learner == nil || c.learner.sketch.Count() == 0 {
		return nil
	}
	c.learner.collect(false)
	return c.learner
}

// Model returns a model that knows every class and at least 97% of the labels, and whose fit covers at least
// 80% of them. Before any label it returns nil, which answers NotReady.
func (c *Classifier) Model() *Model {
	l := c.ready()
	if l == nil {
		return nil
	}
	outgrown := func(f *fitted) bool {
		n := l.sketch.Count()
		return 5*f.labels < 4*n || f.cuts != l.drift.Cuts || f.inRuns && n-f.labels > npclv.RecentRecords
	}
	if l.model == nil || outgrown(l.model.fitted) {
		// A query does not wait for unlabeled records to be used.
		if l.fitting == nil || outgrown(l.fitting.fitted) || len(l.fitting.unlabeled) > 0 {
			l.startFit(0)
		}
		l.collect(true)
	}
	if m := l.model; 100*m.head.Total < 97*l.sketch.Count() || m.liveClasses != l.sketch.NumClasses() || m.revision != l.revision {
		l.refresh()
	}
	if l.model.sequence == nil || !l.isInterleaved() {
		return l.model
	}
	latest := *l.model
	latest.recent = l.recent
	return &latest
}

// Current returns the newest model, however old, without any work. It may be nil.
func (c *Classifier) Current() *Model {
	if c.learner == nil {
		return nil
	}
	c.learner.collect(false)
	return c.learner.model
}

// Refresh lets every label so far have effect, if there is a model.
func (c *Classifier) Refresh() {
	if l := c.ready(); l != nil && l.model != nil && (l.model.head.Total != l.sketch.Count() || l.model.revision != l.revision) {
		l.refresh()
	}
}

// Fit returns the model that follows from exactly the records so far, or nil before any label.
func (c *Classifier) Fit() *Model {
	for c.StartFit() != nil {
		c.learner.collect(true)
	}
	return c.Current()
}

// StartFit starts a fit in the background, unless one is running, and returns a channel that closes when it
// ends. It returns nil if the model already is the fit of all labels, and of most of the unlabeled
// records that it could use.
func (c *Classifier) StartFit() <-chan struct{} {
	l := c.ready()
	if l == nil || l.model != nil && l.isFitted() {
		return nil
	}
	if l.fitting == nil {
		l.startFit(l.guides())
	}
	return l.fitting.done
}

func (l *learner) isFitted() bool {
	m := l.model
	return m.labels == l.sketch.Count() && m.fitRevision == l.revision && 4*l.guides() <= 5*m.guides && m.latent == l.latent.model
}

func (l *learner) refresh() {
	if l.sketch.Count() == 0 {
		return
	}
	means := l.sketch.MeansOr(l.retired)
	if l.model.guide != nil && !slices.Equal(l.model.head.Labels, means.Labels) {
		l.startFit(0) // the guide knows nothing of a new class
		l.collect(true)
		return
	}
	l.model = &Model{fitted: l.model.fitted, head: l.model.readOut(means), index: l.references.Index(), revision: l.revision, liveClasses: l.sketch.NumClasses()}
	l.model.setView(l.options.Aliases)
}

// fit is the state at one moment, and the model that it gives.
type fit struct {
	*fitted
	means                 *sketch.Means
	recent                npclv.Recent
	sums                  *sketch.Sketch
	cutSerial             int64
	moments               *sketch.Moments
	index                 *npclv.Index
	references, unlabeled []npclv.Example
	abandoned             atomic.Bool
	done                  chan struct{}
	model                 *Model
}

// startFit starts a fit that uses so many unlabeled records, in place of any that is running.
func (l *learner) startFit(guides int) {
	if l.fitting != nil && len(l.fitting.unlabeled) > 0 {
		l.fitting.abandoned.Store(true)
		l.fitting = nil
	}
	l.collect(true) // two at once would double the memory
	f := &fit{
		moments: l.sketch.Moments(), means: l.sketch.MeansOr(l.retired), index: l.references.Index(),
		references: l.references.Sample(heldOutRecords), cutSerial: l.drift.CutSerial, done: make(chan struct{}),
	}
	f.fitted = &fitted{
		options: l.options, features: l.features, unknown: l.unknown, watch: l.watch,
		labels: l.sketch.Count(), retired: l.labels() - l.sketch.Count(), cuts: l.drift.Cuts, guides: guides, fitRevision: l.revision,
		latent: l.latent.model, correction: sketch.Correction(l.calibrations),
	}
	if guides > 0 {
		f.references, f.unlabeled = l.references.Sample(math.MaxInt), l.unlabeled.Sample(guides)
	}
	if f.inRuns = l.options.Escalation != Off && l.options.Combine == Fuse && l.isInterleaved() && repeats(l.recent); f.inRuns {
		f.recent, f.sums = l.recent, l.sketch.Clone()
	}
	l.fitting = f
	go func() {
		defer close(f.done)
		f.model = f.fit(f)
	}()
}

// collect takes the model of a fit that has ended.
func (l *learner) collect(wait bool) {
	if l.fitting == nil {
		return
	}
	if wait {
		<-l.fitting.done
	}
	select {
	case <-l.fitting.done:
		previous := l.model
		l.model, l.fitting = l.fitting.model, nil
		if l.model.setView(l.options.Aliases); previous != nil && (previous.head.Total > l.model.head.Total || previous.revision > l.model.revision) {
			l.refresh() // labels that had effect keep it
		}
	default:
	}
}
