// Package latent is a compressor that is learned from unlabeled records: a hierarchical variational autoencoder
// z_L → … → z_1 → x with logistic conditionals and discretised logistic values.
//
// A Trainer fits a Model. A Model gives a record's code length as its negative evidence lower bound, or really
// codes it by bits-back coding on rANS, as BB-ANS or as Bit-Swap.
package latent

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// MaxLayers is the limit on latent layers.
const MaxLayers = 8

// Architecture fixes a model's networks. A record is Width·Height·Channels bytes: an image or, if it has one
// place, a vector.
type Architecture struct {
	Width, Height, Channels, Layers int32
}

// Values returns the number of bytes in a record.
func (a Architecture) Values() int { return int(a.Width * a.Height * a.Channels) }

func (a Architecture) check() error {
	sides := min(a.Width, a.Height, a.Channels) > 0 && max(a.Width, a.Height) <= 64
	if !sides || a.Channels > 1<<14 || a.Width*a.Height > 1 && a.Channels > 4 || a.Layers < 1 || a.Layers > MaxLayers {
		return fmt.Errorf("no latent-variable model can be made for %+v", a)
	}
	return nil
}

// Model is a trained autoencoder. It never changes, and is safe for concurrent use.
type Model struct {
	Architecture
	// With z_0 = x, up[i] gives q(z_(i+1) | z_i), and down[i] gives p(z_i | z_(i+1)).
	up, down   []network
	sizes      []int // of z_0 to z_L
	parameters []float32
}

const hiddenUnits = 256

func newModel(a Architecture) *Model {
	m, x := &Model{Architecture: a, sizes: []int{a.Values()}}, grid{int(a.Width), int(a.Height), int(a.Channels)}
	if x.places() > 1 {
		m.addConvolutions(x)
	}
	for len(m.up) < int(a.Layers) {
		below := m.sizes[len(m.up)]
		size := min(below, 32)
		m.add(size,
			network{dense(below, hiddenUnits), dense(hiddenUnits, hiddenUnits), dense(hiddenUnits, 2*size)},
			network{dense(size, hiddenUnits), dense(hiddenUnits, hiddenUnits), dense(hiddenUnits, 2*below)})
	}
	return m
}

// addConvolutions sends the whole image through a short z_1. A grid of local latents codes a little shorter, but
// codes the average of two unlike images nearly as well as that of two like ones, and so tells them apart worse.
func (m *Model) addConvolutions(x grid) {
	const narrow, wide = 32, 64
	half := convolution(x, 4, 2, narrow)
	quarter := convolution(half.coarse, 4, 2, wide)
	top, latents := grid{quarter.coarse.width, quarter.coarse.height, 16}, max(48, x.size()/24)
	m.add(latents,
		network{half, quarter, convolution(quarter.coarse, 1, 1, top.channels), dense(top.size(), 2*latents)},
		network{
			dense(latents, top.size()), convolution(top, 3, 1, wide), deconvolution(quarter.coarse, half.coarse),
			deconvolution(half.coarse, grid{x.width, x.height, 2 * x.channels}),
		})
}

func (m *Model) add(size int, up, down network) {
	m.sizes, m.up, m.down = append(m.sizes, size), append(m.up, up), append(m.down, down)
	for _, n := range []network{up, down} {
		for i := range n {
			n[i].at, n[i].rectified = len(m.parameters), i < len(n)-1
			m.parameters = append(m.parameters, make([]float32, n[i].patchSize()*n[i].coarse.channels+n[i].out().channels)...)
		}
	}
}

// initialise draws weights that keep the variance through the rectifiers, and small ones for the last layers.
func (m *Model) initialise(random *rand.Rand) {
	for _, n := range slices.Concat(m.up, m.down) {
		for _, l := range n {
			inputs, gain := l.patchSize(), 2.0
			if l.transposed {
				inputs = l.side * l.side / (l.stride * l.stride) * l.coarse.channels
			}
			if !l.rectified {
				gain = 0.1
			}
			weights, _ := l.split(m.parameters)
			for i := range weights.Data {
				weights.Data[i] = float32(random.NormFloat64() * math.Sqrt(gain/float64(inputs)))
			}
		}
	}
}

func (m *Model) with(parameters []float32) *Model {
	clone := *m
	clone.parameters = parameters
	return &clone
}

// Append appends the architecture and the parameters, little-endian.
func (m *Model) Append(dst []byte) []byte {
	return appendAll(dst, m.Architecture, m.parameters)
}

func appendAll(dst []byte, values ...any) []byte {
	for _, v := range values {
		dst, _ = binary.Append(dst, binary.LittleEndian, v) // they all have a fixed size
	}
	return dst
}

// decodeAll fills the values, and returns the bytes that follow.
func decodeAll(encoded []byte, values ...any) ([]byte, error) {
	for _, v := range values {
		n, err := binary.Decode(encoded, binary.LittleEndian, v)
		if floats, _ := v.([]float32); err != nil || slices.ContainsFunc(floats, func(x float32) bool { return x-x != 0 }) {
			return nil, errors.New("the latent-variable model is cut short or not finite")
		}
		encoded = encoded[n:]
	}
	return encoded, nil
}

// Decode reads what Append wrote, and returns the bytes that follow.
func Decode(encoded []byte) (m *Model, rest []byte, err error) {
	var a Architecture
	if rest, err = decodeAll(encoded, &a); err != nil {
		return nil, nil, err
	}
	if err := a.check(); err != nil {
		return nil, nil, err
	}
	m = newModel(a)
	rest, err = decodeAll(rest, m.parameters)
	return m, rest, err
}
