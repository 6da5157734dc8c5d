package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/internal/atomicfile"
)

func newTrain() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "train -o OUT FILE...",
		Short: "Train a latent-variable model on data files, without their labels",
		Args:  cobra.MinimumNArgs(1),
	}
	out, asJSON := outFlag(cmd), addJSONFlag(cmd)
	duration := cmd.Flags().Duration("time", 0, "train for this long, in place of latent.steps")
	addSettingFlags(cmd, "spec")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		c, log, err := loadConfig(cmd)
		if err = errors.Join(err, checkFiles(paths, *out)); err != nil {
			return err
		}
		c.Classifier.Latent.Train = cascade.Always
		classifier, err := cascade.New(c.Classifier)
		if err != nil {
			return err
		}
		files := newFileLearner(c, log)
		if err := files.learnUnlabeled(cmd.Context(), classifier, paths); err != nil {
			return err
		}
		if _, err := classifier.FixSpec(); err != nil {
			return err
		}
		result, err := trainLatent(cmd.Context(), classifier, c.LatentSteps, *duration)
		if err != nil {
			return err
		}
		if classifier.LatentModel() == nil {
			return errors.New("there are too few records to train on: give at least 200 different ones")
		}
		if err := atomicfile.WriteBytes(*out, cascade.EncodeLatent(classifier.Spec(), classifier.LatentModel())); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, result)
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%d steps; held-out records take %.3f bits a value\n", result.Steps, result.Bits)
		return err
	}
	return cmd
}

type trainingResult struct {
	Steps   int64   `json:"steps"`
	Seconds float64 `json:"seconds"`
	Bits    float64 `json:"bits_per_value"`
}

// trainLatent trains for so many steps or, if it is not 0, for the duration. It stops early once nothing improves.
func trainLatent(ctx context.Context, classifier *cascade.Classifier, steps int, duration time.Duration) (result trainingResult, err error) {
	const stepsPerRound, barLength = 1000, 1000
	bar, start := newProgressBar("training", barLength, false), time.Now()
	defer bar.Close()
	done := func() float64 {
		if result.Seconds = time.Since(start).Seconds(); duration > 0 {
			return result.Seconds / duration.Seconds()
		}
		return float64(result.Steps) / float64(steps)
	}
	for done() < 1 && ctx.Err() == nil {
		round, err := classifier.BeginTraining()
		if round == nil {
			return result, err
		}
		for step := 0; step < stepsPerRound && done() < 1 && ctx.Err() == nil; step++ {
			round.Step()
			result.Steps = round.Steps()
			_ = bar.Set(min(int(barLength*done()), barLength)) // a bar that cannot be drawn does no harm
		}
		result.Bits = round.Judge()
		classifier.EndTraining(round)
	}
	return result, ctx.Err()
}
