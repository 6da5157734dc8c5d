package kernel

// GramRows is how many products of two values within ±Amplitude are summed in an int32.
const GramRows = 1024

// TriangleRow returns elements (i, i) to (i, n−1) of a symmetric n×n matrix whose upper triangle is
// stored row after row.
func TriangleRow(triangle []int64, n, i int) []int64 {
	return triangle[i*n-i*(i-1)/2:][:n-i]
}

// GramBuffer gathers vectors f, to add Σ f·fᵀ to a triangle in one pass over it. Each goes the fastest way that its
// values allow, and all ways give the same sums.
type GramBuffer struct {
	n       int
	marks   marks
	nonzero []int32

	sparse      sparseVectors
	small, wide denseVectors
	columns     *words // the transpose of dense vectors, during a flush
}

// NewGramBuffer returns an empty buffer for vectors of length n, up to 2¹⁶.
func NewGramBuffer(n int) *GramBuffer {
	return &GramBuffer{n: n, small: denseVectors{bits: 8}, wide: denseVectors{bits: 16}, columns: new(words)}
}

// Twin returns an empty buffer that shares memory with g, so that the two must not be flushed at once.
func (g *GramBuffer) Twin() *GramBuffer {
	twin := NewGramBuffer(g.n)
	twin.columns = g.columns
	return twin
}

// Add takes a vector within ±Amplitude, and adds it to sum on the way. Once it is full, the buffer must be flushed.
func (g *GramBuffer) Add(f []int16, sum []int64) (full bool) {
	// Small vectors are those of tables, which are all dense, so the rest need no count.
	if g.small.count == 0 && g.joinsSparse(g.marks.setAbove(f, 0).count()) {
		g.nonzero = g.marks.indices(g.nonzero)
		return g.sparse.add(f, g.nonzero, sum)
	}
	if addTo(sum, f); active.tileSmall != nil && g.marks.setAbove(f, SmallAmplitude).count() == 0 {
		return g.small.add(f)
	}
	return g.wide.add(f)
}

// joinsSparse reports whether a vector with so many elements that are not 0 goes the sparse way. Among sparse vectors,
// one that is nearly so is not worth a dense pass.
func (g *GramBuffer) joinsSparse(count int) bool {
	return isSparse(count/2, g.n) && isSparse(g.sparse.meanWith(count), g.n)
}

// IsEmpty reports whether the buffer holds no vector.
func (g *GramBuffer) IsEmpty() bool { return len(g.sparse.ends)+g.small.count+g.wide.count == 0 }

// Flush adds the vectors' products to triangle, on all cores, and empties the buffer.
func (g *GramBuffer) Flush(triangle []int64) {
	g.sparse.flush(triangle, g.n)
	g.small.flush(triangle, g.columns)
	g.wide.flush(triangle, g.columns)
}
