package broker

import (
	"context"
	"fmt"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
)

// The embedded broker keeps this much of each partition, for at most a week.
const embeddedRetentionBytes = 256 << 20

// Embedded is a single broker in this process, for trials. It has no authentication.
type Embedded struct {
	cluster *kfake.Cluster
	stop    context.CancelFunc
	stopped chan struct{}
}

// StartEmbedded listens on address and keeps its topics in folder.
func StartEmbedded(address, folder string) (*Embedded, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil { // kfake would let all users in
		return nil, err
	}
	cluster, err := kfake.NewCluster(
		kfake.NumBrokers(1), kfake.DataDir(folder), kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(1),
		kfake.ListenFn(func(network, _ string) (net.Listener, error) { return net.Listen(network, address) }),
		kfake.BrokerConfigs(map[string]string{
			"log.retention.bytes": strconv.Itoa(embeddedRetentionBytes), "log.segment.bytes": strconv.Itoa(embeddedRetentionBytes / 8),
			"default.replication.factor": "1",
		}),
	)
	if err != nil {
		return nil, fmt.Errorf("starting the embedded broker: %w", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	e := &Embedded{cluster, stop, make(chan struct{})}
	go func() {
		defer close(e.stopped)
		for Sleep(ctx, 10*time.Second) {
			cluster.ApplyRetention() // kfake does not by itself
		}
	}()
	return e, nil
}

// Address returns the broker's HOST:PORT.
func (e *Embedded) Address() string { return e.cluster.ListenAddrs()[0] }

// Close saves the topics and stops the broker.
func (e *Embedded) Close() {
	e.stop()
	<-e.stopped
	e.cluster.Close()
}
