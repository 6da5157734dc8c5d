package broker

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sketchd/sketchd/record"
)

// The lengths lie on either side of those at which a varint grows.
func TestFranzGoReadsAnEncodedBatch(t *testing.T) {
	rng, now := rand.New(rand.NewPCG(1, 2)), time.UnixMilli(1234567)
	some := func() []byte {
		n := []int{-1, 0, 1, 63, 64, 8191, 8192}[rng.IntN(7)]
		if n < 0 {
			return nil
		}
		return bytes.Repeat([]byte{byte(rng.Uint32())}, n)
	}
	var messages []*record.Message
	for i := range 200 {
		m := &record.Message{Key: some(), Value: some(), Source: record.Source{Offset: int64(i)}}
		for range rng.IntN(3) {
			m.Headers = append(m.Headers, record.Header{Key: string(some()), Value: some()})
		}
		messages = append(messages, m)
	}
	fetched, next, err := decode(Partition{}, 0, &kmsg.FetchResponseTopicPartition{RecordBatches: appendBatch([]byte("x"), messages, now)[1:]}, 1)
	if err != nil || len(fetched) != len(messages) || next != int64(len(messages)) {
		t.Fatalf("%d records, up to %d: %v", len(fetched), next, err)
	}
	for i, f := range fetched {
		if !reflect.DeepEqual(f, Fetched{Message: *messages[i], Time: now.UnixMilli()}) {
			t.Fatalf("record %d differs", i)
		}
	}
}
