package broker

import (
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kgo"
)

// What describes a record is larger than most records, and each collection of garbage delays answers.
// So that memory is reused.

// spares holds each slice until a budget of bytes has been put after it, so that one which the present load does not need
// goes. A sync.Pool would keep a set for each core and lose it in collections, whereupon new ones would bring on the next.
type spares[T any] struct {
	budget int
	mutex  sync.Mutex
	free   []spare[T] // oldest first
	total  int64      // the elements that were ever put
}

type spare[T any] struct {
	slice []T
	after int64 // the total before it
}

const spareBudget = 4 << 20

var (
	spareRecords  = spares[kgo.Record]{budget: spareBudget}
	spareFetched  = spares[Fetched]{budget: spareBudget}
	spareBytes    = spares[byte]{budget: 3 * fetchBytes} // two full responses
	spareRequests = spares[byte]{budget: spareBudget}    // which are put back empty, and so not cleared
)

// get returns n elements, in the newest slice that is not far too large.
func (s *spares[T]) get(n int) []T {
	s.mutex.Lock()
	for i, spare := range slices.Backward(s.free) {
		if room := cap(spare.slice); n <= room && room <= 4*n+64 {
			s.free = slices.Delete(s.free, i, i+1)
			s.mutex.Unlock()
			return spare.slice[:n]
		}
	}
	s.mutex.Unlock()
	return make([]T, n, n+n/4) // the next may be a little larger
}

// put takes back a slice. It is cleared, so that it keeps nothing alive and any later use shows.
func (s *spares[T]) put(used []T) {
	const mostSlices = 256
	most := s.budget / int(unsafe.Sizeof(used[0]))
	if clear(used); cap(used) == 0 || cap(used) > most {
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.free = append(s.free, spare[T]{used, s.total})
	s.total += int64(max(cap(used), most/mostSlices))
	for s.total-s.free[0].after > int64(most) {
		s.free = slices.Delete(s.free, 0, 1)
	}
}

// arena lends franz-go the records of one response.
type arena struct{ records []kgo.Record }

func newArena(batches []batchHeader) *arena {
	const most = 1 << 16 // the counts are only claims
	n := 0
	for _, batch := range batches {
		n += batch.records
	}
	return &arena{spareRecords.get(min(n, most))[:0]}
}

func (a *arena) GetRecords(n int) []kgo.Record {
	used := len(a.records)
	if used+n > cap(a.records) {
		return make([]kgo.Record, n)
	}
	a.records = a.records[:used+n]
	return a.records[used : used+n : used+n]
}

func (*arena) PutRecords([]kgo.Record) {}

func (a *arena) release() { spareRecords.put(a.records) }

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
