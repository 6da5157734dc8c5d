package features

import (
	"math"
	"slices"

	"github.com/sketchd/sketchd/internal/kernel"
)

const (
	patchSide = kernel.PatchRows
	// contrastFloor is added to a patch's variance, so that noise in flat areas stays small.
	contrastFloor = 40
	// Responses count in halves of the least of CNN.Units. A rectifier opens at half a standard deviation, which is that unit.
	responseScale = 2
	maxFilterUnit = 1024
)

// CNN describes one convolution layer: filters on contrast-normalised patches, rectified with both signs,
// averaged over the cells of a grid, and square-rooted (Coates, Lee and Ng, 2011).
type CNN struct {
	// Size is at least 2·Grid²·len(Filters). Features past that are 0.
	Size int `json:"size"`
	Grid int `json:"grid"`
	// The weights of a filter sum to 0, and their sizes to at most 254. Its unit is the weight that stands for 1.
	Filters [][]int16 `json:"filters"`
	Units   []int     `json:"units"`
	// Mirrored counts the last filters, which are averaged over the image and its mirror image.
	Mirrored int `json:"mirrored,omitempty"`
}

func (c *CNN) valid(shape Shape) bool {
	return c.Grid > 0 && c.Grid <= maxGrid(shape) && len(c.Filters) > 0 && 2*c.Grid*c.Grid*len(c.Filters) <= c.Size &&
		c.Mirrored >= 0 && c.Mirrored <= len(c.Filters) &&
		len(c.Units) == len(c.Filters) && slices.Min(c.Units) > 0 && slices.Max(c.Units) <= maxFilterUnit &&
		!slices.ContainsFunc(c.Filters, func(filter []int16) bool {
			return len(filter) != patchSide*patchSide*shape.Channels || !isBalanced(filter)
		})
}

func isBalanced(filter []int16) bool {
	sum, sizes := 0, 0
	for _, weight := range filter {
		sum, sizes = sum+int(weight), sizes+max(int(weight), -int(weight))
	}
	return sum == 0 && sizes <= kernel.FilterSum
}

func maxGrid(shape Shape) int { return min(shape.Width, shape.Height) - patchSide }

type convolution struct {
	CNN
	shape   Shape
	image   int             // index into Input.Images
	filters *kernel.Filters // Filters, then the mirror images of the last
	unit    int             // the least
	cells   []cell
}

// cell is the origins of a rectangle of patches.
type cell []int32

type convScratch struct {
	pixels    []uint32
	contrast  kernel.Contrast
	gains     []int16 // at each patch's origin, responseScale·2¹⁵ over its contrast
	cellGains []int16
	origins   []int32
	pools     []float32
}

func (c *convolution) compile(image int) {
	c.image, c.unit = image, slices.Min(c.Units)
	// A patch's rows are read in pairs of values; an odd row ends with a weight of zero.
	run, stride := patchSide*c.shape.Channels, c.shape.Width*c.shape.Channels
	padded := kernel.RoundUp(run, 2)
	var taps []int32
	for y := range patchSide {
		for x := 0; x < padded; x += 2 {
			taps = append(taps, int32(y*stride+x))
		}
	}
	filters := slices.Clone(c.Filters)
	for _, filter := range c.Filters[len(c.Filters)-c.Mirrored:] {
		filters = append(filters, mirror(filter, c.shape.Channels))
	}
	for j, filter := range filters {
		weights := make([]int16, patchSide*padded)
		for y := range patchSide {
			copy(weights[y*padded:], filter[y*run:][:run])
		}
		filters[j] = weights
	}
	var scales []int16
	for _, unit := range slices.Concat(c.Units, c.Units[len(c.Units)-c.Mirrored:]) {
		scales = append(scales, int16(math.MaxInt16*c.unit/unit))
	}
	c.filters = kernel.NewFilters(taps, filters, scales)
	across, down, side := c.shape.Width-patchSide+1, c.shape.Height-patchSide+1, c.Grid+1
	c.cells = make([]cell, side*side)
	for y := range down {
		for x := range across {
			cell := &c.cells[(2*y+1)*side/(2*down)*side+(2*x+1)*side/(2*across)]
			*cell = append(*cell, int32(y*stride+x*c.shape.Channels))
		}
	}
}

