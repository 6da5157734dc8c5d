package kernel

import "github.com/sketchd/sketchd/internal/parallel"

// GramRows is the number of vectors that a GramBuffer holds: so many products of two values within
// ±Amplitude fit an int32.
const GramRows = 1024

// TriangleRow returns elements (i, i) to (i, n−1) of a symmetric n×n matrix whose upper triangle is
// stored row after row.
func TriangleRow(triangle []int64, n, i int) []int64 {
	return triangle[i*n-i*(i-1)/2:][:n-i]
}

// GramBuffer gathers vectors f, to add Σ f·fᵀ to a triangle in one pass over it.
type GramBuffer struct {
	pairs Matrix[uint32] // word (p, j) is element j of vectors 2p and 2p+1
	count int
}

// NewGramBuffer returns an empty buffer for vectors of length n.
func NewGramBuffer(n int) *GramBuffer {
	return &GramBuffer{pairs: NewMatrix[uint32](GramRows/2, n)}
}

// Add takes a vector within ±Amplitude, and reports whether the buffer is now full.
func (g *GramBuffer) Add(f []int16) (full bool) {
	row := g.pairs.Row(g.count / 2)
	if g.count%2 == 0 {
		clear(row)
	}
	halves := cast[int16](row)[g.count%2:]
	for j, v := range f {
		halves[2*j] = v
	}
	g.count++
	return g.count == GramRows
}

// Flush adds the vectors' products to triangle, on all cores, and empties the buffer.
func (g *GramBuffer) Flush(triangle []int64) {
	const stripRows = 16 * TileRows
	n, steps := g.pairs.Cols, (g.count+1)/2
	g.count = 0
	if steps == 0 {
		return
	}
	// Blocks further right are taller, so they go first.
	parallel.Chunks(n, blockCols, func(lo, hi int) {
		j0, j1 := n-hi, n-lo
		w := workspaces.Get().(*workspace)
		defer workspaces.Put(w)
		w.right.pack(g.pairs.Slice(0, steps, j0, j1))
		for i0 := 0; i0 < j1; i0 += stripRows {
			i1 := min(i0+stripRows, j1)
			w.sums.Reset(i1-i0, j1-j0)
			w.multiply(active.tileInt, wordsOf(w.sums), g.pairs.Slice(0, steps, i0, i1).T(), &w.right)
			for i := i0; i < i1; i++ {
				from := max(i, j0)
				widen(TriangleRow(triangle, n, i)[from-i:j1-i], w.sums.Row(i - i0)[from-j0:])
			}
		}
	})
}
