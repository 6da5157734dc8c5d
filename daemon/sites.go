package daemon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/board"
	"github.com/sketchd/sketchd/site"
	"github.com/sketchd/sketchd/sketch"
)

// exchange publishes this site's sums on the sketch topic, and merges those of others. One goroutine owns it.
type exchange struct {
	*Daemon
	board     *board.Board
	seen      map[string]bool
	published time.Time
}

const siteKind = "site/"

func (e *exchange) keep(ctx context.Context) error {
	if err := e.board.Sync(ctx); err != nil {
		return err
	}
	if e.Spec() == nil {
		return e.findSpec(ctx)
	}
	_, err := e.receive(ctx, e.board, e.board.Blobs(siteKind), e.seen, func(h *site.Header) error { return h.CheckTrust(e.config.Site.TrustedKeys) })
	return errors.Join(err, e.publish(ctx))
}

type announced struct {
	board.Blob
	site.Header
}

// trusted returns the blobs that a listed key or this site's own signed, oldest first.
func (e *exchange) trusted() (found []announced) {
	keys := append(e.config.Site.PublicKey(), e.config.Site.TrustedKeys...)
	for _, blob := range slices.Backward(e.board.Blobs(siteKind)) {
		a := announced{Blob: blob}
		if json.Unmarshal(blob.About, &a.Header) == nil && a.Check() == nil && a.CheckTrust(keys) == nil && !a.IsAmong(e.config.Site.Exclude) {
			found = append(found, a)
		}
	}
	return found
}

// findSpec offers the group the spec of the oldest sketch on the topic. Where there is none, it proposes the
// inferred one in an empty sketch, so that sites which start together agree too.
func (e *exchange) findSpec(ctx context.Context) error {
	found := e.trusted()
	slices.SortStableFunc(found, func(a, b announced) int { return cmp.Compare(min(b.Labels, 1), min(a.Labels, 1)) })
	for _, a := range found {
		set, err := loadPart(ctx, e.board, a.Blob, &a.Header, features.MaxSize)
		if errors.Is(err, board.ErrUnreadable) {
			continue
		} else if err == nil {
			e.offerSpec(set.Spec)
		}
		return err
	}
	e.mutex.Lock()
	inferred := e.inferred
	e.mutex.Unlock()
	if inferred == nil || e.config.Site.Key == nil {
		return nil
	}
	own := e.identity()
	return e.send(ctx, inferred, site.Header{Name: e.config.Site.Name, ID: own.Site, Epoch: own.Generation}, sketch.New(inferred.Size()))
}

func (d *Daemon) offerSpec(spec *features.Spec) {
	d.mutex.Lock()
	d.offered = spec
	d.mutex.Unlock()
	signal(d.group.nudge)
}

// publish sends the site's sums if it is time, and if they differ by enough labels to hide any one of them.
func (e *exchange) publish(ctx context.Context) error {
	settings, own := &e.config.Site, e.identity()
	if settings.Key == nil || time.Since(e.published) < settings.PublishInterval || !e.leads() {
		return nil
	}
	var last site.Header
	for _, a := range e.trusted() {
		if a.ID == own.Site && a.Epoch == own.Generation && a.Version >= last.Version {
			last = a.Header
		}
	}
	e.mutex.Lock()
	change := e.classifier.OwnLabels() - last.Labels
	if max(change, -change) < int64(settings.MinNewLabels) || e.progress.offsets() <= last.Version {
		e.mutex.Unlock()
		return nil
	}
	h, sums := e.ownPart(settings.Name)
	e.mutex.Unlock()
	if err := e.send(ctx, e.Spec(), h, sums); err != nil {
		return err
	}
	e.published = time.Now()
	e.log.Info("published this site's sketch", "labels", sums.Count())
	return nil
}

// ownPart returns the site's sums and their header. The caller holds the mutex.
func (d *Daemon) ownPart(name string) (site.Header, *sketch.Sketch) {
	calibration := d.classifier.Model().Calibration()
	return site.Header{Name: name, ID: d.progress.Site, Epoch: d.progress.Generation, Version: d.progress.offsets(), Calibration: calibration}, d.classifier.Own()
}

func (d *Daemon) signed(spec *features.Spec, h site.Header, sums *sketch.Sketch) *site.Set {
	part := site.NewPart(h, spec.Fingerprint(), sums)
	part.Sign(d.config.Site.Key)
	return &site.Set{Spec: spec, Parts: []*site.Part{part}}
}

func (e *exchange) send(ctx context.Context, spec *features.Spec, h site.Header, sums *sketch.Sketch) error {
	set := e.signed(spec, h, sums)
	return e.board.Publish(ctx, siteKind+h.ID, set.Parts[0].Header, func(w io.Writer) error {
		_, err := set.Write(w)
		return err
	})
}
