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
	costs [1 << 16]uint8 // in steps of 1/stepsPerBit
}

const stepsPerBit = 16

// shares holds the part of the references that have a gram of each cost.
var shares = func() (table [1 << 8]float32) {
	for cost := range table {
		table[cost] = float32(math.Exp2(-float64(cost) / stepsPerBit))
	}
	return table
}()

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
	for _, gram := range t.found {
		t.cells[gram] = 0
	}
	return t.found
}

// count adds a step to the cells of a reference's grams, and returns the cost of those that the text has too.
// The counts of other grams are never read, so they may overflow.
func (t *gramTally) count(grams []uint16, step uint16) (shared int) {
	cells := &t.cells
	for ; len(grams) >= 4; grams = grams[4:] { // the grams differ, so the reads need not wait for the writes
		p, q, r, s := &cells[grams[0]], &cells[grams[1]], &cells[grams[2]], &cells[grams[3]]
		a, b, c, d := *p, *q, *r, *s
		*p, *q, *r, *s = a+step, b+step, c+step, d+step
		shared += int(uint8(a)) + int(uint8(b)) + int(uint8(c)) + int(uint8(d))
	}
	for _, gram := range grams {
		cells[gram], shared = cells[gram]+step, shared+int(uint8(cells[gram]))
	}
	return shared
}

func newGramCoder(sample []Example) *gramCoder {
	c, tally, counts := new(gramCoder), new(gramTally), make([]float64, 1<<16)
	for _, r := range sample {
		for _, gram := range tally.distinct(&r.Input) {
			counts[gram]++
		}
	}
	for gram, count := range counts {
		c.costs[gram] = uint8(min(math.Round(stepsPerBit*math.Log2(float64(len(sample)+2)/(count+1))), math.MaxUint8))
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
		cell := t.cells[gram]
		t.cells[gram] = 0
		if likelihood *= float64((float32(cell>>8) + prior*shares[uint8(cell)]) * unit); likelihood < 1e-200 {
			given, likelihood = given-kernel.Log(likelihood)*math.Log2E, 1
		}
	}
	return given - kernel.Log(likelihood)*math.Log2E
}
