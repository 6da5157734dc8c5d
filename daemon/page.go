package daemon

import (
	"bytes"
	"net/http"
	"slices"
	"time"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/internal/evaluate"
	"github.com/sketchd/sketchd/internal/page"
	"github.com/sketchd/sketchd/record"
)

// activity is what the status page remembers of the last minutes. The daemon's mutex guards it.
type activity struct {
	learned, answered, deadLetters rate
	lastSecond                     time.Time

	uncertain     []record.Message // newest first
	lastUncertain time.Time
}

// rate counts records by the second.
type rate struct {
	history []int64
	count   int64
}

// shownRate is a copy of a rate for the page.
type shownRate struct {
	Name    string
	History []int64
}

// Now is the mean of the last few seconds.
func (r shownRate) Now() (mean int64) {
	last := r.History[max(len(r.History)-3, 0):]
	for _, count := range last {
		mean += count
	}
	return (mean + int64(len(last))/2) / int64(max(len(last), 1))
}

func (a *activity) tick() {
	const remembered = 120
	elapsed := time.Since(a.lastSecond)
	if elapsed < time.Second {
		return
	}
	a.lastSecond = time.Now()
	for _, r := range []*rate{&a.learned, &a.answered, &a.deadLetters} {
		r.history, r.count = append(r.history[max(len(r.history)-remembered+1, 0):], int64(float64(r.count)/elapsed.Seconds()+0.5)), 0
	}
}

// A record is uncertain under this confidence.
const sure = 0.9

// noteAnswers keeps the least certain record of a batch, at most once a second.
func (a *activity) noteAnswers(queries []*record.Record, predictions []cascade.Prediction) {
	const kept, largest = 5, 1 << 20
	if a.answered.count += int64(len(queries)); time.Since(a.lastUncertain) < time.Second {
		return
	}
	least, confidence := -1, sure
	for i := range predictions {
		if p := &predictions[i]; len(p.Top) > 0 && p.Confidence < confidence && len(queries[i].Value) <= largest {
			least, confidence = i, p.Confidence
		}
	}
	if least >= 0 {
		a.uncertain = append([]record.Message{queries[least].CloneValue()}, a.uncertain[:min(len(a.uncertain), kept-1)]...)
		a.lastUncertain = time.Now()
	}
}

type overview struct {
	*Status
	Inputs    []string
	Output    string
	Rates     []shownRate
	Uncertain []cascade.Explanation
	// Scores is the live figures or, while those are few, those of references that were left out one at a time.
	Scores  *evaluate.Result
	HeldOut bool
}

func (d *Daemon) overview() *overview {
	d.mutex.Lock()
	a := &d.activity
	o := &overview{Status: d.status(), Inputs: d.config.AllInputs(), Output: d.config.Output}
	o.Rates = []shownRate{
		{Name: "answers", History: slices.Clone(a.answered.history)},
		{Name: "labels", History: slices.Clone(a.learned.history)},
		{Name: "dead letters", History: slices.Clone(a.deadLetters.history)},
	}
	model, uncertain := d.classifier.Current(), a.uncertain
	d.mutex.Unlock()
	if o.Spec == nil {
		o.Spec = model.Spec().Summary()
	}
	o.score(model)
	for _, m := range uncertain {
		if e := model.Explain(record.Parse(m, d.config.Classifier.LabelField)); e.Confidence < sure {
			o.Uncertain = append(o.Uncertain, e)
		}
	}
	return o
}

func (o *overview) score(model *cascade.Model) {
	const enough = 300
	if o.Live != nil {
		if o.Scores = &o.Live.Result; o.Live.Records >= enough {
			return
		}
	}
	var score evaluate.Score
	for _, t := range model.HeldOut() {
		t.Label, t.SketchLabel = o.Aliases.Name(t.Label), o.Aliases.Name(t.SketchLabel)
		if truth := o.Aliases.Name(t.Truth); truth != "" && t.Label != "" {
			score.Previous = "" // they are in no order
			score.Add(truth, &t.Prediction)
		}
	}
	if result := score.Result(); result.Records > 0 {
		o.Scores, o.HeldOut = &result, true
	}
}

func (d *Daemon) servePage(name string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { render(w, name, d.overview()) })
}

func (d *Daemon) serveAnswer(w http.ResponseWriter, m record.Message) {
	render(w, page.Answer, d.model().Explain(record.Parse(m, d.config.Classifier.LabelField)))
}

func render(w http.ResponseWriter, name string, data any) {
	var html bytes.Buffer
	if err := page.Render(&html, name, data); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = html.WriteTo(w) // only the client's leaving can fail it
}
