package features

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/sketchd/sketchd/internal/kernel"
)

// Input is a record in the form that the spec gives it, from which its features follow.
// A text or image that is missing is empty.
type Input struct {
	Dense  []int16  // numbers, categories and vectors, in the order of the fields
	Texts  [][]byte // normalised, in lower case
	Images [][]byte // rows of pixels, their channels side by side

	order []int // the slots of the last record's fields
}

// Append appends the one binary form of the input.
func (in *Input) Append(dst []byte) []byte {
	dense := in.Dense
	for ; len(dense) >= 4; dense = dense[4:] { // every labeled record is hashed
		dst = binary.LittleEndian.AppendUint64(dst, uint64(uint16(dense[0]))|uint64(uint16(dense[1]))<<16|uint64(uint16(dense[2]))<<32|uint64(dense[3])<<48)
	}
	for _, v := range dense {
		dst = binary.LittleEndian.AppendUint16(dst, uint16(v))
	}
	for _, parts := range [][][]byte{in.Texts, in.Images} {
		for _, part := range parts {
			dst = append(binary.AppendUvarint(dst, uint64(len(part))), part...)
		}
	}
	return dst
}

// Clone returns a copy that shares no memory with in.
func (in *Input) Clone() (clone Input) {
	clone.CopyFrom(in)
	return clone
}

// CopyFrom makes in a copy of the other, in its own memory where that suffices.
func (in *Input) CopyFrom(other *Input) {
	in.Dense, in.Texts, in.Images = append(in.Dense[:0], other.Dense...), copyParts(in.Texts, other.Texts), copyParts(in.Images, other.Images)
}

func copyParts(dst, src [][]byte) [][]byte {
	dst = kernel.Grow(dst, len(src))
	for i, part := range src {
		dst[i] = append(dst[i][:0], part...)
	}
	return dst
}

// reset makes in the input of a record without fields.
func (m *Map) reset(in *Input) {
	in.Dense = append(in.Dense[:0], m.emptyDense...)
	in.Texts, in.Images = kernel.Grow(in.Texts, m.texts), kernel.Grow(in.Images, len(m.images))
	for _, parts := range [][][]byte{in.Texts, in.Images} {
		for i := range parts {
			parts[i] = parts[i][:0]
		}
	}
}

var errInput = errors.New("the stored input does not fit the feature spec")

// DecodeInput reads what Append wrote. The input points into encoded.
func (m *Map) DecodeInput(encoded []byte) (Input, error) {
	var in Input
	m.reset(&in)
	n, err := binary.Decode(encoded, binary.LittleEndian, in.Dense)
	if err != nil || slices.ContainsFunc(in.Dense, func(v int16) bool { return v < -DenseLimit || v > DenseLimit }) {
		return in, errInput
	}
	encoded = encoded[n:]
	for _, parts := range [][][]byte{in.Texts, in.Images} {
		for i := range parts {
			length, n := binary.Uvarint(encoded)
			if n <= 0 || length > uint64(len(encoded)-n) {
				return in, errInput
			}
			parts[i], encoded = encoded[n:][:length:length], encoded[n+int(length):]
		}
	}
	for i, pixels := range in.Images {
		if len(pixels) > 0 && len(pixels) != m.images[i].shape.Values() {
			return in, errInput
		}
	}
	return in, nil
}

// DenseLength returns the length of Input.Dense.
func (m *Map) DenseLength() int { return len(m.emptyDense) }
