// Package cascade joins the two stages into a classifier that learns in one pass.
//
// The first stage scores each class from a sketch of the labeled records. When it is unsure, the second stage
// compresses the record with stored references, and the two are fused. All that is learned is a function of the
// records: the package knows no clock, disk or network.
//
// Most programs need four calls: [New], [Classifier.Learn], [Classifier.Model] and [Model.Predict].
// [Classifier.Fit] gives the exact model at the end of a file. [Classifier.TakeChanges] and [Restore] keep a
// classifier, [Classifier.Own] and [Classifier.Merge] exchange sums, and [Classifier.Unlearn] takes a record back.
// The other methods serve a daemon that agrees on its spec with replicas, and works in the background.
package cascade

import (
	"fmt"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/record"
	"github.com/sketchd/sketchd/sketch"
)

// Classifier learns from records. It uses all cores, but one goroutine must own it; its Models may be shared.
type Classifier struct {
	options Options
	// Until the spec is fixed, records are kept in warmUp, and learner is a stand-in that is made on demand.
	warmUp  *warmUp
	learner *learner
	saved   savedState
	serial  int64 // of the last labeled record
}

// Rejection is a labeled record that could not be learned.
type Rejection struct {
	record.Message
	ID  []byte
	Err error
}

func reject(r *record.Record, err error) Rejection {
	return Rejection{Message: r.Message, ID: r.ID, Err: err}
}

// New returns a classifier that has learned nothing.
func New(options Options) (*Classifier, error) {
	if err := options.NPCLV.Check(); err != nil {
		return nil, err
	}
	c := &Classifier{options: options, warmUp: newWarmUp()}
	if options.Spec != nil {
		if _, err := c.AdoptSpec(options.Spec); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Learn takes the next records of the stream, labeled or not, and passes over those that did not parse.
// It returns the labeled ones that it cannot use. The call that ends warm-up may return earlier ones too.
func (c *Classifier) Learn(records []*record.Record) (rejected []Rejection) {
	for _, r := range records {
		if r.Label != "" && r.Err == nil {
			c.serial++
			r.Serial = c.serial
		}
	}
	for c.warmUp != nil && len(records) > 0 {
		if r := records[0]; r.Err == nil {
			if err := c.warmUp.add(r, c.options.LabelField); err != nil {
				rejected = append(rejected, reject(r, err))
			}
		}
		if records = records[1:]; c.WarmUpRoom() <= 0 && !c.options.HoldSpec {
			late, _ := c.FixSpec() // each rejection holds the error
			rejected = append(rejected, late...)
		}
	}
	if c.warmUp != nil {
		return rejected
	}
	return append(rejected, c.learner.learn(records)...)
}

// Unlearn takes out a record that Learn took, given with the Label and the Serial that it had then.
// The digest is then as if it had never come.
func (c *Classifier) Unlearn(r *record.Record) {
	if c.warmUp == nil {
		c.learner.unlearn(r)
	} else if c.warmUp.remove(r.Serial) {
		c.learner, c.saved.warmUp = nil, 0
	}
}

// Admit returns how many of the records Learn can take before one brings a class too many.
func (c *Classifier) Admit(records []*record.Record) int {
	var classes map[string]int64
	for i, r := range records {
		if r.Label == "" || r.Err != nil || c.warmUp == nil && c.learner.sketch.Has(r.Label) {
			continue
		}
		if classes == nil {
			classes = c.Classes()
		}
		if classes[r.Label]++; len(classes) > sketch.MaxClasses {
			return i
		}
	}
	return len(records)
}

// FixSpec ends warm-up with the records so far. If they give no spec, it rejects them and starts again.
func (c *Classifier) FixSpec() ([]Rejection, error) {
	if c.warmUp == nil {
		return nil, nil
	}
	spec, rejected, err := c.InferSpec()
	if err != nil {
		return rejected, err
	}
	return c.AdoptSpec(spec)
}

// InferSpec returns the spec that warm-up gives so far. If it gives none, its records are rejected and it starts again,
// unless it is held and has room for more.
func (c *Classifier) InferSpec() (spec *features.Spec, rejected []Rejection, err error) {
	if spec, err = features.Infer(c.warmUp.sample(), c.options.Features); err == nil || c.options.HoldSpec && c.WarmUpRoom() > 0 {
		return spec, nil, err
	}
	for _, r := range c.warmUp.records {
		if r.Label != "" {
			rejected = append(rejected, reject(r, err))
		}
	}
	c.warmUp, c.learner, c.saved.warmUp = newWarmUp(), nil, 0
	return nil, rejected, err
}

// AdoptSpec ends warm-up with a spec, and learns its records under that.
func (c *Classifier) AdoptSpec(spec *features.Spec) ([]Rejection, error) {
	l, err := newLearner(spec, &c.options)
	if err != nil {
		return nil, err
	}
	records := c.warmUp.records
	c.warmUp, c.learner = nil, l
	return l.learn(records), nil
}

// Check returns those of the records that Learn would reject, and learns nothing.
func (c *Classifier) Check(records []*record.Record) (rejected []Rejection) {
	var in features.Input
	for _, r := range records {
		var err error
		if c.warmUp != nil {
			err = c.warmUp.check(r)
		} else if _, err = c.learner.features.Encode(&in, r); err == nil {
			err = c.learner.admit(r.Label)
		}
		if err != nil {
			rejected = append(rejected, reject(r, err))
		}
	}
	return rejected
}

// Spec returns the feature spec, or nil during warm-up.
func (c *Classifier) Spec() *features.Spec {
	if c.warmUp != nil {
		return nil
	}
	return c.learner.features.Spec()
}

// Digest identifies the summed sketch. It is empty during warm-up.
func (c *Classifier) Digest() string {
	if c.warmUp != nil {
		return ""
	}
	if l := c.learner; l.digest == "" {
		l.digest = l.total().Digest()
	}
	return c.learner.digest
}

// Classes returns the number of records learned for each label.
func (c *Classifier) Classes() map[string]int64 {
	if c.warmUp != nil {
		return c.warmUp.classes()
	}
	counts := c.learner.sketch.Counts()
	if c.learner.retired != nil {
		for label, count := range c.learner.retired.Counts() {
			counts[label] += count
		}
	}
	return counts
}

// Labels returns the number of labeled records learned.
func (c *Classifier) Labels() int64 {
	if c.warmUp != nil {
		return c.warmUp.labels
	}
	return c.learner.labels()
}

// References returns the number of records that the second stage holds.
func (c *Classifier) References() int {
	if c.learner == nil {
		return 0
	}
	return c.learner.references.Len()
}

// UnknownFields counts the records, since the start, that had each field that the spec lacks.
func (c *Classifier) UnknownFields() map[string]int64 {
	if c.warmUp != nil {
		return map[string]int64{}
	}
	return c.learner.unknown.counts()
}

// ErrTooManyClasses is the error for a record that would bring one class too many.
var ErrTooManyClasses = fmt.Errorf("there are already %d classes, which is the limit: check that label.field does not name an identifier", sketch.MaxClasses)
