package latent

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/sketchd/sketchd/internal/kernel"
	"github.com/sketchd/sketchd/internal/parallel"
)

// A step learns from BatchRecords records. They are cut into the same shards on any number of cores.
const (
	BatchRecords = 32
	shards       = 2
)

// Trainer fits a model with Adam. Its steps follow from its samples alone. It is not safe for concurrent use.
type Trainer struct {
	live          *Model
	steps         int64
	first, second []float32 // Adam's moments
	average       []float32 // of the recent parameters, which codes better than the latest
	gradients     [shards][]float32
}

// NewTrainer returns a trainer of an untrained model.
func NewTrainer(a Architecture) (*Trainer, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	m := newModel(a)
	m.initialise(rand.New(rand.NewPCG(1, 1)))
	return newTrainer(m), nil
}

func newTrainer(m *Model) *Trainer {
	n := len(m.parameters)
	return &Trainer{live: m, first: make([]float32, n), second: make([]float32, n), average: slices.Clone(m.parameters)}
}

// Trainer returns a trainer that goes on from the model.
func (m *Model) Trainer() *Trainer { return newTrainer(m.with(slices.Clone(m.parameters))) }

// Architecture returns that of the model.
func (t *Trainer) Architecture() Architecture { return t.live.Architecture }

// Steps returns the number of steps taken.
func (t *Trainer) Steps() int64 { return t.steps }

// Model returns the model as it is now.
func (t *Trainer) Model() *Model { return t.live.with(slices.Clone(t.average)) }

// Step learns from a random batch of the sample.
func (t *Trainer) Step(sample [][]byte) {
	t.steps++
	parallel.Each(shards, func(shard int) {
		p, random := passes.Get().(*pass), rand.New(rand.NewPCG(uint64(t.steps), uint64(shard)))
		defer passes.Put(p)
		t.gradients[shard] = zeros(t.gradients[shard], len(t.first))
		records := make([][]byte, BatchRecords/shards)
		for i := range records {
			if records[i] = sample[random.IntN(len(sample))]; i%ghostEvery == 0 && t.live.Width > 1 {
				records[i] = t.live.ghost(records[i], random)
			}
		}
		p.infer(t.live, records, func(int, int) float32 { return logisticNoise(random) })
		p.generate(t.live, records)
		p.backward(t.live, t.gradients[shard])
	})
	for _, other := range t.gradients[1:] {
		kernel.AddScaled(t.gradients[0], other, 1)
	}
	t.update(t.gradients[0])
}

// update takes an Adam step. The rate warms up and then falls slowly, since the end of training is not known.
func (t *Trainer) update(gradient []float32) {
	const peakRate, warmUp, decaySteps, beta1, beta2 = 3e-3, 100, 4000, 0.9, 0.995
	var squares float32
	for _, g := range gradient {
		squares += g * g
	}
	if squares-squares != 0 || squares == 0 {
		return
	}
	// Only the direction counts, so one odd batch cannot throw the model far.
	unit, steps := float32(1/math.Sqrt(float64(squares))), float64(t.steps)
	rate := float32(peakRate * min(steps/warmUp, 1) / math.Sqrt(1+steps/decaySteps) * math.Sqrt(1-math.Pow(beta2, steps)))
	blend := float32(max(10/(steps+9), 1e-3))
	parallel.Chunks(len(gradient), 1<<15, func(lo, hi int) {
		parameters, first, second, average := t.live.parameters[lo:hi], t.first[lo:hi], t.second[lo:hi], t.average[lo:hi]
		for i, g := range gradient[lo:hi] {
			g = g*unit + 1e-15 // keeps idle moments from decaying into denormal numbers
			first[i] += (1 - beta1) * (g - first[i])
			second[i] += (1 - beta2) * (g*g - second[i])
			parameters[i] -= rate * first[i] / (float32(math.Sqrt(float64(second[i]))) + 1e-8)
			average[i] += blend * (parameters[i] - average[i])
		}
	})
}

// Append appends all that is needed to resume.
func (t *Trainer) Append(dst []byte) []byte {
	return appendAll(t.live.Append(dst), t.steps, t.first, t.second, t.average)
}

// DecodeTrainer reads what Append wrote.
func DecodeTrainer(encoded []byte) (*Trainer, error) {
	m, rest, err := Decode(encoded)
	if err != nil {
		return nil, err
	}
	t := newTrainer(m)
	_, err = decodeAll(rest, &t.steps, t.first, t.second, t.average)
	return t, err
}
