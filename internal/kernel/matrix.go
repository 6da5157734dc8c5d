package kernel

import (
	"unsafe"

	"github.com/sketchd/sketchd/internal/parallel"
)

// The rows and columns that one step of a product covers.
const (
	TileRows = 6
	Lanes    = 16
)

// Element is a type that the kernels compute on.
type Element interface {
	int16 | uint16 | int32 | uint32 | uint64 | float32
}

// Matrix is a view of Data: element (i, j) is Data[i·RowStride + j·ColStride].
type Matrix[T Element] struct {
	Data                 []T
	Rows, Cols           int
	RowStride, ColStride int
}

// NewMatrix returns a matrix of zeros.
func NewMatrix[T Element](rows, cols int) Matrix[T] {
	var m Matrix[T]
	m.Reset(rows, cols)
	return m
}

// Reset gives m a new shape and zeros, in its old memory where that suffices.
func (m *Matrix[T]) Reset(rows, cols int) {
	// A new page that is read first faults twice, and interrupts the other cores. So only a large matrix is left to be
	// touched by those who fill it.
	const large = 1 << 18
	room := cap(m.Data)
	if m.Reshape(rows, cols); len(m.Data) <= max(room, large) {
		clear(m.Data)
	}
}

// Reshape is Reset, but leaves any content. Rows are padded to a multiple of Lanes, and off the strides at which
// they would share cache sets.
func (m *Matrix[T]) Reshape(rows, cols int) {
	stride := RoundUp(cols, Lanes)
	if stride%256 == 0 {
		stride += 2 * Lanes
	}
	*m = Matrix[T]{Data: Grow(m.Data, rows*stride), Rows: rows, Cols: cols, RowStride: stride, ColStride: 1}
}

// Row returns row i of a matrix that is not transposed.
func (m Matrix[T]) Row(i int) []T { return m.Data[i*m.RowStride:][:m.Cols] }

// Slice returns the view of rows [i0, i1) and columns [j0, j1).
func (m Matrix[T]) Slice(i0, i1, j0, j1 int) Matrix[T] {
	m.Data = m.Data[min(i0*m.RowStride+j0*m.ColStride, len(m.Data)):]
	m.Rows, m.Cols = i1-i0, j1-j0
	return m
}

// T returns the transposed view.
func (m Matrix[T]) T() Matrix[T] {
	return Matrix[T]{m.Data, m.Cols, m.Rows, m.ColStride, m.RowStride}
}

// RoundUp returns the least multiple of unit that is at least n.
func RoundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

// Grow returns a slice of length n with any content, in s's memory where that suffices.
func Grow[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n)
	}
	return s[:n]
}

// cast reads the memory of s as another element type.
func cast[To, From Element](s []From) []To {
	var from From
	var to To
	if len(s) == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(&s[0])), uintptr(len(s))*unsafe.Sizeof(from)/unsafe.Sizeof(to))
}

// words is a matrix of 32-bit words, so that one driver serves float32, int32 and pairs of int16.
type words = Matrix[uint32]

func wordsOf[T int32 | float32](m Matrix[T]) words {
	return words{cast[uint32](m.Data), m.Rows, m.Cols, m.RowStride, m.ColStride}
}

// pairsOf joins neighbouring columns. An odd last column is joined with the row's padding.
func pairsOf(m Matrix[int16]) words {
	require(m.ColStride == 1 && m.RowStride%2 == 0)
	return words{cast[uint32](m.Data), m.Rows, (m.Cols + 1) / 2, m.RowStride / 2, 1}
}

func require(shapesFit bool) {
	if !shapesFit {
		panic("kernel: shapes do not fit")
	}
}

// SumOfSquares returns the sum of the squares of all elements.
func SumOfSquares(a Matrix[float32]) (sum float64) {
	for i := range a.Rows {
		for _, v := range a.Row(i) {
			sum += float64(v) * float64(v)
		}
	}
	return sum
}

// transpose sets dst to srcᵀ. A product reads a left factor faster by rows than through a transposed view, of which
// each step lies on another page.
func transpose(dst, src words) {
	const side = 8
	require(dst.Rows == src.Cols && dst.Cols == src.Rows)
	rows, cols := src.Rows&^(side-1), src.Cols&^(side-1)
	parallel.Chunks(rows, 16*side, func(lo, hi int) {
		for j := 0; j < cols; j += 8 * side {
			for i := lo; i < hi; i += side {
				active.transpose(dst.Data[j*dst.RowStride+i:], dst.RowStride, src.Data[i*src.RowStride+j:], src.RowStride, min(8*side, cols-j))
			}
		}
	})
	for i := range src.Rows {
		first := 0
		if i < rows {
			first = cols
		}
		for j, v := range src.Row(i)[first:] {
			dst.Data[(first+j)*dst.RowStride+i] = v
		}
	}
}

// Float64s returns the elements row after row, as gonum takes them.
func Float64s(a Matrix[float32]) []float64 {
	values := make([]float64, 0, a.Rows*a.Cols)
	for i := range a.Rows {
		for _, v := range a.Row(i) {
			values = append(values, float64(v))
		}
	}
	return values
}
