package daemon

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/sketchd/sketchd/config"
	"github.com/sketchd/sketchd/internal/broker"
	"github.com/sketchd/sketchd/internal/must"
	"github.com/sketchd/sketchd/store"
)

// The daemon's own sections of the store, beside the classifier's.
const progressSection, progressKey, joinSection = "progress", "value", "join"

// progress is what a data directory was learned from, and how far.
type progress struct {
	identity
	// CatchingUp keeps a replica out of the group until it has learned what its inputs held at its start.
	CatchingUp bool              `json:"catching_up"`
	Cluster    string            `json:"cluster"`
	Topics     map[string]string `json:"topics"`   // each input's id, once it is known
	Settings   map[string]string `json:"settings"` // those that decide what is learned
	Group      string            `json:"group"`
	Naming     naming            `json:"naming"`
	Cursors    []Cursor          `json:"cursors"`

	learned broker.Offsets
}

func (p *progress) offsets() (sum int64) {
	for _, offset := range p.learned {
		sum += offset
	}
	return sum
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
	for p := range merged(learned, answered) {
		cursors = append(cursors, Cursor{p.Topic, p.ID, learned[p], answered[p]})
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

// checkSettings refuses settings under which what was learned would mean something else.
func checkSettings(learnedWith map[string]string, c *config.Config) error {
	wanted := learningSettings(c)
	for _, key := range slices.Sorted(maps.Keys(merged(learnedWith, wanted))) {
		if learnedWith[key] != wanted[key] {
			return fmt.Errorf("it was learned with %s=%q, not %q: go back to that setting or, %s", key, learnedWith[key], wanted[key], rebuildRemedy)
		}
	}
	return nil
}

// check also refuses to drop an input. Inputs may be added.
func (p *progress) check(c *config.Config) error {
	if p.Settings == nil {
		return nil
	}
	for _, cursor := range p.Cursors {
		if cursor.Learned > 0 && !slices.Contains(c.Inputs, cursor.Topic) {
			return fmt.Errorf("it was learned from topic %s, which is not an input now: name that too or, %s", cursor.Topic, rebuildRemedy)
		}
	}
	return checkSettings(p.Settings, c)
}

func (p *progress) checkCluster(id string, c *config.Config) error {
	if p.Cluster != "" && p.Cluster != id {
		return fmt.Errorf("data directory %s was learned from cluster %s, not %s: give a new --data-dir", c.DataDir, p.Cluster, id)
	}
	return nil
}

func merged[M ~map[K]V, K comparable, V any](a, b M) M {
	both := M{}
	maps.Copy(both, a)
	maps.Copy(both, b)
	return both
}

// cursors needs the mutex held.
func (d *Daemon) cursors() []Cursor {
	if !d.entered.Load() {
		return append([]Cursor{}, d.progress.Cursors...)
	}
	return cursorsOf(d.progress.learned, d.output.acknowledged())
}

func (d *Daemon) encodeProgress() []byte {
	d.progress.Cursors = d.cursors()
	return must.Have(json.Marshal(d.progress))
}
