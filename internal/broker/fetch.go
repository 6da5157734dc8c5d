package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	fetchVersion = 11 // Kafka 2.3 and later
	fetchWait    = 500 * time.Millisecond
	// fetchBytes is shared among the partitions.
	fetchBytes = 4 << 20
	// Beyond so many requests to a broker, only partitions that are behind start another.
	maxLongPolls = 4
)

// ErrLogReplaced is the error for a partition that no longer holds what was read from it.
var ErrLogReplaced = errors.New("the topic was deleted, made anew or truncated")

// claim is one partition's part in a fetch.
type claim struct {
	*partition
	offset int64
	seek   int

	fetched     []Fetched
	after, last int64
	err         error
}

// schedule starts a fetch for the partitions whose queues run low. The caller holds the mutex.
func (c *Consumer) schedule() {
	if c.ctx.Err() != nil || c.failure != nil {
		return
	}
	share := min(max(fetchBytes/max(len(c.partitions), 1), 32<<10), 1<<20)
	var byLeader map[int32][]*claim
	for _, p := range c.partitions {
		if p.fetching || p.leader < 0 || p.holds(share) {
			continue
		}
		if byLeader == nil {
			byLeader = map[int32][]*claim{}
		}
		byLeader[p.leader] = append(byLeader[p.leader], &claim{partition: p, offset: p.next, seek: p.seeks})
	}
	for leader, claims := range byLeader {
		if c.requests[leader] >= maxLongPolls && !slices.ContainsFunc(claims, (*claim).behind) {
			continue
		}
		// Only the first partition with records may exceed its share, so they take turns to be first.
		slices.SortFunc(claims, func(a, b *claim) int { return a.served.Compare(b.served) })
		for _, cl := range claims {
			cl.fetching = true
		}
		c.requests[leader]++
		go c.fetch(leader, claims, share)
	}
}

// holds reports whether the queue has about so many bytes.
func (p *partition) holds(bytes int) bool {
	const overhead = 128
	for f, fetched := range p.fetches {
		if f == 0 {
			fetched = p.queue
		}
		for i := 0; i < len(fetched) && bytes > 0; i++ {
			bytes -= overhead + len(fetched[i].Value) + len(fetched[i].Decoded)
		}
	}
	return bytes <= 0
}

func newFetch(wait time.Duration) *kmsg.FetchRequest {
	request := kmsg.NewPtrFetchRequest()
	request.Version, request.IsolationLevel, request.MinBytes = fetchVersion, 1, 1
	request.MaxWaitMillis, request.MaxBytes = int32(wait.Milliseconds()), 16*fetchBytes
	return request
}

func addToFetch(request *kmsg.FetchRequest, p Partition, offset int64, bytes int) {
	part := kmsg.NewFetchRequestTopicPartition()
	part.Partition, part.FetchOffset, part.PartitionMaxBytes = p.ID, offset, int32(bytes)
	if n := len(request.Topics); n == 0 || request.Topics[n-1].Topic != p.Topic {
		request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: p.Topic})
	}
	topic := &request.Topics[len(request.Topics)-1]
	topic.Partitions = append(topic.Partitions, part)
}

func (c *Consumer) fetch(leader int32, claims []*claim, share int) {
	request, byPartition := newFetch(fetchWait), map[Partition]*claim{}
	c.mutex.Lock()
	for _, cl := range claims {
		if cl.end < 0 {
			request.MaxWaitMillis = 0 // Take waits to hear whether it is idle
		}
		addToFetch(request, cl.Partition, cl.offset, share)
		byPartition[cl.Partition], cl.err = cl, kafka.UnknownTopicOrPartition
	}
	c.mutex.Unlock()
	e := &exchange{node: leader, request: request, body: new(Body)}
	response, err := c.client.send(c.ctx, e)
	if err == nil {
		for _, topic := range response.(*kmsg.FetchResponse).Topics {
			for i, part := range topic.Partitions {
				if cl := byPartition[Partition{topic.Topic, part.Partition}]; cl != nil {
					c.read(cl, &topic.Partitions[i], share)
				}
			}
		}
		shareOut(e.body, claims)
	}
	c.deliver(leader, claims, err)
}

