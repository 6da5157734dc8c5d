// Package daemon runs a classifier between Kafka topics.
//
// Each partition has two cursors. The learning cursor is saved with the model in one transaction, so each
// labeled record counts exactly once. The answering cursor moves once the broker has acknowledged the
// predictions, so each query is answered at least once. Every replica learns from all partitions, and answers
// its own. One goroutine takes batches from the consumer and drives the classifier; writing, committing,
// checkpointing, fitting and sharing run beside it.
package daemon

import (
	"cmp"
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
	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/board"
	"github.com/sketchd/sketchd/internal/broker"
	"github.com/sketchd/sketchd/internal/parallel"
	"github.com/sketchd/sketchd/internal/registry"
	"github.com/sketchd/sketchd/join"
	"github.com/sketchd/sketchd/record"
	"github.com/sketchd/sketchd/site"
	"github.com/sketchd/sketchd/store"
)

// shutdownTime is how long a stop waits for the broker to take the last predictions.
const shutdownTime = 8 * time.Second

type rejection = cascade.Rejection

// Daemon is one replica.
type Daemon struct {
	config     *config.Config
	log        *slog.Logger
	offline    bool // it serves one command, and never connects
	rebuilding bool
	force      bool

	store      *store.Store
	embedded   *broker.Embedded
	client     *broker.Client
	siteClient *broker.Client
	registry   *registry.Registry
	web        *web
	metrics    *metrics
	output     *output
	group      *group

	failed           context.Context
	fail             context.CancelCauseFunc
	connected        atomic.Bool
	entered          atomic.Bool
	wake             chan struct{} // of the loop
	caughtUp         chan struct{}
	assigned         chan struct{}
	checkpointWanted chan chan struct{}
	lastSaved        atomic.Pointer[snapshotAbout]

	// sitesMutex guards the folder, and is taken before mutex.
	sitesMutex sync.Mutex
	sites      *site.Folder

	// mutex guards what follows. Once the loop runs, it is never held while waiting for Kafka or the disk.
	mutex         sync.Mutex
	classifier    *cascade.Classifier
	table         *join.Table
	pausedAt      broker.Offsets // where learning stopped at a class too many, or nil
	progress      progress
	savedProgress string
	consumer      *broker.Consumer
	// answering holds the next offset to answer in each partition that this replica owns. It is nil
	// between two generations of the group.
	answering   broker.Offsets
	topics      map[string]broker.Topic // the inputs that exist
	missing     []string                // the inputs that do not
	late        []rejection             // wait for their dead letters
	siteHeaders []site.Header
	advice      adviser
	live        liveAccuracy
	activity    activity
	// Specs that the group may be asked to take: one from warm-up, and one from another site.
	inferred, offered *features.Spec
	specIsPinned      bool // by a command alone
	specWanted        bool
	specErr           error
}

// New opens the data directory, the HTTP listener and any embedded broker. It does not wait for Kafka.
func New(c *config.Config, log *slog.Logger) (*Daemon, error) { return open(c, log, false) }

