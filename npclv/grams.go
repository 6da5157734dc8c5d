package npclv

import (
	"math"
	"slices"

	"github.com/sketchd/sketchd/features"
)

// gramCoder codes a text as its set of grams. A gram costs the logarithm of its rarity among the references,
// and nothing if the receiver's reference has it too.
type gramCoder struct {
	shares [1 << 16]float32 // the part of the references that hold each gram
	bits   [1 << 16]float32
}

// gramTally is a set of grams, and a count for each. Between uses it is empty.
type gramTally struct {
	members [1 << 10]uint64
	counts  [1 << 16]uint32
	found   [1 << 16]uint16
	hashes  []uint32
}

func (t *gramTally) has(gram uint16) uint16 { return uint16(t.members[gram>>6] >> (gram & 63) & 1) }

func (t *gramTally) add(gram uint16) { t.members[gram>>6] |= 1 << (gram & 63) }

func (s *scratch) grams() *gramTally {
	if s.tally == nil {
		s.tally = new(gramTally)
	}
	return s.tally
}

// distinct returns the grams of x, valid until the next use.
func (t *gramTally) distinct(x *features.Input) []uint16 {
	t.hashes = features.AppendGrams(t.hashes[:0], x.Texts)
	var n uint16
	for _, hash := range t.hashes {
		gram := uint16(hash) &^ (uint16(hash) / math.MaxUint16) // one value fewer keeps n within its type
		t.found[n], n = gram, n+1-t.has(gram)
		t.add(gram)
	}
	for _, gram := range t.found[:n] {
		t.members[gram>>6] = 0
	}
	return t.found[:n]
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
		c.bits[gram] = float32(-math.Log2(float64(c.shares[gram])))
	}
	return c
}

func (c *gramCoder) prepare(x *Code, s *scratch) (bits float64) {
	x.grams = slices.Clone(s.grams().distinct(x.Input))
	for _, gram := range x.grams {
		bits += float64(c.bits[gram])
	}
	return bits
}

// code takes all the references as a dictionary, in which a gram is as likely as it is common there.
func (c *gramCoder) code(bits []float64, x *Code, ys []*Code, s *scratch) (given float64) {
	touch(s, ys, func(y *Code) []uint16 { return y.grams })
	t := s.grams()
	var alone float32
	for _, gram := range x.grams {
		t.add(gram)
		alone += c.bits[gram]
	}
	for i, y := range ys {
		var shared uint16
		for _, gram := range y.grams { // without a branch
			t.found[shared], shared = gram, shared+t.has(gram)
		}
		var saved float32
		for _, gram := range t.found[:shared] {
			saved += c.bits[gram]
			t.counts[gram]++
		}
		bits[i] += float64(max(alone-saved, 0))
	}
	const prior = 4 // the rarity among all references weighs as much as so many of these
	likelihood, unit := 1.0, 1/(float32(len(ys))+prior)
	for _, gram := range x.grams {
		if likelihood *= float64((float32(t.counts[gram]) + prior*c.shares[gram]) * unit); likelihood < 1e-200 {
			given, likelihood = given-math.Log2(likelihood), 1
		}
		t.members[gram>>6], t.counts[gram] = 0, 0
	}
	return given - math.Log2(likelihood)
}
