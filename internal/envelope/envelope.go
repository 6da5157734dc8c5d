// Package envelope gives a file a name, a version and a checksum: 8 bytes of magic, the version as a
// little-endian uint32, the body, and the SHA-256 of all before it.
package envelope

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// ErrDamaged is the error for a file that is not as it was written.
var ErrDamaged = errors.New("it is cut short or damaged")

// Format is a kind of file.
type Format struct {
	Magic   string
	Version uint32
	Name    string
}

// Matches reports whether a file that starts so is of this kind.
func (f Format) Matches(start []byte) bool { return bytes.HasPrefix(start, []byte(f.Magic)) }

// Seal returns the file for a body.
func (f Format) Seal(body []byte) []byte {
	file := slices.Concat(binary.LittleEndian.AppendUint32([]byte(f.Magic), f.Version), body, make([]byte, sha256.Size))
	sum := sha256.Sum256(file[:len(file)-sha256.Size])
	return append(file[:len(file)-sha256.Size], sum[:]...)
}

// Open returns a file's body.
func (f Format) Open(file []byte) ([]byte, error) {
	start, end := len(f.Magic)+4, len(file)-sha256.Size
	switch {
	case !f.Matches(file):
		return nil, fmt.Errorf("it is not a %s", f.Name)
	case end < start || sha256.Sum256(file[:end]) != [sha256.Size]byte(file[end:]):
		return nil, ErrDamaged
	case binary.LittleEndian.Uint32(file[start-4:]) != f.Version:
		return nil, fmt.Errorf("it has format %d, and this sketchd reads format %d", binary.LittleEndian.Uint32(file[start-4:]), f.Version)
	}
	return file[start:end], nil
}
