package kernel

// SignPeriod is the number of signs after which those of Fold repeat.
const SignPeriod = 1 << 12

// Signs are 1 or −1, for two periods.
type Signs [2 * SignPeriod]int16

// Fold sets dst[j] to gain·Σ signs[i]·src[i] over every i that leaves the remainder j by len(dst), rounded towards 0 and
// clipped to ±limit. Before clipping, it must fit an int32.
func Fold(dst, src []int16, signs *Signs, gain float32, limit int16) {
	stride, used := len(dst), min(len(dst), len(src))
	clear(dst[used:])
	// The sums before the edge have one more term.
	edge := len(src) % stride
	for _, part := range [...][2]int{{0, edge}, {edge, used}} {
		first, end := part[0], part[1]
		if end-first < Lanes {
			foldPortable(dst[:end], src, first, stride, signs, gain, limit)
			continue
		}
		active.fold(dst[:end-(end-first)%Lanes], src, first, stride, signs, gain, limit)
		active.fold(dst[:end], src, end-Lanes, stride, signs, gain, limit) // the rest, and some again
	}
}

func foldPortable(dst, src []int16, first, stride int, signs *Signs, gain float32, limit int16) {
	for j := first; j < len(dst); j++ {
		var sum int32
		for i := j; i < len(src); i += stride {
			sum += int32(src[i] * signs[i&(SignPeriod-1)])
		}
		dst[j] = int16(min(max(int32(float32(sum)*gain), -int32(limit)), int32(limit)))
	}
}
