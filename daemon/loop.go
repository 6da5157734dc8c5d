package daemon

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/internal/broker"
	"github.com/sketchd/sketchd/internal/parallel"
)

const (
	// A batch ends at whichever of these comes first.
	batchRecords, batchBytes = 1024, 2 << 20
	tickInterval             = 100 * time.Millisecond
	// Waking up is most of what an idle daemon costs, so the ticks slow down after so long without a record.
	idleAfter, idleTickInterval = 3 * time.Second, 500 * time.Millisecond
	// At the start, learning waits so long for the group, so that a backlog is not read twice.
	firstAssignmentWait = 5 * time.Second
)

// loop is the goroutine that drives the classifier.
type loop struct {
	*Daemon
	batch
	freshness  freshness
	targets    broker.Offsets // the ends to catch up with
	warmUpFull time.Time
	lastLevel  time.Time // with its inputs
	asked      bool      // since the last tick
	tests      int       // of the allowance that are used

	saved          *parallel.Task // the last checkpoint; it belongs to the writer
	saving         atomic.Bool
	saveFailed     atomic.Bool
	lastCheckpoint time.Time
}

func (l *loop) run(ctx context.Context) {
	interval, lastRecord := tickInterval, time.Now()
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	l.lastCheckpoint = time.Now()
	l.awaitAssignment(ctx)
	l.lastLevel = time.Now()
	busy := make(chan struct{})
	close(busy)
	for ctx.Err() == nil {
		wake := l.consumer.Wake()
		out, err := l.step()
		if errors.Is(err, broker.ErrLogReplaced) {
			err = l.replaced(err)
		}
		if len(l.fetched) > 0 {
			wake, lastRecord = busy, time.Now()
		}
		if wanted := l.tickInterval(lastRecord); wanted != interval {
			interval = wanted
			ticker.Reset(interval)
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

func (l *loop) tickInterval(lastRecord time.Time) time.Duration {
	if l.freshness.fitting == nil && time.Since(lastRecord) > idleAfter { // the ticks time a fit
		return idleTickInterval
	}
	return tickInterval
}

func (l *loop) awaitAssignment(ctx context.Context) {
	l.mutex.Lock()
	l.classifier.StartFit()
	waits := l.answering == nil && !l.progress.CatchingUp
	l.mutex.Unlock()
	if waits {
		select {
		case <-l.assigned:
		case <-time.After(firstAssignmentWait):
		case <-ctx.Done():
		}
	}
}

func (l *loop) tick() {
	if out := l.tickLocked(); out != nil {
		l.output.parcels <- out
	}
}

func (l *loop) tickLocked() *parcel {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	lag := l.lag()
	parallel.SetYielding(l.asked && lag <= longestBurst)
	l.freshness.keep(l.classifier, lag, l.asked, l.saving.Load())
	l.asked, l.tests = false, max(l.tests-testedPerTick, 0)
	l.advise()
	l.activity.tick()
	l.noteCatchingUp()
	if len(l.late) > 0 || l.saving.Load() {
		return nil
	}
	done := make(chan struct{})
	select {
	case done = <-l.checkpointWanted:
	default:
		// Beside a fit it would raise the peak of memory.
		if late := time.Since(l.lastCheckpoint) - l.config.CheckpointInterval; late < 0 || l.freshness.fitting != nil && late < l.config.CheckpointInterval/4 {
			return nil
		}
	}
	l.saving.Store(true)
	l.lastCheckpoint = time.Now()
	// It is saved once all that precedes it is written, since some dead letters could not be written again.
	c := l.takeCheckpoint()
	return &parcel{then: func() {
		l.saved = parallel.Start(func() {
			defer close(done)
			if err := l.save(c); err != nil {
				l.saveFailed.Store(true)
				l.fail(err)
				return
			}
			l.saving.Store(false)
		})
	}}
}

// noteCatchingUp ends catching up once each partition is learned to the end that it first showed.
func (l *loop) noteCatchingUp() {
	if !l.progress.CatchingUp || l.topics == nil {
		return
	}
	l.targets = merged(l.consumer.Ends(), l.targets)
	for name, topic := range l.topics {
		for id := range topic.Leaders {
			p := broker.Partition{Topic: name, ID: int32(id)}
			if target, known := l.targets[p]; l.teaches(name) && l.pausedAt == nil && (!known || l.progress.learned[p] < target) {
				return
			}
		}
	}
	if l.rebuilding && l.classifier.WarmUpRoom() <= 0 || len(l.late) > 0 {
		return // the spec is about to be fixed
	}
	l.progress.CatchingUp = false
	if signal(l.caughtUp); l.rebuilding {
		l.fail(errDone)
	}
}

// room returns how many records the next batch may have. When warm-up is full, the loop waits a while for the
// group to fix the spec, and then goes on within bounds.
func (l *loop) room() int {
	const patience = 5 * time.Second
	room := l.classifier.WarmUpRoom()
	if room > 0 {
		l.warmUpFull = time.Time{}
		return min(room, batchRecords)
	}
	if l.warmUpFull.IsZero() {
		l.warmUpFull = time.Now()
		signal(l.group.nudge)
	}
	if time.Since(l.warmUpFull) < patience {
		return 0
	}
	return min(max(room+overflow, 0), batchRecords)
}

// overflow is how many labeled records warm-up takes beyond its room.
const overflow = 3 * cascade.WarmUpRecords

// awaitsSpec reports whether reading has stopped until a spec is fixed. The caller holds the mutex.
func (d *Daemon) awaitsSpec() bool { return d.classifier.WarmUpRoom() <= -overflow }

// lag returns for how long more than a batch has been waiting to be learned.
func (l *loop) lag() time.Duration {
	if l.pausedAt != nil || l.backlog() <= batchRecords {
		l.lastLevel = time.Now()
		return 0
	}
	return time.Since(l.lastLevel)
}

// backlog returns the number of offsets that wait to be learned. The caller holds the mutex.
func (d *Daemon) backlog() (offsets int64) {
	for p, end := range d.consumer.Ends() {
		offsets += d.unlearned(p, end)
	}
	return offsets
}

func (d *Daemon) unlearned(p broker.Partition, end int64) int64 {
	if !d.teaches(p.Topic) {
		return 0
	}
	return max(end-d.progress.learned[p], 0)
}
