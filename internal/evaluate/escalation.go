package evaluate

import (
	"math"

	"github.com/sketchd/sketchd/cascade"
)

// Escalation finds the accuracy for each share of records that might be escalated, least certain first.
// Its zero value is ready.
type Escalation struct {
	// Bin i holds the records whose first stage left a doubt of about e^(−i/20).
	bins                 [240]struct{ records, gained int64 }
	records, sketchRight int64
}

// Add counts the prediction of a model that escalates every record.
func (e *Escalation) Add(label string, p *cascade.Prediction) {
	bin := &e.bins[int(min(-20*math.Log(max(1-p.SketchConfidence, 1e-9)), float64(len(e.bins)-1)))]
	e.records, bin.records = e.records+1, bin.records+1
	if p.SketchLabel == label {
		e.sketchRight, bin.gained = e.sketchRight+1, bin.gained-1
	}
	if p.Label == label {
		bin.gained++
	}
}

// Point is the accuracy among some records, and their share or their mean confidence.
type Point struct {
	At       float64 `json:"at"`
	Accuracy float64 `json:"accuracy"`
	Records  int64   `json:"records"`
}

// Curve returns the accuracy from no record escalated to all, or nil if there were none.
func (e *Escalation) Curve() (curve []Point) {
	if e.records == 0 {
		return nil
	}
	escalated, right := int64(0), e.sketchRight
	add := func() {
		curve = append(curve, Point{float64(escalated) / float64(e.records), float64(right) / float64(e.records), escalated})
	}
	add()
	for _, bin := range e.bins {
		if escalated, right = escalated+bin.records, right+bin.gained; bin.records > 0 {
			add()
		}
	}
	return curve
}
