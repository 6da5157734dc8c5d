//go:build !noasm

package kernel

import (
	"math"

	"golang.org/x/sys/cpu"
)

func assembledPaths() (all []kernels) {
	x := &cpu.X86
	if !x.HasAVX2 || !x.HasFMA || !x.HasBMI1 {
		return nil
	}
	all = append(all, avx2.with("avx2", 1, widened{
		tileFloatAVX2, tileIntAVX2, tileSmallAVX2, convolvePoolAVX2, cosSinAVX2, widenAVX2, widenShortAVX2, squaredDistancesAVX2, sparseProductsAVX2, shiftInAVX2,
	}))
	if !x.HasAVX512F || !x.HasAVX512BW || !x.HasAVX512DQ || !x.HasAVX512VL || !x.HasAVX512VNNI {
		return all
	}
	return append(all, avx2.with("avx512", 4, widened{
		tileFloatAVX512, tileIntAVX512, tileSmallAVX512, convolvePoolAVX512, cosSinAVX512, widenAVX512, widenShortAVX512, squaredDistancesAVX512, sparseProductsAVX512, shiftInAVX512,
	}))
}

// widened is the assembly that comes in both widths.
type widened struct {
	floats, ints, bytes assembledTile
	convolve            assembledConvolution
	cosSin              func(cos, sin *int16, phases *int32, doubleBlocks int, twiceAmplitude int32)
	widen               func(dst *int64, src *int32, blocks int)
	widenShort          func(dst *int64, src *int16, blocks int)
	squaredDistances    func(dst *int32, x *int16, panels *uint32, steps, count int)
	sparseProducts      func(dst *int32, x *int16, chosen *int32, count int, panel *uint32)
	shiftIn             func(dst *uint32, src *int16, blocks int, down, up int32)
}

func (k kernels) with(name string, tilePanels int, w widened) kernels {
	k.name, k.tilePanels, k.tileSmall = name, tilePanels, w.bytes.call
	k.useTiles(w.floats, w.ints, w.convolve)
	k.cosSin = func(cos, sin []int16, phases []int32, amplitude int16) {
		w.cosSin(&cos[0], &sin[0], &phases[0], len(phases)/Lanes/2, 2*int32(amplitude))
	}
	k.widen = func(dst []int64, src []int32) { w.widen(&dst[0], &src[0], len(src)/Lanes) }
	k.widenShort = func(dst []int64, src []int16) { w.widenShort(&dst[0], &src[0], len(src)/Lanes) }
	k.squaredDistances = func(dst []int32, x []int16, panels []uint32) {
		w.squaredDistances(&dst[0], &x[0], &panels[0], len(x)/2, len(dst)/Lanes)
	}
	k.sparseProducts = func(dst *[Lanes]int32, x []int16, pairs []int32, panel []uint32) {
		w.sparseProducts(&dst[0], &x[0], &pairs[0], len(pairs), &panel[0])
	}
	k.shiftIn = func(dst []uint32, src []int16, bits int) {
		w.shiftIn(&dst[0], &src[0], len(dst)/Lanes, int32(bits), int32(32-bits))
	}
	return k
}

// avx2 holds the kernels that both paths share.
var avx2 = kernels{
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
	coarseDistances: func(dst, squares []int32, panels []uint8, terms []coarseTerm, base int32) {
		count := len(dst) / coarseWidth
		coarseDistancesAVX2(&dst[0], &squares[0], &panels[0], len(panels)/count, count, &terms[0].rows[0], len(terms), base)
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
	scale: func(values []float32, factor float32) { scaleAVX2(&values[0], len(values)/Lanes, factor) },
	maskAbove: func(masks []uint16, values []int16, limit int16) {
		maskAboveAVX2(&masks[0], &values[0], len(values)/Lanes/2, int32(limit))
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
