package npclv

import (
	"math"
	"slices"
	"sync"

	"github.com/sketchd/sketchd/features"
)

// gramCoder codes a text as its set of grams. A gram costs the logarithm of its rarity among the references,
// and nothing if the receiver's reference has it too.
type gramCoder struct {
	shares [1 << 16]float32 // the part of the references that hold each gram
	bits   [1 << 16]float32
}

func gramsOf(x *features.Input) []uint16 {
	var buffer [512]uint32
	hashes := features.AppendGrams(buffer[:0], x.Texts)
	grams := make([]uint16, len(hashes))
	for i, hash := range hashes {
		grams[i] = uint16(hash)
	}
	slices.Sort(grams)
	return slices.Clone(slices.Compact(grams))
}

func newGramCoder(sample []Example) *gramCoder {
	c := new(gramCoder)
	for _, r := range sample {
		for _, gram := range gramsOf(&r.Input) {
			c.shares[gram]++
		}
	}
	for gram, count := range c.shares {
		c.shares[gram] = (count + 1) / float32(len(sample)+2)
		c.bits[gram] = float32(-math.Log2(float64(c.shares[gram])))
	}
	return c
}

func (c *gramCoder) prepare(x *features.Input) (state any, bits float64) {
	grams := gramsOf(x)
	for _, gram := range grams {
		bits += float64(c.bits[gram])
	}
	return grams, bits
}

// gramTally finds the query's grams: place[g] is one more than g's index, or 0.
type gramTally struct {
	place  [1 << 16]uint16
	bits   []float32
	counts []float32
}

var tallies = sync.Pool{New: func() any { return new(gramTally) }}

// code takes all the references as a dictionary, in which a gram is as likely as it is common there.
func (c *gramCoder) code(bits []float64, o operands) (given float64) {
	x, t := stateOf[[]uint16](o, o.x), tallies.Get().(*gramTally)
	defer tallies.Put(t)
	t.bits, t.counts = append(t.bits[:0], 0), append(t.counts[:0], make([]float32, len(x)+1)...)
	var alone float32
	for i, gram := range x {
		t.place[gram], t.bits, alone = uint16(i+1), append(t.bits, c.bits[gram]), alone+c.bits[gram]
	}
	for i, y := range o.ys {
		var saved float32
		for _, gram := range stateOf[[]uint16](o, y) {
			at := t.place[gram]
			saved += t.bits[at]
			t.counts[at]++
		}
		bits[i] += float64(max(alone-saved, 0))
	}
	const prior = 4 // the rarity among all references weighs as much as so many of these
	likelihood := 1.0
	for i, gram := range x {
		t.place[gram] = 0
		if likelihood *= float64((t.counts[i+1] + prior*c.shares[gram]) / (float32(len(o.ys)) + prior)); likelihood < 1e-200 {
			given, likelihood = given-math.Log2(likelihood), 1
		}
	}
	return given - math.Log2(likelihood)
}
