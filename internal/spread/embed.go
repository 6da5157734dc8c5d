package spread

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/sketchd/sketchd/internal/kernel"
	"github.com/sketchd/sketchd/internal/parallel"
)

type floats = kernel.Matrix[float32]

// Source sets dst to the features of the records from lo to hi. It is called from several goroutines.
type Source func(dst *kernel.Matrix[int16], lo, hi int)

// embedding is records along the principal components of their features.
type embedding struct {
	mean      []float32
	basis     floats // one component a column, the widest first
	variances []float64
	noise     float64 // the mean variance of a feature
	points    floats
}

const components = 512

// ridge grows with the variance that the components leave out, which is the sign of features that are mostly noise.
func (e *embedding) ridge() float64 {
	unexplained := e.noise
	for _, variance := range e.variances {
		unexplained -= variance / float64(len(e.mean))
	}
	return e.noise/4 + 8*max(unexplained, 0)
}

// embed finds the components of the last few thousand records by subspace iteration, and projects all.
func embed(source Source, records, size int) *embedding {
	const chunk = 16 * kernel.TileRows
	first := max(records-4096, 0)
	e, sample := &embedding{mean: make([]float32, size)}, kernel.NewMatrix[float32](records-first, size)
	parallel.Chunks(sample.Rows, chunk, func(lo, hi int) { e.load(sample.Slice(lo, hi, 0, size), source, first+lo) })
	for i := range sample.Rows {
		kernel.AddScaled(e.mean, sample.Row(i), 1/float32(sample.Rows))
	}
	for i := range sample.Rows {
		kernel.AddScaled(sample.Row(i), e.mean, -1)
	}
	e.noise = max(kernel.SumOfSquares(sample)/float64(sample.Rows*size), 1)
	e.findBasis(sample)
	e.points = kernel.NewMatrix[float32](records, e.basis.Cols)
	kernel.AddProduct(e.points.Slice(first, records, 0, e.basis.Cols), 1, sample, e.basis)
	parallel.Chunks(first, 4*chunk, func(lo, hi int) {
		rows := kernel.NewMatrix[float32](hi-lo, size)
		e.load(rows, source, lo)
		kernel.AddProduct(e.points.Slice(lo, hi, 0, e.basis.Cols), 1, rows, e.basis)
	})
	return e
}

// load fills dst with the features from a record on, less the mean.
func (e *embedding) load(dst floats, source Source, from int) {
	var rows kernel.Matrix[int16]
	source(&rows, from, from+dst.Rows)
	for i := range dst.Rows {
		out := dst.Row(i)
		for j, v := range rows.Row(i) {
			out[j] = float32(v) - e.mean[j]
		}
	}
}

func (e *embedding) findBasis(sample floats) {
	random, width := rand.New(rand.NewPCG(1, 1)), min(components, sample.Cols)
	rows := kernel.NewMatrix[float32](width, sample.Rows)
	for i := range rows.Data {
		rows.Data[i] = random.Float32() - 0.5
	}
	for _, by := range []floats{sample, sample.T(), sample, sample.T(), sample} {
		rows = orthonormal(product(rows, by))
	}
	projected := product(sample, rows.T())
	symmetric := mat.NewSymDense(width, kernel.Float64s(product(projected.T(), projected)))
	symmetric.ScaleSym(1/float64(sample.Rows), symmetric)
	var eigen mat.EigenSym
	var vectors mat.Dense
	eigen.Factorize(symmetric, true)
	eigen.VectorsTo(&vectors)
	rotation := kernel.NewMatrix[float32](width, width)
	for j := range width {
		e.variances = append(e.variances, max(eigen.RawValues()[width-1-j], 0))
		for i := range width {
			rotation.Row(i)[j] = float32(vectors.At(i, width-1-j))
		}
	}
	e.basis = product(rows.T(), rotation)
}

func product(a, b floats) floats {
	c := kernel.NewMatrix[float32](a.Rows, b.Cols)
	kernel.AddProduct(c, 1, a, b)
	return c
}

// factor overwrites a covariance with the Cholesky factor of it plus a ridge, which grows if rounding needs it.
func factor(a floats, ridge float64) {
	for original := append([]float32(nil), a.Data...); ; ridge *= 10 {
		for i := range a.Rows {
			a.Row(i)[i] += float32(ridge)
		}
		if kernel.Cholesky(a) || math.IsInf(ridge, 0) {
			return
		}
		copy(a.Data, original)
	}
}

// orthonormal makes the rows so. Those beyond the rank fade away.
func orthonormal(rows floats) floats {
	gram := product(rows, rows.T())
	factor(gram, 1e-5*kernel.SumOfSquares(rows)/float64(rows.Rows)+1e-20)
	kernel.SolveLower(gram, rows)
	return rows
}
