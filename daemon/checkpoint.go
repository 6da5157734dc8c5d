package daemon

import (
	"time"

	"github.com/sketchd/sketchd/cascade"
)

// checkpoint is the changes to the model together with the offsets that it covers.
type checkpoint struct {
	model    func() cascade.State
	joined   map[string][]byte
	progress []byte
	moved    bool // the progress differs from the last checkpoint's
	about    snapshotAbout
}

// takeCheckpoint returns one that must be saved before the next is taken. The caller holds the mutex.
func (d *Daemon) takeCheckpoint() checkpoint {
	c := checkpoint{
		model: d.classifier.StartChanges(), joined: d.table.TakeChanges(), progress: d.encodeProgress(),
		about: snapshotAbout{d.progress.Generation, d.progress.offsets(), d.classifier.OwnLabels()},
	}
	c.moved, d.savedProgress = string(c.progress) != d.savedProgress, string(c.progress)
	return c
}

func (d *Daemon) save(c checkpoint) error {
	start, changes := time.Now(), c.model()
	if len(c.joined) > 0 {
		changes[joinSection] = c.joined
	}
	if len(changes) == 0 && !c.moved {
		return nil
	}
	changes[progressSection] = map[string][]byte{progressKey: c.progress}
	if err := d.store.Apply(changes); err != nil {
		return err
	}
	d.lastSaved.Store(&c.about)
	d.metrics.checkpointSeconds.Observe(time.Since(start).Seconds())
	d.metrics.checkpointTime.SetToCurrentTime()
	d.log.Debug("saved a checkpoint", "took", time.Since(start))
	return nil
}
