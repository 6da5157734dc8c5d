package sketch

import (
	"math"
	"sync"

	"github.com/sketchd/sketchd/internal/kernel"
	"github.com/sketchd/sketchd/internal/parallel"
)

// Head is a linear classifier read out of a sketch. It never changes, and is safe for concurrent use.
type Head struct {
	*Means
	factor *Factor // nil for the mean rule

	// Class k scores scale[k]·⟨weights[k], f⟩ + bias[k]. Integers make that fast, and the same in any batch.
	weights     *kernel.Columns
	scale, bias []float64
	solved      floats // row k is wₖ before rounding

	exemplars func() []exemplar
}

// Discriminant returns the head that scores wₖᵀ(f − μ) − wₖᵀ(μₖ − μ)/2 + log pₖ, where UᵀU·wₖ = μₖ − μ.
// The factor may be an earlier one of the same sketch.
func Discriminant(means *Means, factor *Factor) *Head {
	solved := transposed(means.offsets, unscaled)
	kernel.SolveLower(factor.upper, solved)
	kernel.SolveUpper(factor.upper, solved)
	h := midway(means, transposed(solved, unscaled))
	h.factor = factor
	for k := range h.bias {
		h.bias[k] += math.Log(means.Prior(k))
	}
	return h
}

// NearestMean returns the head that picks the nearest class mean.
func NearestMean(means *Means) *Head { return midway(means, means.offsets) }

// midway returns the head in which class k scores 0 halfway between μ and μₖ.
func midway(means *Means, weights floats) *Head {
	return newHead(means, weights, means.center, 0.5)
}

// MeanRule returns the head that scores pₖ·⟨f, μₖ⟩, in units of kernel.Amplitude².
func MeanRule(means *Means) *Head {
	weights := kernel.NewMatrix[float32](len(means.Labels), len(means.center))
	for k := range weights.Rows {
		for i, offset := range means.offsets.Row(k) {
			weights.Row(k)[i] = float32(means.Prior(k) * (means.center[i] + float64(offset)) / squaredAmplitude)
		}
	}
	return newHead(means, weights, make([]float64, weights.Cols), 0)
}

// Linear is a classifier that scores Weights·(f − Origin) + Bias, with one row of weights a class.
type Linear struct {
	Weights      kernel.Matrix[float32]
	Origin, Bias []float32
}

// Mix returns the head that scores own times h's scores plus weight times the other's. It cannot hold vectors out.
func (h *Head) Mix(own float64, other *Linear, weight float64) *Head {
	weights := kernel.NewMatrix[float32](h.solved.Rows, h.solved.Cols)
	for k := range weights.Rows {
		kernel.AddScaled(weights.Row(k), h.solved.Row(k), float32(own))
		kernel.AddScaled(weights.Row(k), other.Weights.Row(k), float32(weight))
	}
	origin := make([]float64, weights.Cols)
	for i, v := range other.Origin {
		origin[i] = float64(v)
	}
	mixed := newHead(h.Means, weights, origin, 0)
	for k := range mixed.bias {
		atOrigin := h.bias[k]
		for i, w := range h.weights.Get(k, weights.Cols) {
			atOrigin += h.scale[k] * float64(w) * origin[i]
		}
		mixed.bias[k] += own*atOrigin + weight*float64(other.Bias[k])
	}
	return mixed
}

const squaredAmplitude = kernel.Amplitude * kernel.Amplitude

// newHead rounds the weights, and sets the bias so that class k scores 0 at origin + share·(μₖ − μ).
func newHead(means *Means, weights floats, origin []float64, share float64) *Head {
	h := &Head{Means: means, solved: weights, weights: kernel.NewColumns(weights.Rows, weights.Cols)}
	h.exemplars = sync.OnceValue(h.newExemplars)
	h.scale, h.bias = make([]float64, weights.Rows), make([]float64, weights.Rows)
	parallel.Chunks(weights.Rows, kernel.Lanes, func(lo, hi int) {
		rounded := make([]int16, weights.Cols)
		for k := lo; k < hi; k++ {
			var sum, largest, bias float64
			for _, w := range weights.Row(k) {
				size := math.Abs(float64(w))
				if sum += size; size > largest {
					largest = size
				}
			}
			// No features can then overflow an int32.
			scale := max(sum/(math.MaxInt32/kernel.Amplitude-float64(weights.Cols)), largest/math.MaxInt16, 1e-30)
			inverse, offset := 1/scale, means.offsets.Row(k)
			for i, w := range weights.Row(k) {
				whole := math.RoundToEven(float64(w) * inverse)
				rounded[i], bias = int16(whole), bias-whole*(origin[i]+share*float64(offset[i]))
			}
			h.weights.Set(k, rounded)
			h.scale[k], h.bias[k] = scale, scale*bias
		}
	})
	return h
}

var products = sync.Pool{New: func() any { return new(kernel.Matrix[int32]) }}

// Score sets dst(i, k) to the score of class k for row i of features. It runs on one core.
func (h *Head) Score(dst *kernel.Matrix[float32], features kernel.Matrix[int16]) {
	sums := products.Get().(*kernel.Matrix[int32])
	defer products.Put(sums)
	h.weights.Project(sums, features)
	dst.Reset(features.Rows, len(h.Labels))
	for i := range features.Rows {
		scores := dst.Row(i)
		for k, sum := range sums.Row(i) {
			scores[k] = float32(h.scale[k]*float64(sum) + h.bias[k])
		}
	}
}
