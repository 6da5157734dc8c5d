// Package daemon runs a classifier between Kafka topics.
//
// Each partition has two cursors. The learning cursor is saved with the model in one transaction, so each
// labeled record counts exactly once. The answering cursor moves once the broker has acknowledged the
// predictions, so each query is answered at least once. One goroutine takes batches from the consumer and
// drives the classifier; writing, committing, checkpointing and fitting run beside it.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/config"
	"github.com/sketchd/sketchd/internal/broker"
	"github.com/sketchd/sketchd/record"
	"github.com/sketchd/sketchd/store"
)

// shutdownTime is how long a stop waits for the broker to take the last predictions.
const shutdownTime = 8 * time.Second

// Daemon is one replica.
type Daemon struct {
	config   *config.Config
	log      *slog.Logger
	store    *store.Store
	embedded *broker.Embedded
	client   *broker.Client
	web      *web
	metrics  *metrics
	output   *output

	connected atomic.Bool
	wake      chan struct{}

	// mutex guards what follows. It is never held while waiting for Kafka or the disk.
	mutex         sync.Mutex
	classifier    *cascade.Classifier
	progress      progress
	savedProgress string
	consumer      *broker.Consumer
	// answering holds the next offset to answer in each partition that this replica owns. It is nil
	// between two generations of the group.
	answering broker.Offsets
	missing   []string // input topics that do not exist yet
	late      []cascade.Rejection
	advice    adviser
	live      liveAccuracy
}

// New opens the data directory, the HTTP listener and any embedded broker. It does not wait for Kafka.
func New(c *config.Config, log *slog.Logger) (*Daemon, error) {
	if err := c.CheckDaemon(); err != nil {
		return nil, err
	}
	d := &Daemon{config: c, log: log, wake: make(chan struct{}, 1)}
	if err := d.open(); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Daemon) open() (err error) {
	var contents store.Contents
	if d.store, contents, err = store.Open(d.config.DataDir); err != nil {
		return err
	}
	if err := d.restore(contents); err != nil {
		return fmt.Errorf("data directory %s: %w", d.config.DataDir, err)
	}
	addresses := d.config.Brokers
	if d.config.EmbeddedBroker != "" {
		if d.embedded, err = broker.StartEmbedded(d.config.EmbeddedBroker, filepath.Join(d.config.DataDir, "broker")); err != nil {
			return err
		}
		addresses = []string{d.embedded.Address()}
		d.log.Info("the embedded broker is up; it is for trials, and has no authentication", "address", addresses[0])
	}
	if d.client, err = broker.New(addresses, d.config.Kafka); err != nil {
		return err
	}
	d.metrics = newMetrics(d)
	d.output = newOutput(d)
	d.web, err = startWeb(d)
	return err
}

// BrokerAddress returns the embedded broker's HOST:PORT.
func (d *Daemon) BrokerAddress() string { return d.embedded.Address() }

// HTTPAddress returns the HOST:PORT of the HTTP listener, if there is one.
func (d *Daemon) HTTPAddress() string { return d.web.address }

// Close releases what New opened. Run must have returned.
func (d *Daemon) Close() error {
	if d.web != nil {
		d.web.close()
	}
	if d.client != nil {
		d.client.Close()
	}
	if d.embedded != nil {
		d.embedded.Close()
	}
	return d.store.Close()
}

// Run learns and answers until stop ends. Then it writes the last predictions and a checkpoint, and returns nil.
func (d *Daemon) Run(stop context.Context) error {
	ctx, fail := context.WithCancelCause(stop)
	defer fail(nil)
	cluster, err := d.connect(ctx)
	if err != nil {
		return unlessStopped(stop, err)
	}
	// Writing and group membership outlive ctx, so that what was taken can be answered and committed.
	afterwards, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	context.AfterFunc(ctx, func() { time.AfterFunc(shutdownTime, giveUp) })
	var writer, trainer, member sync.WaitGroup
	var writeErr error
	writer.Go(func() { writeErr = d.output.run(afterwards, fail) })
	d.mutex.Lock()
	d.consumer = d.client.NewConsumer(ctx, d.log)
	d.mutex.Unlock()
	member.Go(func() { fail(d.follow(afterwards, cluster)) })

	trainer.Go(func() { d.train(ctx) })

	l := &loop{Daemon: d, fail: fail}
	l.run(ctx)
	close(d.output.parcels)
	writer.Wait()
	giveUp()
	member.Wait()
	trainer.Wait()
	if l.checkpoints.Wait(); writeErr != nil {
		d.log.Warn("stopping without a last checkpoint; the next start reads on from the one before", "error", writeErr)
	} else if !l.saveFailed.Load() {
		if err := d.save(d.takeCheckpoint()); err != nil {
			return err
		}
	}
	return unlessStopped(stop, context.Cause(ctx))
}

func unlessStopped(stop context.Context, err error) error {
	if stop.Err() != nil && errors.Is(err, context.Cause(stop)) {
		return nil
	}
	return err
}

func (d *Daemon) nudge() {
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

func partitionOf(m *record.Message) broker.Partition {
	return broker.Partition{Topic: m.Source.Topic, ID: m.Source.Partition}
}
