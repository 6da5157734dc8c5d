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
	outgrown := func(fitted int64) bool { return 5*fitted < 4*l.sketch.Count() }
	if l.model == nil || outgrown(l.model.labels) {
		// A query does not wait for unlabeled records to be used.
		if l.fitting == nil || outgrown(l.fitting.moments.Total) || len(l.fitting.unlabeled) > 0 {
			l.startFit(0)
		}
		l.collect(true)
	}
	if 100*l.model.head.Total < 97*l.sketch.Count() || len(l.model.head.Labels) != l.sketch.NumClasses() || l.model.merges != l.merges {
		l.refresh()
	}
	return l.model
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
	if l := c.ready(); l != nil && l.model != nil && (l.model.head.Total != l.sketch.Count() || l.model.merges != l.merges) {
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
	return m.labels == l.sketch.Count() && m.fitMerges == l.merges && 4*l.guides() <= 5*m.guides && m.latent == l.latent.model
}

func (l *learner) refresh() {
	means := l.sketch.Means()
	if l.model.guide != nil && !slices.Equal(l.model.head.Labels, means.Labels) {
		l.startFit(0) // the guide knows nothing of a new class
		l.collect(true)
		return
	}
	l.model = &Model{l.model.fitted, l.model.readOut(means), l.references.Index(), l.merges}
}

// fit is the state at one moment, and the model that it gives.
type fit struct {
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
	f := &fit{moments: l.sketch.Moments(), index: l.references.Index(), references: l.references.Sample(math.MaxInt), done: make(chan struct{})}
	if guides > 0 {
		f.unlabeled = l.unlabeled.Sample(guides)
	}
	fitted := &fitted{
		options: l.options, features: l.features, unknown: l.unknown, labels: l.sketch.Count(), guides: guides, latent: l.latent.model, fitMerges: l.merges,
		correction: sketch.Correction(l.calibrations),
	}
	l.fitting = f
	go func() {
		defer close(f.done)
		f.model = fitted.fit(f)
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
		if l.model, l.fitting = l.fitting.model, nil; previous != nil && previous.head.Total > l.model.head.Total {
			l.refresh() // labels that had effect keep it
		}
	default:
	}
}
