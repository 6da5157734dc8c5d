package broker

import (
	"encoding/binary"
	"hash/crc32"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sketchd/sketchd/record"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// appendBatch appends the messages as one uncompressed record batch. kafka-go's encoder costs several times as much.
func appendBatch(dst []byte, messages []*record.Message, now time.Time) []byte {
	const lengthAt, epochAt, checksumAt, attributesAt, none = 8, 12, 17, 21, -1
	header := kmsg.RecordBatch{
		PartitionLeaderEpoch: none, Magic: 2, LastOffsetDelta: int32(len(messages) - 1), FirstTimestamp: now.UnixMilli(), MaxTimestamp: now.UnixMilli(),
		ProducerID: none, ProducerEpoch: none, FirstSequence: none, NumRecords: int32(len(messages)),
	}
	start := len(dst)
	dst = header.AppendTo(dst)
	for i, m := range messages {
		dst = appendRecord(dst, m, i)
	}
	batch := dst[start:]
	binary.BigEndian.PutUint32(batch[lengthAt:], uint32(len(batch)-epochAt))
	binary.BigEndian.PutUint32(batch[checksumAt:], crc32.Checksum(batch[attributesAt:], castagnoli))
	return dst
}

func appendRecord(dst []byte, m *record.Message, index int) []byte {
	size := 2 + varintSize(index) + prefixedSize(len(m.Key)) + prefixedSize(len(m.Value)) + varintSize(len(m.Headers))
	for _, h := range m.Headers {
		size += prefixedSize(len(h.Key)) + prefixedSize(len(h.Value))
	}
	dst = append(kbin.AppendVarint(dst, int32(size)), 0, 0) // no attributes, and the batch's time
	dst = kbin.AppendVarintBytes(kbin.AppendVarintBytes(kbin.AppendVarint(dst, int32(index)), m.Key), m.Value)
	dst = kbin.AppendVarint(dst, int32(len(m.Headers)))
	for _, h := range m.Headers {
		dst = kbin.AppendVarintBytes(kbin.AppendVarintString(dst, h.Key), h.Value)
	}
	return dst
}

func varintSize(n int) int { return kbin.VarintLen(int32(n)) }

func prefixedSize(n int) int { return varintSize(n) + n }
