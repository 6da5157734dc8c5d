package broker

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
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
	var short []batchHeader // franz-go reports an error for a malformed record in none of them
	memory := newArena(headers)
	defer memory.release()
	options := kgo.ProcessFetchPartitionOpts{Offset: offset, IsolationLevel: kgo.ReadCommitted(), Topic: p.Topic, Partition: p.ID, Pools: []kgo.Pool{memory}}
	result, next := kgo.ProcessFetchPartition(options, response, &rationed{ration}, func(m kgo.FetchBatchMetrics) {
		if len(headers) > 0 {
			if headers[0].next > offset && m.NumRecords < headers[0].records {
				short = append(short, headers[0])
			}
			headers = headers[1:]
		}
	})
	if errors.Is(result.Err, errRationUsed) {
		result.Err, short = nil, short[:max(len(short)-1, 0)]
	}
	if result.Err != nil && len(short) == 0 { // such as a wrong checksum, which the next fetch may not have
		return nil, offset, result.Err
	}
	fetched = convert(result.Records)
	for _, batch := range short {
		// A last batch that gave nothing after others did is left for the next fetch, which tells its cause.
		if batch.first >= next && next > offset {
			break
		}
		cause := fmt.Errorf("the batch of offsets %d to %d cannot be read whole: it is malformed, or larger than %d bytes when decompressed", batch.first, batch.next-1, MaxBatchBytes)
		fetched = append(fetched, Fetched{Message: record.Message{Source: record.Source{Topic: p.Topic, Partition: p.ID, Offset: batch.next - 1}}, Time: math.MinInt64, Err: cause})
		next = max(next, batch.next)
	}
	if len(short) > 0 {
		slices.SortStableFunc(fetched, func(a, b Fetched) int { return cmp.Compare(a.Source.Offset, b.Source.Offset) })
	}
	return fetched, next, nil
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
