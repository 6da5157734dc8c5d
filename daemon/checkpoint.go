package daemon

import (
	"maps"
	"slices"
	"time"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/store"
)

// checkpoint is the changes to the model together with the offsets that it covers.
type checkpoint struct {
	model func() cascade.State
	// The join's additions, and its other changes.
	added, joined map[string][]byte
	progress      []byte
	moved         bool           // the progress differs from the last checkpoint's
	about         *snapshotAbout // it outlives the checkpoint, and a pointer into that would keep it all
}

// takeCheckpoint returns one that must be saved before the next is taken. The caller holds the mutex.
func (d *Daemon) takeCheckpoint() checkpoint {
	c := checkpoint{
		model: d.classifier.StartChanges(), progress: d.encodeProgress(),
		about: &snapshotAbout{d.progress.Generation, d.progress.offsets(), d.classifier.OwnLabels()},
	}
	c.added, c.joined = d.table.TakeChanges()
	c.moved, d.savedProgress = string(c.progress) != d.savedProgress, string(c.progress)
	return c
}

func (d *Daemon) save(c checkpoint) error {
	start, changes := time.Now(), c.model()
	if c.joined != nil {
		left, err := d.saveAhead(c.added)
		if err != nil {
			return err
		}
		changes[joinSection] = merged(left, c.joined)
	}
	if len(changes) == 0 && !c.moved {
		return nil
	}
	changes[progressSection] = map[string][]byte{progressKey: c.progress}
	if err := d.store.Apply(changes); err != nil {
		return err
	}
	d.lastSaved.Store(c.about)
	d.metrics.checkpointSeconds.Observe(time.Since(start).Seconds())
	d.metrics.checkpointTime.SetToCurrentTime()
	d.log.Debug("saved a checkpoint", "took", time.Since(start))
	return nil
}

// saveAhead stores the join's additions a few at a time, since bbolt copies all of a transaction. It returns the last few.
func (d *Daemon) saveAhead(additions map[string][]byte) (left map[string][]byte, err error) {
	const together = 4 << 20
	left, size := map[string][]byte{}, 0
	for _, key := range slices.Sorted(maps.Keys(additions)) {
		if size >= together {
			if err := d.store.Apply(store.Contents{joinSection: left}); err != nil {
				return nil, err
			}
			left, size = map[string][]byte{}, 0
		}
		left[key], size = additions[key], size+len(additions[key])
	}
	return left, nil
}
