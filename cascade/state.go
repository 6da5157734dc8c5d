package cascade

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/npclv"
	"github.com/sketchd/sketchd/npclv/latent"
	"github.com/sketchd/sketchd/sketch"
)

// State is a classifier's memory, or changes to it: values by key, in named sections. In changes, a nil value
// deletes its key, and a nil section is deleted whole.
type State = map[string]map[string][]byte

// The sections of a State.
const (
	sectionSpec       = "spec"
	sectionSketch     = "sketch"
	sectionReferences = "references"
	sectionUnlabeled  = "unlabeled"
	sectionStream     = "stream"
	sectionRetired    = "retired"
	sectionLatent     = "latent"
	sectionWarmUp     = "warm-up"
	onlyKey           = "value"
)

// savedState is what TakeChanges has handed out.
type savedState struct {
	spec         bool
	serial       int64
	revision     int
	warmUp       int
	warmUpStored int // the most that there ever were
}

func keyOf(n uint64) string { return string(binary.BigEndian.AppendUint64(nil, n)) }

// TakeChanges returns what has changed since the last call, or since Restore. Applied in order, the changes
// give a State.
func (c *Classifier) TakeChanges() State { return c.StartChanges()() }

// StartChanges is TakeChanges in two steps. The first is brief; the second may run on any goroutine, while the
// classifier goes on.
func (c *Classifier) StartChanges() (finish func() State) {
	changes := State{}
	var steps []func()
	if c.warmUp != nil {
		c.addWarmUpChanges(changes)
	} else {
		steps = c.addLearnedChanges(changes)
	}
	return func() State {
		for _, step := range steps {
			step()
		}
		return changes
	}
}

func (c *Classifier) addWarmUpChanges(changes State) {
	w, section := c.warmUp, map[string][]byte{}
	for i := c.saved.warmUp; i < max(len(w.records), c.saved.warmUpStored); i++ {
		if section[keyOf(uint64(i))] = nil; i < len(w.records) {
			r := w.records[i]
			section[keyOf(uint64(i))], _ = json.Marshal(keptRecord{r.Message, r.ID, r.Label, r.Serial}) // bytes and integers always marshal
		}
	}
	c.saved.warmUp, c.saved.warmUpStored = len(w.records), len(w.records)
	if len(section) > 0 {
		changes[sectionWarmUp] = section
	}
}

// addLearnedChanges returns the steps that add the rest.
func (c *Classifier) addLearnedChanges(changes State) (steps []func()) {
	l := c.learner
	if !c.saved.spec {
		changes[sectionSpec], changes[sectionWarmUp] = map[string][]byte{onlyKey: c.Spec().Encode()}, nil
	}
	if !c.saved.spec || c.saved.serial != c.serial || c.saved.revision != l.revision {
		own, recent := l.sketch, l.window.Recent()
		if l.foreign != nil || l.retired != nil {
			own = l.own()
		}
		stream, _ := json.Marshal(streamState{c.serial, l.drift, l.sentinel, l.rhythm}) // finite numbers always marshal
		steps = append(steps, addSketch(changes, sectionSketch, own), func() {
			changes[sectionStream] = map[string][]byte{onlyKey: stream, "recent": recent.Encode()}
		})
		if l.retired != nil && (!c.saved.spec || c.saved.revision != l.revision) {
			steps = append(steps, addSketch(changes, sectionRetired, l.retired))
		}
	}
	for name, sample := range l.samples() {
		if changed := sample.TakeChanges(); len(changed) > 0 {
			steps = append(steps, func() {
				changes[name] = make(map[string][]byte, len(changed))
				for hash, e := range changed {
					changes[name][keyOf(hash)] = e.Encode()
				}
			})
		}
	}
	if l.latent.unsaved && l.latent.model != nil {
		l.latent.unsaved, changes[sectionLatent] = false, map[string][]byte{"model": l.latent.model.Append(nil), "trainer": slices.Clip(l.latent.trainer)}
	}
	c.saved = savedState{spec: true, serial: c.serial, revision: l.revision}
	return steps
}

// HasSpec reports whether a state is past warm-up.
func HasSpec(state State) bool { return state[sectionSpec] != nil }

