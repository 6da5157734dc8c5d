package npclv

import (
	"bytes"
	"math"
	"sync"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/kernel"
)

// reach is how far a pixel may move.
const reach = 2

// shiftCoder codes the brightness gradients around each pixel as their difference from the best match within
// reach in the reference: the image distortion model of Keysers et al., 2007, read as a code.
type shiftCoder struct {
	image  int
	shape  features.Shape
	stride int // of the gradient plane, which has a flat margin
	places int // patch corners from the first pixel to the last, in whole vectors
	flat   []byte
}

const margin = reach + 1

func newShiftCoder(image int, shape features.Shape) *shiftCoder {
	c := &shiftCoder{image: image, shape: shape, stride: shape.Width + margin}
	c.places = kernel.RoundUp(shape.Height*c.stride, kernel.Lanes)
	c.flat = bytes.Repeat([]byte{64}, 2*(2*reach*(c.stride+1)+kernel.MatchScratch(c.places, c.stride)))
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

// patchBits is the cost of a pixel whose patch lies 16·i from its match.
var patchBits = func() (table [1 << 12]float32) {
	for i := range table {
		table[i] = float32(math.Log2(1 + float64(16*i)/4000))
	}
	return table
}()

func (c *shiftCoder) sumBits(distances []uint16) float64 {
	var sum float32
	for y := range c.shape.Height {
		for _, d := range distances[y*c.stride:][:c.shape.Width] {
			sum += patchBits[d>>4]
		}
	}
	return float64(sum)
}

var matchBuffers = sync.Pool{New: func() any { return new([]uint16) }}

// match adds to bits[i] the cost of x given plane i, and returns that given the best plane for each pixel.
func (c *shiftCoder) match(bits []float64, x []byte, plane func(i int) []byte, shifts int) float64 {
	buffer := matchBuffers.Get().(*[]uint16)
	defer matchBuffers.Put(buffer)
	*buffer = kernel.Grow(*buffer, 2*c.places+kernel.MatchScratch(c.places, c.stride))
	best, overall, costs := (*buffer)[:c.places], (*buffer)[c.places:][:c.places], (*buffer)[2*c.places:]
	for i := range 2 * c.places {
		(*buffer)[i] = math.MaxUint16
	}
	origin := reach * (c.stride + 1)
	for i := range bits {
		y := plane(i)
		for dy := -shifts; dy <= shifts; dy++ {
			for dx := -shifts; dx <= shifts; dx++ {
				kernel.LowerToMatch(best, costs, x[2*origin:], y[2*(origin+dy*c.stride+dx):], c.stride)
			}
		}
		bits[i] += c.sumBits(best)
		for j, d := range best {
			overall[j], best[j] = min(overall[j], d), math.MaxUint16
		}
	}
	return c.sumBits(overall)
}

func (c *shiftCoder) prepare(x *features.Input) (any, float64) {
	plane := c.gradients(x.Images[c.image])
	return plane, c.match(make([]float64, 1), plane, func(int) []byte { return c.flat }, 0)
}

func (c *shiftCoder) code(bits []float64, o operands) float64 {
	return c.match(bits, stateOf[[]byte](o, o.x), func(i int) []byte { return stateOf[[]byte](o, o.ys[i]) }, reach)
}
