package daemon

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/sketchd/sketchd/internal/broker"
)

// connect waits for a broker, checks that the cluster is the data directory's, and makes the daemon's topics.
func (d *Daemon) connect(ctx context.Context) (cluster *broker.Cluster, err error) {
	waiting := func(err error) { d.log.Warn("waiting for the broker", "brokers", d.config.Brokers, "error", err) }
	err = d.client.Retry(ctx, waiting, func() error {
		for _, topic := range d.config.AllInputs() {
			if d.embedded != nil { // on a real cluster, a mistyped input should not appear
				if err := d.client.Create(ctx, topic, 1, nil); err != nil {
					return err
				}
			}
		}
		cluster, err = d.client.Describe(ctx, d.config.AllInputs()...)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := d.recognise(cluster); err != nil {
		return nil, err
	}
	partitions := -1
	for _, topic := range cluster.Topics {
		partitions = max(partitions, len(topic.Leaders))
	}
	waiting = func(err error) { d.log.Warn("waiting for a topic", "error", err) }
	err = d.client.Retry(ctx, waiting, func() error {
		if err := d.client.Create(ctx, d.config.Output, partitions, nil); err != nil {
			return err
		}
		// A dead letter is its record and some headers.
		return d.client.Create(ctx, d.config.DeadLetterTopic(), 1, map[string]string{"max.message.bytes": "2097152"})
	})
	if err != nil {
		return nil, err
	}
	if d.rebuilding {
		err = d.client.Retry(ctx, waiting, func() error { return d.group.refound(ctx, cluster) })
	}
	if err == nil {
		err = d.client.Retry(ctx, waiting, func() error { return d.group.enter(ctx, cluster) })
	}
	if err == nil {
		err = d.recognise(cluster) // a snapshot brings ids of its own
	}
	if err != nil {
		return nil, err
	}
	d.output.restore(d.progress.Cursors)
	d.entered.Store(true)
	d.evictPredecessor(ctx)
	d.connected.Store(true)
	d.log.Info("connected", "input", d.config.AllInputs(), "output", d.config.Output, "group", d.config.GroupID())
	return cluster, nil
}

// recognise records the ids of the cluster and its topics, and refuses others than those recorded.
func (d *Daemon) recognise(cluster *broker.Cluster) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	known := &d.progress
	if err := known.checkCluster(cluster.ID, d.config); err != nil {
		return err
	}
	known.Cluster, d.missing = cluster.ID, nil
	for _, name := range d.config.AllInputs() {
		topic, exists := cluster.Topics[name]
		switch id := known.Topics[name]; {
		case !exists:
			d.missing = append(d.missing, name)
		case id != "" && id != topic.ID:
			return d.replaced(fmt.Errorf("%w: %s has a new id", broker.ErrLogReplaced, name))
		default:
			known.Topics[name] = topic.ID
		}
	}
	return nil
}

func (d *Daemon) replaced(err error) error {
	return fmt.Errorf("%w, so the offsets in %s no longer hold: %s", err, d.config.DataDir, rebuildRemedy)
}

// memberName is the same for each process on this host and data directory.
func (d *Daemon) memberName() string {
	host, _ := os.Hostname()
	folder, _ := filepath.Abs(d.config.DataDir)
	return fmt.Sprintf("sketchd-%x", xxhash.Sum64String(host+":"+folder))
}

// evictPredecessor frees the partitions of a process that died on this data directory. The lock proves it dead.
func (d *Daemon) evictPredecessor(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if err := d.client.Evict(ctx, d.config.GroupID(), d.memberName()); err != nil {
		d.log.Debug("the group may wait for the last run's session to end", "error", err)
	}
}

// follow keeps the consumer and the group in step with the input topics until ctx ends.
func (d *Daemon) follow(ctx context.Context, cluster *broker.Cluster) error {
	var joined map[string]int
	leave := func() {}
	defer func() { leave() }()
	for round := 0; ; round++ {
		if cluster != nil {
			if err := d.recognise(cluster); err != nil {
				return err
			}
			sizes := d.track(cluster, round%10 == 0)
			if sizes != nil && !maps.Equal(sizes, joined) { // joining anew shares out new topics and partitions
				leave()
				joined, leave = sizes, d.join(ctx, slices.Sorted(maps.Keys(sizes)))
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-d.caughtUp:
		case <-time.After(time.Second):
		}
		var err error
		cluster, err = d.client.Describe(ctx, d.config.AllInputs()...)
		if ctx.Err() == nil && d.connected.Swap(err == nil) != (err == nil) {
			if err != nil {
				d.log.Warn("waiting for the broker", "brokers", d.config.Brokers, "error", err)
			} else {
				d.log.Info("the broker is back")
			}
		}
	}
}

// track hands the partitions to the consumer. It returns their number in each topic, or nil if it is too early
// to join the group.
func (d *Daemon) track(cluster *broker.Cluster, remind bool) map[string]int {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if len(d.missing) > 0 && remind {
		d.log.Warn("waiting for input topics that do not exist yet: create them, or check --input", "topics", d.missing)
	}
	d.topics = cluster.Topics
	if d.consumer.Track(d.topics, d.startOf); d.progress.CatchingUp || d.rebuilding {
		return nil
	}
	sizes := map[string]int{}
	for name, topic := range cluster.Topics {
		sizes[name] = len(topic.Leaders)
	}
	return sizes
}

// startOf says whether this replica reads a partition, and from where. The caller holds the mutex.
func (d *Daemon) startOf(p broker.Partition) (offset int64, wanted bool) {
	answered, owned := d.answering[p]
	if !d.teaches(p.Topic) {
		return answered, owned
	}
	if offset = d.progress.learned[p]; owned {
		offset = min(offset, answered)
	}
	return offset, true
}

func (d *Daemon) teaches(topic string) bool { return !slices.Contains(d.config.QueryInputs, topic) }

func (d *Daemon) join(ctx context.Context, topics []string) (leave func()) {
	ctx, cancel := context.WithCancel(ctx)
	var member sync.WaitGroup
	if len(topics) > 0 {
		member.Go(func() {
			err := d.client.Join(ctx, broker.Membership{
				Group: d.config.GroupID(), Name: d.memberName(), Topics: topics, SessionTimeout: d.config.Kafka.SessionTimeout, Log: d.log,
				Assigned: d.assign, Done: d.output.acknowledged,
			})
			if err != nil {
				d.log.Error("cannot use the consumer group", "error", err)
			}
		})
	}
	return func() {
		cancel()
		member.Wait()
	}
}

// assign starts answering each partition at the group's offset or, if that has expired, at the checkpoint's.
func (d *Daemon) assign(committed broker.Offsets) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	defer func() { d.consumer.Track(d.topics, d.startOf) }()
	if d.answering = committed; committed == nil {
		return
	}
	acknowledged := d.output.acknowledged()
	for p, offset := range d.answering {
		if offset < 0 {
			d.answering[p] = acknowledged[p]
		}
		d.consumer.Rewind(p, d.answering[p])
	}
	d.output.resume(d.answering)
	d.log.Info("answering", "partitions", len(d.answering))
	signal(d.assigned)
	d.wakeLoop()
}
