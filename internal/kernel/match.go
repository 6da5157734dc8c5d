package kernel

import "math"

const (
	// MatchReach is how many pixels a patch may move in MatchPatches.
	MatchReach = 2
	// RunPatches is the number of patches side by side that one run of Lanes costs holds.
	RunPatches = Lanes - 2
)

// MatchPatches compares two images whose pixels are pairs of bytes under 128, in rows of stride pixels. Run r is the
// 3×3 patches of x whose corners start MatchReach rows below and MatchReach pixels right of origins[r], which ascend.
// It sets best[r·Lanes+j] to the least squared distance of patch j from one of y within reach, and the rest of the
// run to 0. It lowers overall to that.
func MatchPatches(best, overall []uint16, x, y []byte, origins []int32, stride int) {
	require(len(best) == Lanes*len(origins) && len(overall) == len(best) && origins[0] >= 0 && len(x) == len(y))
	_ = y[2*(int(origins[len(origins)-1])+2*MatchReach*(stride+1)+2*stride+Lanes)-1]
	active.matchPatches(best, overall, x, y, origins, stride)
}

const logFractionBits = 8

// roughLog is 2^logFractionBits·(127 + log₂v), with the logarithm linear between powers of two.
func roughLog(v int32) int32 { return int32(math.Float32bits(float32(v)) >> (23 - logFractionBits)) }

func inBits(roughLogs int64, terms int, base int32) float64 {
	return float64(roughLogs-int64(terms)*int64(roughLog(base))) / (1 << logFractionBits)
}

// LogCosts returns about Σ log₂(1 + cost/unit), for whole runs of up to 2¹⁵ costs in all.
func LogCosts(costs []uint16, unit int32) float64 {
	require(len(costs) > 0 && len(costs)%Lanes == 0)
	return inBits(int64(active.logCosts(costs, unit)), len(costs), unit)
}

// LogResiduals returns about Σ log₂(1 + (x − y)²/width²), for values within ±2¹³. It adds share·y/2¹⁵ to mean.
func LogResiduals(x, y, mean []int16, width, share int16) float64 {
	const most = 1 << 15 // so many terms fit an int32
	require(len(y) == len(x) && len(mean) == len(x))
	sum, bulk := int64(0), len(x)&^(Lanes-1)
	for at := 0; at < bulk; at += most {
		sum += int64(active.logResiduals(x[at:min(at+most, bulk)], y[at:], mean[at:], width, share))
	}
	if bulk < len(x) {
		sum += int64(logResidualsPortable(x[bulk:], y[bulk:], mean[bulk:], width, share))
	}
	return inBits(sum, len(x), int32(width)*int32(width))
}
