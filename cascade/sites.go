package cascade

import (
	"errors"
	"slices"

	"github.com/sketchd/sketchd/sketch"
)

// Merge adds another site's sums to the sketch, in place of its old ones if those are not nil.
// They must have been made under this classifier's spec. They are not part of its State.
func (c *Classifier) Merge(old, next *sketch.Sketch) error {
	if c.warmUp != nil {
		return errors.New("the spec is not fixed yet")
	}
	l := c.learner
	if err := l.total().CheckRoom(next); err != nil {
		return err
	}
	if l.foreign == nil {
		l.foreign = sketch.New(l.sketch.Size())
	}
	for _, s := range []*sketch.Sketch{l.sketch, l.foreign} {
		if s.Merge(next); old != nil {
			s.Subtract(old)
		}
	}
	l.digest, l.revision = "", l.revision+1
	return nil
}

// Own returns a copy of the sums of the records that were learned here. The spec must be fixed.
func (c *Classifier) Own() *sketch.Sketch { return c.learner.own() }

// OwnLabels returns the number of labeled records that were learned here.
func (c *Classifier) OwnLabels() int64 {
	if c.warmUp == nil && c.learner.foreign != nil {
		return c.Labels() - c.learner.foreign.Count()
	}
	return c.Labels()
}

// UseCalibrations takes those of all merged sites, for the classes that have no references here.
func (c *Classifier) UseCalibrations(calibrations []sketch.Calibration) {
	if c.warmUp == nil && !slices.Equal(c.learner.calibrations, calibrations) {
		c.learner.calibrations = calibrations
		c.learner.revision++
	}
}

// Calibration returns what the model's fit measured, for other sites. The model may be nil.
func (m *Model) Calibration() sketch.Calibration {
	if m == nil {
		return sketch.Calibration{}
	}
	return m.calibration
}
