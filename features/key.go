package features

import (
	"math"

	"github.com/sketchd/sketchd/internal/kernel"
)

// Keys of this length and size have squared distances that fit an int32.
const (
	keyLimit     = 511
	maxKeyLength = 2048
)

// KeyLength returns the length of a key, which is even.
func (m *Map) KeyLength() int {
	length := 0
	for _, b := range m.blocks {
		length += b.keyLength()
	}
	return min(kernel.RoundUp(length, 2), maxKeyLength)
}

// Key returns, in dst's memory, a short vector for finding the inputs that lie near in.
func (m *Map) Key(dst []int16, in *Input, features []int16) []int16 {
	dst = kernel.Grow(dst, m.KeyLength())
	clear(dst)
	rest := dst
	for _, b := range m.blocks {
		if length := b.keyLength(); length > 0 && length <= len(rest) {
			b.key(rest[:length], in, features[:b.size()])
			rest = rest[length:]
		}
		features = features[b.size():]
	}
	return dst
}

// signs are the fixed random signs of fold.
var signs = func() (table kernel.Signs) {
	for i := range table {
		table[i] = int16(mix(uint64(i%kernel.SignPeriod)+1)&2) - 1
	}
	return table
}()

// fold sums src into the shorter dst with random signs, which keeps distances on average. It scales by gain
// over the root of the number of terms, and clips to ±limit.
func fold(dst, src []int16, gain float32, limit int16) {
	kernel.Fold(dst, src, &signs, gain/float32(math.Sqrt(float64((len(src)+len(dst)-1)/len(dst)))), limit)
}
