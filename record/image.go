package record

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	_ "image/jpeg" // registers the format
	"image/png"
)

// MaxPixels is the limit on an image's width times its height.
const MaxPixels = 1 << 24

// IsImage reports whether b starts as a PNG or JPEG file does.
func IsImage(b []byte) bool {
	return bytes.HasPrefix(b, []byte("\x89PNG\r\n\x1a\n")) || bytes.HasPrefix(b, []byte("\xff\xd8\xff"))
}

// base64Image returns text without the prefix of a data URL, if it starts as an image in base64 does.
func base64Image(text []byte) (encoded []byte, ok bool) {
	if bytes.HasPrefix(text, []byte("data:image/")) {
		_, text, _ = bytes.Cut(text, []byte(","))
	}
	return text, bytes.HasPrefix(text, []byte("iVBORw0KGg")) || bytes.HasPrefix(text, []byte("/9j/"))
}

// LooksLikeImage reports whether the field starts as an image does, bare or in base64.
func (f *Field) LooksLikeImage() bool {
	_, ok := base64Image(f.Bytes)
	return ok || f.Kind == Image
}

// DecodeImage returns the field's picture.
func (f *Field) DecodeImage() (image.Image, error) {
	file := f.Bytes
	if f.Kind != Image {
		encoded, ok := base64Image(f.Bytes)
		if !ok {
			return nil, errors.New("expected a PNG or JPEG image in base64")
		}
		var err error
		if file, err = base64.RawStdEncoding.AppendDecode(nil, bytes.TrimRight(encoded, "=\r\n")); err != nil {
			return nil, fmt.Errorf("corrupt image: %w", err)
		}
	}
	size, _, err := image.DecodeConfig(peeker(file))
	if err != nil {
		return nil, fmt.Errorf("corrupt image: %w", err)
	}
	if pixels := int64(size.Width) * int64(size.Height); pixels > MaxPixels || pixels == 0 {
		return nil, fmt.Errorf("an image of %d×%d pixels; it must have 1 to %d", size.Width, size.Height, MaxPixels)
	}
	picture, _, err := image.Decode(peeker(file))
	if err != nil {
		return nil, fmt.Errorf("corrupt image: %w", err)
	}
	return picture, nil
}

// peeker spares the image package a buffer that would be larger than most files.
func peeker(file []byte) *bufio.Reader { return bufio.NewReaderSize(bytes.NewReader(file), 64) }

// PNGBuffer lets one png.Encoder reuse its compressor.
type PNGBuffer struct{ buffer *png.EncoderBuffer }

// Get returns the buffer that was put.
func (p *PNGBuffer) Get() *png.EncoderBuffer { return p.buffer }

// Put keeps a buffer.
func (p *PNGBuffer) Put(b *png.EncoderBuffer) { p.buffer = b }
