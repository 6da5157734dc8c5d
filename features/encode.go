package features

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/sketchd/sketchd/internal/kernel"
	"github.com/sketchd/sketchd/internal/parallel"
	"github.com/sketchd/sketchd/record"
)

// A category is a corner of a cube of this many dimensions, chosen by its hash. Two corners lie about √2
// standard deviations apart, as one-hot codes do, and a new category needs no new spec.
const categoryLength = 16

// halfCorners holds the coordinates for eight bits of a hash.
var halfCorners = func() (table [256][categoryLength / 2]int16) {
	for bits := range table {
		for i := range table[bits] {
			table[bits][i] = int16(bits>>i&1)*Unit/2 - Unit/4
		}
	}
	return table
}()

// ErrNoUsableField is the error for a record that has none of the spec's fields.
var ErrNoUsableField = errors.New("the record has no usable field")

// slot is a field and its place in an Input.
type slot struct {
	*Field
	at   int       // index into Dense, Texts or Images
	gain []float64 // Unit / Scale
	salt uint64
}

func (f *Field) denseLength() int {
	switch {
	case f.Type == Category:
		return categoryLength
	case f.Type != Number && f.Type != Vector:
		return 0
	case f.Gaps:
		return len(f.Center) + 1
	}
	return len(f.Center)
}

var nameSeparators = strings.NewReplacer(" ", "_", "-", "_")

// foldName makes "Card Type" and card_type one name. A name that matches exactly goes first.
func foldName(name string) string { return nameSeparators.Replace(strings.ToLower(name)) }

// Encode sets in to the input of r, reusing its memory. It returns the names of fields that the spec
// does not know.
func (m *Map) Encode(in *Input, r *record.Record) (unknown []string, err error) {
	m.reset(in)
	usable := false
	in.order = kernel.Grow(in.order, len(r.Fields))
	for i := range r.Fields {
		f := &r.Fields[i]
		// Records mostly keep the order of their fields, which saves the look-up.
		index := in.order[i]
		known := index < len(m.slots) && m.slots[index].Name == string(f.Name)
		if !known {
			index, known = m.index[string(f.Name)]
		}
		if !known {
			index, known = m.index[foldName(string(f.Name))]
		}
		if r.Bare && !known {
			index, known = m.bare[f.Kind]
		}
		if !known {
			unknown = append(unknown, string(f.Name))
		}
		if !known || index < 0 {
			continue
		}
		in.order[i] = index
		present, err := m.slots[index].encode(in, f)
		if err != nil {
			return unknown, fmt.Errorf("field %q: %w", f.Name, err)
		}
		usable = usable || present
	}
	if !usable {
		return unknown, ErrNoUsableField
	}
	return unknown, nil
}

func (s *slot) encode(in *Input, f *record.Field) (present bool, err error) {
	if f.Kind != record.Number && f.Kind != record.Vector && isAbsent(s.Type, f.Bytes) {
		return false, nil
	}
	switch {
	case s.Type == Number:
		value, ok := numberOf(f)
		if !ok {
			return false, fmt.Errorf("expected a number, got %s", describe(f))
		}
		in.Dense[s.at] = soften(float64((value - s.Center[0]) * s.gain[0]))
	case s.Type == Vector:
		if present, err = s.encodeVector(in.Dense[s.at:], f); !present {
			return false, err
		}
	case s.Type == Image:
		in.Images[s.at], err = appendPixels(in.Images[s.at][:0], f, s.Shape)
	case f.Kind == record.Vector || f.Kind == record.Image:
		return false, fmt.Errorf("expected a string, got %s", describe(f))
	case s.Type == Text:
		in.Texts[s.at] = appendNormalised(in.Texts[s.at][:0], f.Spelling())
	default:
		corner := mix(xxhash.Sum64(record.Canonical(f.Spelling())) + s.salt)
		*(*[8]int16)(in.Dense[s.at:]), *(*[8]int16)(in.Dense[s.at+8:]) = halfCorners[byte(corner)], halfCorners[byte(corner>>8)]
	}
	if s.Gaps {
		in.Dense[s.at+len(s.Center)] = 0
	}
	return err == nil, err
}

// isAbsent reports whether a string stands for no value. In text, "?" and "NA" are words like any other.
func isAbsent(t Type, text []byte) bool {
	if t == Number {
		return record.IsMissingNumber(text)
	}
	return record.IsMissing(text) && (t != Text || len(record.Canonical(text)) == 0)
}

func numberOf(f *record.Field) (float64, bool) {
	if f.Kind == record.String {
		return record.ParseNumber(f.Bytes)
	}
	return f.Number, f.Kind == record.Number
}

// vectorOf returns a field's numbers, which are its pixels if it is to have a shape.
func vectorOf(f *record.Field, shape Shape) ([]float32, error) {
	if f.Kind == record.Vector {
		return f.Vector, nil
	}
	if shape == (Shape{}) {
		return nil, fmt.Errorf("expected an array of numbers, got %s", describe(f))
	}
	pixels, err := appendPixels(nil, f, shape)
	vector := make([]float32, len(pixels))
	for i, v := range pixels {
		vector[i] = float32(v)
	}
	return vector, err
}

func (s *slot) encodeVector(dst []int16, f *record.Field) (present bool, err error) {
	vector, err := vectorOf(f, s.Shape)
	if err != nil {
		return false, err
	}
	if len(vector) != len(s.Center) {
		return false, fmt.Errorf("expected %d numbers, got %d", len(s.Center), len(vector))
	}
	for i, v := range vector {
		if !math.IsNaN(float64(v)) {
			dst[i], present = soften(float64((float64(v)-s.Center[i])*s.gain[i])), true
		}
	}
	return present, nil
}

// describe names a value's kind. It never quotes the value, since errors reach logs.
func describe(f *record.Field) string {
	return [...]string{"a number", "a string", "an array of strings", "an array of numbers", "an image"}[f.Kind]
}

// encodeAll returns the inputs of the records that can be encoded.
func (m *Map) encodeAll(records []*record.Record) []Input {
	inputs, errs := make([]Input, len(records)), make([]error, len(records))
	parallel.Chunks(len(records), 32, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			_, errs[i] = m.Encode(&inputs[i], records[i])
		}
	})
	usable := inputs[:0]
	for i, in := range inputs {
		if errs[i] == nil {
			usable = append(usable, in)
		}
	}
	return usable
}
