package features

import (
	"bytes"
	"fmt"
	"image"
	"image/draw"
	"slices"

	"github.com/sketchd/sketchd/record"
)

// The sides of a spec's images lie between these.
const minSide, maxSide = 8, 48

// appendPixels appends an image, resized to shape. It also takes the pixels as an array of numbers to 1 or to 255.
func appendPixels(dst []byte, f *record.Field, shape Shape) ([]byte, error) {
	if f.Kind == record.Vector {
		if len(f.Vector) != shape.Values() {
			return dst, fmt.Errorf("expected an image or %d pixel values, got %d", shape.Values(), len(f.Vector))
		}
		if at := slices.IndexFunc(f.Vector, func(v float32) bool { return !(v >= 0 && v <= 255) }); at >= 0 {
			return dst, fmt.Errorf("pixel value %d is not from 0 to 255", at)
		}
		gain := float32(1)
		if slices.Max(f.Vector) <= 1 {
			gain = 255
		}
		for _, v := range f.Vector {
			dst = append(dst, byte(float32(gain*v)+0.5))
		}
		return dst, nil
	}
	picture, err := f.DecodeImage()
	if err != nil {
		return dst, err
	}
	size := picture.Bounds().Size()
	if grey, ok := picture.(*image.Gray); ok && shape == (Shape{size.X, size.Y, 1}) {
		for y := range size.Y {
			dst = append(dst, grey.Pix[y*grey.Stride:][:size.X]...)
		}
		return dst, nil
	}
	return appendResized(dst, opaque(picture), shape), nil
}

// opaque lays the picture on mid-grey, against which both dark and light drawings show.
func opaque(picture image.Image) *image.RGBA {
	size := picture.Bounds().Size()
	canvas := &image.RGBA{Pix: bytes.Repeat([]byte{128, 128, 128, 255}, size.X*size.Y), Stride: 4 * size.X, Rect: image.Rectangle{Max: size}}
	draw.Draw(canvas, canvas.Rect, picture, picture.Bounds().Min, draw.Over)
	return canvas
}

// appendResized averages over each new pixel's area. It works in integers, as the scalers of x/image
// do not, so that every CPU gives the same pixels.
func appendResized(dst []byte, src *image.RGBA, shape Shape) []byte {
	width, height := src.Rect.Dx(), src.Rect.Dy()
	overlap := func(from, fromCount, to, toCount int) int64 {
		return int64(min((from+1)*toCount, (to+1)*fromCount) - max(from*toCount, to*fromCount))
	}
	if shape == (Shape{width, height, 3}) {
		for i := 0; i < len(src.Pix); i += 4 {
			dst = append(dst, src.Pix[i], src.Pix[i+1], src.Pix[i+2])
		}
		return dst
	}
	area := int64(width * height)
	for y := range shape.Height {
		for x := range shape.Width {
			var r, g, b int64
			for sy := y * height / shape.Height; sy*shape.Height < (y+1)*height; sy++ {
				tall := overlap(sy, height, y, shape.Height)
				for sx := x * width / shape.Width; sx*shape.Width < (x+1)*width; sx++ {
					weight, pixel := tall*overlap(sx, width, x, shape.Width), src.Pix[sy*src.Stride+4*sx:]
					r, g, b = r+weight*int64(pixel[0]), g+weight*int64(pixel[1]), b+weight*int64(pixel[2])
				}
			}
			red, green, blue := byte((r+area/2)/area), byte((g+area/2)/area), byte((b+area/2)/area)
			if shape.Channels == 1 {
				dst = append(dst, Luma(red, green, blue))
			} else {
				dst = append(dst, red, green, blue)
			}
		}
	}
	return dst
}

// Shifted returns the input with its images moved by whole pixels. Their edges are repeated.
func (m *Map) Shifted(in Input, right, down int) Input {
	in.Images = slices.Clone(in.Images)
	for i, pixels := range in.Images {
		shape, moved := m.images[i].shape, make([]byte, 0, len(pixels))
		for at := range len(pixels) / shape.Channels {
			x, y := min(max(at%shape.Width-right, 0), shape.Width-1), min(max(at/shape.Width-down, 0), shape.Height-1)
			moved = append(moved, pixels[(y*shape.Width+x)*shape.Channels:][:shape.Channels]...)
		}
		in.Images[i] = moved
	}
	return in
}

// Luma returns the brightness of a colour.
func Luma(r, g, b byte) byte { return byte((77*int(r) + 150*int(g) + 29*int(b) + 128) >> 8) }
