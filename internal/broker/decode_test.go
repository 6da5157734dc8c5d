package broker

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// batch encodes a batch that spans so many offsets and claims so many records.
func batch(first int64, span, claimed int32, compress bool, values ...[]byte) []byte {
	b := kmsg.RecordBatch{FirstOffset: first, Magic: 2, LastOffsetDelta: span - 1, NumRecords: claimed, ProducerID: -1}
	for i, value := range values {
		body := (&kmsg.Record{OffsetDelta: int32(i), Value: value}).AppendTo(nil)[1:]
		b.Records = append(binary.AppendVarint(b.Records, int64(len(body))), body...)
	}
	if compress {
		compressor, _ := kgo.DefaultCompressor(kgo.ZstdCompression())
		compressed, codec := compressor.Compress(new(bytes.Buffer), b.Records)
		b.Records, b.Attributes = compressed, int16(codec)
	}
	raw := b.AppendTo(nil)
	binary.BigEndian.PutUint32(raw[8:], uint32(len(raw)-12))
	binary.BigEndian.PutUint32(raw[17:], crc32.Checksum(raw[21:], crc32.MakeTable(crc32.Castagnoli)))
	return raw
}

func TestDecode(t *testing.T) {
	x := []byte("x")
	good := func(first int64) []byte { return batch(first, 2, 2, false, x, x) }
	bomb, large := batch(2, 1, 1, true, make([]byte, MaxBatchBytes+1)), func(first int64) []byte { return batch(first, 1, 1, true, make([]byte, 2000)) }
	for name, c := range map[string]struct {
		offset  int64
		batches [][]byte
		want    string
	}{
		"starts before the offset":    {1, [][]byte{good(0), good(2)}, "1 2 3 next 4"},
		"empty batches":               {0, [][]byte{batch(0, 3, 0, false), batch(3, 2, 0, false), good(5), batch(7, 4, 0, false)}, "5 6 next 11"},
		"cut short":                   {0, [][]byte{good(0), good(2)[:70]}, "0 1 next 2"},
		"malformed in the middle":     {0, [][]byte{batch(0, 3, 3, false, x), good(3)}, "0 2! next 3"},
		"malformed at the end":        {0, [][]byte{good(0), batch(2, 3, 3, false, x)}, "0 1 2 4! next 5"},
		"malformed at the start":      {3, [][]byte{batch(2, 3, 3, false, x)}, "4! next 5"},
		"more than it claims":         {2, [][]byte{batch(2, 3, 1, false, x, x, x), good(5)}, "2 4! next 5"},
		"the rest of such a batch":    {3, [][]byte{batch(2, 3, 1, false, x, x, x), good(5)}, "4! next 5"},
		"a negative claim":            {0, [][]byte{batch(0, 2, -1, false, x, x)}, "1! next 2"},
		"bytes after its last offset": {0, [][]byte{batch(0, 1, 1, false, x, x), good(1)}, "0 next 1"},
		"bomb after others":           {0, [][]byte{good(0), bomb}, "0 1 2! next 3"},
		"bomb":                        {2, [][]byte{bomb, good(3)}, "2! next 3"},
		"past the ration":             {0, [][]byte{large(0), large(1)}, "0 next 1"},
		"wrong checksum":              {0, [][]byte{append(good(0)[:len(good(0))-1], 9)}, "next 0 failed"},
		"wrong checksum after others": {0, [][]byte{good(0), append(good(2)[:len(good(2))-1], 9)}, "0 1 next 2"},
	} {
		fetched, next, err := decode(Partition{}, c.offset, &kmsg.FetchResponseTopicPartition{RecordBatches: slices.Concat(c.batches...)}, 1000)
		got := ""
		for _, f := range fetched {
			got += fmt.Sprint(f.Source.Offset, map[bool]string{true: "! ", false: " "}[f.Err != nil])
		}
		if got += fmt.Sprint("next ", next, map[bool]string{true: " failed"}[err != nil]); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}
