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
	fitTook  time.Duration // beyond a tick
	nextFit  time.Time
}

const (
	// A fit is followed by a rest this many times as long as it took.
	rest = 9
	// On a backlog, fits only serve live accuracy: a query brings its own about, and so does the backlog's end.
	// So a backlog must have lasted this many times as long as a fit.
	backlogPerFit = 30
	// A burst is no backlog.
	longestBurst    = 2 * tickInterval
	refreshInterval = 300 * time.Millisecond
)

// keep is told for how long records have been waiting.
func (f *freshness) keep(classifier *cascade.Classifier, lag time.Duration, asked, saving bool) {
	now, behind := time.Now(), lag > longestBurst
	if labels := classifier.Labels(); labels != f.labels {
		f.labels, f.lastLabel = labels, now
	}
	select {
	case <-f.fitting:
		f.fitTook = max(now.Sub(f.fitStart)-tickInterval, 0)
		f.fitting, f.nextFit = nil, now.Add(rest*f.fitTook)
	default:
	}
	model := classifier.Current().Summary()
	grown := 10*f.labels > 11*model.Fitted || now.Sub(f.lastLabel) > time.Second
	if lag > 0 && model.Fitted > 0 {
		grown = f.labels > 4*model.Fitted && lag > backlogPerFit*(f.fitTook+tickInterval)
	}
	// Soon queries would have to wait for one.
	pressing := !behind && asked && 100*f.labels > 112*model.Fitted
	if f.fitting == nil && (pressing || grown && !saving && !now.Before(f.nextFit)) {
		f.fitting, f.fitStart = classifier.StartFit(), now
	}
	if !behind && !now.Before(f.nextRefresh) {
		classifier.StartRefresh()
		f.nextRefresh = now.Add(refreshInterval)
	}
}
