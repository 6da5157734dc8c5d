package broker

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
)

// What describes a record is larger than most records, and each collection of garbage delays answers.
// So that memory is reused.

// arena lends franz-go the records of one response.
type arena struct{ records []kgo.Record }

var arenas = sync.Pool{New: func() any { return new(arena) }}

func (a *arena) GetRecords(n int) []kgo.Record {
	used := len(a.records)
	if used+n > cap(a.records) {
		a.records, used = make([]kgo.Record, 0, 2*used+n), 0
	}
	a.records = a.records[:used+n]
	return a.records[used : used+n : used+n]
}

func (*arena) PutRecords([]kgo.Record) {}

func (a *arena) release() {
	clear(a.records)
	a.records = a.records[:0]
	arenas.Put(a)
}

// spares holds slices by the logarithm of their capacity, which is a sixteenth over a power of two: a full response is
// a little larger than what was asked for.
type spares[T any] [bits.UintSize]sync.Pool

func (s *spares[T]) get(n int) []T {
	class := bits.Len(uint(n - n/17))
	if spare, ok := s[class].Get().(*[]T); ok && cap(*spare) >= n {
		return (*spare)[:n]
	}
	return make([]T, n, 1<<class+1<<class/16)
}

// put takes back a slice from get, or nil. It is cleared, so that it keeps nothing alive and any later use shows.
func (s *spares[T]) put(used []T) {
	if clear(used); cap(used) > 0 {
		s[bits.Len(uint(cap(used)))-1].Put(&used)
	}
}

var (
	spareFetched spares[Fetched]
	spareBytes   spares[byte]
)

// Body is the bytes of a response, into which its records point.
type Body struct {
	bytes []byte
	holds atomic.Int32 // one for each partition with records in it
}

// Release ends the life of a partition's records in the body. Without it, the body is left to the garbage collector.
func (b *Body) Release() {
	if b.holds.Add(-1) == 0 {
		spareBytes.put(b.bytes)
	}
}

// buffers holds the bytes of requests.
var buffers = sync.Pool{New: func() any { return new([]byte) }}
