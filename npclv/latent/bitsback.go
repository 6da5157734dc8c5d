package latent

import (
	"slices"

	"github.com/sketchd/sketchd/internal/kernel"
	"github.com/sketchd/sketchd/internal/parallel"
)

// Scheme is an order in which to code the levels.
type Scheme uint8

const (
	// BBANS pops every latent with q, and then pushes the record and every latent with p (Townsend et al., 2019).
	BBANS Scheme = iota
	// BitSwap pushes each level as soon as the one above is popped, which refills the stack (Kingma et al., 2019).
	BitSwap
)

const latentBins, latentReach = 1 << 12, 24

var (
	byteBins       = alphabet{256, func(k float64) float64 { return (k-0.5)*binWidth - 1 }}
	equalWidthBins = alphabet{latentBins, func(k float64) float64 { return (2*k/latentBins - 1) * latentReach }}
	equalMassBins  = alphabet{latentBins, func(k float64) float64 { return kernel.Log(k / (latentBins - k)) }}
)

// move is one step of encoding: a level is popped with q, or pushed with p. Decoding undoes them in reverse.
type move struct {
	level int
	pop   bool
}

func (s Scheme) moves(layers int) (moves []move) {
	for level := range layers {
		if moves = append(moves, move{level + 1, true}); s == BitSwap {
			moves = append(moves, move{level, false})
		}
	}
	if s == BBANS {
		for level := range layers {
			moves = append(moves, move{level, false})
		}
	}
	return append(moves, move{layers, false})
}

// coding is the bins of each level of some records, one record after the other.
type coding struct {
	*Model
	*pass
	bins [MaxLayers + 1][]int
}

func (c *coding) alphabet(level int) alphabet {
	switch level {
	case 0:
		return byteBins
	case int(c.Layers):
		return equalMassBins
	}
	return equalWidthBins
}

// add appends a bin to a level, and its centre to the level's values.
func (c *coding) add(level, bin int) {
	c.z[level] = append(c.z[level][:len(c.bins[level])], float32(c.alphabet(level).edge(float64(bin)+0.5)))
	c.bins[level] = append(c.bins[level], bin)
}

// transfer pops or pushes the level of a move, under the move's distribution, with one stack a record.
func (c *coding) transfer(stacks []*Stack, m move, pop bool) {
	level, size := m.level, c.sizes[m.level]
	distribution := func(i int) logistic { return c.prior(c.Model, level, i) }
	if m.pop {
		q := c.Model.up[level-1].forward(&c.pass.up[level-1], c.parameters, c.z[level-1])
		distribution = func(i int) logistic { return logisticAt(q, i, leastLatentScale) }
	} else if level < int(c.Layers) {
		c.p[level] = c.Model.down[level].forward(&c.pass.down[level], c.parameters, c.z[level+1])
	}
	for r, s := range stacks {
		for j := range size {
			if i := (r+1)*size - 1 - j; pop {
				c.add(level, s.pop(c.alphabet(level), distribution(r*size+j), m.pop))
			} else {
				s.push(c.alphabet(level), distribution(i), c.bins[level][i], m.pop)
			}
		}
		s.lowest = min(s.lowest, s.Bits())
	}
}

// Push codes a record onto the stack, and returns the net number of bits that it took.
func (m *Model) Push(s *Stack, scheme Scheme, record []byte) float64 {
	return m.PushEach([]*Stack{s}, scheme, [][]byte{record})[0]
}

// PushEach is Push for many records, each with its own stack.
func (m *Model) PushEach(stacks []*Stack, scheme Scheme, records [][]byte) []float64 {
	bits := make([]float64, len(records))
	parallel.Chunks(len(records), passRecords, func(lo, hi int) {
		c := coding{Model: m, pass: passes.Get().(*pass)}
		defer passes.Put(c.pass)
		for i := lo; i < hi; i++ {
			bits[i] = -stacks[i].Bits()
			for _, b := range records[i] {
				c.add(0, int(b))
			}
		}
		for _, move := range scheme.moves(int(m.Layers)) {
			c.transfer(stacks[lo:hi], move, move.pop)
		}
		for i := lo; i < hi; i++ {
			bits[i] += stacks[i].Bits()
		}
	})
	return bits
}

// Pop returns the record that was pushed last, and gives back the bits that it borrowed. It needs the model,
// the scheme and the code path that pushed it.
func (m *Model) Pop(s *Stack, scheme Scheme) (record []byte) {
	c := coding{Model: m, pass: passes.Get().(*pass)}
	defer passes.Put(c.pass)
	for _, move := range slices.Backward(scheme.moves(int(m.Layers))) {
		c.transfer([]*Stack{s}, move, !move.pop)
	}
	for _, k := range c.bins[0] {
		record = append(record, byte(k))
	}
	return record
}
