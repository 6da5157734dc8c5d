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

const (
	// A fit is followed by a rest this many times as long as it took.
	rest            = 9
	refreshInterval = 300 * time.Millisecond
)

func (f *freshness) keep(classifier *cascade.Classifier, behind, asked, saving bool) {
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
	grown := f.labels > 4*model.Fitted || !behind && (10*f.labels > 11*model.Fitted || now.Sub(f.lastLabel) > time.Second)
	// Soon queries would have to wait for one.
	pressing := !behind && asked && 100*f.labels > 112*model.Fitted
	if grown && f.fitting == nil && (pressing || !saving && !now.Before(f.nextFit)) {
		f.fitting, f.fitStart = classifier.StartFit(), now
	}
	if !behind && !now.Before(f.nextRefresh) {
		classifier.StartRefresh()
		f.nextRefresh = now.Add(refreshInterval)
	}
}
