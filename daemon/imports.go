package daemon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/board"
	"github.com/sketchd/sketchd/internal/envelope"
	"github.com/sketchd/sketchd/internal/must"
	"github.com/sketchd/sketchd/site"
	"github.com/sketchd/sketchd/sketch"
)

// In the data directory: the other sites' parts, a mark beside each that came from a file, and a spec that
// a command fixed while no daemon ran.
const (
	sitesFolder  = "sites"
	importedMark = ".imported"
	pinnedSpec   = "spec.json"
)

// openSites returns the stored parts, and the spec that the data directory is bound to beside its store, if any.
func (d *Daemon) openSites() (*site.Folder, *features.Spec, error) {
	folder, err := site.OpenFolder(filepath.Join(d.config.DataDir, sitesFolder), d.config.Site.Exclude)
	if err != nil {
		return nil, nil, err
	}
	encoded, err := os.ReadFile(filepath.Join(d.config.DataDir, pinnedSpec))
	if errors.Is(err, fs.ErrNotExist) {
		return folder, folder.Spec, nil
	} else if err != nil {
		return nil, nil, err
	}
	spec, err := features.DecodeSpec(encoded)
	return folder, spec, err
}

// retireSites moves aside what belongs to the old spec.
func (d *Daemon) retireSites() error {
	for _, name := range []string{sitesFolder, pinnedSpec} {
		path := filepath.Join(d.config.DataDir, name)
		if err := os.Rename(path, path+time.Now().Format(".before-20060102T150405.000")); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// wants reports whether a part is another site's, and newer than what is here. The caller holds sitesMutex.
func (d *Daemon) wants(h *site.Header) (bool, error) {
	switch own := d.identity(); {
	case h.ID == own.Site || h.IsAmong(d.config.Site.Exclude) || h.Labels == 0:
		return false, nil
	case h.Name == d.config.Site.Name:
		return false, fmt.Errorf("%w, %q, which is this site's: give each site its own name, or leave out the id %s", site.ErrConflict, h.Name, h.ID)
	}
	return d.sites.Wants(h)
}

// take merges the parts of a set that are wanted, and returns them. It checks all before it changes anything.
func (d *Daemon) take(set *site.Set) (taken []*site.Part, err error) {
	d.sitesMutex.Lock()
	defer d.sitesMutex.Unlock()
	if err := d.Spec().CheckSame(set.Spec); err != nil {
		return nil, err
	}
	for _, p := range set.Parts {
		if wanted, err := d.wants(&p.Header); err != nil {
			return nil, err
		} else if wanted {
			taken = append(taken, p)
		}
	}
	if len(taken) > 1 {
		if _, err := (&site.Set{Spec: set.Spec, Parts: taken}).Sum(); err != nil {
			return nil, err
		}
	}
	for _, p := range taken {
		accepted := false
		err := d.sites.Put(set.Spec, p, func(old, next *sketch.Sketch) error {
			d.mutex.Lock()
			defer d.mutex.Unlock()
			err := d.classifier.Merge(old, next)
			accepted = err == nil
			return err
		})
		if err != nil && accepted { // memory and disk now differ
			d.fail(fmt.Errorf("data directory %s: %w", d.config.DataDir, err))
		}
		if err != nil {
			return nil, err
		}
		d.log.Info("merged a site's sketch", "site", p.Name, "labels", p.Labels)
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.siteHeaders = d.sites.Headers()
	d.classifier.UseCalibrations(d.sites.Calibrations())
	return taken, nil
}

// loadPart returns the sketch file in a blob, which must hold just the part that the blob announces.
func loadPart(ctx context.Context, b *board.Board, blob board.Blob, h *site.Header, size int) (*site.Set, error) {
	file, err := b.Load(ctx, blob, maxSpecBytes+sketch.MaxEncodedSize(size))
	if err != nil {
		return nil, err
	}
	set, err := site.Decode(blob.Key, file)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", board.ErrUnreadable, err)
	}
	if found, _ := json.Marshal(set.Headers()); string(found) != string(must.Have(json.Marshal([]*site.Header{h}))) {
		return nil, fmt.Errorf("%w: its header is not the one announced", board.ErrUnreadable)
	}
	return set, nil
}

// receive merges the parts in blobs of which admit approves. Each blob is looked at once, and one that is refused
// is logged and counted.
func (d *Daemon) receive(ctx context.Context, b *board.Board, blobs []board.Blob, seen map[string]bool, admit func(*site.Header) error) (merged []*site.Part, err error) {
	present := map[string]bool{}
	for _, blob := range blobs {
		if present[blob.Key] = true; seen[blob.Key] {
			continue
		}
		set, refusal, err := d.fetchPart(ctx, b, blob, admit)
		if err != nil {
			return merged, err
		}
		var taken []*site.Part
		if set != nil {
			taken, refusal = d.take(set)
		}
		if merged, seen[blob.Key] = append(merged, taken...), true; refusal != nil {
			d.metrics.refusedSketches.Inc()
			d.log.Error("refused a sketch", "key", blob.Key, "cause", refusal)
		}
	}
	maps.DeleteFunc(seen, func(key string, _ bool) bool { return !present[key] })
	return merged, nil
}

// fetchPart returns nothing for a part that is not wanted.
func (d *Daemon) fetchPart(ctx context.Context, b *board.Board, blob board.Blob, admit func(*site.Header) error) (set *site.Set, refusal, err error) {
	var h site.Header
	if refusal = cmp.Or(json.Unmarshal(blob.About, &h), h.Check()); refusal != nil || h.ID == d.identity().Site {
		return nil, refusal, nil
	}
	if refusal = admit(&h); refusal != nil {
		return nil, refusal, nil
	}
	d.sitesMutex.Lock()
	wanted, refusal := d.wants(&h)
	d.sitesMutex.Unlock()
	if !wanted {
		return nil, refusal, nil
	}
	if set, err = loadPart(ctx, b, blob, &h, d.Spec().Size()); errors.Is(err, board.ErrUnreadable) {
		return nil, err, nil
	}
	return set, nil, err
}

// shareImports keeps the parts that came from files the same on all replicas.
func (g *group) shareImports(ctx context.Context) error {
	prefix := fmt.Sprintf("import/%d/", g.identity().Generation)
	received, err := g.receive(ctx, g.board, g.board.Blobs(prefix), g.seen, func(*site.Header) error { return nil })
	if err = errors.Join(err, g.markImported(received)); err != nil {
		return err
	}
	g.mutex.Lock()
	headers := g.siteHeaders
	g.mutex.Unlock()
	for _, h := range headers {
		var shared site.Header
		if blobs := g.board.Blobs(prefix + h.ID + "/"); len(blobs) > 0 && json.Unmarshal(blobs[0].About, &shared) == nil && shared.Check() == nil {
			if newer, _ := h.Supersedes(&shared); !newer {
				continue
			}
		}
		path := g.sites.Path(h.ID)
		if mark, _ := os.ReadFile(path + importedMark); string(mark) != h.Digest {
			continue
		}
		file, err := os.ReadFile(path)
		if err == nil {
			err = g.board.Publish(ctx, prefix+h.ID, h, envelope.Bytes(file))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *Daemon) markImported(parts []*site.Part) (err error) {
	for _, p := range parts {
		err = errors.Join(err, os.WriteFile(d.sites.Path(p.ID)+importedMark, []byte(p.Digest), 0o600))
	}
	return err
}
