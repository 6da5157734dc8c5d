package cascade

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/record"
	"github.com/sketchd/sketchd/sketch"
)

// Warm-up ends at whichever of these comes first.
const (
	WarmUpRecords = 2000
	WarmUpBytes   = 64 << 20
)

// standInSize bounds the features of a stand-in spec, which is refitted often.
const standInSize = 2048

// warmUp keeps the first records, from which the spec is inferred.
type warmUp struct {
	records []*record.Record
	bytes   int
	labels  int64
	counts  map[string]int64
	queries map[uint64]bool        // a repeated query says nothing new
	lengths map[string]map[int]int // how often each array field had each length

	// The stand-in was inferred from so many records, and has learned so many.
	inferred, learned int
	misfit            bool  // a later record did not fit it
	err               error // why there is none
}

func newWarmUp() *warmUp {
	return &warmUp{counts: map[string]int64{}, queries: map[uint64]bool{}, lengths: map[string]map[int]int{}}
}

// WarmUpRoom returns how many more records warm-up takes. Under HoldSpec it goes on past 0 with the labeled ones,
// and the caller should stop at about −WarmUpRecords.
func (c *Classifier) WarmUpRoom() int {
	if c.warmUp == nil {
		return math.MaxInt
	}
	return c.warmUp.room()
}

func (w *warmUp) room() int {
	return WarmUpRecords - max(len(w.records), int(int64(w.bytes)*WarmUpRecords/WarmUpBytes))
}

// sample returns the records that count for the spec.
func (w *warmUp) sample() []*record.Record { return w.records[:min(len(w.records), WarmUpRecords)] }

func (w *warmUp) classes() map[string]int64 { return maps.Clone(w.counts) }

// add keeps a copy of r. It returns an error for a labeled record that no spec would take.
func (w *warmUp) add(r *record.Record, labelField string) error {
	err := w.check(r)
	switch {
	case err == nil && (r.Label != "" || w.room() > 0 && !w.queries[xxhash.Sum64(r.Value)]):
		w.keep(keptRecord{r.Clone(), bytes.Clone(r.ID), r.Label, r.Serial}, labelField)
	case r.Label != "":
		return err
	}
	return nil
}

// keptRecord is a record of warm-up as it is saved. Its id and its label may have come from outside its message.
type keptRecord struct {
	record.Message
	ID     []byte
	Label  string
	Serial int64
}

func (w *warmUp) remove(serial int64) bool {
	at := slices.IndexFunc(w.records, func(r *record.Record) bool { return r.Label != "" && r.Serial == serial })
	if at < 0 {
		return false
	}
	label := w.records[at].Label
	if w.counts[label]--; w.counts[label] == 0 {
		delete(w.counts, label)
	}
	w.records, w.labels, w.learned = slices.Delete(w.records, at, at+1), w.labels-1, 0
	return true
}

func (w *warmUp) keep(kept keptRecord, labelField string) {
	r := record.Parse(kept.Message, labelField)
	r.ID, r.Label, r.Serial = kept.ID, kept.Label, kept.Serial
	const fieldBytes = 100
	w.records, w.bytes = append(w.records, r), w.bytes+len(r.Value)+fieldBytes*len(r.Fields)
	if r.Label == "" {
		w.queries[xxhash.Sum64(r.Value)] = true
		return
	}
	w.labels++
	w.counts[r.Label]++
}

func (w *warmUp) check(r *record.Record) error {
	if len(r.Fields) == 0 {
		return features.ErrNoUsableField
	}
	if r.Label != "" && len(w.counts) == sketch.MaxClasses && w.counts[r.Label] == 0 {
		return ErrTooManyClasses
	}
	for i := range r.Fields {
		var err error
		if f := &r.Fields[i]; f.LooksLikeImage() {
			_, err = f.DecodeImage()
		} else if f.Kind == record.Vector {
			err = w.checkLength(string(f.Name), len(f.Vector))
		}
		if err != nil {
			return fmt.Errorf("field %q: %w", r.Fields[i].Name, err)
		}
	}
	return nil
}

// checkLength refuses a vector whose length differs from that of nearly all before it.
func (w *warmUp) checkLength(name string, length int) error {
	const mostFields, mostLengths, fewest = 1000, 100, 20
	if w.lengths[name] == nil && len(w.lengths) < mostFields {
		w.lengths[name] = map[int]int{}
	}
	counts, total := w.lengths[name], 0
	if counts == nil || len(counts) > mostLengths {
		return nil
	}
	counts[length]++
	for _, count := range counts {
		total += count
	}
	for usual, count := range counts {
		if usual != length && count >= fewest && features.IsFixedLength(usual, count, total) {
			return fmt.Errorf("expected %d numbers, got %d", usual, length)
		}
	}
	return nil
}

// standIn brings the stand-in learner up to date. Its spec is inferred anew whenever the records have grown
// by half, and sooner if they no longer fit it.
func (c *Classifier) standIn() {
	w := c.warmUp
	if w.labels == 0 || w.learned == len(w.records) {
		return
	}
	if c.learner != nil {
		rejected := c.learner.learn(w.records[w.learned:])
		w.misfit = w.misfit || len(rejected) > 0 || len(c.learner.unknown.counts()) > 0
	}
	w.learned = len(w.records)
	grown := float64(len(w.records)) / float64(max(w.inferred, 1))
	if c.learner != nil && grown < 1.5 && (!w.misfit || grown < 1.05) {
		return
	}
	options := c.options.Features
	options.SizeLimit, w.inferred, w.misfit, c.learner = standInSize, len(w.records), false, nil
	var spec *features.Spec
	if spec, w.err = features.Infer(w.sample(), options); w.err == nil {
		c.learner, w.err = newLearner(spec, &c.options)
	}
	if w.err == nil {
		c.learner.learn(w.records)
	}
}

// WarmUp returns how many records are kept to infer the spec from, and why they give no answers, if they have
// labels and do not.
func (c *Classifier) WarmUp() (records int, problem error) {
	if c.warmUp == nil {
		return 0, nil
	}
	return len(c.warmUp.records), c.warmUp.err
}
