package daemon

import (
	"time"

	"github.com/sketchd/sketchd/cascade"
)

// freshness renews the model by the clock, so that a label has effect within a second however few follow it.
// The classifier itself renews it by counts.
type freshness struct {
	labels      int64
	lastLabel   time.Time
	nextRefresh time.Time

	fitting  <-chan struct{}
	fitStart time.Time
	nextFit  time.Time
}

// Refreshes and fits each rest this many times as long as they took.
const rest = 9

func (f *freshness) keep(classifier *cascade.Classifier, behind bool) {
	now := time.Now()
	if labels := classifier.Labels(); labels != f.labels {
		f.labels, f.lastLabel = labels, now
	}
	select {
	case <-f.fitting:
		f.fitting, f.nextFit = nil, now.Add(rest*max(now.Sub(f.fitStart)-tickInterval, 0))
	default:
	}
	model := classifier.Current().Summary()
	// On a backlog, fits only serve live accuracy: a query brings its own about.
	grown := f.labels > 2*model.Fitted || !behind && (10*f.labels > 11*model.Fitted || now.Sub(f.lastLabel) > time.Second)
	if grown && f.fitting == nil && !now.Before(f.nextFit) {
		f.fitting, f.fitStart = classifier.StartFit(), now
	}
	if !behind && !now.Before(f.nextRefresh) {
		classifier.Refresh()
		f.nextRefresh = time.Now().Add(min(rest*time.Since(now), 500*time.Millisecond))
	}
}
