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
	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/broker"
	"github.com/sketchd/sketchd/join"
	"github.com/sketchd/sketchd/site"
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

func (d *Daemon) openStore(readOnly bool) (err error) {
	var contents store.Contents
	open := store.Open
	if readOnly {
		open = store.OpenReadOnly
	}
	if d.store, contents, err = open(d.config.DataDir); err != nil {
		return err
	}
	if d.progress.identity = newIdentity(); d.rebuilding { // only who it is carries over
		if p, _ := readProgress(contents); p.Site != "" {
			d.progress.identity = p.identity
		}
		contents = nil
	}
	if err := d.restore(contents); err != nil {
		return fmt.Errorf("data directory %s: %w", d.config.DataDir, err)
	}
	return nil
}

// restore takes up the contents of a store, and the other sites' parts.
func (d *Daemon) restore(contents store.Contents) error {
	p, err := readProgress(contents)
	if err != nil {
		return err
	}
	options := d.config.Classifier
	if options.HoldSpec = true; d.offline {
		options.Spec, options.Latent.Model = nil, nil
		options.LabelField, options.Features = p.options(options)
	} else if err := p.check(d.config); err != nil {
		return err
	}
	options.Aliases, d.table = p.Naming.Aliases, join.New(d.config.JoinWindow, d.config.JoinMegabytes<<20)
	if err := d.table.Restore(contents[joinSection]); err != nil {
		return fmt.Errorf("%w (%w)", store.ErrDamaged, err)
	}
	if err := d.restoreModel(options, contents); err != nil {
		return err
	}
	p.Topics, p.learned = merged(p.Topics, nil), broker.Offsets{}
	p.identity = cmp.Or(p.identity, d.progress.identity)
	for i, cursor := range p.Cursors {
		if cursor.Learned > 0 {
			p.learned[broker.Partition{Topic: cursor.Topic, ID: cursor.Partition}] = cursor.Learned
		}
		if !d.offline && p.Group != d.config.GroupID() {
			p.Cursors[i].Answered = 0
		}
	}
	if !d.offline {
		p.Settings, p.Group = learningSettings(d.config), d.config.GroupID()
	}
	d.progress, d.savedProgress = p, ""
	return nil
}

// options returns the settings that were learned with, or the given ones if nothing was.
func (p *progress) options(given cascade.Options) (labelField string, o features.Options) {
	var overrides []string
	for key, value := range p.Settings {
		overrides = append(overrides, key+"="+value)
	}
	if c, err := config.Load(config.Sources{Overrides: overrides}); err == nil && p.Settings != nil {
		given = c.Classifier
	}
	return given.LabelField, given.Features
}

func (d *Daemon) restoreModel(options cascade.Options, contents store.Contents) (err error) {
	var pinned *features.Spec
	if d.sites, pinned, err = d.openSites(); errors.Is(err, site.ErrConflict) {
		return err
	} else if err != nil {
		return fmt.Errorf("%w (%w)", store.ErrDamaged, err)
	}
	if d.rebuilding && contents == nil {
		d.sites.Set, pinned = site.Set{}, nil
	}
	d.specIsPinned = options.Spec == nil && pinned != nil && !cascade.HasSpec(contents)
	options.Spec = cmp.Or(options.Spec, pinned)
	if d.classifier, d.late, err = cascade.Restore(options, contents); errors.Is(err, features.ErrOtherSpec) {
		return fmt.Errorf("%w: leave out --spec or, %s", err, rebuildRemedy)
	} else if err != nil {
		return fmt.Errorf("%w (%w)", store.ErrDamaged, err)
	}
	if d.siteHeaders = d.sites.Headers(); len(d.sites.Parts) > 0 {
		if err := d.classifier.Spec().CheckSame(d.sites.Spec); err != nil {
			return fmt.Errorf("its folder %s: %w", sitesFolder, err)
		}
		sum, err := d.sites.Sum()
		if err != nil {
			return fmt.Errorf("%w (%w)", store.ErrDamaged, err)
		}
		d.classifier.UseCalibrations(d.sites.Calibrations())
		return d.classifier.Merge(nil, sum)
	}
	return nil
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
	return mustJSON(d.progress)
}

// checkpoint is the changes to the model together with the offsets that it covers.
type checkpoint struct {
	changes store.Contents // nil if there are none
	about   snapshotAbout
}

// takeCheckpoint returns one that must be saved before the next is taken. The caller holds the mutex.
func (d *Daemon) takeCheckpoint() checkpoint {
	c := checkpoint{about: snapshotAbout{d.progress.Generation, d.progress.offsets(), d.classifier.OwnLabels()}}
	encoded, changes := d.encodeProgress(), d.classifier.TakeChanges()
	if joined := d.table.TakeChanges(); len(joined) > 0 {
		changes[joinSection] = joined
	}
	if len(changes) > 0 || string(encoded) != d.savedProgress {
		d.savedProgress, changes[progressSection] = string(encoded), map[string][]byte{progressKey: encoded}
		c.changes = changes
	}
	return c
}

func (d *Daemon) save(c checkpoint) error {
	if c.changes == nil {
		return nil
	}
	start := time.Now()
	if err := d.store.Apply(c.changes); err != nil {
		return err
	}
	d.lastSaved.Store(&c.about)
	d.metrics.checkpointSeconds.Observe(time.Since(start).Seconds())
	d.metrics.checkpointTime.SetToCurrentTime()
	d.log.Debug("saved a checkpoint", "took", time.Since(start))
	return nil
}
