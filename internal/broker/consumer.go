package broker

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/sketchd/sketchd/record"
)

// Consumer reads committed records from many partitions, ahead of their use but in bounded memory, and hands
// them out in about the order of their timestamps. It is safe for concurrent use.
type Consumer struct {
	// Prepare, if set before the first Track, is given each message when it is fetched. If it fails, the message is
	// fetched again later.
	Prepare func(context.Context, *record.Message) error

	ctx    context.Context
	client *Client
	log    *slog.Logger
	wake   chan struct{}

	mutex      sync.Mutex
	partitions map[Partition]*partition
	requests   map[int32]int // in flight, by broker
	warned     time.Time
	failure    error
	lost       int64
}

type partition struct {
	Partition
	leader int32
	queue  []Fetched
	// The records of each response. The queue is the end of the first.
	fetches  [][]Fetched
	next     int64 // the offset after the queue
	end      int64 // the last stable offset, or −1 if unknown
	logStart int64
	seeks    int // a fetch from before a seek is dropped
	fetching bool
	served   time.Time // when a fetch last gave anything, or the position was set
	failures int
	tooShort int // of the last failures in a row, those that were ErrLogReplaced
}

func (p *partition) position() int64 {
	if len(p.queue) > 0 {
		return p.queue[0].Source.Offset
	}
	return p.next
}

// enqueue takes over the memory of fetched.
func (p *partition) enqueue(fetched []Fetched) {
	if len(fetched) == 0 {
		return
	}
	if p.fetches = append(p.fetches, fetched); len(p.queue) == 0 {
		p.queue = fetched
	}
}

// advance takes n records off the queue, and refills it once it is empty.
func (p *partition) advance(n int) {
	if p.queue = p.queue[n:]; len(p.queue) > 0 {
		return
	}
	spareFetched.put(p.fetches[0])
	if p.queue, p.fetches = nil, slices.Delete(p.fetches, 0, 1); len(p.fetches) > 0 {
		p.queue = p.fetches[0]
	}
}

func (p *partition) behind() bool { return p.end < 0 || p.next < p.end }

// NewConsumer returns a consumer of no partitions, which fetches until ctx ends.
func (c *Client) NewConsumer(ctx context.Context, log *slog.Logger) *Consumer {
	return &Consumer{ctx: ctx, client: c, log: log, wake: make(chan struct{}, 1), partitions: map[Partition]*partition{}, requests: map[int32]int{}}
}

// Wake receives when Take may have more to give.
func (c *Consumer) Wake() <-chan struct{} { return c.wake }

// Track reads the topics' partitions for which start gives an offset, and no others. The offset counts only for a
// partition that was not being read. With a nil start, all are read from their first records.
func (c *Consumer) Track(topics map[string]Topic, start func(Partition) (offset int64, wanted bool)) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for name, topic := range topics {
		for id, leader := range topic.Leaders {
			key, offset, wanted := Partition{name, int32(id)}, int64(0), true
			if start != nil {
				offset, wanted = start(key)
			}
			if !wanted {
				delete(c.partitions, key)
				continue
			}
			if c.partitions[key] == nil {
				c.partitions[key] = &partition{Partition: key, next: offset, end: -1, served: time.Now()}
			}
			c.partitions[key].leader = leader
		}
	}
	c.schedule()
}

// Rewind moves a partition back to an offset, if it is past it.
func (c *Consumer) Rewind(key Partition, offset int64) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if p := c.partitions[key]; p != nil && p.position() > offset {
		p.queue, p.fetches, p.next, p.served = nil, nil, offset, time.Now()
		p.seeks++
		c.schedule()
	}
}

// A partition that has records but does not deliver them holds the others up for this long.
const patience = 3 * time.Second

// Take appends up to so many records and about so many bytes to dst, without waiting. It sets each partition's
// offset in reached to that of the first record that it has not handed out.
func (c *Consumer) Take(dst []Fetched, records, bytes int, reached Offsets) ([]Fetched, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	var ready []*partition // by the time of their first records
	blocked := false
	for _, p := range c.partitions {
		if len(p.queue) > 0 {
			ready = append(ready, p)
		} else if p.behind() && p.failures == 0 && time.Since(p.served) < patience {
			blocked = true
		}
	}
	byTime := func(a, b *partition) int { return cmp.Compare(a.queue[0].Time, b.queue[0].Time) }
	slices.SortFunc(ready, byTime)
	for !blocked && len(ready) > 0 && len(dst) < records && bytes > 0 {
		p, until, n := ready[0], int64(math.MaxInt64), 0
		if ready = slices.Delete(ready, 0, 1); len(ready) > 0 {
			until = ready[0].queue[0].Time
		}
		for ; n < len(p.queue) && p.queue[n].Time <= until && len(dst)+n < records && bytes > 0; n++ {
			bytes -= len(p.queue[n].Value)
		}
		dst = append(dst, p.queue[:n]...)
		if p.advance(n); len(p.queue) > 0 {
			at, _ := slices.BinarySearchFunc(ready, p, byTime)
			ready = slices.Insert(ready, at, p)
		} else {
			p.served, blocked = time.Now(), p.behind()
		}
	}
	for key, p := range c.partitions {
		reached[key] = p.position()
	}
	c.schedule()
	return dst, c.failure
}

// Next waits for some records.
func (c *Consumer) Next(ctx context.Context) ([]Fetched, error) {
	for {
		if fetched, err := c.Take(nil, 4096, fetchBytes, Offsets{}); len(fetched) > 0 || err != nil {
			return fetched, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-c.wake:
		}
	}
}

// Ends returns the last stable offset of each partition that has been heard from.
func (c *Consumer) Ends() Offsets {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	ends := Offsets{}
	for key, p := range c.partitions {
		if p.end >= 0 {
			ends[key] = p.end
		}
	}
	return ends
}

// Lost returns the number of offsets that retention removed before they were read.
func (c *Consumer) Lost() int64 {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.lost
}
