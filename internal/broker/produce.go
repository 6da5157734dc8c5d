package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sketchd/sketchd/record"
)

// Brokers refuse batches over 1 MiB by default.
const produceBytes = 768 << 10

// Producer writes to one topic with acks=all. A retry may write a message twice.
type Producer struct {
	Client *Client
	Topic  string
	// Warn is told of failures that are being retried.
	Warn func(error)
	// Shrink, if set, cuts down a message that the broker finds too large, and reports whether it could.
	Shrink func(*record.Message) bool

	byPartition [][]*record.Message
	counted     time.Time
}

// Produce returns once every message is acknowledged. Keys choose the partition as they do in Java clients;
// without a key, the partition of the message's source does.
func (p *Producer) Produce(ctx context.Context, lists ...[]record.Message) error {
	if !slices.ContainsFunc(lists, func(messages []record.Message) bool { return len(messages) > 0 }) {
		return nil
	}
	if time.Since(p.counted) > time.Minute {
		if err := p.Client.Retry(ctx, p.Warn, func() error { return p.countPartitions(ctx) }); err != nil {
			return err
		}
	}
	ids := make([]int, len(p.byPartition))
	for id := range ids {
		ids[id], p.byPartition[id] = id, p.byPartition[id][:0]
	}
	for _, messages := range lists {
		for i := range messages {
			id := int(messages[i].Source.Partition) % len(ids)
			if messages[i].Key != nil {
				id = kafka.Murmur2Balancer{}.Balance(kafka.Message{Key: messages[i].Key}, ids...)
			}
			p.byPartition[id] = append(p.byPartition[id], &messages[i])
		}
	}
	const atOnce = 8 // each takes a connection
	var senders sync.WaitGroup
	errs, now := make([]error, atOnce), time.Now()
	for first := range min(atOnce, len(ids)) {
		senders.Go(func() {
			for id := first; id < len(ids) && errs[first] == nil; id += atOnce {
				errs[first] = p.send(ctx, id, p.byPartition[id], now)
			}
		})
	}
	senders.Wait()
	return errors.Join(errs...)
}

func (p *Producer) countPartitions(ctx context.Context) error {
	cluster, err := p.Client.Describe(ctx, p.Topic)
	if err != nil {
		return err
	}
	if len(cluster.Topics) == 0 {
		return fmt.Errorf("topic %s does not exist", p.Topic)
	}
	p.byPartition, p.counted = make([][]*record.Message, len(cluster.Topics[p.Topic].Leaders)), time.Now()
	return nil
}

func sizeOf(m *record.Message) int {
	size := 24 + len(m.Key) + len(m.Value)
	for _, h := range m.Headers {
		size += 8 + len(h.Key) + len(h.Value)
	}
	return size
}

// send writes the messages in order, in batches that are halved while the broker finds them too large.
func (p *Producer) send(ctx context.Context, partition int, messages []*record.Message, now time.Time) error {
	for limit := produceBytes; len(messages) > 0; {
		n, size := 1, sizeOf(messages[0])
		for ; n < len(messages) && size+sizeOf(messages[n]) <= limit; n++ {
			size += sizeOf(messages[n])
		}
		failures := 0
		warn := func(err error) {
			if failures > 1 { // a new topic or leader takes a moment to be known
				p.Warn(err)
			}
		}
		err := p.Client.Retry(ctx, warn, func() error {
			failures++
			return p.Client.produce(ctx, Partition{p.Topic, int32(partition)}, messages[:n], now)
		})
		switch {
		case err == nil:
			messages = messages[n:]
		case !isTooLarge(err):
			return err
		case n > 1:
			limit = size / 2
		default:
			smaller := *messages[0]
			if p.Shrink == nil || !p.Shrink(&smaller) {
				return fmt.Errorf("%s:%d: topic %s refuses a message of %d bytes: raise its max.message.bytes", smaller.Source.Topic, smaller.Source.Offset, p.Topic, size)
			}
			messages[0] = &smaller
		}
	}
	return nil
}

func isTooLarge(err error) bool {
	return errors.Is(err, kafka.MessageSizeTooLarge) || errors.Is(err, kafka.RecordListTooLarge)
}

func (c *Client) produce(ctx context.Context, p Partition, messages []*record.Message, now time.Time) error {
	const version, allReplicas = 7, -1 // Kafka 2.1 and later
	size := batchHeaderBytes
	for _, m := range messages {
		size += sizeOf(m)
	}
	batch := appendBatch(spareRequests.get(size)[:0], messages, now)
	request := &kmsg.ProduceRequest{
		Version: version, Acks: allReplicas, TimeoutMillis: int32(requestTimeout.Milliseconds() / 2),
		Topics: []kmsg.ProduceRequestTopic{{Topic: p.Topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: p.ID, Records: batch}}}},
	}
	response, err := c.send(ctx, &exchange{leaderOf: &p, request: request, size: size})
	if err == nil { // or else the transport may still be reading the batch
		spareRequests.put(batch[:0])
		err = errorOf(response.(*kmsg.ProduceResponse))
	}
	switch {
	case err == nil:
		return nil
	case isTooLarge(err):
		return Permanent{err}
	case errors.Is(err, kafka.InvalidRecord):
		return Permanent{fmt.Errorf("topic %s refuses a message, as a compacted topic does one without a key: %w", p.Topic, err)}
	}
	return fmt.Errorf("writing to %s: %w", p.Topic, err)
}

func errorOf(response *kmsg.ProduceResponse) error {
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return kafka.UnknownTopicOrPartition
	}
	if code := response.Topics[0].Partitions[0].ErrorCode; code != 0 {
		return kafka.Error(code)
	}
	return nil
}