// Restore returns the classifier that a state describes, which may be empty. If the state is still in warm-up
// and the options give a spec, its records are learned under that, and some may be rejected.
func Restore(options Options, state State) (*Classifier, []Rejection, error) {
	given := options.Spec
	options.Spec = nil
	c, err := New(options)
	if err != nil {
		return nil, nil, err
	}
	if HasSpec(state) {
		return c, nil, c.restoreLearner(state, given)
	}
	for _, key := range slices.Sorted(maps.Keys(state[sectionWarmUp])) {
		var m keptRecord
		if err := json.Unmarshal(state[sectionWarmUp][key], &m); err != nil {
			return nil, nil, fmt.Errorf("a warm-up record: %w", err)
		}
		c.warmUp.keep(m, options.LabelField)
		c.serial = max(c.serial, m.Serial)
	}
	c.saved.warmUp, c.saved.warmUpStored = len(c.warmUp.records), len(c.warmUp.records)
	if given == nil {
		return c, nil, nil
	}
	rejected, err := c.AdoptSpec(given)
	return c, rejected, err
}

func (c *Classifier) restoreLearner(state State, given *features.Spec) error {
	spec, err := features.DecodeSpec(state[sectionSpec][onlyKey])
	if err != nil {
		return err
	}
	if given != nil {
		if err := given.CheckSame(spec); err != nil {
			return err
		}
	}
	if _, err := c.AdoptSpec(spec); err != nil {
		return err
	}
	l := c.learner
	if l.sketch, err = decodeSketch(state[sectionSketch], spec.Size()); err != nil {
		return err
	}
	if err := c.restoreStream(state); err != nil {
		return err
	}
	for name, sample := range l.samples() {
		for _, key := range slices.Sorted(maps.Keys(state[name])) {
			if len(key) != 8 {
				return errors.New("a reference has a malformed key")
			}
			if err := sample.Restore(binary.BigEndian.Uint64([]byte(key)), state[name][key]); err != nil {
				return err
			}
		}
	}
	if stored := state[sectionLatent]; stored != nil && (l.latent.model == nil || c.options.trainsLatent()) {
		if l.latent.model, _, err = latent.Decode(stored["model"]); err != nil {
			return err
		}
		l.latent.trainer = stored["trainer"]
	}
	c.saved = savedState{spec: true, serial: c.serial, revision: l.revision}
	return checkLatent(l.features, l.latent.model)
}

func (l *learner) samples() map[string]*npclv.References {
	return map[string]*npclv.References{sectionReferences: l.references, sectionUnlabeled: l.unlabeled}
}

type streamState struct {
	Serial   int64      `json:"serial"`
	Drift    driftState `json:"drift"`
	Sentinel sentinel   `json:"sentinel"`
	Rhythm   rhythm     `json:"rhythm"`
}

// addSketch returns the step that adds the sketch as it is now.
func addSketch(changes State, section string, s *sketch.Sketch) (step func()) {
	encoded := s.StartEncode()
	return func() {
		changes[section] = map[string][]byte{}
		for i, piece := range encoded() {
			changes[section][keyOf(uint64(i))] = piece
		}
	}
}

func decodeSketch(section map[string][]byte, size int) (*sketch.Sketch, error) {
	var pieces []io.Reader
	for _, key := range slices.Sorted(maps.Keys(section)) {
		pieces = append(pieces, bytes.NewReader(section[key]))
	}
	return sketch.Decode(io.MultiReader(pieces...), size)
}

func (c *Classifier) restoreStream(state State) (err error) {
	var stream streamState
	l := c.learner
	if err := json.Unmarshal(state[sectionStream][onlyKey], &stream); err != nil {
		return err
	}
	c.serial, l.drift, l.sentinel, l.rhythm = stream.Serial, stream.Drift, stream.Sentinel, stream.Rhythm
	if l.references.Retire(l.drift.CutSerial, false); state[sectionRetired] != nil {
		if l.retired, err = decodeSketch(state[sectionRetired], l.sketch.Size()); err != nil {
			return err
		}
		l.sketch.Subtract(l.retired)
	}
	recent, err := npclv.DecodeRecent(l.features, state[sectionStream]["recent"])
	l.window = npclv.NewWindow(recent)
	return err
}
