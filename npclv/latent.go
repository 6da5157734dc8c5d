package npclv

import (
	"math"
	"slices"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/kernel"
	"github.com/sketchd/sketchd/npclv/latent"
)

// The compressors that need a latent-variable model.
const (
	NELBO   = "nelbo"
	BBANS   = "bbans"
	BitSwap = "bitswap"
)

// NeedsLatent reports whether the compressor is one of those. Until it has a model, the conditional coder stands in.
func (o Options) NeedsLatent() bool {
	return slices.Contains([]string{NELBO, BBANS, BitSwap}, o.Compressor)
}

// LatentArchitecture returns the model for the inputs' first image or, if they have none, their numbers.
func LatentArchitecture(m *features.Map, layers int) latent.Architecture {
	shape := append(m.Shapes(), features.Shape{Width: 1, Height: 1, Channels: m.DenseLength()})[0]
	return latent.Architecture{Width: int32(shape.Width), Height: int32(shape.Height), Channels: int32(shape.Channels), Layers: int32(layers)}
}

// LatentRecord returns what such a model codes of an input. Numbers are rounded to sixteenths of a standard deviation.
func LatentRecord(a latent.Architecture, in *features.Input) []byte {
	if len(in.Images) > 0 && len(in.Images[0]) > 0 {
		return in.Images[0]
	}
	record := make([]byte, a.Values())
	if len(in.Images) == 0 {
		for i, v := range in.Dense {
			record[i] = byte(min(max(128+(int(v)+8)>>4, 0), 255))
		}
	}
	return record
}

// latentCoder takes code lengths from a latent-variable model.
type latentCoder struct {
	*latent.Model
	options Options
	shapes  []features.Shape
}

// lengths returns the bits of each record when it is coded after the prefix, if there is one.
func (c *latentCoder) lengths(records [][]byte, prefix []byte) []float64 {
	if c.options.Compressor == NELBO {
		return c.NELBO(records)
	}
	scheme, stacks := latent.BBANS, make([]*latent.Stack, len(records))
	if c.options.Compressor == BitSwap {
		scheme = latent.BitSwap
	}
	for i := range stacks {
		stacks[i] = latent.NewStack()
	}
	if prefix != nil {
		c.PushEach(stacks, scheme, slices.Repeat([][]byte{prefix}, len(stacks)))
	}
	return c.PushEach(stacks, scheme, records)
}

func (c *latentCoder) Code(x *features.Input) Code {
	record := LatentRecord(c.Architecture, x)
	code := Code{Bits: max(c.lengths([][]byte{record}, nil)[0], 1), Input: x}
	if c.options.Aggregate == Conditional {
		code.latent = c.Describe(record)
	}
	return code
}

func (c *latentCoder) Join(joint []float64, x *Code, ys []*Code) (given float64) {
	records := make([][]byte, len(ys))
	switch c.options.Aggregate {
	case Conditional:
		for i, y := range ys {
			joint[i] = y.Bits + x.latent.Given(y.latent)
		}
	case Concat:
		for i, y := range ys {
			records[i] = LatentRecord(c.Architecture, y.Input)
		}
		for i, bits := range c.lengths(records, LatentRecord(c.Architecture, x.Input)) {
			joint[i] = x.Bits + bits
		}
	default:
		for i, y := range ys {
			records[i] = LatentRecord(c.Architecture, c.options.Aggregate.mix(x.Input, y.Input, c.shapes))
		}
		copy(joint, c.lengths(records, nil))
	}
	// The sender names the best of the references.
	given = math.Inf(1)
	for i, y := range ys {
		given = min(given, joint[i]-y.Bits+math.Log2(float64(len(ys))))
	}
	return given
}

// centredCoder is the part of the conditional coder that centres a model's prior on the reference's latents.
type centredCoder struct{ *latent.Model }

func (c centredCoder) prepare(x *Code, _ *scratch) float64 {
	x.latent = c.Describe(LatentRecord(c.Architecture, x.Input))
	return max(x.latent.Given(&latent.Description{Latents: make([]float32, len(x.latent.Latents))}), 0)
}

func (c centredCoder) code(bits []float64, x *Code, ys []*Code, _ *scratch) float64 {
	mean := &latent.Description{Latents: make([]float32, len(x.latent.Latents))}
	for i, y := range ys {
		bits[i] += x.latent.Given(y.latent)
		kernel.AddScaled(mean.Latents, y.latent.Latents, 1/float32(len(ys)))
	}
	return x.latent.Given(mean)
}
