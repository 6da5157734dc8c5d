package daemon

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sketchd/sketchd/internal/board"
	"github.com/sketchd/sketchd/internal/broker"
	"github.com/sketchd/sketchd/internal/envelope"
	"github.com/sketchd/sketchd/internal/parallel"
	"github.com/sketchd/sketchd/npclv/latent"
)

// A round of training has so many steps. A better model costs a fit, so rounds are not short.
const stepsPerRound = 250

// train trains the latent-variable model within its share of the CPU, until ctx ends.
func (d *Daemon) train(ctx context.Context) {
	// A step keeps up to two cores busy.
	rest := max(float64(min(parallel.Cores(), 2))*100/float64(d.config.LatentCPUPercent)-1, 0)
	paced := func(work func()) {
		start := time.Now()
		work()
		broker.Sleep(ctx, time.Duration(rest*float64(time.Since(start))))
	}
	for broker.Sleep(ctx, time.Second) {
		if !d.leads() {
			continue
		}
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

// shareLatent hands the latent-variable model from the replica that trains it to the others.
func (g *group) shareLatent(ctx context.Context, generation int64) error {
	kind := fmt.Sprint("latent/", generation)
	if blobs := g.board.Blobs(kind + "/"); len(blobs) > 0 && blobs[0].Key != g.latentKey && g.config.LatentFile == "" {
		encoded, err := g.board.Load(ctx, blobs[0], maxSnapshotBytes)
		if err != nil && !errors.Is(err, board.ErrUnreadable) {
			return err
		}
		if g.latentKey = blobs[0].Key; err == nil {
			err = g.takeLatent(encoded)
		}
		if err != nil {
			g.log.Warn("passing over a latent-variable model", "error", err)
		}
	}
	g.mutex.Lock()
	model := g.classifier.LatentModel()
	g.mutex.Unlock()
	if model == g.latent || g.config.LatentFile != "" || !g.leads() {
		return nil
	}
	g.latent = model
	return g.board.Publish(ctx, kind, nil, envelope.Bytes(model.Append(nil)))
}

func (g *group) takeLatent(encoded []byte) error {
	model, _, err := latent.Decode(encoded)
	if err != nil {
		return err
	}
	leads := g.leads()
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if own := g.classifier.LatentModel(); own != nil && bytes.Equal(own.Append(nil), encoded) {
		g.latent = own
		return nil
	} else if own != nil && leads {
		return nil // it has trained on since
	}
	g.latent = model
	return g.classifier.UseLatent(model)
}
