package npclv

import (
	"bytes"
	"math"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/kernel"
)

// shiftCoder codes the brightness gradients around each pixel as their difference from the best match within
// reach in the reference: the image distortion model of Keysers et al., 2007, read as a code.
type shiftCoder struct {
	image   int
	shape   features.Shape
	stride  int     // of the gradient plane, which has a flat margin
	origins []int32 // of the runs of patches
	flat    []byte
}

const margin = kernel.MatchReach + 1

// newShiftCoder covers every other row with patches, as they overlap. To fill whole runs, it may leave out
// two columns on either side.
func newShiftCoder(image int, shape features.Shape) *shiftCoder {
	covered := kernel.RoundUp(shape.Width-4, kernel.RunPatches)
	c := &shiftCoder{image: image, shape: shape, stride: max(shape.Width, covered) + margin}
	for y := 1 - shape.Height%2; y < shape.Height; y += 2 {
		for x := 0; x < covered; x += kernel.RunPatches {
			c.origins = append(c.origins, int32(y*c.stride+x+max(shape.Width-covered, 0)/2))
		}
	}
	c.flat = bytes.Repeat([]byte{64}, 2*((shape.Height+2*margin)*c.stride+margin))
	return c
}

// gradients returns the two Sobel gradients of each pixel, square-rooted so that faint texture counts too.
func (c *shiftCoder) gradients(pixels []byte) []byte {
	plane, width, height := bytes.Clone(c.flat), c.shape.Width, c.shape.Height
	if len(pixels) == 0 {
		return plane
	}
	if c.shape.Channels == 3 {
		grey := make([]byte, width*height)
		for i := range grey {
			grey[i] = features.Luma(pixels[3*i], pixels[3*i+1], pixels[3*i+2])
		}
		pixels = grey
	}
	for y := range height {
		above, row, below := pixels[max(y-1, 0)*width:], pixels[y*width:], pixels[min(y+1, height-1)*width:]
		out := plane[2*((y+margin)*c.stride+margin):]
		for x := range width {
			left, right := max(x-1, 0), min(x+1, width-1)
			falling, rising := int(below[right])-int(above[left]), int(above[right])-int(below[left])
			out[2*x] = companded[1020+falling+rising+2*(int(row[right])-int(row[left]))]
			out[2*x+1] = companded[1020+falling-rising+2*(int(below[x])-int(above[x]))]
		}
	}
	return plane
}

var companded = func() (table [2041]byte) {
	for i := range table {
		g := float64(i-1020) / 1020
		table[i] = byte(math.Round(64 + 63*math.Copysign(math.Sqrt(math.Abs(g)), g)))
	}
	return table
}()

// match adds to bits[i] the cost of x given plane i, and returns that given the best plane for each pixel.
func (c *shiftCoder) match(bits []float64, x []byte, plane func(i int) []byte, s *scratch) float64 {
	const unit = 4096 // a patch this far from its match costs a bit
	n := kernel.Lanes * len(c.origins)
	s.costs = kernel.Grow(s.costs, 2*n)
	best, overall := s.costs[:n], s.costs[n:]
	for i := range overall {
		overall[i] = math.MaxUint16
	}
	for i := range bits {
		kernel.MatchPatches(best, overall, x, plane(i), c.origins, c.stride)
		bits[i] += kernel.LogCosts(best, unit)
	}
	return kernel.LogCosts(overall, unit)
}

func (c *shiftCoder) prepare(x *Code, s *scratch) float64 {
	x.planes = append(x.planes, c.gradients(x.Input.Images[c.image]))
	return c.match(make([]float64, 1), x.planes[c.image], func(int) []byte { return c.flat }, s)
}

func (c *shiftCoder) code(bits []float64, x *Code, ys []*Code, s *scratch) float64 {
	touch(s, ys, func(y *Code) []byte { return y.planes[c.image] })
	return c.match(bits, x.planes[c.image], func(i int) []byte { return ys[i].planes[c.image] }, s)
}
