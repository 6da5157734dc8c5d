package daemon

import (
	"context"
	"errors"
	"time"

	"github.com/sketchd/sketchd/internal/broker"
)

// repeat calls work every second, or sooner when nudged, until ctx ends or work fails for good.
func (d *Daemon) repeat(ctx context.Context, what string, nudge <-chan struct{}, work func(context.Context) error) error {
	var warned time.Time
	for failures := 0; ; {
		switch err := work(ctx); {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.As(err, new(broker.Permanent)):
			return err
		case err == nil:
			failures = 0
		default:
			if failures++; failures > 2 && time.Since(warned) > 10*time.Second {
				warned = time.Now()
				d.log.Warn("cannot use "+what+"; trying again", "error", err)
			}
		}
		select {
		case <-ctx.Done():
		case <-nudge:
		case <-time.After(time.Second):
		}
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
