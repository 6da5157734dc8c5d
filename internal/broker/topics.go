package broker

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Topic is what the cluster says of a topic.
type Topic struct {
	// ID changes when the topic is made anew. It is empty before Kafka 2.8.
	ID string
	// Leaders holds each partition's broker, or −1.
	Leaders []int32
	rights  int32 // a bit for each Right
}

// Cluster is the cluster's id, and those of the topics asked for that exist.
type Cluster struct {
	ID     string
	Topics map[string]Topic
}

// Describe asks a broker, not a cache, and never creates a topic.
func (c *Client) Describe(ctx context.Context, topics ...string) (*Cluster, error) {
	const withTopicIDs = 10
	versions, err := c.kafka.ApiVersions(ctx, &kafka.ApiVersionsRequest{})
	if err != nil {
		c.Close() // kafka-go would keep its idea of the cluster until its next refresh
		return nil, err
	}
	request := kmsg.NewPtrMetadataRequest()
	request.IncludeTopicAuthorizedOperations = true
	for _, key := range versions.ApiKeys {
		if key.ApiKey == int(request.Key()) {
			request.Version = int16(min(key.MaxVersion, withTopicIDs))
		}
	}
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	response, err := c.request(ctx, -1, request)
	if err != nil {
		return nil, err
	}
	return clusterOf(response.(*kmsg.MetadataResponse))
}

// Await is Describe, once all the topics exist.
func (c *Client) Await(ctx context.Context, topics ...string) (cluster *Cluster, err error) {
	err = c.Retry(ctx, func(error) {}, func() error {
		if cluster, err = c.Describe(ctx, topics...); err == nil && len(cluster.Topics) < len(topics) {
			return fmt.Errorf("not all of the topics %q exist", topics)
		}
		return err
	})
	return cluster, err
}

func clusterOf(metadata *kmsg.MetadataResponse) (*Cluster, error) {
	cluster := &Cluster{Topics: map[string]Topic{}}
	if metadata.ClusterID != nil {
		cluster.ID = *metadata.ClusterID
	}
	for _, t := range metadata.Topics {
		if code := kafka.Error(t.ErrorCode); code == kafka.UnknownTopicOrPartition {
			continue
		} else if code != 0 {
			return nil, fmt.Errorf("topic %s: %w", *t.Topic, code)
		}
		topic := Topic{Leaders: slices.Repeat([]int32{-1}, len(t.Partitions)), rights: t.AuthorizedOperations}
		if t.TopicID != [16]byte{} {
			topic.ID = hex.EncodeToString(t.TopicID[:])
		}
		for _, p := range t.Partitions {
			if int(p.Partition) < len(topic.Leaders) {
				topic.Leaders[p.Partition] = p.Leader
			}
		}
		if len(topic.Leaders) > 0 {
			cluster.Topics[*t.Topic] = topic
		}
	}
	return cluster, nil
}

// Create makes a topic with the cluster's default replication, unless it exists. With partitions −1, their
// number is the cluster's default too.
func (c *Client) Create(ctx context.Context, topic string, partitions int, settings map[string]string) error {
	cluster, err := c.Describe(ctx, topic)
	if err != nil || len(cluster.Topics) > 0 {
		return err
	}
	wanted := kafka.TopicConfig{Topic: topic, NumPartitions: partitions, ReplicationFactor: -1}
	for name, value := range settings {
		wanted.ConfigEntries = append(wanted.ConfigEntries, kafka.ConfigEntry{ConfigName: name, ConfigValue: value})
	}
	response, err := c.kafka.CreateTopics(ctx, &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{wanted}})
	if err == nil {
		err = response.Errors[topic]
	}
	return c.withCommand(err, topic, partitions, settings)
}

// withCommand adds to a failure to create a topic how an operator can.
func (c *Client) withCommand(err error, topic string, partitions int, settings map[string]string) error {
	if err == nil || errors.Is(err, kafka.TopicAlreadyExists) {
		return nil
	}
	command := fmt.Sprintf("kafka-topics.sh --bootstrap-server %s --create --topic %s", strings.Join(c.addresses, ","), topic)
	if partitions > 0 {
		command += fmt.Sprintf(" --partitions %d", partitions)
	}
	for name, value := range settings {
		command += fmt.Sprintf(" --config %s=%s", name, value)
	}
	return fmt.Errorf("topic %s is missing, and could not be created; run %s: %w", topic, command, err)
}

// Bounds returns a partition's first offset and its high watermark.
func (c *Client) Bounds(ctx context.Context, p Partition) (first, end int64, err error) {
	id := int(p.ID)
	response, err := c.kafka.ListOffsets(ctx, &kafka.ListOffsetsRequest{
		Topics: map[string][]kafka.OffsetRequest{p.Topic: {kafka.FirstOffsetOf(id), kafka.LastOffsetOf(id)}},
	})
	if err != nil {
		return 0, 0, err
	}
	for _, found := range response.Topics[p.Topic] {
		if found.Error != nil || found.FirstOffset >= 0 && found.LastOffset >= 0 {
			return found.FirstOffset, found.LastOffset, found.Error
		}
	}
	return 0, 0, kafka.LeaderNotAvailable
}
