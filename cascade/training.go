package cascade

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/sketchd/sketchd/npclv"
	"github.com/sketchd/sketchd/npclv/latent"
)

// Latent configures the latent-variable model.
type Latent struct {
	// Train is Always, Off, or Auto for when the compressor needs a model and none is given.
	Train  Mode
	Layers int
	// Model, if set, is the one to start with. It needs the Spec that it was trained under.
	Model *latent.Model
}

func (o *Options) trainsLatent() bool {
	return o.Latent.Train == Always || o.Latent.Train == Auto && o.NPCLV.NeedsLatent() && o.Latent.Model == nil
}

// latentState is the model in use, and the training of its successor.
type latentState struct {
	model   *latent.Model
	trainer []byte // encoded, and empty before the first round
	bits    float64
	// Training rests after some rounds in a row bring nothing, until the sample has grown.
	idleRounds, sampleSize int
	unsaved                bool
}

// Training is one round of training the latent-variable model, on the references and the unlabeled sample but
// without labels. Its methods may run on another goroutine than the classifier's.
type Training struct {
	*latent.Trainer
	train, heldOut [][]byte
	result         latentState
}

// BeginTraining returns the next round, or nil if there is nothing to train or too little to train on.
func (c *Classifier) BeginTraining() (t *Training, err error) {
	const fewest, patience, heldOutShare, mostHeldOut = 200, 3, 16, 500
	if c.warmUp != nil || !c.options.trainsLatent() {
		return nil, nil
	}
	l := c.learner
	size := l.references.Len() + l.unlabeled.Len()
	if size < fewest || l.latent.idleRounds >= patience && size < 2*l.latent.sampleSize {
		return nil, nil
	}
	t, architecture := &Training{result: l.latent}, npclv.LatentArchitecture(l.features, c.options.Latent.Layers)
	if t.Trainer, err = latent.DecodeTrainer(l.latent.trainer); err != nil || t.Architecture() != architecture {
		if t.Trainer, err = latent.NewTrainer(architecture); err != nil {
			return nil, err
		}
	}
	// A record's hash decides, so one that is held out never was trained on.
	for _, e := range slices.Concat(l.unlabeled.Sample(math.MaxInt), l.references.Sample(math.MaxInt)) {
		if record := npclv.LatentRecord(architecture, &e.Input); e.Hash%heldOutShare != 0 {
			t.train = append(t.train, record)
		} else if len(t.heldOut) < mostHeldOut {
			t.heldOut = append(t.heldOut, record)
		}
	}
	if t.result.sampleSize = size; len(t.heldOut) == 0 {
		return nil, nil
	}
	return t, nil
}

// Step takes one step of training.
func (t *Training) Step() { t.Trainer.Step(t.train) }

// Judge ends the round. The trained model replaces the one in use if it codes the held-out records shorter.
// It returns the bits a value of the model that is kept.
func (t *Training) Judge() float64 {
	bitsOf := func(m *latent.Model) float64 { return stat.Mean(m.NELBO(t.heldOut), nil) / float64(m.Values()) }
	r, candidate := &t.result, t.Model()
	if r.bits, r.trainer, r.unsaved = math.Inf(1), t.Append(nil), true; r.model != nil {
		r.bits = bitsOf(r.model)
	}
	bits := bitsOf(candidate)
	if r.idleRounds++; bits < 0.999*r.bits {
		r.idleRounds = 0
	}
	if bits < r.bits {
		r.model, r.bits = candidate, bits
	}
	return r.bits
}

// EndTraining takes the result of a round that has been judged. The next fit uses it.
func (c *Classifier) EndTraining(t *Training) { c.learner.latent = t.result }

// UseLatent takes a model that another replica has trained.
func (c *Classifier) UseLatent(model *latent.Model) error {
	if err := checkLatent(c.learner.features, model); err != nil {
		return err
	}
	c.learner.latent = latentState{model: model, trainer: model.Trainer().Append(nil), unsaved: true}
	return nil
}

// LatentModel returns the latent-variable model in use, or nil.
func (c *Classifier) LatentModel() *latent.Model {
	if c.warmUp != nil {
		return nil
	}
	return c.learner.latent.model
}
