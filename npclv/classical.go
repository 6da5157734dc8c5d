package npclv

import (
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"

	"github.com/sketchd/sketchd/features"
)

// byteCoders give the compressed size of some bytes.
var byteCoders = map[string]func(data []byte) int{
	"deflate": pooled(func() resettable { return must(flate.NewWriter(nil, flate.BestCompression)) }),
	"zstd": pooled(func() resettable {
		return must(zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false), zstd.WithAllLitEntropyCompression(true)))
	}),
}

// must is for errors that only wrong constants could cause.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type resettable interface {
	io.WriteCloser
	Reset(io.Writer)
}

type counter int

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}

func pooled(create func() resettable) func([]byte) int {
	writers := sync.Pool{New: func() any { return create() }}
	return func(data []byte) int {
		var size counter
		w := writers.Get().(resettable)
		defer writers.Put(w)
		w.Reset(&size)
		must(w.Write(data))
		must(0, w.Close())
		return int(size)
	}
}

// classical codes an input's bytes with a general-purpose compressor.
type classical struct {
	size      func([]byte) int
	aggregate Aggregate
	shapes    []features.Shape
}

func (c *classical) bits(data []byte) float64 { return 8 * float64(max(c.size(data), 1)) }

func (c *classical) Code(x *features.Input) Code {
	data := x.Append(nil)
	return Code{c.bits(data), x, data}
}

func (c *classical) Join(joint []float64, x *Code, ys []*Code) float64 {
	for i, y := range ys {
		if c.aggregate.mixes() {
			joint[i] = c.bits(c.aggregate.mix(x.Input, y.Input, c.shapes).Append(nil))
		} else { // these compressors code what follows y given y
			joint[i] = c.bits(slices.Concat(y.state.([]byte), x.state.([]byte)))
		}
	}
	const most = 16 // more would leave deflate's window
	var dictionary []byte
	for _, y := range slices.Backward(ys[:min(len(ys), most)]) {
		dictionary = append(dictionary, y.state.([]byte)...)
	}
	return c.bits(append(dictionary, x.state.([]byte)...)) - c.bits(dictionary)
}
