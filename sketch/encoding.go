package sketch

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/sketchd/sketchd/internal/kernel"
)

// Limits of a sketch. With so many vectors, Σffᵀ still fits an int64.
const (
	MaxClasses    = 2000
	MaxCount      = 1 << 42
	maxLabelBytes = 1024
)

// Encode writes the sketch as little-endian int64s: the size and the number of classes; for each class in the
// order of the labels' bytes, its label's length, the label, its count and its sum; then the upper triangle
// of the second moment, row after row.
func (s *Sketch) Encode(w io.Writer) error {
	buffer := s.encodeClasses()
	_, err := w.Write(buffer)
	for chunk := range slices.Chunk(s.moment.now(), 1<<13) {
		if buffer = appendInts(buffer[:0], chunk...); err == nil {
			_, err = w.Write(buffer)
		}
	}
	return err
}

// StartEncode is Encode to memory, beside the caller, who may go on to change the sketch. The number of pieces depends
// only on the size. The second moment is cut up because the copying of a large piece cannot be interrupted, and holds
// up all goroutines.
func (s *Sketch) StartEncode() (wait func() [][]byte) {
	pieces := [][]byte{s.encodeClasses()}
	done := s.moment.read(func(triangle []int64) {
		for chunk := range slices.Chunk(triangle, 1<<16) {
			pieces = append(pieces, appendInts(make([]byte, 0, 8*len(chunk)+8), chunk...)) // with room for a checksum
		}
	})
	return func() [][]byte {
		done.Wait()
		return pieces
	}
}

func (s *Sketch) encodeClasses() []byte {
	encoded := appendInts(make([]byte, 0, s.EncodedSize()-8*len(s.moment.triangle)), int64(s.size), int64(len(s.classes)))
	for _, label := range s.labels() {
		encoded = append(appendInts(encoded, int64(len(label))), label...)
		encoded = appendInts(appendInts(encoded, s.classes[label].count), s.classes[label].sum...)
	}
	return encoded
}

func appendInts(dst []byte, values ...int64) []byte {
	for _, v := range values {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(v))
	}
	return dst
}

// EncodedSize returns the number of bytes that Encode writes.
func (s *Sketch) EncodedSize() int {
	size := 8 * (2 + len(s.classes)*(2+s.size) + len(s.moment.triangle))
	for label := range s.classes {
		size += len(label)
	}
	return size
}

// MaxEncodedSize returns the most that EncodedSize can be for vectors of that size.
func MaxEncodedSize(size int) int {
	return 8*(2+MaxClasses*(2+size)+size*(size+1)/2) + MaxClasses*maxLabelBytes
}

// Digest returns the SHA-256 of the encoding, in hexadecimal.
func (s *Sketch) Digest() string {
	hash := sha256.New()
	_ = s.Encode(hash) // writing to a hash cannot fail
	return hex.EncodeToString(hash.Sum(nil))
}

// Decode reads a sketch of the given size, and refuses one that no vectors could have given.
func Decode(r io.Reader, size int) (s *Sketch, err error) {
	buffer := make([]byte, 1<<16)
	read := func(dst []int64) []int64 {
		for chunk := range slices.Chunk(dst, len(buffer)/8) {
			if err == nil {
				_, err = io.ReadFull(r, buffer[:8*len(chunk)])
			}
			for i := range chunk {
				chunk[i] = int64(binary.LittleEndian.Uint64(buffer[8*i:]))
			}
		}
		return dst
	}
	next := func(what string, low, high int64) int64 {
		v := read(make([]int64, 1))[0]
		if err == nil && (v < low || v > high) {
			err = fmt.Errorf("%s is %d, outside %d to %d", what, v, low, high)
		}
		if err != nil {
			return 0
		}
		return v
	}
	next("the size", int64(size), int64(size))
	s = New(size)
	previous := ""
	for range next("the number of classes", 0, MaxClasses) {
		label := make([]byte, next("a label's length", 1, maxLabelBytes))
		if err == nil {
			_, err = io.ReadFull(r, label)
		}
		count := next("a class's count", 1, MaxCount-s.count)
		if err == nil && string(label) <= previous {
			err = errors.New("its labels are out of order")
		}
		if err != nil {
			break
		}
		previous, s.count = string(label), s.count+count
		s.classes[previous] = &class{count, read(make([]int64, size))}
	}
	if read(s.moment.now()); err == nil {
		err = s.checkPossible()
	}
	if err != nil {
		return nil, fmt.Errorf("not a valid sketch: %w", err)
	}
	return s, nil
}

// checkPossible tests the range of the features, and the Cauchy–Schwarz inequality.
func (s *Sketch) checkPossible() error {
	const slack = 1 + 1e-9
	least, diagonal := make([]float64, s.size), make([]float64, s.size)
	for label, c := range s.classes {
		for i, v := range c.sum {
			if limit := kernel.Amplitude * c.count; v < -limit || v > limit {
				return fmt.Errorf("a sum of class %q is beyond the features' range", label)
			}
			least[i] += float64(v) * float64(v) / float64(c.count)
		}
	}
	for i := range diagonal {
		square := kernel.TriangleRow(s.moment.triangle, s.size, i)[0]
		if diagonal[i] = float64(square); square > kernel.Amplitude*kernel.Amplitude*s.count || diagonal[i]*slack < least[i] {
			return errors.New("its second moment does not fit its counts and sums")
		}
	}
	for i := range diagonal {
		for j, v := range kernel.TriangleRow(s.moment.triangle, s.size, i) {
			if float64(v)*float64(v) > diagonal[i]*diagonal[i+j]*slack {
				return errors.New("its second moment is not one of real vectors")
			}
		}
	}
	return nil
}
