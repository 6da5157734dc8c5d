package npclv

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/sketchd/sketchd/features"
)

// One scratch serves every query, and the longest dictionary passes what a cell can count.
func TestGramCodesMatchThoseOfPlainSets(t *testing.T) {
	rng, s := rand.New(rand.NewPCG(1, 2)), new(scratch)
	var sample []Example
	var sets []map[uint16]bool
	holders := map[uint16]float64{}
	for range 400 {
		text := []byte("always")
		for range rng.IntN(12) {
			text = fmt.Appendf(text, " %x", rng.IntN(1+rng.IntN(5000)))
		}
		in, set := features.Input{Texts: [][]byte{text}}, map[uint16]bool{}
		for _, hash := range features.AppendGrams(nil, in.Texts) {
			set[uint16(hash)] = true
		}
		for gram := range set {
			holders[gram]++
		}
		sample, sets = append(sample, Example{Reference: &Reference{Input: in}}), append(sets, set)
	}
	coder := newGramCoder(sample)
	var codes []*Code
	for _, e := range sample {
		codes = append(codes, &Code{Input: &e.Input})
		coder.prepare(codes[len(codes)-1], s)
	}
	for x := 300; x < len(sample); x++ {
		n := []int{1, 8, 300}[x%3]
		got, want := make([]float64, n+1), make([]float64, n+1) // the last is for the dictionary
		got[n] = coder.code(got, codes[x], codes[:n], s)
		for gram := range sets[x] {
			share, count := (holders[gram]+1)/float64(len(sample)+2), 0.0
			for y, set := range sets[:n] {
				if !set[gram] {
					want[y] -= math.Log2(share)
				} else if y < 255 {
					count++
				}
			}
			want[n] -= math.Log2((count + 4*share) / float64(min(n, 255)+4))
		}
		for y := range got {
			if math.Abs(got[y]-want[y]) > float64(len(sets[x]))/(2*stepsPerBit) {
				t.Fatalf("text %d given %d of %d: %v bits, want %v", x, y, n, got[y], want[y])
			}
		}
	}
}
