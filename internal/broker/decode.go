package broker

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sketchd/sketchd/record"
)

// MaxBatchBytes is the limit on a record batch once it is decompressed.
const MaxBatchBytes = 64 << 20

// Fetched is a message and its timestamp in milliseconds. If Err is set, it stands for a batch that cannot be read.
type Fetched struct {
	record.Message
	Time int64
	Err  error
	// Ends is set on the last of a partition's records in a response.
	Ends *Body
}

// franz-go offers a bounded decompressor only through a client, which never connects.
var boundedDecompressor = sync.OnceValue(func() kgo.Decompressor {
	client, err := kgo.NewClient(kgo.MaxDecompressBatchBytes(MaxBatchBytes))
	if err != nil {
		panic(err)
	}
	defer client.Close()
	return client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
})

// rationed stops decompressing once a response has given its share. The rest is fetched again.
type rationed struct{ left int }

var errRationUsed = errors.New("enough is decompressed for now")

func (r *rationed) Decompress(src []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if r.left <= 0 {
		return nil, errRationUsed
	}
	out, err := boundedDecompressor().Decompress(src, codec)
	r.left -= len(out)
	return out, err
}

const batchHeaderBytes = 61

// batchHeader is the place and size that a batch claims.
type batchHeader struct {
	first, next int64
	records     int
}

// batchHeaders lists the whole batches of the current format at the start of raw.
func batchHeaders(raw []byte) (headers []batchHeader) {
	const magicAt, lastDeltaAt, countAt = 16, 23, 57
	for len(raw) >= batchHeaderBytes && raw[magicAt] == 2 {
		first, size := int64(binary.BigEndian.Uint64(raw)), 12+int(binary.BigEndian.Uint32(raw[8:]))
		if size < batchHeaderBytes || size > len(raw) {
			break
		}
		next := first + int64(binary.BigEndian.Uint32(raw[lastDeltaAt:])) + 1
		headers, raw = append(headers, batchHeader{first, next, int(binary.BigEndian.Uint32(raw[countAt:]))}), raw[size:]
	}
	return headers
}

// decode returns the committed records from offset on, and the offset to fetch next. It decompresses about
// ration bytes. A batch that can never be read gives one Fetched with an error, and is passed over.
func decode(p Partition, offset int64, response *kmsg.FetchResponseTopicPartition, ration int) (fetched []Fetched, next int64, err error) {
	headers := batchHeaders(response.RecordBatches)
	memory := newArena(headers)
	defer memory.release()
	options := kgo.ProcessFetchPartitionOpts{Offset: offset, IsolationLevel: kgo.ReadCommitted(), Topic: p.Topic, Partition: p.ID, Pools: []kgo.Pool{memory}}
	var last batchHeader // of those whose checksums hold
	result, next := kgo.ProcessFetchPartition(options, response, &rationed{ration}, func(kgo.FetchBatchMetrics) {
		if len(headers) > 0 {
			last, headers = headers[0], headers[1:]
		}
	})
	switch {
	case result.Err == nil || errors.Is(result.Err, errRationUsed):
	case next < last.next:
		cause := fmt.Errorf("the batch of offsets %d to %d cannot be read whole: it is malformed, or larger than %d bytes when decompressed", last.first, last.next-1, MaxBatchBytes)
		lost := Fetched{Source: record.Source{Topic: p.Topic, Partition: p.ID, Offset: last.next - 1}, Time: math.MinInt64, Err: cause}
		return append(convert(result.Records), lost), last.next, nil
	case next == offset: // such as a wrong checksum, which the next fetch may not have
		return nil, offset, result.Err
	}
	return convert(result.Records), next, nil
}

func convert(records []*kgo.Record) []Fetched {
	fetched := spareFetched.get(len(records))
	for i, r := range records {
		f := &fetched[i]
		f.Key, f.Value, f.Time = r.Key, r.Value, r.Timestamp.UnixMilli()
		f.Source = record.Source{Topic: r.Topic, Partition: r.Partition, Offset: r.Offset}
		if len(r.Headers) > 0 {
			f.Headers = make([]record.Header, len(r.Headers))
			for j, h := range r.Headers {
				f.Headers[j] = record.Header(h)
			}
		}
	}
	return fetched
}
