package kernel

import "math"

// PatchRows is the height of a patch in Contrast.
const PatchRows = 5

// Contrast is the memory for an image's gains. Its zero value is ready.
type Contrast struct {
	sums, squares []int32 // of each value and those below it in a patch
	gains         []int16
}

// Gains returns one for the patch that starts at each value, valid until the next call. A patch has up to 32 values
// in each row, and its rows lie stride apart. The gain is scale/√(variance + floor), rounded, which must fit.
// It is 0 for a variance under 1.
func (c *Contrast) Gains(pixels []byte, stride, run int, floor, scale int32) []int16 {
	columns, n := len(pixels)-(PatchRows-1)*stride, int32(PatchRows*run)
	require(run > 0 && run <= 32 && columns-run+1 >= Lanes)
	c.sums, c.squares, c.gains = Grow(c.sums, columns), Grow(c.squares, columns), Grow(c.gains, columns-run+1)
	for _, part := range wholeBlocks(columns) {
		active.columnMoments(c.sums[part[0]:part[1]], c.squares[part[0]:], pixels[part[0]:], stride)
	}
	for _, part := range wholeBlocks(len(c.gains)) {
		active.patchGains(c.gains[part[0]:part[1]], c.sums[part[0]:], c.squares[part[0]:], run, n, floor*n*n, float32(scale*n))
	}
	return c.gains
}

// wholeBlocks covers a length of at least Lanes with two ranges that may overlap.
func wholeBlocks(length int) [2][2]int {
	return [2][2]int{{0, length &^ (Lanes - 1)}, {length - Lanes, length}}
}

func columnMomentsPortable(sums, squares []int32, pixels []byte, stride int) {
	for i := range sums {
		var sum, square int32
		for row := range PatchRows {
			v := int32(pixels[i+row*stride])
			sum, square = sum+v, square+v*v
		}
		sums[i], squares[i] = sum, square
	}
}

// patchGainsPortable works with n² times the variance.
func patchGainsPortable(gains []int16, sums, squares []int32, run int, n, floor int32, scale float32) {
	var sum, square int32
	for last := range len(gains) + run - 1 {
		sum, square = sum+sums[last], square+squares[last]
		if i := last - run + 1; i >= 0 {
			gains[i] = 0
			if spread := n*square - sum*sum; spread >= n*n {
				gains[i] = int16(scale/float32(math.Sqrt(float64(float32(spread+floor)))) + 0.5)
			}
			sum, square = sum-sums[i], square-squares[i]
		}
	}
}