func shareOut(body *Body, claims []*claim) {
	for _, cl := range claims {
		if n := len(cl.fetched); n > 0 {
			cl.fetched[n-1].Ends = body
			body.holds.Add(1)
		}
	}
}

func (c *Consumer) read(cl *claim, part *kmsg.FetchResponseTopicPartition, share int) {
	cl.fetched, cl.after, cl.last, cl.err = c.client.readPart(c.ctx, cl.Partition, cl.offset, part, 8*share)
	if cl.err == nil && kafka.Error(part.ErrorCode) == kafka.OffsetOutOfRange {
		c.countGap(cl)
	}
	if c.Prepare == nil {
		return
	}
	// What Prepare adds may be far larger than the message, so it has a ration too.
	for i, ration := 0, 8*share; i < len(cl.fetched) && cl.err == nil; i++ {
		f := &cl.fetched[i]
		if err := c.Prepare(c.ctx, &f.Message); err != nil && i == 0 {
			cl.err = err
		} else if err != nil || ration < 0 {
			cl.after = f.Source.Offset
			cl.fetched = slices.Delete(cl.fetched, i, len(cl.fetched)) // which clears them
		}
		ration -= len(f.Decoded)
	}
}

// readPart returns the records in a partition's response, the offset to fetch next, and the partition's end.
// From an offset before the log's start, it moves on to that.
func (c *Client) readPart(ctx context.Context, p Partition, offset int64, part *kmsg.FetchResponseTopicPartition, ration int) (fetched []Fetched, next, end int64, err error) {
	switch code := kafka.Error(part.ErrorCode); code {
	case 0:
		fetched, next, err = decode(p, offset, part, ration)
		return fetched, next, part.LastStableOffset, err
	case kafka.OffsetOutOfRange:
		if next, end, err = c.Bounds(ctx, p); err == nil && offset > end {
			err = fmt.Errorf("%w: %s/%d ends at offset %d, but was read up to %d", ErrLogReplaced, p.Topic, p.ID, end, offset)
		}
		return nil, max(next, offset), end, err
	default:
		return nil, offset, 0, code
	}
}

// countGap counts the offsets from the claim's to the log's start, once. A first read misses nothing.
func (c *Consumer) countGap(cl *claim) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	from := max(cl.offset, cl.logStart)
	if cl.logStart = max(cl.logStart, cl.after); from > 0 && cl.after > from {
		c.lost += cl.after - from
		c.log.Warn("retention removed records before they were read", "topic", cl.Topic, "partition", cl.ID, "from", from, "to", cl.after)
	}
}

func (c *Consumer) deliver(leader int32, claims []*claim, requestErr error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.requests[leader]--
	for _, cl := range claims {
		if requestErr != nil {
			cl.err = requestErr
		}
		if cl.err != nil {
			c.fail(cl)
			continue
		}
		if cl.fetching, cl.failures, cl.tooShort, cl.end = false, 0, 0, max(cl.last, 0); cl.seek == cl.seeks && cl.after > cl.offset {
			cl.next, cl.served = cl.after, time.Now()
			cl.enqueue(cl.fetched)
		}
	}
	c.schedule()
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// fail rests a partition. A log that seems too short must stay so for a while, as a new leader's may only lag.
func (c *Consumer) fail(cl *claim) {
	const confirmations = 6
	cl.failures++
	if cl.tooShort++; !errors.Is(cl.err, ErrLogReplaced) {
		cl.tooShort = 0
	} else if cl.tooShort >= confirmations {
		c.failure = cl.err
	}
	if cl.failures > 2 && time.Since(c.warned) > 10*time.Second && c.ctx.Err() == nil {
		c.warned = time.Now()
		c.log.Warn("cannot fetch; trying again", "topic", cl.Topic, "partition", cl.ID, "error", cl.err)
	}
	time.AfterFunc(min(time.Duration(cl.failures)*100*time.Millisecond, time.Second), func() {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		cl.fetching = false
		c.schedule()
	})
}