func mirror(filter []int16, channels int) (mirrored []int16) {
	for row := range slices.Chunk(filter, patchSide*channels) {
		for x := patchSide - 1; x >= 0; x-- {
			mirrored = append(mirrored, row[x*channels:][:channels]...)
		}
	}
	return mirrored
}

func (c *convolution) size() int { return c.Size }

func (c *convolution) apply(dst Rows, inputs []Input, s *scratch) {
	for i := range inputs {
		if pixels := inputs[i].Images[c.image]; len(pixels) > 0 {
			c.convolve(pixels, &s.conv)
			if c.Mirrored > 0 {
				c.joinMirrored(&s.conv)
			}
			c.pool(dst.Row(i), &s.conv)
		}
	}
}

// convolve sums each filter's rectified responses over each cell.
func (c *convolution) convolve(pixels []byte, s *convScratch) {
	each, channels := 2*c.filters.Len(), c.shape.Channels
	s.gains = s.contrast.Gains(pixels, c.shape.Width*channels, patchSide*channels, contrastFloor, responseScale<<15)
	s.pixels, s.pools = kernel.PairPixels(s.pixels, pixels), kernel.Grow(s.pools, each*len(c.cells))
	for i, cell := range c.cells {
		s.choose(cell)
		c.filters.Pool(s.pools[each*i:][:each], s.pixels, s.origins, s.cellGains, int16(c.unit))
	}
}

// choose lists the patches of a cell that are not flat, filled up to whole tiles with some that have no gain.
func (s *convScratch) choose(patches cell) {
	room, n := len(patches)+kernel.TileRows, 0
	origins, gains := kernel.Grow(s.origins, room), kernel.Grow(s.cellGains, room)
	for _, origin := range patches {
		gain := s.gains[origin]
		origins[n], gains[n] = origin, gain
		n -= int(-gain >> 15) // a branch would be a coin toss
	}
	for ; n%kernel.TileRows != 0; n++ {
		origins[n], gains[n] = patches[len(patches)-1], 0
	}
	s.origins, s.cellGains = origins[:n], gains[:n]
}

// joinMirrored averages each mirrored filter's sums with those of its mirror image in the opposite cell.
func (c *convolution) joinMirrored(s *convScratch) {
	own, all, side := len(c.Filters), c.filters.Len(), c.Grid+1
	for i := range c.cells {
		opposite := i/side*side + c.Grid - i%side
		for sign := range 2 {
			sums := s.pools[(2*i+sign)*all:][own-c.Mirrored : own]
			kernel.AddScaled(sums, s.pools[(2*opposite+sign)*all:][own:own+c.Mirrored], 1)
			kernel.Scale(sums, 0.5)
		}
	}
}

// pool averages each two by two cells, so that neighbouring features overlap by half.
func (c *convolution) pool(dst []int16, s *convScratch) {
	own, all, side := len(c.Filters), c.filters.Len(), c.Grid+1
	for i := range c.Grid * c.Grid {
		at := i/c.Grid*side + i%c.Grid
		sums, patches := s.pools[2*at*all:][:2*all], len(c.cells[at]) // no later feature needs this cell
		for _, cell := range [...]int{at + 1, at + side, at + side + 1} {
			kernel.AddScaled(sums, s.pools[2*cell*all:][:2*all], 1)
			patches += len(c.cells[cell])
		}
		for sign := range 2 {
			kernel.Roots(dst[(2*i+sign)*own:][:own], sums[sign*all:][:own], 512*512/float32(patches*responseScale*c.unit))
		}
	}
}

func (c *convolution) keyLength() int { return min(c.Size, 128) }

func (c *convolution) key(dst []int16, _ *Input, features []int16) {
	fold(dst, features, 0.5, keyLimit)
}
