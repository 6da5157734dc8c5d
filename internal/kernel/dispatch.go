package kernel

// tileFunc adds the product of 6 rows of a and some panels to 6 rows of c, 16 columns for each. It is given the first
// panel, from which the others lie panelWords apart. Strides count words.
type tileFunc func(c []uint32, cRow int, a []uint32, aRow, aStep int, panel []uint32, panelWords, panels int)

// kernels is one code path. Vector lengths are positive multiples of Lanes.
type kernels struct {
	isWide           bool // whether to use AVX-512; it comes first, since the assembly reads it
	name             string
	tileFloat        tileFunc
	tileInt          tileFunc
	tileSmall        tileFunc // for words of four bytes; a path without it uses tileInt, for the same sums
	convolvePool     func(above, below []float32, pixels []uint32, origins []int32, gains []int16, taps []int32, panel []int8, scales []int16, bias int16)
	columnMoments    func(sums, squares []int32, pixels []byte, stride int)
	patchGains       func(gains []int16, sums, squares []int32, run int, n, floor int32, scale float32)
	cosSin           func(cos, sin []int16, phases []int32, amplitude int16) // of a multiple of 2·Lanes
	widen            func(dst []int64, src []int32)
	prefetch         func(values []int64) // of any length above 0
	addScaled        func(dst, src []float32, scale float32)
	softmax          func(scores []float32, sharpness float32) float32
	leak             func(values, signs []float32, slope float32)
	dot              func(x, y []int16) int64
	squaredDistances func(dst []int32, x []int16, panels []uint32)
	coarseDistances  func(dst, squares []int32, panels []uint8, terms []coarseTerm, base int32)
	sparseProducts   func(dst *[Lanes]int32, x []int16, pairs []int32, panel []uint32)
	addTails         func(row []int32, entries []entry, tails []tail)
	kthLaneMinimum   func(values []int32, k int32) int32
	indices          func(dst []int32, masks []uint16) int // of a multiple of four masks
	maskBelow        func(masks []uint16, values []int32, bound int32)
	logResiduals     func(x, y, mean []int16, width, share int16) int32
	logCosts         func(costs []uint16, offset int32) int32
	matchPatches     func(best, overall []uint16, x, y []byte, origins []int32, stride int)
	widenShort       func(dst []int64, src []int16)
	scale            func(values []float32, factor float32)
	maskAbove        func(masks []uint16, values []int16, limit int16) // of a multiple of 2·Lanes
	shiftIn          func(dst []uint32, src []int16, bits int)
	transpose        func(dst []uint32, dstRow int, src []uint32, srcRow, cols int) // of 8 rows; cols is a multiple of 8
	pack             func(panels, src []uint32, srcRow, rows, cols int)
	fold             func(dst, src []int16, first, stride int, signs *Signs, gain float32, limit int16)
	roots            func(dst []int16, squares []float32, gain float32)
}

// paths are those that this CPU can run, the best last.
var paths = append([]kernels{portable}, assembledPaths()...)

var active = paths[len(paths)-1]

// Path names the code path in use: "avx512", "avx2", "neon" or "portable".
func Path() string { return active.name }

// tileCols returns the number of columns that a tile covers at most.
func tileCols() int {
	if active.isWide {
		return 4 * Lanes
	}
	return Lanes
}
