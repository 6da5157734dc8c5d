package daemon

import (
	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/internal/evaluate"
	"github.com/sketchd/sketchd/join"
)

// liveWindow is the number of recent tests behind live accuracy.
const liveWindow = 1000

// liveAccuracy scores answers whose labels came later, and labeled records that were tested before they were learned.
// A prediction without a label is left out.
type liveAccuracy struct {
	tested   int64
	last     string // label
	outcomes [liveWindow]struct {
		label, previous string
		join.Answer
	}
}

func (a *liveAccuracy) add(label, previous string, answer join.Answer) {
	if label != "" && answer.Status == cascade.OK { // a hidden class has no label
		o := &a.outcomes[a.tested%liveWindow]
		o.label, o.previous, o.Answer = label, previous, answer
		a.tested, a.last = a.tested+1, label
	}
}

// Live is the figures of the last tests.
type Live struct {
	Tested int64 `json:"tested"`
	evaluate.Result
}

// summary is nil before any test.
func (a *liveAccuracy) summary() *Live {
	if a.tested == 0 {
		return nil
	}
	var score evaluate.Score
	for _, o := range a.outcomes[:min(a.tested, liveWindow)] {
		score.Previous = o.previous
		score.Add(o.label, o.Prediction())
	}
	return &Live{a.tested, score.Result()}
}
