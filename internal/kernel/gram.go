package kernel

import (
	"slices"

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
	n       int
	marks   marks
	nonzero []int32

	pairs   Matrix[uint32] // word (p, j) is element j of dense vectors 2p and 2p+1; made on first use
	columns *words         // their transpose, during a flush
	odd     []int16        // the last dense vector, while it has no partner
	dense   int

	entries []entry    // of the sparse vectors, one after the other
	ends    []int32    // of each vector's entries
	tails   [][2]int32 // during a flush, the ranges from each entry to its vector's end, by the entry's index
}

type entry struct {
	index uint16
	value int16
}

// NewGramBuffer returns an empty buffer for vectors of length n, up to 2¹⁶.
func NewGramBuffer(n int) *GramBuffer { return &GramBuffer{n: n, columns: new(words)} }

// Twin returns an empty buffer that shares memory with g, so that the two must not be flushed at once.
func (g *GramBuffer) Twin() *GramBuffer { return &GramBuffer{n: g.n, columns: g.columns} }

// Add takes a vector within ±Amplitude, and adds it to sum on the way. Once it is full, the buffer must be flushed.
func (g *GramBuffer) Add(f []int16, sum []int64) (full bool) {
	const mostEntries = 1 << 18
	// Among sparse vectors, one that is nearly so is not worth a dense pass.
	if count := g.marks.setNonzero(f).count(); !isSparse(count/2, g.n) || !isSparse((len(g.entries)+count)/(len(g.ends)+1), g.n) {
		addTo(sum, f)
		g.addDense(f)
		return g.dense == GramRows
	}
	g.nonzero = g.marks.indices(g.nonzero)
	for _, i := range g.nonzero {
		g.entries, sum[i] = append(g.entries, entry{uint16(i), f[i]}), sum[i]+int64(f[i])
	}
	g.ends = append(g.ends, int32(len(g.entries)))
	return len(g.entries)+len(g.ends) >= mostEntries
}

// IsEmpty reports whether the buffer holds no vector.
func (g *GramBuffer) IsEmpty() bool { return g.dense+len(g.ends) == 0 }

func (g *GramBuffer) addDense(f []int16) {
	if g.odd == nil {
		g.pairs, g.odd = NewMatrix[uint32](GramRows/2, g.n), make([]int16, g.n)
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
	if len(g.ends) > 0 {
		g.flushSparse(triangle)
	}
}

func (g *GramBuffer) flushDense(triangle []int64) {
	const stripRows = 4 * TileRows
	n, steps := g.n, g.dense/2
	g.dense = 0
	if g.columns.Rows == 0 {
		g.columns.Reset(n, GramRows/2)
	}
	left := g.columns.Slice(0, n, 0, steps)
	transpose(left, g.pairs.Slice(0, steps, 0, n))
	// Blocks further right are taller, so they go first.
	parallel.Chunks(n, blockCols, func(lo, hi int) {
		j0, j1 := n-hi, n-lo
		w := workspaces.Get().(*workspace)
		defer workspaces.Put(w)
		w.right.pack(g.pairs.Slice(0, steps, j0, j1))
		for i0 := 0; i0 < j1; i0 += stripRows {
			i1 := min(i0+stripRows, j1)
			w.sums.Reset(i1-i0, j1-j0)
			w.multiply(active.tileInt, wordsOf(w.sums), left.Slice(i0, i1, 0, steps), w.right, j0-i0)
			for i := i0; i < i1; i++ {
				from := max(i, j0)
				widen(TriangleRow(triangle, n, i)[from-i:j1-i], w.sums.Row(i - i0)[from-j0:])
			}
		}
	})
}

// flushSparse goes row by row, so that the scattered sums stay in the cache.
func (g *GramBuffer) flushSparse(triangle []int64) {
	next := make([]int32, g.n+2) // a counting sort, after which row i has the tails from next[i] to next[i+1]
	for _, e := range g.entries {
		next[int(e.index)+2]++
	}
	for i := range g.n {
		next[i+2] += next[i+1]
	}
	g.tails = Grow(g.tails, len(g.entries))
	at := int32(0)
	for _, end := range g.ends {
		for ; at < end; at++ {
			place := &next[int(g.entries[at].index)+1]
			g.tails[*place] = [2]int32{at, end}
			*place++
		}
	}
	parallel.Chunks(g.n, 64, func(lo, hi int) {
		sums := make([]int32, g.n)
		for i := lo; i < hi; i++ {
			for tails := range slices.Chunk(g.tails[next[i]:next[i+1]], GramRows) {
				addTails(sums, g.entries, tails)
				widen(TriangleRow(triangle, g.n, i), sums[i:])
				clear(sums[i:])
			}
		}
	})
	g.entries, g.ends = g.entries[:0], g.ends[:0]
}

// addTails adds each range of the entries, times its first one's value.
func addTails(row []int32, entries []entry, tails [][2]int32) {
	for _, tail := range tails {
		rest := entries[tail[0]:tail[1]]
		factor := int32(rest[0].value)
		for ; len(rest) >= 4; rest = rest[4:] { // the indices differ, so the reads need not wait for the writes
			a, b, c, d := rest[0], rest[1], rest[2], rest[3]
			p, q, r, s := &row[a.index], &row[b.index], &row[c.index], &row[d.index]
			*p, *q, *r, *s = *p+factor*int32(a.value), *q+factor*int32(b.value), *r+factor*int32(c.value), *s+factor*int32(d.value)
		}
		for _, e := range rest {
			row[e.index] += factor * int32(e.value)
		}
	}
}
