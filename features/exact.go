package features

import "math"

// This file replaces math.Log and math/rand's normals, whose last bits vary between CPUs and releases.
// Each product is converted explicitly, which keeps the compiler from fusing it with a sum.

// mix is the finaliser of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// stream is a SplitMix64 generator.
type stream uint64

func (s *stream) next() uint64 {
	*s += 0x9e3779b97f4a7c15
	return mix(uint64(*s))
}

func (s *stream) below(n int) int { return int(s.next() % uint64(n)) }

// normal returns a sum of twelve uniform numbers, which is close to a standard normal one.
func (s *stream) normal() float64 {
	sum := -6 * 0xffff
	for range 3 {
		bits := s.next()
		sum += int(bits&0xffff + bits>>16&0xffff + bits>>32&0xffff + bits>>48)
	}
	return float64(sum) / (1 << 16)
}

// logarithm returns ln x within 1e-6, by ln f = 2·atanh((f−1)/(f+1)).
func logarithm(x float64) float64 {
	fraction, exponent := math.Frexp(x)
	u := (fraction - 1) / (fraction + 1)
	square, series := float64(u*u), 0.0
	for odd := 11.0; odd > 0; odd -= 2 {
		series = float64(series*square) + 1/odd
	}
	return float64(2*u*series) + float64(float64(exponent)*math.Ln2)
}

const (
	// Unit is one standard deviation in Input.Dense.
	Unit = 256
	// DenseLimit is the largest size in Input.Dense.
	DenseLimit = 32*Unit - 1
)

// soften returns Unit·2·asinh(z/2), given z·Unit: about z near 0, and logarithmic far out.
func soften(scaled float64) int16 {
	const limit = float64(len(softened) - 1)
	if scaled > -limit && scaled < limit {
		halves := int(2 * scaled)
		sign := halves >> 63 // a branch would be a coin toss
		return softened[(halves^sign-sign+1)>>1] ^ int16(sign) - int16(sign)
	}
	return int16(math.Copysign(float64(softenedAt(min(math.Abs(scaled), 1e12))), scaled))
}

func softenedAt(magnitude float64) int16 {
	half := magnitude / (2 * Unit)
	return int16(min(math.Round(2*Unit*logarithm(half+math.Sqrt(float64(half*half)+1))), DenseLimit))
}

var softened = func() (table [8 * Unit]int16) {
	for i := range table {
		table[i] = softenedAt(float64(i))
	}
	return table
}()
