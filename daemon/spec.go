package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/atomicfile"
	"github.com/sketchd/sketchd/internal/board"
	"github.com/sketchd/sketchd/internal/broker"
	"github.com/sketchd/sketchd/internal/envelope"
	"github.com/sketchd/sketchd/internal/must"
)

const maxSpecBytes = 32 << 20

func (g *group) proposeSpec(ctx context.Context, generation int64, spec *features.Spec) error {
	return g.board.Propose(ctx, specPrefix(generation)+spec.Fingerprint(), must.Have(board.Compress(envelope.Bytes(spec.Encode()))))
}

// settleSpec proposes this replica's spec, if it has one and the topic has none, and adopts the oldest proposal.
func (g *group) settleSpec(ctx context.Context, generation int64) error {
	proposals := g.board.Notes(specPrefix(generation))
	if len(proposals) == 0 {
		g.agreed = ""
		spec := g.candidateSpec()
		if spec == nil {
			return nil
		}
		if err := g.proposeSpec(ctx, generation, spec); err != nil {
			return err
		}
		proposals = g.board.Notes(specPrefix(generation))
	}
	if len(proposals) == 0 || proposals[0].Key == g.agreed {
		return nil
	}
	spec, err := oldestSpec(proposals)
	if err == nil {
		err = g.adoptSpec(spec)
	}
	if err != nil {
		return broker.Permanent{Err: fmt.Errorf("group %s: %w; %s", g.config.GroupID(), err, rebuildRemedy)}
	}
	g.agreed = proposals[0].Key
	return nil
}

func specPrefix(generation int64) string { return fmt.Sprintf("spec/%d/", generation) }

// oldestSpec returns the proposal that wins, or nil if there is none.
func oldestSpec(proposals []board.Note) (*features.Spec, error) {
	if len(proposals) == 0 {
		return nil, nil
	}
	encoded, err := board.Decompress(proposals[0].Value, maxSpecBytes)
	if err != nil {
		return nil, err
	}
	return features.DecodeSpec(encoded)
}

// Spec returns the feature spec, or nil during warm-up.
func (d *Daemon) Spec() *features.Spec {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.classifier.Spec()
}

// candidateSpec returns the spec that this replica would have the group take, if it has one. With a sketch
// topic, its own must first win there.
func (d *Daemon) candidateSpec() *features.Spec {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if spec := cmp.Or(d.classifier.Spec(), d.offered); spec != nil {
		return spec
	}
	if d.inferred == nil && (d.classifier.WarmUpRoom() <= 0 || d.specWanted) {
		var late []rejection
		d.inferred, late, d.specErr = d.classifier.InferSpec()
		d.late, d.specWanted = append(d.late, late...), false
		d.wakeLoop()
	}
	if d.config.Site.Topic != "" {
		return nil
	}
	return d.inferred
}

func (d *Daemon) adoptSpec(spec *features.Spec) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if own := d.classifier.Spec(); own != nil {
		return own.CheckSame(spec)
	}
	late, err := d.classifier.AdoptSpec(spec)
	if err == nil {
		summary := spec.Summary()
		d.log.Info("fixed the feature spec", "fingerprint", summary.Fingerprint, "features", summary.Size, "fields", len(summary.Fields), "left_out", summary.LeftOut)
	}
	d.late = append(d.late, late...)
	d.wakeLoop()
	return err
}

// needSpec ends warm-up, with the given spec or else an inferred one, unless the group has ended it otherwise.
func (d *Daemon) needSpec(ctx context.Context, given *features.Spec) (err error) {
	if d.Spec() != nil {
		return nil
	}
	if d.offline {
		if given == nil {
			if given, _, err = d.classifier.InferSpec(); err != nil {
				return fmt.Errorf("nothing has been learned: %w", err)
			}
		}
		// The daemon adopts it at its next start, and then writes the dead letters that it brings.
		return errors.Join(d.adoptSpec(given), atomicfile.WriteBytes(filepath.Join(d.config.DataDir, pinnedSpec), given.Encode()))
	}
	d.mutex.Lock()
	d.specWanted, d.specErr = true, nil
	d.mutex.Unlock()
	if given != nil {
		d.offerSpec(given)
	}
	signal(d.group.nudge)
	for start := time.Now(); d.Spec() == nil; broker.Sleep(ctx, 20*time.Millisecond) {
		d.mutex.Lock()
		err := d.specErr
		d.mutex.Unlock()
		if err != nil && given == nil {
			return fmt.Errorf("nothing has been learned: %w", err)
		}
		if time.Since(start) > 30*time.Second || ctx.Err() != nil {
			return errors.New("the spec is not fixed yet, and the daemon cannot reach its topics to fix it")
		}
	}
	return nil
}
