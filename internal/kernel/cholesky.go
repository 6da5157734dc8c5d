package kernel

import (
	"math"

	"github.com/sketchd/sketchd/internal/parallel"
)

// Triangles of at most this order are worked row by row; larger ones are halved.
const leafOrder = 2 * TileRows

func half(n int) int {
	if n > 16*TileRows {
		return RoundUp(n/2, 8*TileRows) // whole tiles in both directions
	}
	return RoundUp(n/2, TileRows)
}

// Cholesky overwrites the upper triangle of the symmetric a with U, where a = UᵀU, and reports whether a
// is positive definite. Below the diagonal it leaves Uᵀ.
func Cholesky(a Matrix[float32]) (ok bool) {
	n := a.Rows
	require(n == a.Cols)
	if n <= leafOrder {
		for i := range n {
			row := a.Row(i)[i:]
			if !(row[0] > 0) {
				return false
			}
			Scale(row, float32(1/math.Sqrt(float64(row[0]))))
			for j := 1; j < len(row); j++ {
				AddScaled(a.Row(i + j)[i+j:], row[j:], -row[j])
				a.Row(i + j)[i] = row[j]
			}
		}
		return true
	}
	h := half(n)
	corner, side, rest := a.Slice(0, h, 0, h), a.Slice(0, h, h, n), a.Slice(h, n, h, n)
	if !Cholesky(corner) {
		return false
	}
	SolveLower(corner, side)
	below := a.Slice(h, n, 0, h)
	transpose(wordsOf(below), wordsOf(side))
	AddUpperProduct(rest, -1, below, side)
	return Cholesky(rest)
}

// SolveLower overwrites b with U⁻ᵀb, where u is as Cholesky left it.
func SolveLower(u, b Matrix[float32]) { solve(u, b, true) }

// SolveUpper overwrites b with U⁻¹b.
func SolveUpper(u, b Matrix[float32]) { solve(u, b, false) }

func solve(t, b Matrix[float32], lower bool) {
	require(t.Rows == b.Rows)
	share := 2 * blockCols
	if t.Rows >= share { // even a few columns are then worth two cores
		share = min(share, RoundUp(b.Cols/2+1, Lanes))
	}
	parallel.Chunks(b.Cols, share, func(lo, hi int) { substitute(t, b.Slice(0, b.Rows, lo, hi), lower) })
}

// substitute overwrites b with t⁻¹b for a triangular t.
func substitute(t, b Matrix[float32], lower bool) {
	n := t.Rows
	if n <= leafOrder {
		for step := range n {
			i, lo, hi := step, 0, step
			if !lower {
				i, lo, hi = n-1-step, n-step, n
			}
			for j := lo; j < hi; j++ {
				AddScaled(b.Row(i), b.Row(j), -t.Data[i*t.RowStride+j*t.ColStride])
			}
			Scale(b.Row(i), 1/t.Data[i*(t.RowStride+t.ColStride)])
		}
		return
	}
	h := half(n)
	first0, first1, then0, then1 := 0, h, h, n
	if !lower {
		first0, first1, then0, then1 = h, n, 0, h
	}
	solved, rest := b.Slice(first0, first1, 0, b.Cols), b.Slice(then0, then1, 0, b.Cols)
	substitute(t.Slice(first0, first1, first0, first1), solved, lower)
	AddProduct(rest, -1, t.Slice(then0, then1, first0, first1), solved)
	substitute(t.Slice(then0, then1, then0, then1), rest, lower)
}
