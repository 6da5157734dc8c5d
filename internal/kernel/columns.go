package kernel

import "math"

// Columns is a set of int16 vectors of one length, laid out for products and distances.
// Sums are taken modulo 2³², so callers bound their values.
type Columns struct {
	panels
}

// NewColumns returns count vectors of zeros.
func NewColumns(count, length int) *Columns {
	steps := (length + 1) / 2
	return &Columns{panels{make([]uint32, steps*RoundUp(count, Lanes)), steps, count}}
}

// Set copies v into vector j.
func (c *Columns) Set(j int, v []int16) {
	lane := c.lane(j)
	for k, x := range v {
		lane[k&^1*Lanes+k&1] = x
	}
}

// Get returns the first n elements of vector j.
func (c *Columns) Get(j, n int) []int16 {
	lane, v := c.lane(j), make([]int16, n)
	for k := range v {
		v[k] = lane[k&^1*Lanes+k&1]
	}
	return v
}

func (c *Columns) lane(j int) []int16 { return cast[int16](c.panel(j &^ (Lanes - 1)))[j%Lanes*2:] }

// Project sets dst(i, j) to the inner product of row i of x and vector j. It runs on one core.
func (c *Columns) Project(dst *Matrix[int32], x Matrix[int16]) {
	dst.Reset(x.Rows, c.cols)
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	// Whole tiles are faster, and dst's padding has room for them.
	cols := RoundUp(c.cols, Lanes)
	share := max(blockSteps*blockCols/c.steps/Lanes, 1) * Lanes
	for j := 0; j < cols; j += share {
		block := panels{c.words[j*c.steps:], c.steps, min(share, cols-j)}
		w.multiply(active.tileInt, wordsOf(dst.Slice(0, x.Rows, j, j+block.cols)), pairsOf(x), &block)
	}
}

// Neighbour is a vector's index and its squared distance from a query.
type Neighbour struct {
	Index    int
	Distance int32
}

// Searcher holds the memory that Nearest needs. Its zero value is ready.
type Searcher struct {
	distances []int32
}

// Nearest appends to dst, nearest first, the k vectors of c nearest to x, whose length must be even.
// Ties go to the lower index.
func (s *Searcher) Nearest(dst []Neighbour, c *Columns, x []int16, k int) []Neighbour {
	require(len(x) == 2*c.steps)
	if c.cols == 0 {
		return dst
	}
	s.distances = Grow(s.distances, RoundUp(c.cols, Lanes)+Lanes)
	active.squaredDistances(s.distances[:len(s.distances)-Lanes], x, c.words)
	return s.least(dst, c.cols, k)
}

// Least is Nearest for distances that are known. It passes over those of math.MaxInt32.
func (s *Searcher) Least(dst []Neighbour, distances []int32, k int) []Neighbour {
	s.distances = Grow(s.distances, RoundUp(len(distances), Lanes)+Lanes)
	return s.least(dst, copy(s.distances, distances), k)
}

func (s *Searcher) least(dst []Neighbour, n, k int) []Neighbour {
	for i := n; i < len(s.distances); i++ {
		s.distances[i] = math.MaxInt32
	}
	first, bound := len(dst), int32(math.MaxInt32)
	for i := 0; i < n; i++ {
		if i += active.firstBelow(s.distances[i:][:RoundUp(n-i, Lanes)], bound); i >= n {
			break
		}
		if len(dst) < first+k {
			dst = append(dst, Neighbour{})
		}
		at := len(dst) - 1
		for ; at > first && dst[at-1].Distance > s.distances[i]; at-- {
			dst[at] = dst[at-1]
		}
		dst[at] = Neighbour{i, s.distances[i]}
		if len(dst) == first+k {
			bound = dst[len(dst)-1].Distance
		}
	}
	return dst
}

// ConvolvePool applies the Lanes filters of c from first on to patches of an image, and sums both rectified
// responses over the patches. A patch is the pairs of pixels at its origin plus each tap; r is its inner
// product with filter j, times its gain. Then pool[j] = Σ max(r, bias) and pool[Lanes+j] = Σ min(r, −bias).
// The number of patches is a multiple of TileRows, and origins and taps ascend.
func (c *Columns) ConvolvePool(pool *[2 * Lanes]float32, first int, pixels []int16, origins []int32, gains []float32, taps []int32, bias float32) {
	require(len(taps) == c.steps && len(origins)%TileRows == 0 && len(gains) == len(origins))
	_ = pixels[origins[len(origins)-1]+taps[len(taps)-1]+1]
	clear(pool[:])
	active.convolvePool(pool, pixels, origins, gains, taps, c.panel(first), bias)
}
