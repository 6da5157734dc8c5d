package daemon

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/config"
	"github.com/sketchd/sketchd/internal/broker"
	"github.com/sketchd/sketchd/store"
)

// The daemon's own section of the store, beside the classifier's.
const progressSection, progressKey = "progress", "value"

// progress is what a data directory was learned from, and how far.
type progress struct {
	Cluster  string            `json:"cluster"`
	Topics   map[string]string `json:"topics"`   // each input's id, once it is known
	Settings map[string]string `json:"settings"` // those that decide what is learned
	Group    string            `json:"group"`
	Cursors  []Cursor          `json:"cursors"`

	learned broker.Offsets
}

// Cursor is how far a partition has been learned and answered: the offsets of the next records.
type Cursor struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Learned   int64  `json:"learned"`
	Answered  int64  `json:"answered"`
}

func cursorsOf(learned, answered broker.Offsets) []Cursor {
	cursors := []Cursor{}
	for p, offset := range learned {
		cursors = append(cursors, Cursor{p.Topic, p.ID, offset, answered[p]})
	}
	slices.SortFunc(cursors, func(a, b Cursor) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
	return cursors
}

func learningSettings(c *config.Config) map[string]string {
	options := c.Classifier.Features
	settings := map[string]string{
		"label.field": c.Classifier.LabelField, "features.kind": string(options.Kind),
		"features.size": strconv.Itoa(options.Size), "features.seed": strconv.FormatUint(options.Seed, 10),
	}
	for name, fieldType := range options.Types {
		settings["fields."+name] = string(fieldType)
	}
	return settings
}

func readProgress(contents store.Contents) (p progress, err error) {
	if encoded := contents[progressSection][progressKey]; encoded != nil {
		if err := json.Unmarshal(encoded, &p); err != nil {
			return p, fmt.Errorf("%w (%w)", store.ErrDamaged, err)
		}
	}
	return p, nil
}

// check refuses settings under which what was learned would mean something else. Inputs may be added.
func (p *progress) check(c *config.Config) error {
	if p.Settings == nil {
		return nil
	}
	wanted := learningSettings(c)
	for _, key := range slices.Sorted(maps.Keys(merged(p.Settings, wanted))) {
		if p.Settings[key] != wanted[key] {
			return fmt.Errorf("it was learned with %s=%q, not %q: go back to that setting, or %s", key, p.Settings[key], wanted[key], startAnew)
		}
	}
	for _, cursor := range p.Cursors {
		if cursor.Learned > 0 && !slices.Contains(c.Inputs, cursor.Topic) {
			return fmt.Errorf("it was learned from topic %s, which is not an input now: name that too, or %s", cursor.Topic, startAnew)
		}
	}
	return nil
}

func merged[M ~map[K]V, K comparable, V any](a, b M) M {
	both := M{}
	maps.Copy(both, a)
	maps.Copy(both, b)
	return both
}

func restoreClassifier(options cascade.Options, contents store.Contents) (*cascade.Classifier, []cascade.Rejection, error) {
	classifier, late, err := cascade.Restore(options, contents)
	if errors.Is(err, cascade.ErrOtherSpec) {
		return nil, nil, fmt.Errorf("%w: leave out --spec, or %s", err, startAnew)
	} else if err != nil {
		return nil, nil, fmt.Errorf("%w (%w)", store.ErrDamaged, err)
	}
	return classifier, late, nil
}

func (d *Daemon) restore(contents store.Contents) error {
	p, err := readProgress(contents)
	if err == nil {
		err = p.check(d.config)
	}
	if err == nil {
		d.classifier, d.late, err = restoreClassifier(d.config.Classifier, contents)
	}
	if err != nil {
		return err
	}
	p.Settings, p.Topics, p.learned = learningSettings(d.config), merged(p.Topics, nil), broker.Offsets{}
	for i, cursor := range p.Cursors {
		if p.learned[broker.Partition{Topic: cursor.Topic, ID: cursor.Partition}] = cursor.Learned; p.Group != d.config.GroupID() {
			p.Cursors[i].Answered = 0
		}
	}
	p.Group, d.progress = d.config.GroupID(), p
	if labels := d.classifier.Labels(); labels > 0 {
		d.log.Info("restored the model", "labels", labels, "classes", len(d.classifier.Classes()))
	}
	return nil
}

// takeCheckpoint returns the changes to the model together with the offsets that it covers, or nil if there
// are none. They must be saved before the next are taken.
func (d *Daemon) takeCheckpoint() store.Contents {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.progress.Cursors = cursorsOf(d.progress.learned, d.output.acknowledged())
	encoded, _ := json.Marshal(d.progress) // strings and integers always marshal
	changes := d.classifier.TakeChanges()
	if len(changes) == 0 && string(encoded) == d.savedProgress {
		return nil
	}
	d.savedProgress, changes[progressSection] = string(encoded), map[string][]byte{progressKey: encoded}
	return changes
}

func (d *Daemon) save(changes store.Contents) error {
	if changes == nil {
		return nil
	}
	start := time.Now()
	if err := d.store.Apply(changes); err != nil {
		return err
	}
	d.metrics.checkpointSeconds.Observe(time.Since(start).Seconds())
	d.metrics.checkpointTime.SetToCurrentTime()
	d.log.Debug("saved a checkpoint", "took", time.Since(start))
	return nil
}