func open(c *config.Config, log *slog.Logger, rebuilding bool) (*Daemon, error) {
	if err := c.CheckDaemon(); err != nil {
		return nil, err
	}
	d := &Daemon{
		config: c, log: log, rebuilding: rebuilding,
		wake: make(chan struct{}, 1), caughtUp: make(chan struct{}, 1), assigned: make(chan struct{}, 1),
		checkpointWanted: make(chan chan struct{}),
	}
	d.failed, d.fail = context.WithCancelCause(context.Background())
	if err := d.openAll(); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Daemon) openAll() (err error) {
	if err := d.openStore(false); err != nil {
		return err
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
	if d.siteClient = d.client; len(d.config.Site.Brokers) > 0 {
		if d.siteClient, err = broker.New(d.config.Site.Brokers, d.config.Site.Kafka); err != nil {
			return fmt.Errorf("site: %w", err)
		}
	}
	if d.registry, err = newRegistry(d.config.Registry); err != nil {
		return err
	}
	d.group = &group{Daemon: d, board: board.New(d.client, d.config.StateTopic()), nudge: make(chan struct{}, 1), seen: map[string]bool{}}
	d.metrics = newMetrics(d)
	d.output = newOutput(d)
	d.web, err = startWeb(d)
	return err
}

// BrokerAddress returns the embedded broker's HOST:PORT.
func (d *Daemon) BrokerAddress() string { return d.embedded.Address() }

// URL returns that of the status page, if there is a listener.
func (d *Daemon) URL() string { return d.web.url }

// Close releases what New opened. Run must have returned.
func (d *Daemon) Close() error {
	if d.web != nil {
		d.web.close()
	}
	for _, client := range []*broker.Client{d.client, d.siteClient} {
		if client != nil {
			client.Close()
		}
	}
	if d.embedded != nil {
		d.embedded.Close()
	}
	return d.store.Close()
}

// errDone ends a run without a fault.
var errDone = errors.New("stopping")

// Run learns and answers until stop ends. Then it writes the last predictions and a checkpoint, and returns nil.
func (d *Daemon) Run(stop context.Context) error {
	defer context.AfterFunc(stop, func() { d.fail(errDone) })()
	cluster, err := d.connect(d.failed)
	if err == nil {
		err = d.serve(d.failed, cluster)
	}
	if errors.Is(err, errDone) {
		return nil
	}
	return err
}

func (d *Daemon) serve(ctx context.Context, cluster *broker.Cluster) error {
	// Writing and group membership outlive ctx, so that what was taken can be answered and committed.
	afterwards, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	context.AfterFunc(ctx, func() { time.AfterFunc(shutdownTime, giveUp) })
	membership, leave := context.WithCancel(afterwards)
	defer leave()
	d.mutex.Lock()
	if d.consumer = d.client.NewConsumer(ctx, d.log); d.registry != nil {
		d.consumer.Prepare = d.registry.Decode
	}
	d.mutex.Unlock()

	var writer, others sync.WaitGroup
	var writeErr error
	writer.Go(func() { writeErr = d.output.run(afterwards, d.fail) })
	others.Go(func() { d.fail(cmp.Or(d.follow(membership, cluster), errDone)) })
	others.Go(func() { d.fail(d.repeat(ctx, "the state topic", d.group.nudge, d.group.keep)) })
	others.Go(func() { d.train(ctx) })
	if topic := d.config.Site.Topic; topic != "" {
		e := &exchange{Daemon: d, board: board.New(d.siteClient, topic), seen: map[string]bool{}}
		others.Go(func() { d.fail(d.repeat(ctx, "the sketch topic", nil, e.keep)) })
	}
	l := &loop{Daemon: d}
	l.run(ctx)
	parallel.SetYielding(false)

	close(d.output.parcels)
	writer.Wait()
	led := d.leads() || d.rebuilding
	leave()
	others.Wait()
	if l.saved.Wait(); writeErr != nil {
		d.log.Warn("stopping without a last checkpoint; the next start reads on from the one before", "error", writeErr)
	} else if !l.saveFailed.Load() && len(d.late) == 0 {
		d.mutex.Lock()
		last := d.takeCheckpoint()
		d.mutex.Unlock()
		if err := d.save(last); err != nil {
			return err
		}
	}
	if led && errors.Is(context.Cause(ctx), errDone) {
		if err := d.group.saveSnapshot(afterwards, true); err != nil {
			d.log.Warn("stopping without a last snapshot", "error", err)
		}
	}
	return context.Cause(ctx)
}

func (d *Daemon) wakeLoop() { signal(d.wake) }

func partitionOf(m *record.Message) broker.Partition {
	return broker.Partition{Topic: m.Source.Topic, ID: m.Source.Partition}
}
