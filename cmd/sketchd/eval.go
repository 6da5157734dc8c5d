package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/internal/evaluate"
	"github.com/sketchd/sketchd/join"
	"github.com/sketchd/sketchd/record"
)

// evaluation is one run of eval.
type evaluation struct {
	train, unlabeled, test, stream, sketches []string
	predictionsFile, reportFile              string
	shots, latentSteps                       int
	seed                                     uint64

	fileLearner
	classifier  *cascade.Classifier
	score       evaluate.Score
	escalation  evaluate.Escalation
	predictions []cascade.Prediction
	out         *bufio.Writer
}

func newEval() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "eval (--train FILE --test FILE | --stream FILE)",
		Short: "Learn from data files and score the result, with no broker",
		Args:  cobra.NoArgs,
	}
	e, flags, asJSON := new(evaluation), cmd.Flags(), addJSONFlag(cmd)
	flags.StringArrayVar(&e.train, "train", nil, "`file` to learn from")
	flags.StringArrayVar(&e.unlabeled, "unlabeled", nil, "`file` of further records, whose labels are hidden")
	flags.StringArrayVar(&e.test, "test", nil, "`file` to score on")
	flags.StringArrayVar(&e.stream, "stream", nil, "`file` whose records are each scored, then learned")
	flags.StringArrayVar(&e.sketches, "sketch", nil, "sketch `file` to start from")
	flags.StringVar(&e.predictionsFile, "predictions", "", "`file` to write one prediction a line to")
	flags.StringVar(&e.reportFile, "report", "", "HTML `file` for the confusion matrix, the reliability curve and more")
	flags.IntVar(&e.shots, "shots", 0, "keep `N` training labels a class, and hide the rest")
	flags.Uint64Var(&e.seed, "seed", 0, "`seed` that chooses the labels for --shots")
	addSettingFlags(cmd, "spec")
	cmd.MarkFlagsMutuallyExclusive("test", "stream")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(e.stream) == 0 && (len(e.train)+len(e.sketches) == 0 || len(e.test) == 0) {
			return errors.New("give --train FILE or --sketch FILE, and --test FILE, or --stream FILE")
		}
		if e.shots < 0 || flags.Changed("shots") && e.shots == 0 {
			return errors.New("--shots must be at least 1")
		}
		if e.shots > 0 && len(e.train) == 0 {
			return errors.New("--shots chooses among the labels of --train FILE: give that too")
		}
		inputs := slices.Concat(e.train, e.unlabeled, e.test, e.stream, e.sketches)
		if err := cmp.Or(checkFiles(inputs, e.predictionsFile), checkFiles(inputs, e.reportFile)); err != nil {
			return err
		}
		c, log, err := loadConfig(cmd)
		if err != nil {
			return err
		}
		if len(e.stream) > 0 && c.Classifier.NPCLV.NeedsLatent() && c.Classifier.Latent.Model == nil {
			return fmt.Errorf("npclv.compressor=%s needs a model, and --stream trains none: make one with sketchd train, and set latent.file", c.Classifier.NPCLV.Compressor)
		}
		e.fileLearner, e.latentSteps = newFileLearner(c, log), c.LatentSteps
		e.scoreLate = func(label string, a join.Answer) { e.score.Add(label, a.Prediction()) }
		c.Classifier.TestThenTrain = len(e.stream) > 0
		if e.classifier, err = newClassifier(c.Classifier, e.sketches); err != nil {
			return err
		}
		if err := e.runAndWrite(cmd.Context()); err != nil {
			return err
		}
		return e.report(cmd, *asJSON)
	}
	return cmd
}

func (e *evaluation) runAndWrite(ctx context.Context) error {
	if e.predictionsFile == "" {
		return e.run(ctx)
	}
	file, err := os.Create(e.predictionsFile)
	if err != nil {
		return err
	}
	e.out = bufio.NewWriter(file)
	return errors.Join(e.run(ctx), e.out.Flush(), file.Close())
}

func (e *evaluation) run(ctx context.Context) error {
	if err := e.learnFiles(ctx); err != nil {
		return err
	}
	if len(e.stream) > 0 {
		err := e.records(ctx, "testing and learning", e.stream, func(records []*record.Record) error {
			for one := range slices.Chunk(records, 1) {
				e.candidates.Observe(one)
				if e.predictions = append(e.predictions[:0], cascade.Prediction{}); !one[0].IsVerdict() {
					e.answer(e.classifier.Model(), one)
				}
				e.learnAnswered(e.classifier, one, e.predictions)
			}
			return nil
		})
		return errors.Join(err, e.requireLabels(e.classifier))
	}
	if err := e.finishLearning(e.classifier); err != nil {
		return err
	}
	if _, err := trainLatent(ctx, e.classifier, e.latentSteps, 0); err != nil {
		return err
	}
	model := e.classifier.Fit()
	return e.records(ctx, "testing", e.test, func(records []*record.Record) error {
		e.answer(model, records)
		return nil
	})
}

func (e *evaluation) learnFiles(ctx context.Context) error {
	var err error
	if e.shots == 0 {
		err = e.learnAll(ctx, e.classifier, e.train)
	} else {
		err = e.learnShots(ctx)
	}
	if err != nil {
		return err
	}
	return e.learnUnlabeled(ctx, e.classifier, e.unlabeled)
}

func (e *evaluation) answer(model *cascade.Model, records []*record.Record) {
	if e.reportFile != "" {
		e.tryEscalating(model.Escalating(), records)
	}
	e.predictions = model.Predict(e.predictions, records)
	for i, r := range records {
		p := &e.predictions[i]
		if p.Err != nil {
			e.reject(r.Source, p.Err)
		}
		if r.Label != "" || r.Err != nil {
			e.score.Add(r.Label, p)
		}
		if e.out != nil {
			_, _ = e.out.Write(append(p.AppendJSON(e.out.AvailableBuffer(), r), '\n')) // Flush reports errors
		}
	}
}

// tryEscalating scores the records as if each were escalated, if there is a second stage.
func (e *evaluation) tryEscalating(model *cascade.Model, records []*record.Record) {
	if model == nil {
		return
	}
	e.predictions = model.Predict(e.predictions, records)
	for i, r := range records {
		if r.Label != "" {
			e.escalation.Add(r.Label, &e.predictions[i])
		}
	}
}
