package daemon

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sketchd/sketchd/internal/broker"
)

const (
	// A batch ends at whichever of these comes first.
	batchRecords, batchBytes = 2048, 2 << 20
	tickInterval             = 100 * time.Millisecond
	// At the start, learning waits so long for the group, so that a backlog is not read twice.
	firstAssignmentWait = 5 * time.Second
)

// loop is the goroutine that drives the classifier.
type loop struct {
	*Daemon
	fail context.CancelCauseFunc
	batch
	freshness freshness

	checkpoints    sync.WaitGroup
	saving         atomic.Bool
	saveFailed     atomic.Bool
	lastCheckpoint time.Time
}

func (l *loop) run(ctx context.Context) {
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	l.lastCheckpoint = time.Now()
	l.awaitAssignment(ctx)
	busy := make(chan struct{})
	close(busy)
	for ctx.Err() == nil {
		wake := l.consumer.Wake()
		out, err := l.step()
		if errors.Is(err, broker.ErrLogReplaced) {
			err = l.replaced(err)
		}
		if len(l.fetched) > 0 {
			wake = busy
		}
		if out != nil {
			l.output.parcels <- out // blocks while the broker is slow
		}
		if err != nil {
			l.fail(err)
		}
		select {
		case <-ctx.Done():
		case <-wake:
		case <-l.wake:
		case <-ticker.C:
			l.tick()
		}
	}
}

func (l *loop) awaitAssignment(ctx context.Context) {
	l.mutex.Lock()
	l.classifier.StartFit()
	l.mutex.Unlock()
	select {
	case <-ctx.Done():
	case <-l.wake:
	case <-time.After(firstAssignmentWait):
	}
}

func (l *loop) tick() {
	l.mutex.Lock()
	l.freshness.keep(l.classifier, l.backlog() > batchRecords)
	l.advise()
	l.mutex.Unlock()
	if time.Since(l.lastCheckpoint) >= l.config.CheckpointInterval && l.saving.CompareAndSwap(false, true) {
		l.lastCheckpoint = time.Now()
		l.checkpoint()
	}
}

// checkpoint saves the present state once all that precedes it is written, since some dead letters
// could not be written again.
func (l *loop) checkpoint() {
	changes := l.takeCheckpoint()
	l.output.parcels <- &parcel{then: func() {
		l.checkpoints.Go(func() {
			if err := l.save(changes); err != nil {
				l.saveFailed.Store(true)
				l.fail(err)
				return
			}
			l.saving.Store(false)
		})
	}}
}

// backlog returns the number of offsets that wait to be learned. The caller holds the mutex.
func (d *Daemon) backlog() (offsets int64) {
	for p, end := range d.consumer.Ends() {
		offsets += max(end-d.progress.learned[p], 0)
	}
	return offsets
}
