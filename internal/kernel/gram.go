package kernel

import (
	"math/bits"

	"github.com/sketchd/sketchd/internal/parallel"
)

// GramRows is the number of dense vectors that a GramBuffer holds: so many products of two values within
// ±Amplitude fit an int32.
const GramRows = 1024

// TriangleRow returns elements (i, i) to (i, n−1) of a symmetric n×n matrix whose upper triangle is
// stored row after row.
func TriangleRow(triangle []int64, n, i int) []int64 {
	return triangle[i*n-i*(i-1)/2:][:n-i]
}

// GramBuffer gathers vectors f, to add Σ f·fᵀ to a triangle in one pass over it.
type GramBuffer struct {
	n     int
	marks marks

	pairs   Matrix[uint32] // word (p, j) is element j of dense vectors 2p and 2p+1; made on first use
	columns Matrix[uint32] // their transpose, during a flush
	odd     []int16        // the last dense vector, while it has no partner
	dense   int

	entries []entry      // of the sparse vectors, one after the other
	tails   [][][2]int32 // for each index, the ranges of entries from one with that index to its vector's end
}

type entry struct {
	index uint16
	value int16
}

// NewGramBuffer returns an empty buffer for vectors of length n, up to 2¹⁶.
func NewGramBuffer(n int) *GramBuffer { return &GramBuffer{n: n, tails: make([][][2]int32, n)} }

// Add takes a vector within ±Amplitude, and reports whether the buffer is now full.
func (g *GramBuffer) Add(f []int16) (full bool) {
	const mostEntries = 1 << 17
	nonzero := 0
	for _, mask := range g.markNonzero(f) {
		nonzero += bits.OnesCount16(mask)
	}
	if nonzero > g.n/8 { // a dense product costs about a fiftieth of a scattered one
		g.addDense(f)
		return g.dense == GramRows
	}
	end := int32(len(g.entries) + nonzero)
	for i := range g.marks.all {
		g.tails[i], g.entries = append(g.tails[i], [2]int32{int32(len(g.entries)), end}), append(g.entries, entry{uint16(i), f[i]})
	}
	return len(g.entries) >= mostEntries
}

func (g *GramBuffer) markNonzero(f []int16) []uint16 {
	masks, bulk := g.marks.reset(len(f)), len(f)&^(Lanes-1)
	if bulk > 0 {
		active.maskNonzero(masks, f[:bulk])
	}
	maskNonzeroPortable(masks[bulk/Lanes:], f[bulk:])
	return masks
}

func (g *GramBuffer) addDense(f []int16) {
	if g.odd == nil {
		g.pairs, g.columns, g.odd = NewMatrix[uint32](GramRows/2, g.n), NewMatrix[uint32](g.n, GramRows/2), make([]int16, g.n)
	}
	if g.dense++; g.dense%2 == 1 {
		copy(g.odd, f)
		return
	}
	row, bulk := g.pairs.Row(g.dense/2-1), g.n&^(Lanes-1)
	if bulk > 0 {
		active.interleave(row[:bulk], g.odd, f)
	}
	interleavePortable(row[bulk:], g.odd[bulk:], f[bulk:])
}

// Flush adds the vectors' products to triangle, on all cores, and empties the buffer.
func (g *GramBuffer) Flush(triangle []int64) {
	if g.dense%2 == 1 {
		g.addDense(make([]int16, g.n))
	}
	if g.dense > 0 {
		g.flushDense(triangle)
	}
	if len(g.entries) > 0 {
		g.flushSparse(triangle)
	}
	g.dense, g.entries = 0, g.entries[:0]
}

func (g *GramBuffer) flushDense(triangle []int64) {
	const stripRows = 4 * TileRows
	n, steps := g.n, g.dense/2
	left := g.columns.Slice(0, n, 0, steps)
	transpose(left, g.pairs.Slice(0, steps, 0, n))
	// Blocks further right are taller, so they go first.
	parallel.Chunks(n, blockCols, func(lo, hi int) {
		j0, j1 := n-hi, n-lo
		w := workspaces.Get().(*workspace)
		defer workspaces.Put(w)
		w.right.pack(g.pairs.Slice(0, steps, j0, j1))
		for i0 := 0; i0 < j1; i0 += stripRows {
			i1, skipped := min(i0+stripRows, j1), max(i0-j0, 0)&^(Lanes-1)
			w.sums.Reset(i1-i0, j1-j0-skipped)
			w.multiply(active.tileInt, wordsOf(w.sums), left.Slice(i0, i1, 0, steps), w.right.from(skipped, w.sums.Cols))
			for i := i0; i < i1; i++ {
				from := max(i, j0)
				widen(TriangleRow(triangle, n, i)[from-i:j1-i], w.sums.Row(i - i0)[from-j0-skipped:])
			}
		}
	})
}

// flushSparse goes row by row, so that the scattered sums stay in the cache.
func (g *GramBuffer) flushSparse(triangle []int64) {
	parallel.Chunks(g.n, 64, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			row := TriangleRow(triangle, g.n, i)
			for _, tail := range g.tails[i] {
				v := int64(g.entries[tail[0]].value)
				for _, e := range g.entries[tail[0]:tail[1]] {
					row[int(e.index)-i] += v * int64(e.value)
				}
			}
			// Indices that were common once must not hold memory for ever.
			if g.tails[i] = g.tails[i][:0]; cap(g.tails[i]) > 256 {
				g.tails[i] = nil
			}
		}
	})
}
