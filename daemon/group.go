package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/sketchd/sketchd/internal/board"
	"github.com/sketchd/sketchd/internal/broker"
	"github.com/sketchd/sketchd/internal/must"
	"github.com/sketchd/sketchd/npclv/latent"
	"github.com/sketchd/sketchd/site"
	"github.com/sketchd/sketchd/store"
)

// group is what the replicas share through the state topic. One goroutine owns it.
type group struct {
	*Daemon
	board *board.Board
	nudge chan struct{}

	lastSnapshot time.Time
	agreed       string          // the key of the spec that is known to be ours
	seen         map[string]bool // the imports that were looked at
	latentKey    string          // the last latent-variable model that was looked at
	latent       *latent.Model   // the one that the topic has
}

// founding says who a group is. Of the greatest generation, the oldest note counts.
type founding struct {
	Format     int               `json:"format"`
	Generation int64             `json:"generation"` // the number of rebuilds
	Site       string            `json:"site"`
	Settings   map[string]string `json:"settings"`
}

const stateFormat = 1

func (g *group) founding() (latest *founding, err error) {
	for _, note := range g.board.Notes("group/") {
		f := new(founding)
		if json.Unmarshal(note.Value, f) != nil || f.Format != stateFormat {
			return nil, broker.Permanent{Err: fmt.Errorf("topic %s was written by a newer sketchd, or by something else", g.config.StateTopic())}
		}
		if latest == nil || f.Generation > latest.Generation {
			latest = f
		}
	}
	return latest, nil
}

func (g *group) found(ctx context.Context, who identity) error {
	note := must.Have(json.Marshal(founding{stateFormat, who.Generation, who.Site, learningSettings(g.config)}))
	return g.board.Propose(ctx, fmt.Sprint("group/", who.Generation), note)
}

// identify founds the group if no one has, and returns its founding.
func (g *group) identify(ctx context.Context) (f *founding, err error) {
	if err := g.board.Sync(ctx); err != nil {
		return nil, err
	}
	for f, err = g.founding(); f == nil && err == nil; f, err = g.founding() {
		if err := g.found(ctx, g.identity()); err != nil {
			return nil, err
		}
	}
	if err != nil {
		return nil, err
	}
	if err := checkSettings(f.Settings, g.config); err != nil {
		return nil, broker.Permanent{Err: fmt.Errorf("group %s: %w", g.config.GroupID(), err)}
	}
	return f, nil
}

// enter brings a replica that has not begun to read in line with its group.
func (g *group) enter(ctx context.Context, cluster *broker.Cluster) error {
	f, err := g.identify(ctx)
	if err != nil {
		return err
	}
	own := g.identity()
	if f.Site == own.Site && f.Generation > own.Generation {
		g.log.Warn("the group was rebuilt, so this replica drops what it had learned")
		if err := g.reset(nil); err != nil {
			return broker.Permanent{Err: err}
		}
	}
	if err := g.undoOfflineMistakes(f); err != nil {
		return broker.Permanent{Err: err}
	}
	if err := g.loadSnapshot(ctx, f.Generation, cluster); err != nil {
		return err
	}
	g.mutex.Lock()
	// A founder has no one to leave the queries to.
	g.progress.CatchingUp = g.progress.CatchingUp || f.Site != own.Site || f.Generation != own.Generation
	g.progress.identity = identity{f.Site, f.Generation}
	g.mutex.Unlock()
	return g.settle(ctx, f.Generation)
}

// undoOfflineMistakes takes back what a command did to the data directory without knowing the group: it may have
// fixed another spec, or imported the site's own sums.
func (g *group) undoOfflineMistakes(f *founding) error {
	spec, err := oldestSpec(g.board.Notes(specPrefix(f.Generation)))
	switch {
	case err != nil:
	case g.specIsPinned && spec != nil && spec.CheckSame(g.Spec()) != nil:
		g.log.Warn("the group has fixed another spec than an export or import did here, so those are moved aside")
		err = g.retireSites()
	case g.sites.Find(&site.Header{ID: f.Site}) != nil:
		err = os.Remove(g.sites.Path(f.Site))
	default:
		return nil
	}
	var contents store.Contents
	if err == nil {
		contents, err = g.store.Contents()
	}
	if err != nil {
		return err
	}
	g.sitesMutex.Lock()
	defer g.sitesMutex.Unlock()
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return g.restore(contents)
}

// keep does the group's recurring work once.
func (g *group) keep(ctx context.Context) error {
	f, err := g.identify(ctx)
	if err != nil {
		return err
	}
	if own := g.identity(); f.Site != own.Site || f.Generation != own.Generation {
		return broker.Permanent{Err: errors.New("the group was rebuilt or founded anew: start this replica again, with the group's settings")}
	}
	if err := g.settle(ctx, f.Generation); err != nil {
		return err
	}
	return g.saveSnapshot(ctx, false)
}

func (g *group) settle(ctx context.Context, generation int64) error {
	if err := errors.Join(g.shareNaming(ctx), g.settleSpec(ctx, generation)); err != nil || g.agreed == "" {
		return err
	}
	return errors.Join(g.shareImports(ctx), g.shareLatent(ctx, generation))
}

// leads reports whether this replica does what only one of the group should. Two may for a moment.
func (d *Daemon) leads() bool {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	for _, topic := range d.config.AllInputs() {
		if _, exists := d.topics[topic]; exists {
			_, owned := d.answering[broker.Partition{Topic: topic}]
			return owned
		}
	}
	return false
}

// identity is a site's id, which its replicas share, and the number of its rebuilds.
type identity struct {
	Site       string `json:"site"`
	Generation int64  `json:"generation"`
}

func newIdentity() identity { return identity{Site: site.NewID()} }

func (d *Daemon) identity() identity {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.progress.identity
}
