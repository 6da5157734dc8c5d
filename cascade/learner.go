package cascade

import (
	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/npclv"
	"github.com/sketchd/sketchd/sketch"
)

// learner is all that has been learned under one spec.
type learner struct {
	options  *Options
	features *features.Map

	// The head is read out of sketch. All that was ever learned is sketch and retired together, and of that, foreign
	// came from other sites. Those two may be nil.
	sketch, retired, foreign *sketch.Sketch
	revision                 int    // counts every change but the learning of a record
	digest                   string // empty after a change
	calibrations             []sketch.Calibration

	references, unlabeled *npclv.References
	window                npclv.Window
	latent                latentState
	unknown               *fieldCounter
	sentinel              sentinel
	drift                 driftState
	rhythm                rhythm
	watch                 *queryWatch

	model   *Model
	lastFit *fitted // the model's, or a later one that a refresh is about to bring in
	// Work in the background, or nil.
	fitting    *fit
	refreshing *job
}

func newLearner(spec *features.Spec, options *Options) (*learner, error) {
	m, err := features.NewMap(spec)
	if err != nil {
		return nil, err
	}
	if err := checkLatent(m, options.Latent.Model); err != nil {
		return nil, err
	}
	return &learner{
		options: options, features: m, sketch: sketch.New(spec.Size()), unknown: new(fieldCounter), watch: new(queryWatch),
		references: npclv.NewReferences(m), unlabeled: npclv.NewUnlabeled(m), latent: latentState{model: options.Latent.Model},
	}, nil
}

func (l *learner) labels() int64 {
	if l.retired == nil {
		return l.sketch.Count()
	}
	return l.sketch.Count() + l.retired.Count()
}

// total returns the sums over all time, which may be the learner's own.
func (l *learner) total() *sketch.Sketch {
	if l.retired == nil {
		return l.sketch
	}
	total := l.sketch.Clone()
	total.Merge(l.retired)
	return total
}

// own returns a copy of the sums over all time of this site alone.
func (l *learner) own() *sketch.Sketch {
	own := l.total()
	if own == l.sketch {
		own = own.Clone()
	}
	if l.foreign != nil {
		own.Subtract(l.foreign)
	}
	return own
}
