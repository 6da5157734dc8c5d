package daemon

import (
	"time"

	"github.com/sketchd/sketchd/store"
)

// checkpoint is the changes to the model together with the offsets that it covers.
type checkpoint struct {
	changes store.Contents // nil if there are none
	about   snapshotAbout
}

// takeCheckpoint returns one that must be saved before the next is taken. The caller holds the mutex.
func (d *Daemon) takeCheckpoint() checkpoint {
	c := checkpoint{about: snapshotAbout{d.progress.Generation, d.progress.offsets(), d.classifier.OwnLabels()}}
	encoded, changes := d.encodeProgress(), d.classifier.TakeChanges()
	if joined := d.table.TakeChanges(); len(joined) > 0 {
		changes[joinSection] = joined
	}
	if len(changes) > 0 || string(encoded) != d.savedProgress {
		d.savedProgress, changes[progressSection] = string(encoded), map[string][]byte{progressKey: encoded}
		c.changes = changes
	}
	return c
}

func (d *Daemon) save(c checkpoint) error {
	if c.changes == nil {
		return nil
	}
	start := time.Now()
	if err := d.store.Apply(c.changes); err != nil {
		return err
	}
	d.lastSaved.Store(&c.about)
	d.metrics.checkpointSeconds.Observe(time.Since(start).Seconds())
	d.metrics.checkpointTime.SetToCurrentTime()
	d.log.Debug("saved a checkpoint", "took", time.Since(start))
	return nil
}
