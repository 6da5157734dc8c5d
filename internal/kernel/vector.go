package kernel

const (
	// Amplitude is the largest size of a feature.
	Amplitude = 1023
	// SmallAmplitude is the largest size of those whose outer products can be summed in bytes, at twice the speed.
	SmallAmplitude = 31
	// PhaseBits is the number of bits in a full turn of a phase.
	PhaseBits = 20
)

// CosSin sets cos and sin to an amplitude times the cosine and sine of each phase, within one unit.
func CosSin(cos, sin []int16, phases []int32, amplitude int16) {
	require(len(cos) == len(phases) && len(sin) == len(phases))
	bulk := len(phases) &^ (2*Lanes - 1)
	if bulk > 0 {
		active.cosSin(cos, sin, phases[:bulk], amplitude)
	}
	cosSinPortable(cos[bulk:], sin[bulk:], phases[bulk:], amplitude)
}

// AddScaled adds scale·src to dst.
func AddScaled(dst, src []float32, scale float32) {
	require(len(dst) == len(src))
	bulk := len(src) &^ (Lanes - 1)
	if bulk > 0 {
		active.addScaled(dst, src[:bulk], scale)
	}
	addScaledPortable(dst[bulk:], src[bulk:], scale)
}

// Leak multiplies each value by slope where its sign is negative. The two may be one slice.
func Leak(values, signs []float32, slope float32) {
	require(len(values) == len(signs))
	bulk := len(values) &^ (Lanes - 1)
	if bulk > 0 {
		active.leak(values[:bulk], signs, slope)
	}
	leakPortable(values[bulk:], signs[bulk:], slope)
}

// Scale multiplies the values by a factor.
func Scale(values []float32, factor float32) {
	bulk := len(values) &^ (Lanes - 1)
	if bulk > 0 {
		active.scale(values[:bulk], factor)
	}
	scalePortable(values[bulk:], factor)
}

// Roots sets dst to the square roots of gain·squares, rounded, from 0 to Amplitude.
func Roots(dst []int16, squares []float32, gain float32) {
	require(len(dst) == len(squares))
	bulk := len(dst) &^ (Lanes - 1)
	if bulk > 0 {
		active.roots(dst[:bulk], squares, gain)
	}
	rootsPortable(dst[bulk:], squares[bulk:], gain)
}

func addTo(dst []int64, src []int16) {
	require(len(dst) == len(src))
	bulk := len(src) &^ (Lanes - 1)
	if bulk > 0 {
		active.widenShort(dst, src[:bulk])
	}
	widenPortable(dst[bulk:], src[bulk:])
}

func widen(dst []int64, src []int32) {
	require(len(dst) == len(src))
	bulk := len(src) &^ (Lanes - 1)
	if bulk > 0 {
		active.widen(dst, src[:bulk])
	}
	widenPortable(dst[bulk:], src[bulk:])
}

// Dot returns the inner product of two vectors within ±Amplitude, of at most 16,384 elements.
// For any others, it is right modulo 2³².
func Dot(x, y []int16) (sum int64) {
	require(len(x) == len(y))
	bulk := len(x) &^ (Lanes - 1)
	if bulk > 0 {
		sum = active.dot(x[:bulk], y)
	}
	return sum + dotPortable(x[bulk:], y[bulk:])
}
