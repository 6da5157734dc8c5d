package daemon

import (
	"context"
	"runtime"
	"time"
)

// A round of training has so many steps. A better model costs a fit, so rounds are not short.
const stepsPerRound = 250

// train trains the latent-variable model within its share of the CPU, until ctx ends.
func (d *Daemon) train(ctx context.Context) {
	// A step keeps up to two cores busy.
	rest := max(float64(min(runtime.GOMAXPROCS(0), 2))*100/float64(d.config.LatentCPUPercent)-1, 0)
	paced := func(work func()) {
		start := time.Now()
		work()
		pause(ctx, time.Duration(rest*float64(time.Since(start))))
	}
	for pause(ctx, time.Second) {
		d.mutex.Lock()
		round, err := d.classifier.BeginTraining()
		d.mutex.Unlock()
		if err != nil {
			d.log.Warn("no latent-variable model is trained", "error", err)
			return
		}
		if round == nil {
			continue
		}
		for step := 0; step < stepsPerRound && ctx.Err() == nil; step++ {
			paced(round.Step)
		}
		bits := round.Judge()
		d.mutex.Lock()
		d.classifier.EndTraining(round)
		d.mutex.Unlock()
		d.log.Info("trained the latent-variable model", "steps", round.Steps(), "bits_per_value", bits)
	}
}

// pause reports whether the time passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
