package features

import (
	"maps"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/sketchd/sketchd/internal/kernel"
	"github.com/sketchd/sketchd/record"
)

// Rows holds one vector a row.
type Rows = kernel.Matrix[int16]

// block is one feature map, which fills a range of the features.
type block interface {
	size() int
	// apply writes the features of inputs[i] into row i of dst, which holds zeros.
	apply(dst Rows, inputs []Input, s *scratch)
	keyLength() int
	// key writes a short vector within ±keyLimit whose distances resemble those of the inputs.
	key(dst []int16, in *Input, features []int16)
}

// scratch is the memory of one call of Apply.
type scratch struct {
	dense  Rows
	phases kernel.Matrix[int32]
	grams  []uint32
	counts []int32
	conv   convScratch
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// Map is a compiled Spec. It is safe for concurrent use.
type Map struct {
	spec       *Spec
	slots      []slot
	index      map[string]int      // a field's slot, or −1 if it is left out
	bare       map[record.Kind]int // the slot of a value without a name
	emptyDense []int16
	texts      int
	images     []*convolution
	blocks     []block
}

// NewMap compiles a spec, which must not change afterwards.
func NewMap(spec *Spec) (*Map, error) {
	if err := spec.check(); err != nil {
		return nil, err
	}
	m := newEncoder(spec)
	if spec.Fourier.Size > 0 {
		m.blocks = append(m.blocks, newFourier(spec, m.slots, len(m.emptyDense)))
	}
	if spec.LinearSize > 0 {
		m.blocks = append(m.blocks, linear{spec.LinearSize, m.slots})
	}
	if spec.TextSize > 0 {
		m.blocks = append(m.blocks, hashedText{spec.TextSize})
	}
	for i, image := range m.images {
		image.compile(i)
		m.blocks = append(m.blocks, image)
	}
	for _, c := range spec.Custom {
		b, err := newCustom(spec, c)
		if err != nil {
			return nil, err
		}
		m.blocks = append(m.blocks, b)
	}
	return m, nil
}

// newEncoder returns a Map that can encode but has no blocks yet.
func newEncoder(spec *Spec) *Map {
	m := &Map{spec: spec, index: map[string]int{}, bare: map[record.Kind]int{}}
	for _, left := range spec.LeftOut {
		m.index[left.Name] = -1
	}
	for i := range spec.Fields {
		f := &spec.Fields[i]
		s := slot{Field: f, at: len(m.emptyDense), salt: mix(xxhash.Sum64String(foldName(f.Name)) + spec.Seed)}
		for _, scale := range f.Scale {
			s.gain = append(s.gain, min(Unit/scale, 1e300))
		}
		if m.emptyDense = append(m.emptyDense, make([]int16, f.denseLength())...); f.Gaps && f.denseLength() > 0 {
			m.emptyDense[len(m.emptyDense)-1] = Unit
		}
		if f.Type == Text {
			s.at, m.texts = m.texts, m.texts+1
		}
		if f.Type == Image {
			s.at, m.images = len(m.images), append(m.images, &convolution{CNN: f.CNN, shape: f.Shape})
		}
		kind := record.Vector
		if f.Shape != (Shape{}) {
			kind = record.Image
		}
		if _, taken := m.bare[kind]; !taken && (f.Type == Vector || f.Type == Image) {
			m.bare[kind] = i
		}
		m.slots, m.index[f.Name] = append(m.slots, s), i
	}
	for _, name := range slices.Sorted(maps.Keys(m.index)) {
		if _, taken := m.index[foldName(name)]; !taken {
			m.index[foldName(name)] = m.index[name]
		}
	}
	return m
}

// Spec returns the spec, which the caller must not change.
func (m *Map) Spec() *Spec { return m.spec }

// BlockSizes returns the lengths of the ranges of features that come from one map each.
func (m *Map) BlockSizes() []int {
	var sizes []int
	for _, b := range m.blocks {
		sizes = append(sizes, b.size())
	}
	return sizes
}

// Shapes returns the shape of each of an Input's images.
func (m *Map) Shapes() []Shape {
	var shapes []Shape
	for _, image := range m.images {
		shapes = append(shapes, image.shape)
	}
	return shapes
}

// Apply sets row i of dst to the features of inputs[i], each within ±kernel.Amplitude. It runs on one core.
func (m *Map) Apply(dst *Rows, inputs []Input) {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	dst.Reset(len(inputs), m.spec.Size())
	at := 0
	for _, b := range m.blocks {
		b.apply(dst.Slice(0, dst.Rows, at, at+b.size()), inputs, s)
		at += b.size()
	}
}
