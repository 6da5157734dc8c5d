package kernel

import (
	"math"
	"sync"

	"github.com/sketchd/sketchd/internal/parallel"
)

// A block of panels, blockSteps by blockCols words, stays in the second-level cache.
const (
	blockSteps = 384
	blockCols  = 8 * Lanes
)

// panels is a right-hand factor, cut into strips of Lanes columns that each lie step after step.
type panels struct {
	words       []uint32
	steps, cols int
	spans       []span // of each panel, if they are known
}

// span is the steps outside which a panel holds only zeros.
type span struct{ first, end int }

// cover widens s to the pairs of v that are not 0.
func (s *span) cover(v []int16) {
	first, end := 0, len(v)
	for first < end && v[first] == 0 {
		first++
	}
	for first < end && v[end-1] == 0 {
		end--
	}
	if s.end == 0 {
		s.first = first / 2
	}
	s.first, s.end = min(s.first, first/2), max(s.end, (end+1)/2)
}

func (p *panels) panel(j int) []uint32 { return p.words[j*p.steps:][:Lanes*p.steps] }

// spanOf returns the steps that matter for so many panels from the first on.
func (p *panels) spanOf(first, count int) span {
	if p.spans == nil {
		return span{0, p.steps}
	}
	all := span{p.steps, 0}
	for _, s := range p.spans[first:][:count] {
		if s.first < s.end {
			all = span{min(all.first, s.first), max(all.end, s.end)}
		}
	}
	return all
}

// from returns so many columns from j on, which is a multiple of Lanes.
func (p *panels) from(j, cols int) panels {
	return panels{p.words[j*p.steps:], p.steps, cols, p.spans[j/Lanes:]}
}

// pack copies b into p.
func (p *panels) pack(b words) {
	p.steps, p.cols = b.Rows, b.Cols
	p.words = Grow(p.words, b.Rows*RoundUp(b.Cols, Lanes))
	bulk := 0
	if b.ColStride == 1 && b.Cols >= Lanes && b.Rows > 0 {
		bulk = b.Cols &^ (Lanes - 1)
		active.pack(p.words, b.Data[:(b.Rows-1)*b.RowStride+bulk], b.RowStride, b.Rows, bulk)
	}
	for j := bulk; j < b.Cols; j += Lanes {
		panel, width := p.panel(j), min(Lanes, b.Cols-j)
		clear(panel)
		for lane := range width {
			column := b.Data[(j+lane)*b.ColStride:]
			for k := range b.Rows {
				panel[k*Lanes+lane] = column[k*b.RowStride]
			}
		}
	}
}

// workspace is the memory of one goroutine's products.
type workspace struct {
	right panels
	left  []uint32
	edge  [TileRows * blockCols]uint32
	sums  Matrix[int32]
	marks marks
	pairs []int32 // the even indices of those that are not all zero
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// strip returns TileRows rows of a from row i on, filled up with zeros where they run out.
func (w *workspace) strip(a words, i int) (data []uint32, row, step int) {
	height := min(TileRows, a.Rows-i)
	data = a.Data[i*a.RowStride:]
	_ = data[(height-1)*a.RowStride+(a.Cols-1)*a.ColStride]
	if height == TileRows {
		return data, a.RowStride, a.ColStride
	}
	w.left = Grow(w.left, TileRows*a.Cols)
	clear(w.left)
	for r := range height {
		for k := range a.Cols {
			w.left[k*TileRows+r] = data[r*a.RowStride+k*a.ColStride]
		}
	}
	return w.left, 1, TileRows
}

// whole is the diagonal of a product of which every element is wanted.
const whole = math.MaxInt32

// multiply adds a·b to c. It may leave out what lies below a diagonal that starts in the given row.
func (w *workspace) multiply(tile tileFunc, c, a words, b panels, diagonal int) {
	require(c.Rows == a.Rows && a.Cols == b.steps && c.Cols == b.cols && c.ColStride == 1)
	for i := 0; i < c.Rows; i += TileRows {
		strip, row, step := w.strip(a, i)
		height := min(TileRows, c.Rows-i)
		var width int
		for j := max(i-diagonal, 0) &^ (Lanes - 1); j < c.Cols; j += width {
			if width = min(tileCols(), c.Cols-j); width > Lanes {
				width &^= Lanes - 1
			}
			count := (width + Lanes - 1) / Lanes
			s := b.spanOf(j/Lanes, count)
			if s.first >= s.end {
				continue
			}
			left, panel := strip[s.first*step:], b.panel(j)[s.first*Lanes:s.end*Lanes]
			out := c.Data[i*c.RowStride+j:][:(height-1)*c.RowStride+width]
			if height == TileRows && width >= Lanes {
				tile(out, c.RowStride, left, row, step, panel, Lanes*b.steps, count)
				continue
			}
			for r := range height {
				copy(w.edge[r*blockCols:][:width], out[r*c.RowStride:])
			}
			tile(w.edge[:], blockCols, left, row, step, panel, Lanes*b.steps, count)
			for r := range height {
				copy(out[r*c.RowStride:][:width], w.edge[r*blockCols:])
			}
		}
	}
}

// AddProduct adds scale·a·b to c, on all cores when that pays. Either factor may be transposed.
func AddProduct(c Matrix[float32], scale float32, a, b Matrix[float32]) {
	addProduct(c, scale, a, b, false)
}

// AddUpperProduct is AddProduct, but may leave out what lies below c's diagonal.
func AddUpperProduct(c Matrix[float32], scale float32, a, b Matrix[float32]) {
	addProduct(c, scale, a, b, true)
}

func addProduct(c Matrix[float32], scale float32, a, b Matrix[float32], upper bool) {
	require(c.Rows == a.Rows && a.Cols == b.Rows && c.Cols == b.Cols)
	const tall = 40 * TileRows
	switch {
	case c.Rows*c.Cols*a.Cols < 1<<21:
		addColumns(c, scale, a, b, 0, c.Cols, upper)
	case c.Cols <= blockCols && !upper:
		parallel.Chunks(c.Rows, tall, func(lo, hi int) {
			addColumns(c.Slice(lo, hi, 0, c.Cols), scale, a.Slice(lo, hi, 0, a.Cols), b, 0, c.Cols, false)
		})
	default:
		last := (c.Cols - 1) / blockCols * blockCols // of a triangle, that is the tallest, so it goes first
		parallel.Chunks(c.Cols, blockCols, func(lo, _ int) { addColumns(c, scale, a, b, last-lo, min(last-lo+blockCols, c.Cols), upper) })
	}
}

// addColumns is addProduct for a range of c's columns, on one core.
func addColumns(c Matrix[float32], scale float32, a, b Matrix[float32], first, last int, upper bool) {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	for j0 := first; j0 < last; j0 += blockCols {
		j1, rows, diagonal := min(j0+blockCols, last), c.Rows, whole
		if upper {
			rows, diagonal = min(rows, RoundUp(j1, TileRows)), j0
		}
		for k0 := 0; k0 < a.Cols; k0 += blockSteps {
			k1 := min(k0+blockSteps, a.Cols)
			w.right.pack(wordsOf(b.Slice(k0, k1, j0, j1)))
			if scale != 1 {
				Scale(cast[float32](w.right.words), scale)
			}
			w.multiply(active.tileFloat, wordsOf(c.Slice(0, rows, j0, j1)), wordsOf(a.Slice(0, rows, k0, k1)), w.right, diagonal)
		}
	}
}
