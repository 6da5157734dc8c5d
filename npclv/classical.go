package npclv

import (
	"image"
	"image/png"
	"io"
	"slices"
	"sync"

	"github.com/HugoSmits86/nativewebp"
	"github.com/dsnet/compress/bzip2"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz/lzma"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/must"
	"github.com/sketchd/sketchd/record"
)

// writer compresses inputs, one after the other. The shapes are those of their images.
type writer func(out io.Writer, shapes []features.Shape, inputs []*features.Input)

// classicalWriters each make a writer for one goroutine.
var classicalWriters = map[string]func() writer{
	"deflate": func() writer { return reusing(must.Have(flate.NewWriter(nil, flate.BestCompression))) },
	"gzip":    func() writer { return reusing(must.Have(gzip.NewWriterLevel(nil, gzip.BestCompression))) },
	"zstd": func() writer {
		return reusing(must.Have(zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false), zstd.WithAllLitEntropyCompression(true))))
	},
	"bz2": func() writer {
		w := must.Have(bzip2.NewWriter(nil, nil))
		return streaming(func(out io.Writer) io.WriteCloser { return must.Have(w, w.Reset(out)) })
	},
	"lzma": func() writer {
		return streaming(func(out io.Writer) io.WriteCloser {
			return must.Have(lzma.WriterConfig{DictCap: 1 << 15}.NewWriter(out))
		})
	},
	"png": func() writer {
		encoder := png.Encoder{BufferPool: new(record.PNGBuffer)}
		return func(out io.Writer, shapes []features.Shape, inputs []*features.Input) {
			must.Have(0, encoder.Encode(out, pictureOf(shapes, inputs)))
		}
	},
	"webp": func() writer {
		return func(out io.Writer, shapes []features.Shape, inputs []*features.Input) {
			must.Have(0, nativewebp.Encode(out, pictureOf(shapes, inputs), nil))
		}
	},
}

func reusing(w interface {
	io.WriteCloser
	Reset(io.Writer)
}) writer {
	return streaming(func(out io.Writer) io.WriteCloser {
		w.Reset(out)
		return w
	})
}

func streaming(open func(io.Writer) io.WriteCloser) writer {
	return func(out io.Writer, _ []features.Shape, inputs []*features.Input) {
		w := open(out)
		must.Have(w.Write(bytesOf(inputs)))
		must.Have(0, w.Close())
	}
}

func bytesOf(inputs []*features.Input) (data []byte) {
	for _, in := range inputs {
		data = in.Append(data)
	}
	return data
}

// pictureOf sets the inputs' first images one under the other. Without images, their bytes are grey pixels.
func pictureOf(shapes []features.Shape, inputs []*features.Input) image.Image {
	var pixels []byte
	shape := features.Shape{Width: 256, Channels: 1}
	if len(shapes) == 0 {
		pixels = bytesOf(inputs)
	} else {
		for _, in := range inputs {
			shape, pixels = shapes[0], append(pixels, in.Images[0]...)
		}
	}
	return shape.Picture(pixels)
}

type counter int

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}

// classical codes inputs with a general-purpose compressor.
type classical struct {
	writers   sync.Pool
	aggregate Aggregate
	shapes    []features.Shape
}

func newClassical(options Options, m *features.Map) *classical {
	return &classical{sync.Pool{New: func() any { return classicalWriters[options.Compressor]() }}, options.Aggregate, m.Shapes()}
}

func (c *classical) bits(inputs ...*features.Input) float64 {
	var size counter
	write := c.writers.Get().(writer)
	defer c.writers.Put(write)
	write(&size, c.shapes, inputs)
	return 8 * float64(max(size, 1))
}

func (c *classical) Code(x *features.Input) Code { return Code{Bits: c.bits(x), Input: x} }

func (c *classical) Join(joint []float64, x *Code, ys []*Code) float64 {
	for i, y := range ys {
		if c.aggregate.mixes() {
			joint[i] = c.bits(c.aggregate.mix(x.Input, y.Input, c.shapes))
		} else { // these compressors code what follows y given y
			joint[i] = c.bits(y.Input, x.Input)
		}
	}
	const most = 16 // more would leave deflate's window
	var dictionary []*features.Input
	for _, y := range slices.Backward(ys[:min(len(ys), most)]) {
		dictionary = append(dictionary, y.Input)
	}
	return c.bits(append(dictionary, x.Input)...) - c.bits(dictionary...)
}
