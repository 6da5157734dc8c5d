package kernel

import "math"

var portable = kernels{
	name:             "portable",
	tileFloat:        tileFloatPortable,
	tileInt:          tileIntPortable,
	convolvePool:     convolvePoolPortable,
	cosSin:           cosSinPortable,
	widen:            widenPortable,
	addScaled:        addScaledPortable,
	leak:             leakPortable,
	dot:              dotPortable,
	squaredDistances: squaredDistancesPortable,
	firstBelow:       firstBelowPortable,
	pairDifferences:  pairDifferencesPortable,
	lowerToBoxSums:   lowerToBoxSumsPortable,
}

func tileFloatPortable(cWords []uint32, cRow int, aWords []uint32, aRow, aStep int, panelWords []uint32) {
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

func tileIntPortable(cWords []uint32, cRow int, aWords []uint32, aRow, aStep int, panelWords []uint32) {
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

func convolvePoolPortable(pool *[2 * Lanes]float32, pixels []int16, origins []int32, gains []float32, taps []int32, panelWords []uint32, bias float32) {
	panel := cast[int16](panelWords)
	for first := 0; first < len(origins); first += TileRows {
		var tile [2 * Lanes]float32
		for i := first; i < first+TileRows; i++ {
			var sums [Lanes]int32
			for k, tap := range taps {
				addPairProducts(&sums, pixels[origins[i]+tap], pixels[origins[i]+tap+1], (*[2 * Lanes]int16)(panel[2*Lanes*k:]))
			}
			for j, sum := range sums {
				response := float32(float32(sum) * gains[i])
				tile[j] += max(response, bias)
				tile[Lanes+j] += min(response, -bias)
			}
		}
		for j, sum := range tile {
			pool[j] += sum
		}
	}
}

func cosSinPortable(cos, sin []int16, phases []int32) {
	for i, phase := range phases {
		angle := int16(phase >> (PhaseBits - 16))
		cos[i], sin[i] = wave(angle), wave(angle-1<<14)
	}
}

// wave is Amplitude·cos(2π·angle/2¹⁶) = sin(πx/2) for x in [−1, 1], by an odd quintic in Q15.
func wave(angle int16) int16 {
	product := func(a, b int32) int32 { return (a*b + 1<<14) >> 15 }
	magnitude := func(a int32) int32 { return max(a, -a) }
	x := min(2*(1<<14-magnitude(int32(angle))), 32767)
	size := min(magnitude(x), 32767)
	square := product(size, size)
	y := product(product(1177, square)-10520, square) + 25728
	return int16(product(product(y, x), 2*Amplitude))
}

func widenPortable(dst []int64, src []int32) {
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

func squaredDistancesPortable(dst []int32, x []int16, panelWords []uint32) {
	panels := cast[int16](panelWords)
	clear(dst)
	for ; len(dst) > 0; dst = dst[Lanes:] {
		for k := 0; k < len(x); k, panels = k+2, panels[2*Lanes:] {
			pairs := (*[2 * Lanes]int16)(panels)
			for j := range Lanes {
				d0, d1 := int32(x[k]-pairs[2*j]), int32(x[k+1]-pairs[2*j+1])
				dst[j] += d0*d0 + d1*d1
			}
		}
	}
}

func firstBelowPortable(values []int32, bound int32) int {
	for i, v := range values {
		if v < bound {
			return i
		}
	}
	return len(values)
}

func pairDifferencesPortable(dst []uint16, x, y []byte) {
	for i := range dst {
		d0, d1 := int(x[2*i])-int(y[2*i]), int(x[2*i+1])-int(y[2*i+1])
		dst[i] = uint16(d0*d0 + d1*d1)
	}
}

func lowerToBoxSumsPortable(best, costs []uint16, stride int) {
	column := func(i int) int { return int(costs[i]) + int(costs[i+stride]) + int(costs[i+2*stride]) }
	left, middle := column(0), column(1)
	for i := range best {
		right := column(i + 2)
		best[i], left, middle = uint16(min(int(best[i]), left+middle+right)), middle, right
	}
}

func dotPortable(x, y []int16) (sum int64) {
	for i, v := range x {
		sum += int64(v) * int64(y[i])
	}
	return sum
}
