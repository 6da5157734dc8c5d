package sketch

import (
	"math"
	"slices"
	"sync"

	"github.com/sketchd/sketchd/internal/kernel"
)

// HeldOut scores vectors that are in the sketch as if each had been left out of it, given what Score gives them.
// Row i of features belongs to class classes[i], which has at least two vectors. A discriminant's factor must be of the
// same moment as its means.
func (h *Head) HeldOut(plain kernel.Matrix[float32], features kernel.Matrix[int16], classes []int) kernel.Matrix[float32] {
	scores := plain
	scores.Data = slices.Clone(plain.Data)
	if h.factor == nil {
		for i, c := range classes {
			for _, v := range features.Row(i) {
				scores.Row(i)[c] -= float32(float64(v) * float64(v) / squaredAmplitude / float64(h.Total))
			}
		}
		return scores
	}
	// Leaving out f takes a·d·dᵀ/n from C, with d = f − μ_c and a = n_c/(n_c−1), and moves μ_c to f − a·d.
	// The Sherman–Morrison formula then gives each squared Mahalanobis distance from the old ones.
	n, gram := float64(h.Total), kernel.NewMatrix[float32](len(h.Labels), len(h.Labels))
	kernel.AddProduct(gram, 1, h.solved, h.offsets.T())
	for i, own := range h.distancesToOwnMean(features, classes) {
		c, row := classes[i], scores.Row(i)
		a := float64(h.Counts[c]) / float64(h.Counts[c]-1)
		remaining := max(1-a*own/n, 1e-4)
		ownScore := float64(row[c]) - math.Log(h.Prior(c))
		for k := range row {
			logPrior := math.Log(h.Prior(k))
			distance := own - 2*(float64(row[k])-logPrior-ownScore)
			cross := (own + distance - float64(gram.Row(c)[c]-2*gram.Row(c)[k]+gram.Row(k)[k])) / 2
			row[k] = float32(logPrior - (distance+a*cross*cross/n/remaining)/2)
		}
		// A mean of n_c−1 vectors lies further from a new one than a mean of n_c, by 1/(1 − 1/n_c²) on average.
		// Left in, that would count against the right class, and by much when labels are few.
		fair := 1 - 1/float64(h.Counts[c]*h.Counts[c])
		row[c] = float32(math.Log(h.Prior(c)) - fair*a*a*own/remaining/2)
	}
	return scores
}

var spareResiduals = sync.Pool{New: func() any { return new(floats) }}

// distancesToOwnMean returns ‖U⁻ᵀ(f − μ_c)‖² for each vector.
func (h *Head) distancesToOwnMean(features kernel.Matrix[int16], classes []int) []float64 {
	residuals := spareResiduals.Get().(*floats)
	defer spareResiduals.Put(residuals)
	residuals.Reset(features.Cols, features.Rows)
	for first := 0; first < features.Rows; first += kernel.Lanes { // a cache line at a time
		for j, center := range h.center {
			row := residuals.Row(j)
			for i := first; i < min(first+kernel.Lanes, features.Rows); i++ {
				row[i] = float32(float64(features.Data[i*features.RowStride+j])-center) - h.offsets.Data[classes[i]*h.offsets.RowStride+j]
			}
		}
	}
	kernel.SolveLower(h.factor.upper, *residuals)
	distances := make([]float64, features.Rows)
	for j := range residuals.Rows {
		for i, v := range residuals.Row(j) {
			distances[i] += float64(v) * float64(v)
		}
	}
	return distances
}
