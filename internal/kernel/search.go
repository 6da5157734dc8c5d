package kernel

import (
	"math"
	"math/bits"
)

// Neighbour is a vector's index and its squared distance from a query.
type Neighbour struct {
	Index    int
	Distance int32
}

// Searcher holds the memory that Nearest needs. Its zero value is ready.
type Searcher struct {
	distances   []int32
	marks       marks
	panel, rows []uint32
	mutual      [Lanes][Lanes]int32
}

// Nearest appends to dst, nearest first, the k vectors of c nearest to x, whose length must be even.
// Ties go to the lower index.
func (s *Searcher) Nearest(dst []Neighbour, c *Columns, x []int16, k int) []Neighbour {
	require(len(x) == 2*c.steps)
	if c.cols == 0 {
		return dst
	}
	s.distances = Grow(s.distances, RoundUp(c.cols, Lanes))
	active.squaredDistances(s.distances, x, c.words)
	return s.least(dst, c.cols, k)
}

// Least is Nearest for distances that are known. It passes over those of math.MaxInt32.
func (s *Searcher) Least(dst []Neighbour, distances []int32, k int) []Neighbour {
	s.distances = Grow(s.distances, RoundUp(len(distances), Lanes))
	return s.least(dst, copy(s.distances, distances), k)
}

// Mutual returns the squared distances among up to Lanes vectors of c, valid until the next call.
func (s *Searcher) Mutual(c *Columns, chosen []Neighbour) [][Lanes]int32 {
	s.panel, s.rows = Grow(s.panel, Lanes*c.steps), Grow(s.rows, len(chosen)*c.steps)
	for i, n := range chosen {
		lane, row := c.panel(n.Index &^ (Lanes - 1))[n.Index%Lanes:], s.rows[i*c.steps:][:c.steps]
		for k := range row {
			row[k], s.panel[k*Lanes+i] = lane[k*Lanes], lane[k*Lanes]
		}
	}
	for i := range chosen {
		active.squaredDistances(s.mutual[i][:], cast[int16](s.rows[i*c.steps:][:c.steps]), s.panel)
	}
	return s.mutual[:len(chosen)]
}

func (s *Searcher) least(dst []Neighbour, n, k int) []Neighbour {
	for i := n; i < len(s.distances); i++ {
		s.distances[i] = math.MaxInt32
	}
	first, bound := len(dst), min(s.reach(k), math.MaxInt32-1)+1
	active.maskBelow(s.marks.reset(len(s.distances)), s.distances, bound)
	for i := range s.marks.all {
		distance := s.distances[i]
		if len(dst) < first+k {
			dst = append(dst, Neighbour{})
		} else if distance >= dst[len(dst)-1].Distance {
			continue
		}
		at := len(dst) - 1
		for ; at > first && dst[at-1].Distance > distance; at-- {
			dst[at] = dst[at-1]
		}
		dst[at] = Neighbour{i, distance}
	}
	return dst
}

// reach returns a distance within which lie k, and seldom many more: the minima of k lanes are k of the distances.
func (s *Searcher) reach(k int) (distance int32) {
	const perPart = Lanes * 3 / 4
	parts, blocks := (k+perPart-1)/perPart, len(s.distances)/Lanes
	if parts > blocks {
		return math.MaxInt32
	}
	distance = math.MinInt32
	for i := range parts {
		part := s.distances[i*blocks/parts*Lanes : (i+1)*blocks/parts*Lanes]
		distance = max(distance, active.kthLaneMinimum(part, int32((k+parts-1)/parts)))
	}
	return distance
}

// marks is a set of indices, as one mask for each Lanes of them.
type marks []uint16

// reset makes room for n indices. The caller fills the masks that it returns.
func (m *marks) reset(n int) []uint16 {
	*m = Grow(*m, RoundUp(n, 64)/Lanes)
	clear((*m)[len(*m)-4:])
	return (*m)[:RoundUp(n, Lanes)/Lanes]
}

func (m marks) all(yield func(int) bool) {
	for i := 0; i < len(m); i += 4 {
		four := (*[4]uint16)(m[i:])
		for word := uint64(four[0]) | uint64(four[1])<<16 | uint64(four[2])<<32 | uint64(four[3])<<48; word != 0; word &= word - 1 {
			if !yield(Lanes*i + bits.TrailingZeros64(word)) {
				return
			}
		}
	}
}
