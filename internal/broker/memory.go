package broker

import (
	"math/bits"
	"sync"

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

// spareFetched holds cleared slices by the logarithm of their capacity.
var spareFetched [bits.UintSize]sync.Pool

func newFetched(n int) []Fetched {
	class := bits.Len(uint(n))
	if spare, ok := spareFetched[class].Get().(*[]Fetched); ok {
		return (*spare)[:n]
	}
	return make([]Fetched, n, 1<<class)
}

// releaseFetched takes back a slice from newFetched, or nil.
func releaseFetched(fetched []Fetched) {
	if clear(fetched); cap(fetched) > 0 {
		spareFetched[bits.Len(uint(cap(fetched)))-1].Put(&fetched)
	}
}

// buffers holds the bytes of requests.
var buffers = sync.Pool{New: func() any { return new([]byte) }}
