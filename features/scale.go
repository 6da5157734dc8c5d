package features

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat"

	"github.com/sketchd/sketchd/internal/parallel"
)

// median sorts values, and returns the lower median.
func median(values []float64) float64 {
	slices.Sort(values)
	return values[(len(values)-1)/2]
}

// short keeps ten digits, so that a spec does not hang on the last bits of a sum.
func short(v float64) float64 {
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', 10, 64), 64)
	return v
}

// standardise returns the mean and the deviation of values that are clipped to ten times their usual distance
// from the median, and that distance. Values that hardly vary get a scale from their size, since they may vary
// later, and a distance of 0. It reorders and changes values.
func standardise(values []float64) (center, scale, spread float64) {
	if len(values) == 0 {
		return 0, 1, 0
	}
	const limit = 1e290 // differences must not overflow
	middle := min(max(median(values), -limit), limit)
	var distances []float64
	for i, v := range values {
		if values[i] = min(max(v, -limit), limit) - middle; values[i] != 0 {
			distances = append(distances, math.Abs(values[i]))
		}
	}
	if len(distances) == 0 || len(distances) < 3 && len(values) >= 10 {
		if math.Abs(middle) < 1/limit {
			return 0, 1, 0
		}
		return short(middle), short(math.Abs(middle) / 2), 0
	}
	spread = max(median(distances), 1/limit)
	for i, v := range values {
		values[i] = min(max(v/spread, -10), 10)
	}
	mean, deviation := stat.PopMeanStdDev(values, nil)
	// A centre with ten digits would lose a small spread around a large value.
	return middle + short(mean*spread), short(max(deviation, 1e-3) * spread), spread
}

// standardiseVectors gives the elements of a long vector one scale if they are alike, as pixels and
// embeddings are: an element that rarely moves is then not blown up.
func standardiseVectors(vectors [][]float32) (centers, scales []float64) {
	length := len(vectors[0])
	centers, scales = make([]float64, length), make([]float64, length)
	spreads := make([]float64, length)
	parallel.Chunks(length, 16, func(lo, hi int) {
		var values []float64
		for j := lo; j < hi; j++ {
			values = values[:0]
			for _, vector := range vectors {
				if !math.IsNaN(float64(vector[j])) {
					values = append(values, float64(vector[j]))
				}
			}
			centers[j], scales[j], spreads[j] = standardise(values)
		}
	})
	var variance float64
	for j, spread := range spreads {
		if spread > 0 {
			variance += scales[j] * scales[j]
		}
	}
	spreads = slices.DeleteFunc(spreads, func(spread float64) bool { return spread == 0 })
	if slices.Sort(spreads); length > shortVector && len(spreads) > 0 && spreads[len(spreads)-1] <= 20*spreads[len(spreads)/4] {
		scales = slices.Repeat([]float64{short(math.Sqrt(variance / float64(len(spreads))))}, length)
	}
	return centers, scales
}

func isSpiky(values []float64) bool {
	const fewestOthers = 20
	counts, most := map[float64]int{}, 0
	for _, v := range values {
		counts[v]++
		most = max(most, counts[v])
	}
	return 2*most > len(values) && len(counts) > fewestOthers
}
