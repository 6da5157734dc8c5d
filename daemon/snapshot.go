package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/sketchd/sketchd/internal/board"
	"github.com/sketchd/sketchd/internal/broker"
	"github.com/sketchd/sketchd/internal/parallel"
	"github.com/sketchd/sketchd/store"
)

const (
	snapshotKind     = "snapshot"
	maxSnapshotBytes = 2 << 30
)

// snapshotAbout describes a checkpoint.
type snapshotAbout struct {
	Generation int64 `json:"generation"`
	Offsets    int64 `json:"offsets"` // the sum of the learning cursors
	Labels     int64 `json:"labels"`
}

func (g *group) snapshotsOf(generation int64) (blobs []board.Blob, newest snapshotAbout) {
	for _, blob := range g.board.Blobs(snapshotKind + "/") {
		if about := (snapshotAbout{}); json.Unmarshal(blob.About, &about) == nil && about.Generation == generation {
			if blobs = append(blobs, blob); len(blobs) == 1 {
				newest = about
			}
		}
	}
	return blobs, newest
}

// saveSnapshot publishes the last checkpoint if it is due: at the interval, or sooner if the labels have doubled
// or stopped coming.
func (g *group) saveSnapshot(ctx context.Context, final bool) error {
	saved := g.lastSaved.Load()
	if saved == nil || !final && !g.leads() {
		return nil
	}
	_, published := g.snapshotsOf(g.identity().Generation)
	g.mutex.Lock()
	quiet := g.classifier.OwnLabels() == saved.Labels
	g.mutex.Unlock()
	waited, interval := time.Since(g.lastSnapshot), g.config.SnapshotInterval
	early := saved.Labels > published.Labels && (final || saved.Labels > 2*published.Labels || quiet && waited > interval/10)
	if saved.Offsets <= published.Offsets || !early && (waited < interval || saved.Labels == 0) {
		return nil
	}
	g.lastSnapshot = time.Now()
	var err error
	if parallel.Start(func() { err = g.board.Publish(ctx, snapshotKind, saved, g.store.WriteSnapshot) }).Wait(); err != nil {
		return err
	}
	g.metrics.snapshotTime.SetToCurrentTime()
	g.log.Debug("published a snapshot", "labels", saved.Labels, "took", time.Since(g.lastSnapshot))
	return nil
}

// loadSnapshot starts from the newest whole snapshot, if this replica has read nothing or cannot read on.
func (g *group) loadSnapshot(ctx context.Context, generation int64, cluster *broker.Cluster) error {
	blobs, newest := g.snapshotsOf(generation)
	own := g.progress.offsets()
	if newest.Offsets <= own {
		return nil
	}
	if own > 0 {
		if gap, err := g.hasGap(ctx, cluster); !gap {
			return err
		}
	}
	for _, blob := range blobs {
		snapshot, err := g.board.Load(ctx, blob, maxSnapshotBytes)
		if errors.Is(err, board.ErrUnreadable) {
			g.log.Warn("passing over a snapshot", "error", err)
			continue
		} else if err != nil {
			return err
		}
		contents, err := store.Decode(snapshot)
		if err == nil {
			err = g.reset(contents)
		}
		if err != nil {
			return broker.Permanent{Err: fmt.Errorf("the snapshot on topic %s: %w", g.config.StateTopic(), err)}
		}
		g.log.Info("started from the group's snapshot")
		return nil
	}
	// The snapshot may have been replaced while it was being read.
	if err := g.board.Sync(ctx); err != nil {
		return err
	}
	if now, _ := g.snapshotsOf(generation); len(now) > 0 && now[0].Key != blobs[0].Key {
		return errors.New("a newer snapshot has come")
	}
	return nil
}

// hasGap reports whether retention has removed records that this replica has not learned.
func (d *Daemon) hasGap(ctx context.Context, cluster *broker.Cluster) (bool, error) {
	for _, name := range d.config.Inputs {
		for id := range cluster.Topics[name].Leaders {
			p := broker.Partition{Topic: name, ID: int32(id)}
			if first, _, err := d.client.Bounds(ctx, p); err != nil || first > d.progress.learned[p] {
				return err == nil, err
			}
		}
	}
	return false, nil
}

// reset replaces all that was learned with a snapshot's contents, or with nothing. The loop must not be running.
func (d *Daemon) reset(contents store.Contents) error {
	d.sitesMutex.Lock()
	defer d.sitesMutex.Unlock()
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if contents == nil {
		if err := d.retireSites(); err != nil {
			return err
		}
	}
	if err := d.restore(contents); err != nil {
		return err
	}
	contents = merged(contents, nil)
	d.progress.CatchingUp = true
	contents[progressSection] = map[string][]byte{progressKey: d.encodeProgress()}
	return d.store.Replace(contents)
}
