package npclv

import (
	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/npclv/latent"
)

// partCoder gives ideal code lengths for one kind of input. No bits are written.
type partCoder interface {
	prepare(x *features.Input) (state any, bits float64)
	// code adds C(x | ys[i]) to bits[i], and returns C(x | ys).
	code(bits []float64, o operands) float64
}

// conditional codes each part of an input as its difference from the same part of a reference.
type conditional []partCoder

func newConditional(m *features.Map, sample []Example, model *latent.Model) *conditional {
	var c conditional
	if m.Spec().Fourier.Size > 0 {
		c = append(c, residualCoder{})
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
	states, total := make([]any, len(*c)), 1.0
	for i, part := range *c {
		state, bits := part.prepare(x)
		states[i], total = state, total+bits
	}
	return Code{total, x, states}
}

func (c *conditional) Join(joint []float64, x *Code, ys []*Code) (given float64) {
	for i, y := range ys {
		joint[i] = y.Bits
	}
	for i, part := range *c {
		given += part.code(joint, operands{i, x, ys})
	}
	return given
}

// operands is the codes of one Join, as one part sees them.
type operands struct {
	part int
	x    *Code
	ys   []*Code
}

func stateOf[T any](o operands, c *Code) T { return c.state.([]any)[o.part].(T) }
