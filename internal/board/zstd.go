package board

import (
	"bytes"
	"cmp"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/sketchd/sketchd/internal/must"
)

// Compress returns what a function writes in zstd, which has a checksum.
func Compress(content func(io.Writer) error) ([]byte, error) {
	var compressed bytes.Buffer
	encoder := must.Have(zstd.NewWriter(&compressed, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<18)))
	err := cmp.Or(content(encoder), encoder.Close())
	return compressed.Bytes(), err
}

// Decompress undoes Compress, up to a limit.
func Decompress(data []byte, limit int) ([]byte, error) {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(uint64(limit)), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	return decoder.DecodeAll(data, nil)
}
