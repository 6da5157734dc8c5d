package kernel

import (
	"math"
	"slices"
)

func squaredDistancesPortable(dst []int32, x []int16, panelWords []uint32) {
	panels := cast[int16](panelWords)
	for clear(dst); len(dst) > 0; dst = dst[Lanes:] {
		for k := 0; k < len(x); k, panels = k+2, panels[2*Lanes:] {
			for j := range Lanes {
				d0, d1 := int32(x[k]-panels[2*j]), int32(x[k+1]-panels[2*j+1])
				dst[j] += d0*d0 + d1*d1
			}
		}
	}
}

func kthLaneMinimumPortable(values []int32, k int32) int32 {
	minima := [Lanes]int32(values)
	for i, v := range values {
		minima[i%Lanes] = min(minima[i%Lanes], v)
	}
	slices.Sort(minima[:])
	return minima[k-1]
}

func maskBelowPortable(masks []uint16, values []int32, bound int32) {
	clear(masks)
	for i, v := range values {
		if v < bound {
			masks[i/Lanes] |= 1 << (i % Lanes)
		}
	}
}

func logResidualsPortable(x, y, mean []int16, width, share int16) (sum int32) {
	for i, v := range x {
		residual := int32(v - y[i])
		sum += roughLog(residual*residual + int32(width)*int32(width))
		mean[i] += int16((int32(y[i])*int32(share) + 1<<14) >> 15)
	}
	return sum
}

func logCostsPortable(costs []uint16, offset int32) (sum int32) {
	for _, cost := range costs {
		sum += roughLog(int32(cost) + offset)
	}
	return sum
}

func matchPatchesPortable(best, overall []uint16, x, y []byte, origins []int32, stride int) {
	const shifts = 2*MatchReach + 1
	for r, origin := range origins {
		least := (*[Lanes]uint16)(best[r*Lanes:])
		for j := range RunPatches {
			least[j] = math.MaxUint16
		}
		for shift := range shifts * shifts {
			var columns [Lanes]int
			for row := range 3 {
				own := (*[2 * Lanes]byte)(x[2*(int(origin)+(MatchReach+row)*stride+MatchReach):])
				other := (*[2 * Lanes]byte)(y[2*(int(origin)+(shift/shifts+row)*stride+shift%shifts):])
				for i, v := range own {
					columns[i/2] += (int(v) - int(other[i])) * (int(v) - int(other[i]))
				}
			}
			for j := range RunPatches {
				least[j] = uint16(min(int(least[j]), columns[j]+columns[j+1]+columns[j+2]))
			}
		}
		clear(least[RunPatches:])
		for j, d := range least {
			overall[r*Lanes+j] = min(overall[r*Lanes+j], d)
		}
	}
}
