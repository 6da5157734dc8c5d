// Package npclv compares records by how well they compress together: the non-parametric classifier of
// Jiang, Dai, Xin, Li and Lin, "Few-Shot Non-Parametric Learning with Deep Latent Variable Model", 2022.
//
// References keeps a bounded sample of labeled inputs. An Index is that sample at one moment, with a
// Compressor; it shortlists a class's references for a query, and measures their compression distances.
package npclv

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/npclv/latent"
)

// Code is an input that a Compressor has prepared.
type Code struct {
	Bits float64 // C(x), above 0
	// What the built-in coders keep lies here, a pointer nearer, since a shortlist is seldom in the cache.
	dense  []int16
	grams  []uint16
	planes [][]byte
	latent *latent.Description

	Input *features.Input
	// State is whatever else the compressor keeps.
	State any
}

// Compressor gives code lengths in bits. It never changes, and is safe for concurrent use.
type Compressor interface {
	// Code prepares an input, which must not change while the code is in use.
	Code(x *features.Input) Code
	// Join sets joint[i] to C(ψ(x, ys[i])). It returns C(x | ys), the length of x for a receiver that has
	// all of ys, of which there is at least one.
	Join(joint []float64, x *Code, ys []*Code) (given float64)
}

// Distance names a compression distance.
type Distance string

// The distances of Cilibrasi and Vitányi, of Keogh et al., and of Chen et al.
const (
	NCD Distance = "ncd"
	CDM Distance = "cdm"
	CLM Distance = "clm"
)

// Between returns the distance, given C(x), C(y) and C(ψ(x, y)).
func (d Distance) Between(x, y, joint float64) float64 {
	switch d {
	case CDM:
		return joint / (x + y)
	case CLM:
		return 1 - (x+y-joint)/joint
	default:
		return (joint - min(x, y)) / max(x, y)
	}
}

// Options chooses the compressor and the distance.
type Options struct {
	Compressor string
	Aggregate  Aggregate
	Distance   Distance
	// K is the number of nearest references that count.
	K int
	// Shortlist is the number of a class's references that a query is compressed with; 0 takes all.
	Shortlist int
	// Explain makes predictions name the references that decided them.
	Explain bool
}

// ConditionalCoder is the name of the default compressor.
const ConditionalCoder = "conditional"

var registered = map[string]func(*features.Map) Compressor{}

// Register makes a compressor available under a name, for Options.Compressor. Call it from an init function.
// Each fit makes a new one, for the inputs of a map.
func Register(name string, create func(*features.Map) Compressor) { registered[name] = create }

// Compressors returns the names of the compressors.
func Compressors() []string {
	builtIn := []string{ConditionalCoder, NELBO, BBANS, BitSwap}
	return slices.Concat(builtIn, slices.Sorted(maps.Keys(classicalWriters)), slices.Sorted(maps.Keys(registered)))
}

// Check reports options that cannot work.
func (o Options) Check() error {
	switch {
	case !slices.Contains(Compressors(), o.Compressor):
		return fmt.Errorf("unknown compressor %q", o.Compressor)
	case o.Compressor == ConditionalCoder && o.Aggregate != Conditional:
		return fmt.Errorf("the conditional coder cannot use the aggregate %q: choose another npclv.compressor", o.Aggregate)
	case o.K < 1 || o.Shortlist < 0:
		return errors.New("k must be at least 1, and the shortlist at least 0")
	}
	return nil
}

// NewCompressor returns the compressor that checked options name, for the inputs of m. The sample tells it what is
// common. The model may be nil.
func NewCompressor(options Options, m *features.Map, sample []Example, model *latent.Model) Compressor {
	switch {
	case registered[options.Compressor] != nil:
		return registered[options.Compressor](m)
	case classicalWriters[options.Compressor] != nil:
		return newClassical(options, m)
	case options.NeedsLatent() && model != nil:
		return &latentCoder{model, options, m.Shapes()}
	}
	return newConditional(m, sample, model)
}
