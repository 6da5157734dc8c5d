package npclv

import (
	"sync"
	"unsafe"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/kernel"
	"github.com/sketchd/sketchd/npclv/latent"
)

// partCoder gives ideal code lengths for one kind of input. No bits are written.
type partCoder interface {
	// prepare fills in its part of x, and returns C(x).
	prepare(x *Code, s *scratch) float64
	// code adds C(x | ys[i]) to bits[i], and returns C(x | ys).
	code(bits []float64, x *Code, ys []*Code, s *scratch) float64
}

// conditional codes each part of an input as its difference from the same part of a reference.
type conditional []partCoder

func newConditional(m *features.Map, sample []Example, model *latent.Model) *conditional {
	var c conditional
	if m.Spec().Fourier.Size > 0 {
		c = append(c, residualCoder{make([]int16, m.DenseLength())})
	}
	if m.Spec().TextSize > 0 {
		c = append(c, newGramCoder(sample))
	}
	for i, shape := range m.Shapes() {
		c = append(c, newShiftCoder(i, shape))
	}
	if model != nil {
		c = append(c, centredCoder{model})
	}
	return &c
}

func (c *conditional) Code(x *features.Input) Code {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	code := &s.code // on the stack it would escape
	*code = Code{Bits: 1, Input: x}
	for _, part := range *c {
		code.Bits += part.prepare(code, s)
	}
	return *code
}

func (c *conditional) Join(joint []float64, x *Code, ys []*Code) (given float64) {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	for i, y := range ys {
		joint[i] = y.Bits
	}
	for _, part := range *c {
		given += part.code(joint, x, ys, s)
	}
	return given
}

// scratch is the memory of one call of the conditional coder, or of the warp.
type scratch struct {
	code    Code
	touched uint16 // keeps reads that only fill the cache
	mean    []int16
	costs   []uint16
	tally   *gramTally // made on demand
	keys    kernel.Matrix[int16]
	sums    kernel.Matrix[int32]
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// touch reads the start of each code's values, so that they come from memory together and not in turn.
func touch[T byte | int16 | uint16](s *scratch, ys []*Code, values func(*Code) []T) {
	const lineBytes, mostLines = 64, 8
	var sum T
	perLine := lineBytes / int(unsafe.Sizeof(sum))
	for _, y := range ys {
		for v, i := values(y), 0; i < min(len(v), mostLines*perLine); i += perLine {
			sum += v[i]
		}
	}
	s.touched = uint16(sum)
}
