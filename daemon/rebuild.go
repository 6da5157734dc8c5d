package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/sketchd/sketchd/config"
	"github.com/sketchd/sketchd/internal/broker"
)

const rebuildRemedy = "to learn again from the topics under the present settings, run sketchd rebuild with them"

// Rebuild drops all that the group has learned, and learns again from the inputs under the present settings.
// It answers nothing. Unless forced, it refuses if the inputs no longer start at their first records.
func Rebuild(ctx context.Context, c *config.Config, log *slog.Logger, force bool) (*Status, error) {
	d, err := open(c, log, true)
	if err != nil {
		return nil, err
	}
	d.force = force
	if err = d.Run(ctx); err == nil {
		err = context.Cause(ctx)
	}
	return d.Status(), errors.Join(err, d.Close())
}

// refound begins the group's next generation.
func (g *group) refound(ctx context.Context, cluster *broker.Cluster) error {
	if len(g.missing) > 0 {
		return broker.Permanent{Err: fmt.Errorf("the input topics %q do not exist", g.missing)}
	}
	gap, err := g.hasGap(ctx, cluster)
	if err != nil {
		return err
	}
	if gap && !g.force {
		return broker.Permanent{Err: errors.New("the inputs no longer hold their oldest records, so a rebuild would forget those for good: to go on all the same, add --force")}
	}
	if err := g.board.Sync(ctx); err != nil {
		return err
	}
	next := g.identity()
	if f, err := g.founding(); err != nil {
		return err
	} else if f != nil {
		next = identity{f.Site, max(f.Generation, next.Generation)}
	}
	next.Generation++
	if spec := g.config.Classifier.Spec; spec != nil { // before any other replica can propose one
		if err := g.proposeSpec(ctx, next.Generation, spec); err != nil {
			return err
		}
	}
	if err := g.found(ctx, next); err != nil {
		return err
	}
	g.mutex.Lock()
	g.progress.identity = next
	g.mutex.Unlock()
	if err := g.reset(nil); err != nil {
		return broker.Permanent{Err: err}
	}
	return nil
}
