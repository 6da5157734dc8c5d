package kernel

import (
	"math"
	"slices"
)

var portable = kernels{
	name:             "portable",
	tileFloat:        tileFloatPortable,
	tileInt:          tileIntPortable,
	convolvePool:     convolvePoolPortable,
	cosSin:           cosSinPortable,
	widen:            widenPortable[int32],
	prefetch:         func([]int64) {},
	addScaled:        addScaledPortable,
	leak:             leakPortable,
	softmax:          softmaxPortable,
	dot:              dotPortable,
	squaredDistances: squaredDistancesPortable,
	coarseDistances:  coarseDistancesPortable,
	sparseProducts:   sparseProductsPortable,
	addTails:         addTailsPortable,
	kthLaneMinimum:   kthLaneMinimumPortable,
	indices:          indicesPortable,
	maskBelow:        maskBelowPortable,
	logResiduals:     logResidualsPortable,
	logCosts:         logCostsPortable,
	matchPatches:     matchPatchesPortable,
	scale:            scalePortable,
	maskAbove:        maskAbovePortable,
	shiftIn:          shiftInPortable,
	transpose:        transposePortable,
	pack:             packPortable,
	fold:             foldPortable,
	roots:            rootsPortable,
	columnMoments:    columnMomentsPortable,
	patchGains:       patchGainsPortable,
	widenShort:       widenPortable[int16],
}

func tileFloatPortable(cWords []uint32, cRow int, aWords []uint32, aRow, aStep int, panelWords []uint32, _, _ int) {
	c, a, panel := cast[float32](cWords), cast[float32](aWords), cast[float32](panelWords)
	for i := range TileRows {
		for j := 0; j < Lanes; j += 8 {
			var s0, s1, s2, s3, s4, s5, s6, s7 float32
			for at, k := i*aRow, j; k < len(panel); at, k = at+aStep, k+Lanes {
				x, b := a[at], (*[8]float32)(panel[k:])
				s0, s1, s2, s3 = s0+x*b[0], s1+x*b[1], s2+x*b[2], s3+x*b[3]
				s4, s5, s6, s7 = s4+x*b[4], s5+x*b[5], s6+x*b[6], s7+x*b[7]
			}
			for lane, sum := range [...]float32{s0, s1, s2, s3, s4, s5, s6, s7} {
				c[i*cRow+j+lane] += sum
			}
		}
	}
}

// addPairProducts is one step of the integer tile for one row.
func addPairProducts(sums *[Lanes]int32, x0, x1 int16, pairs *[2 * Lanes]int16) {
	for j := range sums {
		sums[j] += int32(x0)*int32(pairs[2*j]) + int32(x1)*int32(pairs[2*j+1])
	}
}

func tileIntPortable(cWords []uint32, cRow int, aWords []uint32, aRow, aStep int, panelWords []uint32, _, _ int) {
	c, a, panel := cast[int32](cWords), cast[int16](aWords), cast[int16](panelWords)
	for i := range TileRows {
		sums := (*[Lanes]int32)(c[i*cRow:])
		for at, k := 2*i*aRow, 0; k < len(panel); at, k = at+2*aStep, k+2*Lanes {
			if a[at]|a[at+1] != 0 {
				addPairProducts(sums, a[at], a[at+1], (*[2 * Lanes]int16)(panel[k:]))
			}
		}
	}
}

func sparseProductsPortable(dst *[Lanes]int32, x []int16, pairs []int32, panelWords []uint32) {
	clear(dst[:])
	for _, k := range pairs {
		addPairProducts(dst, x[k], x[k+1], (*[2 * Lanes]int16)(cast[int16](panelWords)[Lanes*k:]))
	}
}

func cosSinPortable(cos, sin []int16, phases []int32, amplitude int16) {
	for i, phase := range phases {
		angle := int16(phase >> (PhaseBits - 16))
		cos[i], sin[i] = wave(angle, amplitude), wave(angle-1<<14, amplitude)
	}
}

// fractionOf returns a·b/2¹⁵, rounded.
func fractionOf(a, b int32) int32 { return (a*b + 1<<14) >> 15 }

// wave is amplitude·cos(2π·angle/2¹⁶) = sin(πx/2) for x in [−1, 1], by an odd quintic in Q15.
func wave(angle, amplitude int16) int16 {
	magnitude := func(a int32) int32 { return max(a, -a) }
	x := min(2*(1<<14-magnitude(int32(angle))), 32767)
	size := min(magnitude(x), 32767)
	square := fractionOf(size, size)
	y := fractionOf(fractionOf(1177, square)-10520, square) + 25728
	return int16(fractionOf(fractionOf(y, x), 2*int32(amplitude)))
}

func widenPortable[T int16 | int32](dst []int64, src []T) {
	for i, v := range src {
		dst[i] += int64(v)
	}
}

func addScaledPortable(dst, src []float32, scale float32) {
	for i, v := range src {
		dst[i] += scale * v
	}
}

func leakPortable(values, signs []float32, slope float32) {
	for i := range values {
		if math.Signbit(float64(signs[i])) {
			values[i] *= slope
		}
	}
}

func softmaxPortable(scores []float32, sharpness float32) (total float32) {
	highest := slices.Max(scores)
	for i, score := range scores {
		scores[i] = sharpness * (highest - score)
		total += float32(Exp(float64(-scores[i])))
	}
	return total
}

func dotPortable(x, y []int16) (sum int64) {
	for i, v := range x {
		sum += int64(v) * int64(y[i])
	}
	return sum
}

func scalePortable(values []float32, factor float32) {
	for i := range values {
		values[i] *= factor
	}
}

func maskAbovePortable(masks []uint16, values []int16, limit int16) {
	clear(masks)
	for i, v := range values {
		masks[i/Lanes] |= uint16(uint32(int32(limit)-max(int32(v), -int32(v)))>>31) << (i % Lanes)
	}
}

// shiftInPortable moves each word down by so many bits, and puts the low bits of a value above it.
func shiftInPortable(dst []uint32, src []int16, bits int) {
	for i, word := range dst {
		dst[i] = word>>bits | uint32(src[i])<<(32-bits)
	}
}

func rootsPortable(dst []int16, squares []float32, gain float32) {
	for i := range dst {
		root := float32(math.Sqrt(float64(max(float32(squares[i]*gain), 0))))
		dst[i] = int16(min(int32(root+0.5), Amplitude))
	}
}

func transposePortable(dst []uint32, dstRow int, src []uint32, srcRow, cols int) {
	for i := range 8 {
		for j, v := range src[i*srcRow:][:cols] {
			dst[j*dstRow+i] = v
		}
	}
}

func packPortable(panels, src []uint32, srcRow, rows, cols int) {
	for k := range rows {
		for j := 0; j < cols; j += Lanes {
			copy(panels[j*rows+k*Lanes:][:Lanes], src[k*srcRow+j:])
		}
	}
}
