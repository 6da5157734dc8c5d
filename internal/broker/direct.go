package broker

import (
	"context"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sketchd/sketchd/record"
)

// ReadToEnd gives use a partition's records from an offset to the end that it has now, or until use returns false.
// It returns the offset after them.
func (c *Client) ReadToEnd(ctx context.Context, p Partition, offset int64, use func(*Fetched) bool) (int64, error) {
	for end := int64(-1); end < 0 || offset < end; {
		request := newFetch(0)
		addToFetch(request, p, offset, 4<<20)
		response, err := c.send(ctx, &exchange{leaderOf: &p, request: request})
		if err != nil {
			return offset, fmt.Errorf("topic %s: %w", p.Topic, err)
		}
		topics := response.(*kmsg.FetchResponse).Topics
		if len(topics) != 1 || len(topics[0].Partitions) != 1 {
			return offset, fmt.Errorf("topic %s: %w", p.Topic, kafka.UnknownTopicOrPartition)
		}
		fetched, next, last, err := c.readPart(ctx, p, offset, &topics[0].Partitions[0], MaxBatchBytes)
		if err != nil {
			return offset, fmt.Errorf("topic %s: %w", p.Topic, err)
		}
		for i := range fetched {
			if fetched[i].Err == nil && !use(&fetched[i]) {
				return fetched[i].Source.Offset + 1, nil
			}
		}
		if next == offset { // compaction may have left nothing before the end
			break
		}
		if end < 0 {
			end = last
		}
		offset = next
	}
	return offset, nil
}

// Append writes messages to a partition in one batch, with acks=all and no second try.
func (c *Client) Append(ctx context.Context, p Partition, messages []record.Message) error {
	pointers := make([]*record.Message, len(messages))
	for i := range messages {
		pointers[i] = &messages[i]
	}
	return c.produce(ctx, p, pointers, time.Now())
}
