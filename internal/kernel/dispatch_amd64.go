//go:build !noasm

package kernel

import "golang.org/x/sys/cpu"

func init() {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		active = avx2
	}
}

var avx2 = kernels{
	name: "avx2",
	tileFloat: func(c []uint32, cRow int, a []uint32, aRow, aStep int, panel []uint32) {
		tileFloatAVX2(&c[0], 4*cRow, &a[0], 4*aRow, 4*aStep, &panel[0], len(panel)/Lanes)
	},
	tileInt: func(c []uint32, cRow int, a []uint32, aRow, aStep int, panel []uint32) {
		tileIntAVX2(&c[0], 4*cRow, &a[0], 4*aRow, 4*aStep, &panel[0], len(panel)/Lanes)
	},
	convolvePool: func(pool *[2 * Lanes]float32, pixels []int16, origins []int32, gains []float32, taps []int32, panel []uint32, bias float32) {
		convolvePoolAVX2(&pool[0], &pixels[0], &origins[0], &gains[0], len(origins)/TileRows, &taps[0], len(taps), &panel[0], bias)
	},
	cosSin: func(cos, sin []int16, phases []int32) {
		cosSinAVX2(&cos[0], &sin[0], &phases[0], len(phases)/Lanes)
	},
	widen: func(dst []int64, src []int32) { widenAVX2(&dst[0], &src[0], len(src)/Lanes) },
	addScaled: func(dst, src []float32, scale float32) {
		addScaledAVX2(&dst[0], &src[0], len(src)/Lanes, scale)
	},
	leak: func(values, signs []float32, slope float32) {
		leakAVX2(&values[0], &signs[0], len(values)/Lanes, slope)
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
	firstBelow:      func(values []int32, bound int32) int { return firstBelowAVX2(&values[0], len(values), bound) },
	pairDifferences: func(dst []uint16, x, y []byte) { pairDifferencesAVX2(&dst[0], &x[0], &y[0], len(dst)/Lanes) },
	lowerToBoxSums: func(best, costs []uint16, stride int) {
		lowerToBoxSumsAVX2(&best[0], &costs[0], stride, len(best)/Lanes)
	},
}
