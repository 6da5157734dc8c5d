package join

import (
	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/record"
)

// Apply makes the changes that are due in a classifier. It tells score of each first label for a record that got a
// prediction, of any status, and returns the records that the classifier rejected.
func (t *Table) Apply(classifier *cascade.Classifier, labelField string, score func(label string, a Answer)) []cascade.Rejection {
	const prompt = 8 // messages between a record and its label
	changes := t.Settle()
	messages := make([]record.Message, len(changes))
	for i, c := range changes {
		messages[i] = c.Message
	}
	var labeled []*record.Record
	records := t.parser.Parse(messages, labelField)
	for i, c := range changes {
		r := records[i]
		if r.ID = record.AppendString(nil, c.id); c.Learned != "" {
			r.Label, r.Serial = c.Learned, c.Serial
			classifier.Unlearn(r)
		} else if c.Answer.Status != "" {
			score(c.Label, c.Answer)
		}
		if r.Label, r.Delayed = c.Label, t.next-c.number > prompt; c.Label != "" {
			labeled = append(labeled, r)
		}
	}
	rejected := classifier.Learn(labeled)
	for i, c := range changes {
		t.Done(c, records[i].Serial)
	}
	t.RefuseAll(rejected)
	return rejected
}

// RefuseAll takes note of records that a classifier has rejected, lest a correction unlearn them.
func (t *Table) RefuseAll(rejected []cascade.Rejection) {
	for _, r := range rejected {
		if r.ID == nil {
			continue
		}
		t.Refused(&record.Record{Message: r.Message, ID: r.ID})
	}
}

// AnswerOf returns what is kept of a prediction.
func AnswerOf(p *cascade.Prediction) Answer {
	return Answer{p.Status, p.Label, p.SketchLabel, p.Confidence, p.Stage}
}

// Prediction returns the prediction as far as it was kept.
func (a Answer) Prediction() *cascade.Prediction {
	return &cascade.Prediction{Status: a.Status, Label: a.Label, SketchLabel: a.SketchLabel, Confidence: a.Confidence, Stage: a.Stage}
}
