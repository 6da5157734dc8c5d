package daemon

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/config"
	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/broker"
	"github.com/sketchd/sketchd/join"
	"github.com/sketchd/sketchd/site"
	"github.com/sketchd/sketchd/store"
)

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
