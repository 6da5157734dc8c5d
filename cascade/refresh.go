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
// 80% of them, or two thirds while labels come among the queries and not in runs. Before any label it returns nil,
// which answers NotReady.
func (c *Classifier) Model() *Model {
	l := c.ready()
	if l == nil {
		return nil
	}
	outgrown := func(f *fitted) bool {
		n := l.sketch.Count()
		tooFew := 5*f.labels < 4*n
		if l.isInterleaved() && !f.inRuns { // fits would be most of the work, and more of them gain nothing
			tooFew = 3*f.labels < 2*n
		}
		return tooFew || f.cuts != l.drift.Cuts || f.inRuns && n-f.labels > npclv.RecentRecords
	}
	stale := func(m *Model) bool {
		return 100*m.head.Total < 97*l.sketch.Count() || m.liveClasses != l.sketch.NumClasses() || m.revision != l.revision
	}
	if l.model != nil && (outgrown(l.model.fitted) || stale(l.model)) {
		l.collectRefresh(true)
	}
	if l.model == nil || outgrown(l.model.fitted) {
		// A query does not wait for unlabeled records to be used.
		if l.fitting == nil || outgrown(l.fitting.fitted) || len(l.fitting.unlabeled) > 0 {
			l.startFit(0)
		}
		l.collect(true)
	}
	if stale(l.model) {
		l.refresh()
	}
	if l.model.sequence == nil || !l.isInterleaved() {
		return l.model
	}
	latest := *l.model
	latest.recent = l.window.Recent()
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

// StartRefresh lets every label so far have effect shortly, if there is a model and no refresh is running.
func (c *Classifier) StartRefresh() {
	if l := c.ready(); l != nil && l.model != nil && l.refreshing == nil && (l.model.head.Total != l.sketch.Count() || l.model.revision != l.revision) {
		l.startRefresh()
	}
}

// Fit returns the model that follows from exactly the records so far, or nil before any label.
func (c *Classifier) Fit() *Model {
	for c.StartFit() != nil {
		c.learner.collect(true)
	}
	if c.learner != nil {
		c.learner.collectRefresh(true)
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
	return l.fitting.Done()
}

func (l *learner) isFitted() bool {
	m := l.lastFit
	return m.labels == l.sketch.Count() && m.fitRevision == l.revision && 4*l.guides() <= 5*m.guides && m.latent == l.latent.model
}

func (l *learner) refresh() {
	l.startRefresh()
	l.collectRefresh(true)
}

// startRefresh starts one in place of any that is running.
func (l *learner) startRefresh() {
	if l.sketch.Count() == 0 {
		return
	}
	means := l.sketch.MeansOr(l.retired)
	if l.lastFit.guide != nil && !slices.Equal(l.lastFit.guide.labels, means.Labels) {
		l.startFit(0) // the guide knows nothing of a new class
		l.collect(true)
		return
	}
	m := &Model{fitted: l.lastFit, index: l.references.Index(l.lastFit.metric), revision: l.revision, liveClasses: l.sketch.NumClasses()}
	l.refreshing = startJob(func() *Model {
		m.head = m.readOut(means)
		if m.head.Prepare(); m.threshold > 0 {
			m.index.Prepare(m.metric)
		}
		return m
	})
}

func (l *learner) collectRefresh(wait bool) {
	if l.refreshing != nil && l.refreshing.ended(wait) {
		l.use(l.refreshing.model)
	}
}

func (l *learner) use(m *Model) {
	m.setView(l.options.Aliases)
	l.model, l.refreshing = m, nil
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
	*job
}

// startFit starts a fit that uses so many unlabeled records, in place of any that is running.
func (l *learner) startFit(guides int) {
	if l.fitting != nil && len(l.fitting.unlabeled) > 0 {
		l.fitting.abandoned.Store(true)
		l.fitting = nil
	}
	l.collect(true) // two at once would double the memory
	references := heldOutRecords
	if guides > 0 {
		references = math.MaxInt
	}
	f := &fit{
		moments: l.sketch.Moments(), means: l.sketch.MeansOr(l.retired), index: l.references.Index(nil),
		references: l.references.Sample(references), unlabeled: l.unlabeled.Sample(guides), cutSerial: l.drift.CutSerial,
	}
	f.fitted = &fitted{
		options: l.options, features: l.features, unknown: l.unknown, watch: l.watch,
		labels: l.sketch.Count(), retired: l.labels() - l.sketch.Count(), cuts: l.drift.Cuts, guides: guides, fitRevision: l.revision,
		latent: l.latent.model, correction: sketch.Correction(l.calibrations),
	}
	if f.inRuns = l.options.Escalation != Off && l.options.Combine == Fuse && l.isInterleaved() && repeats(l.window.Recent()); f.inRuns {
		f.recent, f.sums = l.window.Recent(), l.sketch.Clone()
	}
	f.job, l.fitting = startJob(func() *Model { return f.fit(f) }), f
}

// collect takes the models of a fit and of a refresh that have ended.
func (l *learner) collect(wait bool) {
	l.collectRefresh(false)
	if l.fitting == nil || !l.fitting.ended(wait) {
		return
	}
	m := l.fitting.model
	l.lastFit, l.fitting = m.fitted, nil
	if old := l.model; l.refreshing == nil && (old == nil || old.head.Total <= m.head.Total && old.revision <= m.revision) {
		l.use(m)
		return
	}
	l.startRefresh() // labels that had effect keep it
	l.collectRefresh(wait)
}
