package kernel

import "math"

// A panel of filters is so wide.
const filterLanes = 2 * Lanes

// FilterSum is the limit on the sizes of a filter's weights together. Its responses to bytes then fit 16 bits.
const FilterSum = 2 * math.MaxInt8

// Filters is a bank of filters that read their pixels in pairs. The weights of each sum to 0.
type Filters struct {
	taps   []int32 // where each pair lies from a patch's origin, ascending
	panels []int8  // for each tap, the two weights of each filter
	scales []int16 // over 2¹⁵
}

// NewFilters takes two weights a tap for each filter, and a scale over 2¹⁵.
func NewFilters(taps []int32, filters [][]int16, scales []int16) *Filters {
	n := RoundUp(len(filters), filterLanes)
	f := &Filters{taps, make([]int8, n*2*len(taps)), make([]int16, n)}
	copy(f.scales, scales)
	for j, weights := range filters {
		lane := f.panel(j &^ (filterLanes - 1))[j%filterLanes*2:]
		for k, weight := range weights {
			lane[k&^1*filterLanes+k&1] = int8(weight)
		}
	}
	return f
}

func (f *Filters) panel(first int) []int8 {
	return f.panels[first*2*len(f.taps):][:filterLanes*2*len(f.taps)]
}

// Len returns the number of filters, with the empty ones that fill the last panel.
func (f *Filters) Len() int { return len(f.scales) }

// PairPixels returns, in dst's memory, each pixel with the next, twice over in a word.
func PairPixels(dst []uint32, pixels []byte) []uint32 {
	dst = Grow(dst, len(pixels))
	var pair uint16
	for i := len(pixels) - 1; i >= 0; i-- {
		pair = pair<<8 | uint16(pixels[i])
		dst[i] = uint32(pair) * 0x10001
	}
	return dst
}

// Pool sums both rectified responses of each filter over some patches of paired pixels. With r a patch's inner product
// with filter j, times that one's scale and then its own gain over 2¹⁵, each rounded, it sets sums[j] to
// Σ max(r − bias, 0), and sums[Len+j] to Σ max(−r − bias, 0).
// The origins ascend, and their number is a multiple of TileRows; so many r must fit 16 bits.
func (f *Filters) Pool(sums []float32, pixels []uint32, origins []int32, gains []int16, bias int16) {
	n := f.Len()
	require(len(sums) == 2*n && len(origins)%TileRows == 0 && len(gains) == len(origins))
	clear(sums)
	for first := 0; first < n && len(origins) > 0; first += filterLanes {
		_ = pixels[origins[len(origins)-1]+f.taps[len(f.taps)-1]]
		active.convolvePool(sums[first:], sums[n+first:], pixels, origins, gains, f.taps, f.panel(first), f.scales[first:], bias)
	}
}

func convolvePoolPortable(above, below []float32, pixels []uint32, origins []int32, gains []int16, taps []int32, panel []int8, scales []int16, bias int16) {
	for i, origin := range origins {
		var products [filterLanes]int32
		for k, tap := range taps {
			pair, weights := pixels[origin+tap], (*[2 * filterLanes]int8)(panel[2*filterLanes*k:])
			for j := range products {
				products[j] += int32(pair&0xff)*int32(weights[2*j]) + int32(pair>>24)*int32(weights[2*j+1])
			}
		}
		for j, product := range products {
			r := int16(fractionOf(fractionOf(product, int32(scales[j])), int32(gains[i])))
			above[j], below[j] = above[j]+float32(max(r-bias, 0)), below[j]+float32(max(-r-bias, 0))
		}
	}
}
