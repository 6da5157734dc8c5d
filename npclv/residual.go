package npclv

import (
	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/kernel"
)

// residualCoder codes numbers as differences from a prediction, under a Cauchy-like law: a field that is far
// off costs only the logarithm of its error.
type residualCoder struct{ center []int16 }

const residualWidth = features.Unit / 2

func (c residualCoder) prepare(x *Code, s *scratch) float64 {
	const leastBits = 4 // what a number costs when it lies at its centre
	x.dense, s.mean = x.Input.Dense, kernel.Grow(s.mean, len(c.center))
	return float64(leastBits*len(x.dense)) + kernel.LogResiduals(x.dense, c.center, s.mean, residualWidth, 0)
}

// code predicts x by each reference, and by the mean of the first few dozen.
func (c residualCoder) code(bits []float64, x *Code, ys []*Code, s *scratch) float64 {
	const most = 32
	touch(s, ys, func(y *Code) []int16 { return y.dense })
	s.mean = append(s.mean[:0], c.center...)
	share := int16((1<<15 - 1) / min(len(ys), most))
	for i, y := range ys {
		if i == most {
			share = 0
		}
		bits[i] += kernel.LogResiduals(x.dense, y.dense, s.mean, residualWidth, share)
	}
	return kernel.LogResiduals(x.dense, s.mean, s.mean, residualWidth, 0)
}
