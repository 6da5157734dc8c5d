//go:build !noasm

package kernel

import (
	"math"

	"golang.org/x/sys/cpu"
)

func assembledPaths() []kernels {
	x, narrow := &cpu.X86, avx2
	if !x.HasAVX2 || !x.HasFMA || !x.HasBMI1 {
		return nil
	}
	narrow.useTiles(tileFloatAVX, tileIntAVX, convolvePoolAVX)
	if !x.HasAVX512F || !x.HasAVX512BW || !x.HasAVX512DQ || !x.HasAVX512VL || !x.HasAVX512VNNI {
		return []kernels{narrow}
	}
	wide := narrow
	wide.name, wide.isWide = "avx512", true
	return []kernels{narrow, wide}
}

var avx2 = kernels{
	name:      "avx2",
	tileSmall: assembledTile(tileSmallAVX).call,
	columnMoments: func(sums, squares []int32, pixels []byte, stride int) {
		columnMomentsAVX(&sums[0], &squares[0], &pixels[0], stride, 2*len(sums)/Lanes)
	},
	patchGains: func(gains []int16, sums, squares []int32, run int, n, floor int32, scale float32) {
		patchGainsAVX(&gains[0], &sums[0], &squares[0], len(gains)/Lanes, run, n, floor, scale)
	},
	cosSin: func(cos, sin []int16, phases []int32, amplitude int16) {
		cosSinAVX(&cos[0], &sin[0], &phases[0], len(phases)/Lanes/2, 2*int32(amplitude))
	},
	widen:    func(dst []int64, src []int32) { widenAVX(&dst[0], &src[0], len(src)/Lanes) },
	prefetch: func(values []int64) { prefetchAVX(&values[0], len(values)/8+1) },
	addScaled: func(dst, src []float32, scale float32) {
		addScaledAVX(&dst[0], &src[0], len(src)/Lanes, scale)
	},
	leak: func(values, signs []float32, slope float32) {
		leakAVX(&values[0], &signs[0], len(values)/Lanes, slope)
	},
	softmax: func(scores []float32, sharpness float32) float32 {
		return math.Float32frombits(softmaxAVX(&scores[0], len(scores)/Lanes, sharpness))
	},
	dot: func(x, y []int16) (total int64) {
		var sums [Lanes / 2]int32
		dotAVX(&sums[0], &x[0], &y[0], len(x)/Lanes)
		for _, sum := range sums {
			total += int64(sum)
		}
		return total
	},
	squaredDistances: func(dst []int32, x []int16, panels []uint32) {
		squaredDistancesAVX(&dst[0], &x[0], &panels[0], len(x)/2, len(dst)/Lanes)
	},
	coarseDistances: func(dst, squares []int32, panels []uint8, terms []coarseTerm, base int32) {
		count := len(dst) / coarseWidth
		coarseDistancesAVX(&dst[0], &squares[0], &panels[0], len(panels)/count, count, &terms[0].rows[0], len(terms), base)
	},
	sparseProducts: func(dst *[Lanes]int32, x []int16, pairs []int32, panel []uint32) {
		sparseProductsAVX(&dst[0], &x[0], &pairs[0], len(pairs), &panel[0])
	},
	addTails: func(row []int32, entries []entry, tails []tail) {
		addTailsAVX(&row[0], &entries[0].index, &tails[0], len(tails))
	},
	kthLaneMinimum: func(values []int32, k int32) int32 { return kthLaneMinimumAVX(&values[0], len(values)/Lanes, k) },
	indices:        func(dst []int32, masks []uint16) int { return indicesAVX(&dst[0], &masks[0], len(masks)/4) },
	maskBelow: func(masks []uint16, values []int32, bound int32) {
		maskBelowAVX(&masks[0], &values[0], len(masks), bound)
	},
	logResiduals: func(x, y, mean []int16, width, share int16) int32 {
		return logResidualsAVX(&x[0], &y[0], &mean[0], len(x)/Lanes, int32(width), int32(share))
	},
	logCosts: func(costs []uint16, offset int32) int32 { return logCostsAVX(&costs[0], len(costs)/Lanes, offset) },
	matchPatches: func(best, overall []uint16, x, y []byte, origins []int32, stride int) {
		corner := 2 * MatchReach * (stride + 1)
		matchPatchesAVX(&best[0], &overall[0], &x[corner], &y[0], &origins[0], len(origins), 2*stride)
	},
	widenShort: func(dst []int64, src []int16) { widenShortAVX(&dst[0], &src[0], len(src)/Lanes) },
	scale:      func(values []float32, factor float32) { scaleAVX(&values[0], len(values)/Lanes, factor) },
	maskAbove: func(masks []uint16, values []int16, limit int16) {
		maskAboveAVX(&masks[0], &values[0], len(values)/Lanes/2, int32(limit))
	},
	shiftIn: func(dst []uint32, src []int16, bits int) {
		shiftInAVX(&dst[0], &src[0], len(dst)/Lanes, int32(bits), int32(32-bits))
	},
	transpose: func(dst []uint32, dstRow int, src []uint32, srcRow, cols int) {
		transposeAVX(&dst[0], 4*dstRow, &src[0], 4*srcRow, cols/8)
	},
	pack: func(panels, src []uint32, srcRow, rows, cols int) {
		packAVX(&panels[0], &src[0], 4*srcRow, rows, cols/Lanes)
	},
	fold: func(dst, src []int16, first, stride int, signs *Signs, gain float32, limit int16) {
		foldAVX(&dst[0], &src[0], len(src), first, (len(dst)-first)/Lanes, stride, &signs[0], gain, int32(limit))
	},
	roots: func(dst []int16, squares []float32, gain float32) {
		rootsAVX(&dst[0], &squares[0], len(dst)/Lanes, gain)
	},
}
