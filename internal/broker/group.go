package broker

import (
	"context"
	"log/slog"
	"maps"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Membership describes a member of a consumer group.
type Membership struct {
	Group, Name    string
	Topics         []string // all must exist, or the group assigns nothing
	SessionTimeout time.Duration
	Log            *slog.Logger
	// Assigned is given the member's partitions and their committed offsets, negative where there are none.
	// When the generation ends it is given nil.
	Assigned func(Offsets)
	// Done returns the offsets that may be committed.
	Done func() Offsets
}

const commitInterval = 200 * time.Millisecond

// Join stays in the group, and commits, until ctx ends. Then it commits once more and leaves.
func (c *Client) Join(ctx context.Context, m Membership) error {
	dialer := *c.dialer
	dialer.ClientID = m.Name
	group, err := kafka.NewConsumerGroup(kafka.ConsumerGroupConfig{
		ID: m.Group, Brokers: c.addresses, Dialer: &dialer, Topics: m.Topics, StartOffset: kafka.FirstOffset,
		SessionTimeout: m.SessionTimeout, HeartbeatInterval: min(m.SessionTimeout/4, time.Second),
		JoinGroupBackoff: 250 * time.Millisecond,
	})
	if err != nil {
		return err
	}
	defer func() {
		closed := make(chan struct{})
		go func() {
			group.Close()
			close(closed)
		}()
		select {
		case <-closed:
		case <-time.After(2 * time.Second): // Close cannot interrupt a join
		}
	}()
	for failures := 0; ctx.Err() == nil; {
		generation, err := group.Next(ctx)
		if err == nil {
			failures = 0
			m.serve(ctx, c, generation)
		} else if failures++; failures%40 == 10 && ctx.Err() == nil {
			m.Log.Warn("cannot join the consumer group; trying again", "group", m.Group, "error", err)
		}
	}
	return nil
}

func (m *Membership) serve(ctx context.Context, c *Client, generation *kafka.Generation) {
	committed := Offsets{}
	for topic, partitions := range generation.Assignments {
		for _, p := range partitions {
			key := Partition{topic, int32(p.ID)}
			if committed[key] = p.Offset; p.Offset <= 0 {
				continue
			}
			// A log that was truncated under the offset is answered again from its start.
			if _, end, err := c.Bounds(ctx, key); err == nil && p.Offset > end {
				m.Log.Warn("the group's offset lies past the end of the log", "topic", topic, "partition", p.ID, "offset", p.Offset, "end", end)
				committed[key] = 0
			}
		}
	}
	m.Assigned(maps.Clone(committed))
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

// Evict removes a group's members of that name. They are dead, and the group would wait for their sessions to end.
func (c *Client) Evict(ctx context.Context, group, name string) error {
	found, err := c.kafka.FindCoordinator(ctx, &kafka.FindCoordinatorRequest{Key: group, KeyType: kafka.CoordinatorKeyTypeConsumer})
	if err != nil || found.Error != nil {
		return err // without a coordinator there is no group yet
	}
	response, err := c.request(ctx, int32(found.Coordinator.NodeID), &kmsg.DescribeGroupsRequest{Version: 2, Groups: []string{group}})
	if err != nil {
		return err
	}
	for _, described := range response.(*kmsg.DescribeGroupsResponse).Groups {
		for _, member := range described.Members {
			if member.ClientID == name && err == nil {
				_, err = c.kafka.LeaveGroup(ctx, &kafka.LeaveGroupRequest{GroupID: group, Members: []kafka.LeaveGroupRequestMember{{ID: member.MemberID}}})
			}
		}
	}
	return err
}
