package broker

import (
	"context"
	"log/slog"
	"maps"
	"time"

	"github.com/segmentio/kafka-go"
)

// Assignment is the partitions that a member owns for one generation of its group.
type Assignment struct {
	Member string
	// Committed holds each partition's committed offset, which is negative if there is none.
	Committed Offsets
}

// Membership describes a member of a consumer group.
type Membership struct {
	Group          string
	Topics         []string // all must exist, or the group assigns nothing
	SessionTimeout time.Duration
	Log            *slog.Logger
	// Assigned is called with each assignment, and with nil when it ends.
	Assigned func(*Assignment)
	// Done returns the offsets that may be committed.
	Done func() Offsets
}

const commitInterval = 500 * time.Millisecond

// Join stays in the group, and commits, until ctx ends. Then it commits once more and leaves.
func (c *Client) Join(ctx context.Context, m Membership) error {
	group, err := kafka.NewConsumerGroup(kafka.ConsumerGroupConfig{
		ID: m.Group, Brokers: c.addresses, Dialer: c.dialer, Topics: m.Topics, StartOffset: kafka.FirstOffset,
		SessionTimeout: m.SessionTimeout, HeartbeatInterval: min(m.SessionTimeout/4, time.Second),
		JoinGroupBackoff: 250 * time.Millisecond,
	})
	if err != nil {
		return err
	}
	defer func() {
		closed := make(chan error, 1)
		go func() { closed <- group.Close() }()
		select {
		case <-closed:
		case <-time.After(2 * time.Second): // Close cannot interrupt a join
		}
	}()
	for failures := 0; ctx.Err() == nil; {
		generation, err := group.Next(ctx)
		if err == nil {
			failures = 0
			m.serve(ctx, generation)
		} else if failures++; failures%40 == 10 && ctx.Err() == nil {
			m.Log.Warn("cannot join the consumer group; trying again", "group", m.Group, "error", err)
		}
	}
	return nil
}

func (m *Membership) serve(ctx context.Context, generation *kafka.Generation) {
	committed := Offsets{}
	for topic, partitions := range generation.Assignments {
		for _, p := range partitions {
			committed[Partition{topic, int32(p.ID)}] = p.Offset
		}
	}
	m.Assigned(&Assignment{generation.MemberID, maps.Clone(committed)})
	ended := make(chan struct{})
	generation.Start(func(current context.Context) {
		defer close(ended)
		ticker := time.NewTicker(commitInterval)
		defer ticker.Stop()
		for running := true; running; m.commit(generation, committed) {
			select {
			case <-ticker.C:
			case <-current.Done():
				running = false
			case <-ctx.Done():
				running = false
			}
		}
	})
	<-ended
	m.Assigned(nil)
}

func (m *Membership) commit(generation *kafka.Generation, committed Offsets) {
	done, request := m.Done(), map[string]map[int]int64{}
	maps.DeleteFunc(done, func(p Partition, offset int64) bool {
		before, owned := committed[p]
		return !owned || offset <= before
	})
	for p, offset := range done {
		if request[p.Topic] == nil {
			request[p.Topic] = map[int]int64{}
		}
		request[p.Topic][int(p.ID)] = offset
	}
	if err := generation.CommitOffsets(request); err != nil {
		m.Log.Debug("a commit failed; the next will cover it", "error", err)
		return
	}
	maps.Copy(committed, done)
}

// Evict removes a dead member from its group, which would otherwise wait for its session to time out.
func (c *Client) Evict(ctx context.Context, group, member string) error {
	_, err := c.kafka.LeaveGroup(ctx, &kafka.LeaveGroupRequest{GroupID: group, Members: []kafka.LeaveGroupRequestMember{{ID: member}}})
	return err
}
