// Package envelope gives a file a name, a version and a checksum: 8 bytes of magic, the version as a
// little-endian uint32, the body, and the SHA-256 of all before it.
package envelope

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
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

// Write writes the file for the body that a function writes.
func (f Format) Write(w io.Writer, body func(io.Writer) error) error {
	hash := sha256.New()
	buffered := bufio.NewWriterSize(io.MultiWriter(w, hash), 1<<16)
	_, _ = buffered.Write(binary.LittleEndian.AppendUint32([]byte(f.Magic), f.Version)) // Flush reports any error
	if err := cmp.Or(body(buffered), buffered.Flush()); err != nil {
		return err
	}
	_, err := w.Write(hash.Sum(nil))
	return err
}

// Seal returns the file for a body.
func (f Format) Seal(body []byte) []byte {
	var file bytes.Buffer
	_ = f.Write(&file, Bytes(body)) // writing to memory cannot fail
	return file.Bytes()
}

// Bytes returns a function that writes data.
func Bytes(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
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
