package broker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Right is an operation in Kafka's access control lists.
type Right int

// The rights that a topic is used with.
const (
	Read  Right = 3
	Write Right = 4
)

func (r Right) String() string { return map[Right]string{Read: "Read", Write: "Write"}[r] }

// Allows reports whether the user has a right on the topic, or the broker does not say.
func (t Topic) Allows(r Right) bool { return t.rights <= 0 || t.rights&(1<<r) != 0 }

// Probe logs in to each broker at the address that it advertises. It returns the cluster's id and those addresses.
func (c *Client) Probe(ctx context.Context) (id string, addresses []string, err error) {
	metadata, err := c.kafka.Metadata(ctx, &kafka.MetadataRequest{Topics: []string{}})
	network, failed := errors.AsType[*net.OpError](err)
	switch {
	case failed && network.Op == "dial":
		return "", nil, fmt.Errorf("no broker answers: check the setting %sbrokers, and that Kafka runs: %w", c.prefix, network)
	case failed:
		return "", nil, fmt.Errorf("something listens there, but does not take these %skafka.tls and %[1]skafka.sasl settings: %w", c.prefix, network)
	case err != nil:
		return "", nil, c.explain(err)
	}
	for _, b := range metadata.Brokers {
		address := net.JoinHostPort(b.Host, strconv.Itoa(b.Port))
		connection, err := c.dialer.DialContext(ctx, "tcp", address)
		if err != nil {
			return "", nil, fmt.Errorf("broker %d advertises %s, which cannot be used from here: check its advertised.listeners: %w", b.ID, address, c.explain(err))
		}
		connection.Close()
		addresses = append(addresses, address)
	}
	return metadata.ClusterID, addresses, nil
}

// MayCreate reports why a topic could not be created, and creates nothing.
func (c *Client) MayCreate(ctx context.Context, topic string, settings map[string]string) error {
	// kafka-go would wait for the topic to appear.
	response, err := c.request(ctx, -1, &kmsg.CreateTopicsRequest{
		Version: 4, ValidateOnly: true, TimeoutMillis: int32(dialTimeout.Milliseconds()),
		Topics: []kmsg.CreateTopicsRequestTopic{{Topic: topic, NumPartitions: -1, ReplicationFactor: -1}},
	})
	if err != nil {
		return err
	}
	for _, t := range response.(*kmsg.CreateTopicsResponse).Topics {
		if code := kafka.Error(t.ErrorCode); code != 0 && code != kafka.NotController {
			return c.withCommand(code, topic, -1, settings)
		}
	}
	return nil
}

// CleanupPolicy returns a topic's cleanup.policy, or nothing if the broker does not tell this user.
func (c *Client) CleanupPolicy(ctx context.Context, topic string) string {
	const name = "cleanup.policy"
	response, err := c.request(ctx, -1, &kmsg.DescribeConfigsRequest{
		Version:   1,
		Resources: []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: []string{name}}},
	})
	if err != nil {
		return ""
	}
	for _, resource := range response.(*kmsg.DescribeConfigsResponse).Resources {
		for _, setting := range resource.Configs {
			if setting.Name == name && setting.Value != nil {
				return *setting.Value
			}
		}
	}
	return ""
}

// MayJoin reports whether the user lacks the right to a consumer group.
func (c *Client) MayJoin(ctx context.Context, group string) error {
	found, err := c.kafka.FindCoordinator(ctx, &kafka.FindCoordinatorRequest{Key: group, KeyType: kafka.CoordinatorKeyTypeConsumer})
	if err == nil && errors.Is(found.Error, kafka.GroupAuthorizationFailed) {
		return fmt.Errorf("this user lacks the right Read on the group %s: grant it with kafka-acls.sh, or name another with --group", group)
	}
	return err
}
