package daemon

import (
	"time"

	"github.com/sketchd/sketchd/record"
)

// adviser remembers what the log has said about the stream.
type adviser struct {
	candidates record.LabelCandidates
	last       time.Time
	records    int // at the last word about labels
	fields     map[string]bool
	alarms     int64
	stalled    bool
	problem    string
}

// advise logs what keeps records from being used. The caller holds the mutex.
func (d *Daemon) advise() {
	a := &d.advice
	if time.Since(a.last) < time.Second {
		return
	}
	first := a.last.IsZero()
	a.last = time.Now()
	if seen := a.candidates.Records(); d.classifier.Labels() == 0 && !a.candidates.Labeled() && seen >= max(10, 10*a.records) {
		a.records = seen
		d.log.Warn("no labels have arrived: " + a.candidates.Advice(d.config.Classifier.LabelField))
	}
	if _, problem := d.classifier.WarmUp(); problem != nil && problem.Error() != a.problem {
		a.problem = problem.Error()
		d.log.Warn("the records so far give no features", "error", problem)
	}
	if alarms := d.classifier.DriftAlarms(); alarms != a.alarms {
		if alarms > a.alarms && !first {
			d.log.Warn("the stream has changed", "drift_alarms", alarms)
		}
		a.alarms = alarms
	}
	if stalled := d.awaitsSpec(); stalled != a.stalled {
		if a.stalled = stalled; stalled {
			d.log.Error("nothing is read while waiting for " + d.waitingFor() + "; to go on without them, give --spec")
		}
	}
	for name := range d.classifier.UnknownFields() {
		if !a.fields[name] {
			a.fields = merged(a.fields, map[string]bool{name: true})
			d.log.Warn("a field that first came after warm-up is not used; to take it in, set fields.NAME to its type and run sketchd rebuild", "field", name)
		}
	}
}
