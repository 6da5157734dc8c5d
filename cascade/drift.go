package cascade

import (
	"slices"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/sketch"
)

// sentinel tests each labeled record, before it is learned, with the nearest class mean. That is weak but cheap, and
// follows from the records alone. A CUSUM of its errors, against each class's own accuracy so far, finds a change;
// new classes and other class shares are none.
type sentinel struct {
	head *sketch.Head
	age  int64 // labels since head was made

	Accuracy map[string]*runningMean `json:"accuracy"`
	Classes  int                     `json:"classes"` // that were established when the accuracies were begun
	Excess   float64                 `json:"excess"`
	Since    int64                   `json:"since"` // the serial of the last record at which Excess was 0
}

type runningMean struct {
	Mean  float64 `json:"mean"`
	Count float64 `json:"count"`
}

// A steady stream passes the limit about once in e^(2·slack·limit/0.25) records.
const driftSlack, driftLimit = 0.06, 45

// renew brings the sentinel's head up to date whenever the labels have grown by a sixteenth.
func (s *sentinel) renew(live *sketch.Sketch) {
	const established = 20
	if due := min(max(live.Count()/16, 32), 1<<14); s.head != nil && s.age < due || live.Count() < due || live.NumClasses() < 2 {
		return
	}
	s.head, s.age = sketch.NearestMean(live.Means()), 0
	// More classes make the old ones harder to tell.
	classes := len(slices.DeleteFunc(slices.Clone(s.head.Counts), func(count int64) bool { return count < established }))
	if s.Accuracy == nil || 4*classes > 5*s.Classes {
		s.Accuracy, s.Classes, s.Excess = map[string]*runningMean{}, classes, 0
	}
}

// observe reports whether the stream has changed.
func (s *sentinel) observe(label string, serial int64, scores []float32) bool {
	const fewest, memory = 10, 500
	class, known := slices.BinarySearch(s.head.Labels, label)
	if !known {
		return false
	}
	usual, own, right := s.Accuracy[label], scores[class], 0.0
	if usual == nil {
		usual = new(runningMean)
		s.Accuracy[label] = usual
	}
	if !slices.ContainsFunc(scores, func(score float32) bool { return score > own }) {
		right = 1
	}
	if usual.Count >= fewest {
		s.Excess = max(s.Excess+usual.Mean-driftSlack-right, 0)
	}
	if s.Excess == 0 {
		s.Since = serial
	}
	usual.Count = min(usual.Count+1, memory)
	usual.Mean += (right - usual.Mean) / usual.Count
	return s.Excess > driftLimit
}

// cut retires this site's labels up to the change. Those since then are among the recent ones, and stay.
func (l *learner) cut() {
	kept := l.window.Recent().Since(l.sentinel.Since)
	old := l.own()
	if l.retired != nil {
		old.Subtract(l.retired)
	} else {
		l.retired = sketch.New(old.Size())
	}
	fresh := sketch.New(old.Size())
	l.references.Retire(kept[0].Serial-1, true)
	var rows features.Rows
	for _, r := range kept {
		l.features.Apply(&rows, []features.Input{r.Input})
		fresh.Add(r.Label, rows.Row(0))
		l.references.Add(r)
	}
	old.Subtract(fresh)
	l.sketch.Subtract(old)
	l.retired.Merge(old)
	l.drift.CutSerial, l.sentinel, l.revision = kept[0].Serial-1, sentinel{}, l.revision+1
	l.drift.Cuts++
	l.drift.Alarms += l.watch.noteCut()
}

// driftState is what is saved about changes in the stream.
type driftState struct {
	Cuts   int64 `json:"cuts"`
	Alarms int64 `json:"alarms"`
	// Labels up to this serial are retired.
	CutSerial int64 `json:"cut_serial"`
}

// DriftAlarms returns the number of changes seen, in the labels or in the queries.
func (c *Classifier) DriftAlarms() int64 {
	if c.learner == nil {
		return 0
	}
	return c.learner.drift.Alarms + c.learner.watch.alarmCount()
}
