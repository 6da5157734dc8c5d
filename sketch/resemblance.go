package sketch

import (
	"math"

	"github.com/sketchd/sketchd/internal/kernel"
)

// exemplar is a class's mean, and what it and μ score in that class.
type exemplar struct {
	direction        []int16
	length           float64
	atMean, atCenter float64
}

func (h *Head) newExemplars() []exemplar {
	exemplars := make([]exemplar, len(h.Labels))
	mean := make([]float64, len(h.center))
	for k := range exemplars {
		var atOffset, atCenter, largest float64
		offsets := h.offsets.Row(k)
		for i, w := range h.weights.Get(k, len(mean)) {
			mean[i] = h.center[i] + float64(offsets[i])
			if size := math.Abs(mean[i]); size > largest {
				largest = size
			}
			atOffset, atCenter = atOffset+float64(w)*float64(offsets[i]), atCenter+float64(w)*h.center[i]
		}
		e, gain := &exemplars[k], kernel.Amplitude/max(largest, 1e-9)
		e.atMean, e.atCenter = h.bias[k]+h.scale[k]*(atCenter+atOffset), h.bias[k]+h.scale[k]*atCenter
		e.direction = make([]int16, len(mean))
		for i, v := range mean {
			e.direction[i] = int16(math.RoundToEven(v * gain))
		}
		e.length = math.Sqrt(float64(kernel.Dot(e.direction, e.direction)))
	}
	return exemplars
}

// Prepare does now what the first call of Resemblance would do.
func (h *Head) Prepare() { h.exemplars() }

// Resemblance says how like class k a vector is, given its score there: how far it lies along the way from μ to μₖ
// as the head measures, and the cosine of its angle with μₖ.
func (h *Head) Resemblance(k int, score float32, f []int16) [2]float64 {
	e := &h.exemplars()[k]
	cosine := float64(kernel.Dot(f, e.direction)) / (math.Sqrt(float64(kernel.Dot(f, f)))*e.length + 1e-9)
	if e.atMean-e.atCenter < 1e-9 { // the only class
		return [2]float64{1, cosine}
	}
	return [2]float64{(float64(score) - e.atCenter) / (e.atMean - e.atCenter), cosine}
}
