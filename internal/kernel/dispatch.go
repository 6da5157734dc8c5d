package kernel

// tileFunc adds the product of 6 rows of a and one panel to 6 rows and 16 columns of c. Strides count words.
type tileFunc func(c []uint32, cRow int, a []uint32, aRow, aStep int, panel []uint32)

// kernels is one code path. Vector lengths are positive multiples of Lanes.
type kernels struct {
	name             string
	tileFloat        tileFunc
	tileInt          tileFunc
	convolvePool     func(pool *[2 * Lanes]float32, pixels []int16, origins []int32, gains []float32, taps []int32, panel []uint32, bias float32)
	cosSin           func(cos, sin []int16, phases []int32)
	widen            func(dst []int64, src []int32)
	addScaled        func(dst, src []float32, scale float32)
	leak             func(values, signs []float32, slope float32)
	dot              func(x, y []int16) int64
	squaredDistances func(dst []int32, x []int16, panels []uint32)
	firstBelow       func(values []int32, bound int32) int
	pairDifferences  func(dst []uint16, x, y []byte)
	lowerToBoxSums   func(best, costs []uint16, stride int)
}

var active = portable

// Path names the code path in use: "avx2" or "portable".
func Path() string { return active.name }
