package npclv

import (
	"math"

	"github.com/sketchd/sketchd/features"
)

// residualCoder codes numbers as differences from a prediction, under a Cauchy-like law: a field that is far
// off costs only the logarithm of its error.
type residualCoder struct{}

var residualBits = func() (table [2*features.DenseLimit + 1]float32) {
	const width = features.Unit / 2
	for r := range table {
		table[r] = float32(math.Log2(1 + float64(r*r)/(width*width)))
	}
	return table
}()

func bitsOfResidual(r int) float32 { return residualBits[max(r, -r)] }

func (residualCoder) prepare(x *features.Input) (any, float64) {
	const leastBits = 4 // what a number costs when it lies at its centre
	bits := float32(leastBits * len(x.Dense))
	for _, v := range x.Dense {
		bits += bitsOfResidual(int(v))
	}
	return nil, float64(bits)
}

// code predicts x by each reference, and by their mean.
func (residualCoder) code(bits []float64, o operands) float64 {
	x := o.x.Input.Dense
	var small [256]int32
	sums := append(small[:0], make([]int32, len(x))...)
	for i, y := range o.ys {
		var sum float32
		for j, v := range y.Input.Dense[:len(x)] {
			sum += bitsOfResidual(int(x[j]) - int(v))
			sums[j] += int32(v)
		}
		bits[i] += float64(sum)
	}
	var given float32
	for j, sum := range sums {
		given += bitsOfResidual(int(x[j]) - int(sum/int32(len(o.ys))))
	}
	return float64(given)
}
