package kernel

import "math/bits"

// marks is a set of indices, as one mask for each Lanes of them.
type marks []uint16

// reset makes room for n indices. The caller fills the masks that it returns.
func (m *marks) reset(n int) []uint16 {
	*m = Grow(*m, RoundUp(n, 64)/Lanes)
	clear((*m)[len(*m)-4:])
	return (*m)[:RoundUp(n, Lanes)/Lanes]
}

// indices returns the marked ones in order, in dst's memory.
func (m marks) indices(dst []int32) []int32 {
	const together = 6 // the assembly writes so many whether they are there or not, since a branch for each would be a coin toss
	dst = Grow(dst, Lanes*len(m)+together)
	return dst[:active.indices(dst, m)]
}

func indicesPortable(dst []int32, masks []uint16) (n int) {
	for i, mask := range masks {
		for ; mask != 0; mask &= mask - 1 {
			dst[n], n = int32(Lanes*i+bits.TrailingZeros16(mask)), n+1
		}
	}
	return n
}

// setAbove marks the elements of f whose size is above a limit under 127.
func (m *marks) setAbove(f []int16, limit int16) marks {
	masks, bulk := m.reset(len(f)), len(f)&^(2*Lanes-1)
	if bulk > 0 {
		active.maskAbove(masks, f[:bulk], limit)
	}
	maskAbovePortable(masks[bulk/Lanes:], f[bulk:], limit)
	return *m
}

// joinPairs moves each odd index to the even one before it.
func (m marks) joinPairs() {
	words := cast[uint32](m)
	for i, word := range words {
		words[i] = (word | word>>1) & 0x55555555
	}
}

func (m marks) count() (n int) {
	for _, word := range cast[uint32](m) {
		n += bits.OnesCount32(word)
	}
	return n
}

// isSparse reports whether so few of n elements are not 0 that passing over the rest pays.
func isSparse(nonzero, n int) bool { return nonzero <= n/8 }
