package kernel

import "slices"

// Columns is a set of int16 vectors of one length, laid out for products and distances.
// Sums are taken modulo 2³², so callers bound their values.
type Columns struct {
	panels
	// So few vectors would leave most of a panel idle, so they are kept whole too.
	few [][]int16
}

const fewColumns = 4

// NewColumns returns count vectors of zeros.
func NewColumns(count, length int) *Columns {
	steps := (length + 1) / 2
	c := &Columns{panels: panels{make([]uint32, steps*RoundUp(count, Lanes)), steps, count, make([]span, RoundUp(count, Lanes)/Lanes)}}
	if count <= fewColumns {
		c.few = slices.Repeat([][]int16{make([]int16, length)}, count)
	}
	return c
}

// Set copies v into vector j.
func (c *Columns) Set(j int, v []int16) {
	lane := c.lane(j)
	for k, x := range v {
		lane[k&^1*Lanes+k&1] = x
	}
	if c.spans[j/Lanes].cover(v); c.few != nil {
		c.few[j] = slices.Clone(v)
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
	if c.few != nil {
		for i := range x.Rows {
			for j, v := range c.few {
				dst.Row(i)[j] = int32(Dot(x.Row(i), v))
			}
		}
		return
	}
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	if x.Rows > 0 && isSparse(w.marks.setAbove(x.Row(0), 0).count(), x.Cols) { // one row speaks for all, as both ways give the same
		c.projectSparse(dst, x, w)
		return
	}
	// Whole tiles are faster, and dst's padding has room for them.
	cols := RoundUp(c.cols, Lanes)
	share := RoundUp(max(blockSteps*blockCols/c.steps, 1), tileCols())
	for j := 0; j < cols; j += share {
		width := min(share, cols-j)
		w.multiply(active.tileInt, wordsOf(dst.Slice(0, x.Rows, j, j+width)), pairsOf(x), c.from(j, width), whole)
	}
}

func (c *Columns) projectSparse(dst *Matrix[int32], x Matrix[int16], w *workspace) {
	for i := range x.Rows {
		w.marks.setAbove(x.Row(i), 0)
		w.marks.joinPairs()
		w.pairs = w.marks.indices(w.pairs)
		for j := 0; j < c.cols && len(w.pairs) > 0; j += Lanes {
			active.sparseProducts((*[Lanes]int32)(dst.Row(i)[j:j+Lanes]), x.Row(i)[:2*c.steps], w.pairs, c.panel(j))
		}
	}
}
