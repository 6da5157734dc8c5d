package kernel

import (
	"math"
)

// Neighbour is a vector's index and its squared distance from a query.
type Neighbour struct {
	Index    int
	Distance int32
}

// Searcher holds the distances of one search, or the gaps of one Softmax, until the next. Its zero value is ready.
type Searcher struct {
	distances, marked []int32
	marks             marks
	best              []int64
	panel, rows       []uint32
	mutual            [Lanes][Lanes]int32
}

// Nearest appends to dst, nearest first, the k vectors of c nearest to x, whose length must be even. It appends none
// if even the nearest does not lie within a squared distance. Ties go to the lower index.
func (s *Searcher) Nearest(dst []Neighbour, c *Columns, x []int16, k int, within int32) []Neighbour {
	require(len(x) == 2*c.steps)
	if c.cols == 0 {
		return dst
	}
	s.distances = Grow(s.distances, RoundUp(c.cols, Lanes))
	active.squaredDistances(s.distances, x, c.words)
	return s.nearestOf(dst, c.cols, k, within)
}

// nearestOf is Nearest once the first n distances are known.
func (s *Searcher) nearestOf(dst []Neighbour, n, k int, within int32) []Neighbour {
	if s.pad(n); within < math.MaxInt32 && s.reach(1) > within {
		return dst
	}
	return s.leastWithin(dst, k, s.reach(k))
}

// Least is Nearest for distances that are known. It passes over those of math.MaxInt32.
func (s *Searcher) Least(dst []Neighbour, distances []int32, k int) []Neighbour {
	s.distances = Grow(s.distances, RoundUp(len(distances), Lanes))
	return s.nearestOf(dst, copy(s.distances, distances), k, math.MaxInt32)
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

// pad puts what follows the first n distances out of reach.
func (s *Searcher) pad(n int) {
	s.distances = s.distances[:RoundUp(n, Lanes)]
	for i := n; i < len(s.distances); i++ {
		s.distances[i] = math.MaxInt32
	}
}

// leastWithin appends the least k of the distances up to a bound.
func (s *Searcher) leastWithin(dst []Neighbour, k int, bound int32) []Neighbour {
	active.maskBelow(s.marks.reset(len(s.distances)), s.distances, min(bound, math.MaxInt32-1)+1)
	best := s.best[:0]
	s.marked = s.marks.indices(s.marked)
	for _, i := range s.marked {
		// An insertion sort of distance and index as one number, which needs no branch.
		next := int64(s.distances[i])<<32 | int64(i)
		for j, kept := range best {
			best[j], next = min(kept, next), max(kept, next)
		}
		if len(best) < k {
			best = append(best, next)
		}
	}
	for _, found := range best {
		dst = append(dst, Neighbour{int(uint32(found)), int32(found >> 32)})
	}
	s.best = best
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
