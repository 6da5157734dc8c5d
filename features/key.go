package features

import (
	"math"
	"sync"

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

const signPeriod = 1 << 12

// signs are the fixed random signs of fold, twice over.
var signs = func() (table [2 * signPeriod]int16) {
	for i := range table {
		table[i] = int16(mix(uint64(i%signPeriod)+1)&2) - 1
	}
	return table
}()

// fold sums src into the shorter dst with random signs, which keeps distances on average. It scales by gain
// over the root of the number of terms, and clips to ±limit.
func fold(dst, src []int16, gain float32, limit int16) {
	gain /= float32(math.Sqrt(float64((len(src) + len(dst) - 1) / len(dst))))
	buffer := foldSums.Get().(*[256]int32)
	defer foldSums.Put(buffer)
	for first := 0; first < len(dst); first += len(buffer) {
		sums := buffer[:min(len(buffer), len(dst)-first)]
		clear(sums)
		for i := first; i < len(src); i += len(dst) {
			kernel.AddSigned(sums, src[i:min(i+len(sums), len(src))], signs[i%signPeriod:])
		}
		kernel.Narrow(dst[first:][:len(sums)], sums, gain, limit)
	}
}

var foldSums = sync.Pool{New: func() any { return new([256]int32) }}
