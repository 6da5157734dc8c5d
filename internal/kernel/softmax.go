package kernel

import "math"

// Softmax takes the gaps sharpness·(highest − score) of some scores, and returns Σ e^(−gap) within a part in 10⁵.
func (s *Searcher) Softmax(scores []float32, sharpness float32) float64 {
	s.distances = Grow(s.distances, RoundUp(len(scores), Lanes))
	gaps := cast[float32](s.distances) // whose bits compare as they do
	for i := copy(gaps, scores); i < len(gaps); i++ {
		gaps[i] = float32(math.Inf(-1))
	}
	total := active.softmax(gaps, sharpness)
	s.pad(len(scores))
	return float64(total)
}

// Best appends, best first, the scores of the last Softmax whose gaps lie under a bound: at least so many, and at most
// so many. Ties go to the lower index.
func (s *Searcher) Best(dst []Neighbour, bound float32, least, most int) []Neighbour {
	first, within := len(dst), int32(math.Float32bits(bound))-1
	dst = s.leastWithin(dst, most, max(within, s.reach(least)))
	for len(dst)-first > least && dst[len(dst)-1].Distance > within {
		dst = dst[:len(dst)-1]
	}
	return dst
}

// Gap returns that of a score which Best gave.
func (n Neighbour) Gap() float64 { return float64(math.Float32frombits(uint32(n.Distance))) }
