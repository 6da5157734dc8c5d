// Package evaluate scores predictions against labels.
package evaluate

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/sketchd/sketchd/cascade"
)

const confidenceBins = 15

// Score gathers predictions. Its zero value is ready.
type Score struct {
	// Previous is the label before the next one. Add keeps it up to date.
	Previous                        string
	repeats, abstained              int64
	records, rejected, answered     int64
	right, sketchRight, escalations int64
	classes                         map[string]*tally
	confusions                      map[[2]string]int64
	bins                            [confidenceBins]struct {
		answers, right int64
		confidence     float64
	}
}

type tally struct{ actual, predicted, right int64 }

func (s *Score) class(label string) *tally {
	if s.classes == nil {
		s.classes, s.confusions = map[string]*tally{}, map[[2]string]int64{}
	}
	if s.classes[label] == nil {
		s.classes[label] = new(tally)
	}
	return s.classes[label]
}

// Add counts a prediction for a record with that label. One without an answer is wrong.
func (s *Score) Add(label string, p *cascade.Prediction) {
	s.records++
	if label != "" {
		s.class(label).actual++
		if label == s.Previous {
			s.repeats++
		}
		s.Previous = label
	}
	if p.SketchLabel == label && label != "" {
		s.sketchRight++
	}
	if p.Stage == cascade.StageNPCLV {
		s.escalations++
	}
	if p.Status == cascade.Abstained {
		s.abstained++
	}
	if p.Status == cascade.Rejected {
		s.rejected++
	}
	if p.Status != cascade.OK {
		return
	}
	s.answered++
	s.class(p.Label).predicted++
	bin := &s.bins[min(int(p.Confidence*confidenceBins), confidenceBins-1)]
	if bin.answers, bin.confidence = bin.answers+1, bin.confidence+p.Confidence; p.Label == label {
		s.right++
		s.class(label).right++
		bin.right++
	} else if label != "" {
		s.confusions[[2]string{label, p.Label}]++
	}
}

// Result is the figures of a Score. The shares lie between 0 and 1.
type Result struct {
	Records        int64   `json:"records"`
	Rejected       int64   `json:"rejected"`
	Accuracy       float64 `json:"accuracy"`
	SketchAccuracy float64 `json:"sketch_accuracy"`
	MacroF1        float64 `json:"macro_f1"`
	Escalated      float64 `json:"escalated"`
	// ECE is the expected calibration error of the answers, over 15 equal bins of confidence.
	ECE       float64 `json:"ece"`
	Abstained float64 `json:"abstained"`
	// The accuracies of always answering the commonest label, and the one before.
	Majority  float64          `json:"majority_accuracy"`
	LastLabel float64          `json:"last_label_accuracy"`
	PerClass  map[string]Class `json:"per_class"`
	// Confusions holds the wrong answers, commonest first, and Reliability the accuracy in each bin of confidence.
	Confusions  []Confusion `json:"confusions"`
	Reliability []Point     `json:"reliability"`
}

// Confusion counts the records of one class that were taken for another.
type Confusion struct {
	Label   string `json:"label"`
	Answer  string `json:"answer"`
	Records int64  `json:"records"`
}

// Class is the figures of one class.
type Class struct {
	Records   int64   `json:"records"`
	Precision float64 `json:"precision"`
	Recall    float64 `json:"recall"`
}

// Result returns the figures so far.
func (s *Score) Result() Result {
	share := func(n int64) float64 { return float64(n) / float64(max(s.records, 1)) }
	r := Result{Records: s.records, Rejected: s.rejected, Accuracy: share(s.right), SketchAccuracy: share(s.sketchRight), Escalated: share(s.escalations)}
	r.Abstained, r.LastLabel, r.PerClass = share(s.abstained), share(s.repeats), map[string]Class{}
	for _, label := range slices.Sorted(maps.Keys(s.classes)) {
		c := s.classes[label]
		r.Majority = max(r.Majority, share(c.actual))
		r.PerClass[label] = Class{c.actual, float64(c.right) / float64(max(c.predicted, 1)), float64(c.right) / float64(max(c.actual, 1))}
		r.MacroF1 += 2 * float64(c.right) / float64(c.actual+c.predicted)
	}
	r.MacroF1 /= float64(max(len(s.classes), 1))
	r.Confusions, r.Reliability = []Confusion{}, []Point{}
	for _, bin := range s.bins {
		if n := float64(bin.answers); n > 0 {
			r.ECE += math.Abs(bin.confidence-float64(bin.right)) / float64(s.answered)
			r.Reliability = append(r.Reliability, Point{bin.confidence / n, float64(bin.right) / n, bin.answers})
		}
	}
	for pair, count := range s.confusions {
		r.Confusions = append(r.Confusions, Confusion{pair[0], pair[1], count})
	}
	slices.SortFunc(r.Confusions, func(a, b Confusion) int {
		return cmp.Or(cmp.Compare(b.Records, a.Records), cmp.Compare(a.Label, b.Label), cmp.Compare(a.Answer, b.Answer))
	})
	return r
}
