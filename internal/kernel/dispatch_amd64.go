//go:build !noasm

package kernel

import (
	"math"

	"golang.org/x/sys/cpu"
)

func init() {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA && cpu.X86.HasBMI1 {
		active = avx2
		active.useTiles(tileFloatAVX2, tileIntAVX2, convolvePoolAVX2)
	}
}

var avx2 = kernels{
	name:      "avx2",
	tileSmall: assembledTile(tileSmallAVX2).call,
	cosSin: func(cos, sin []int16, phases []int32, amplitude int16) {
		cosSinAVX2(&cos[0], &sin[0], &phases[0], len(phases)/Lanes, 2*int32(amplitude))
	},
	widen: func(dst []int64, src []int32) { widenAVX2(&dst[0], &src[0], len(src)/Lanes) },
	addScaled: func(dst, src []float32, scale float32) {
		addScaledAVX2(&dst[0], &src[0], len(src)/Lanes, scale)
	},
	leak: func(values, signs []float32, slope float32) {
		leakAVX2(&values[0], &signs[0], len(values)/Lanes, slope)
	},
	softmax: func(scores []float32, sharpness float32) float32 {
		return math.Float32frombits(softmaxAVX2(&scores[0], len(scores)/Lanes, sharpness))
	},
	dot: func(x, y []int16) (total int64) {
		var sums [Lanes / 2]int32
		dotAVX2(&sums[0], &x[0], &y[0], len(x)/Lanes)
		for _, sum := range sums {
			total += int64(sum)
		}
		return total
	},
	squaredDistances: func(dst []int32, x []int16, panels []uint32) {
		squaredDistancesAVX2(&dst[0], &x[0], &panels[0], len(x)/2, len(dst)/Lanes)
	},
	coarseDistances: func(dst, squares []int32, panels []uint8, terms []coarseTerm, base int32) {
		count := len(dst) / coarseWidth
		coarseDistancesAVX2(&dst[0], &squares[0], &panels[0], len(panels)/count, count, &terms[0].rows[0], len(terms), base)
	},
	sparseProducts: func(dst *[Lanes]int32, x []int16, pairs []int32, panel []uint32) {
		sparseProductsAVX2(&dst[0], &x[0], &pairs[0], len(pairs), &panel[0])
	},
	addTails: func(row []int32, entries []entry, tails []tail) {
		addTailsAVX2(&row[0], &entries[0].index, &tails[0], len(tails))
	},
	kthLaneMinimum: func(values []int32, k int32) int32 { return kthLaneMinimumAVX2(&values[0], len(values)/Lanes, k) },
	indices:        func(dst []int32, masks []uint16) int { return indicesAVX2(&dst[0], &masks[0], len(masks)/4) },
	maskBelow: func(masks []uint16, values []int32, bound int32) {
		maskBelowAVX2(&masks[0], &values[0], len(masks), bound)
	},
	logResiduals: func(x, y, mean []int16, width, share int16) int32 {
		return logResidualsAVX2(&x[0], &y[0], &mean[0], len(x)/Lanes, int32(width), int32(share))
	},
	logCosts: func(costs []uint16, offset int32) int32 { return logCostsAVX2(&costs[0], len(costs)/Lanes, offset) },
	matchPatches: func(best, overall []uint16, x, y []byte, origins []int32, stride int) {
		corner := 2 * MatchReach * (stride + 1)
		matchPatchesAVX2(&best[0], &overall[0], &x[corner], &y[0], &origins[0], len(origins), 2*stride)
	},
	widenShort: func(dst []int64, src []int16) { widenShortAVX2(&dst[0], &src[0], len(src)/Lanes) },
	scale:      func(values []float32, factor float32) { scaleAVX2(&values[0], len(values)/Lanes, factor) },
	maskAbove: func(masks []uint16, values []int16, limit int16) {
		maskAboveAVX2(&masks[0], &values[0], len(values)/Lanes/2, int32(limit))
	},
	shiftIn: func(dst []uint32, src []int16, bits int) {
		shiftInAVX2(&dst[0], &src[0], len(dst)/Lanes, int32(bits), int32(32-bits))
	},
	transpose: func(dst []uint32, dstRow int, src []uint32, srcRow, cols int) {
		transposeAVX2(&dst[0], 4*dstRow, &src[0], 4*srcRow, cols/8)
	},
	pack: func(panels, src []uint32, srcRow, rows, cols int) {
		packAVX2(&panels[0], &src[0], 4*srcRow, rows, cols/Lanes)
	},
	fold: func(dst, src []int16, first, stride int, signs *Signs, gain float32, limit int16) {
		foldAVX2(&dst[0], &src[0], len(src), first, (len(dst)-first)/Lanes, stride, &signs[0], gain, int32(limit))
	},
	roots: func(dst []int16, squares []float32, gain float32) {
		rootsAVX2(&dst[0], &squares[0], len(dst)/Lanes, gain)
	},
}
