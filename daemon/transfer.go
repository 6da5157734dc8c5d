package daemon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"time"

	"github.com/sketchd/sketchd/internal/broker"
	"github.com/sketchd/sketchd/site"
)

func (d *Daemon) export(ctx context.Context, r Request) error {
	d.mutex.Lock()
	name := cmp.Or(r.Arguments.Get("site"), d.config.Site.Name, d.progress.Group)
	d.mutex.Unlock()
	if err := cmp.Or(site.CheckName(name), d.awaitEntry(ctx)); err != nil {
		return err
	}
	if err := d.needSpec(ctx, nil); err != nil {
		return err
	}
	d.sitesMutex.Lock()
	defer d.sitesMutex.Unlock()
	d.mutex.Lock()
	h, sums := d.ownPart(name)
	d.mutex.Unlock()
	set := d.signed(d.Spec(), h, sums)
	if r.Arguments.Get("all") == "true" && len(d.sites.Parts) > 0 {
		if err := set.Merge(&d.sites.Set); err != nil {
			return err
		}
	}
	_, err := set.Write(r.Out)
	return err
}

// awaitEntry waits a little for a starting daemon to learn its site's id. One that has run before knows it.
func (d *Daemon) awaitEntry(ctx context.Context) error {
	for start := time.Now(); !d.offline && !d.entered.Load() && time.Since(start) < 3*time.Second; {
		broker.Sleep(ctx, 20*time.Millisecond)
	}
	return ctx.Err()
}

func (d *Daemon) importFile(ctx context.Context, r Request) error {
	file, err := os.CreateTemp(d.config.DataDir, ".import")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = io.Copy(file, r.In)
	if err = errors.Join(err, file.Close(), d.awaitEntry(ctx)); err != nil {
		return err
	}
	set, err := site.Open(file.Name())
	if err != nil {
		return errors.Unwrap(err) // the caller knows the file by another name
	}
	if keys := d.config.Site.TrustedKeys; len(keys) > 0 {
		for _, p := range set.Parts {
			if err := p.CheckTrust(append(d.config.Site.PublicKey(), keys...)); err != nil {
				return err
			}
		}
	}
	if d.Spec() == nil { // a bad file must not fix the spec
		if _, err := set.Sum(); err != nil {
			return err
		}
	}
	if err := d.needSpec(ctx, set.Spec); err != nil {
		return err
	}
	taken, err := d.take(set)
	if err = errors.Join(err, d.markImported(taken)); err != nil {
		return err
	}
	return json.NewEncoder(r.Out).Encode((&site.Set{Parts: taken}).Headers())
}
