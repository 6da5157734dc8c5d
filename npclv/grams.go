package npclv

import (
	"math"
	"slices"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/kernel"
)

// gramCoder codes a text as its set of grams. A gram costs the logarithm of its rarity among the references,
// and nothing if the receiver's reference has it too.
type gramCoder struct {
	shares [1 << 16]float32 // the part of the references that hold each gram
	costs  [1 << 16]uint8   // in steps of 1/stepsPerBit
}

const stepsPerBit = 16

// gramTally is the memory for one text.
type gramTally struct {
	// The low byte of a cell is the gram's cost if the text has it, and 0 between uses. The high byte counts references.
	cells  [1 << 16]uint16
	found  []uint16
	hashes []uint32
}

func (s *scratch) grams() *gramTally {
	if s.tally == nil {
		s.tally = new(gramTally)
	}
	return s.tally
}

// distinct returns the grams of x, valid until the next use.
func (t *gramTally) distinct(x *features.Input) []uint16 {
	t.hashes = features.AppendGrams(t.hashes[:0], x.Texts)
	found, n := kernel.Grow(t.found, len(t.hashes)), 0
	for _, hash := range t.hashes { // without a branch
		cell := &t.cells[uint16(hash)]
		found[n], n, *cell = uint16(hash), n+int(^*cell&1), 1
	}
	t.found = found[:n]
	t.forget(t.found)
	return t.found
}

func (t *gramTally) forget(grams []uint16) {
	for _, gram := range grams {
		t.cells[gram] = 0
	}
}

// count adds a step to the cells of a reference's grams, and returns the cost of those that the text has too.
// The counts of other grams are never read, so they may overflow.
func (t *gramTally) count(grams []uint16, step uint16) (shared int) {
	cells := &t.cells
	for _, gram := range grams {
		cell := cells[gram]
		cells[gram], shared = cell+step, shared+int(uint8(cell))
	}
	return shared
}

func newGramCoder(sample []Example) *gramCoder {
	c, tally := new(gramCoder), new(gramTally)
	for _, r := range sample {
		for _, gram := range tally.distinct(&r.Input) {
			c.shares[gram]++
		}
	}
	for gram, count := range c.shares {
		c.shares[gram] = (count + 1) / float32(len(sample)+2)
		c.costs[gram] = uint8(min(math.Round(-stepsPerBit*math.Log2(float64(c.shares[gram]))), math.MaxUint8))
	}
	return c
}

func (c *gramCoder) prepare(x *Code, s *scratch) float64 {
	x.grams = slices.Clone(s.grams().distinct(x.Input))
	cost := 0
	for _, gram := range x.grams {
		cost += int(c.costs[gram])
	}
	return float64(cost) / stepsPerBit
}

// code takes the first 255 references as a dictionary, in which a gram is as likely as it is common there.
func (c *gramCoder) code(bits []float64, x *Code, ys []*Code, s *scratch) (given float64) {
	const most = math.MaxUint8
	touch(s, ys, func(y *Code) []uint16 { return y.grams })
	t, alone, step := s.grams(), 0, uint16(1<<8)
	for _, gram := range x.grams {
		t.cells[gram], alone = uint16(c.costs[gram]), alone+int(c.costs[gram])
	}
	for i, y := range ys {
		if i == most {
			step = 0
		}
		bits[i] += float64(alone-t.count(y.grams, step)) / stepsPerBit
	}
	const prior = 4 // the rarity among all references weighs as much as so many of these
	likelihood, unit := 1.0, 1/(float32(min(len(ys), most))+prior)
	for _, gram := range x.grams {
		if likelihood *= float64((float32(t.cells[gram]>>8) + prior*c.shares[gram]) * unit); likelihood < 1e-200 {
			given, likelihood = given-math.Log2(likelihood), 1
		}
	}
	t.forget(x.grams)
	return given - math.Log2(likelihood)
}
