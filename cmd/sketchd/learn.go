package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/config"
	"github.com/sketchd/sketchd/join"
	"github.com/sketchd/sketchd/record"
)

// fileLearner gives the records of files to a classifier, and joins late labels with them.
type fileLearner struct {
	fileReader
	log        *slog.Logger
	table      *join.Table
	tick       int64 // stands in for the time
	scoreLate  func(label string, a join.Answer)
	problems   int
	candidates record.LabelCandidates
}

func newFileLearner(c *config.Config, log *slog.Logger) fileLearner {
	return fileLearner{fileReader: fileReader{c.Classifier.LabelField}, log: log, table: join.New(c.JoinWindow, c.JoinMegabytes<<20), scoreLate: func(string, join.Answer) {}}
}

// learn gives records to the classifier, and logs those that cannot be used.
func (f *fileLearner) learn(classifier *cascade.Classifier, records []*record.Record) {
	for _, r := range records {
		if r.Err != nil {
			f.reject(r.Source, r.Err)
		}
	}
	f.candidates.Observe(records)
	f.learnAnswered(classifier, records, nil)
}

// learnAnswered learns records and verdicts. The answers, if there are any, are those that the records got.
func (f *fileLearner) learnAnswered(classifier *cascade.Classifier, records []*record.Record, answers []cascade.Prediction) {
	rejected := classifier.Learn(slices.DeleteFunc(slices.Clone(records), (*record.Record).IsVerdict))
	for i, r := range records {
		var answer join.Answer
		if f.tick++; answers != nil && r.Label == "" {
			answer = join.AnswerOf(&answers[i])
		}
		f.table.Add(r, f.tick, answer)
	}
	if f.table.RefuseAll(rejected); answers == nil {
		f.rejectAll(rejected)
	}
	f.rejectAll(f.table.Apply(classifier, f.labelField, f.scoreLate))
	f.table.Expire(f.tick)
}

func (f *fileLearner) learnAll(ctx context.Context, classifier *cascade.Classifier, paths []string) error {
	return f.records(ctx, "learning", paths, func(records []*record.Record) error {
		f.learn(classifier, records)
		return nil
	})
}

// reject logs the first few records that cannot be used.
func (f *fileLearner) reject(source record.Source, cause error) {
	const shown = 5
	if f.problems++; f.problems <= shown {
		f.log.Warn("rejected a record", "file", source.Topic, "line", source.Offset, "cause", cause)
	} else if f.problems == shown+1 {
		f.log.Warn("further rejected records are only counted")
	}
}

func (f *fileLearner) rejectAll(rejections []cascade.Rejection) {
	for _, r := range rejections {
		f.reject(r.Source, r.Err)
	}
}

// finishLearning fixes the spec, and reports why nothing was learned, if so.
func (f *fileLearner) finishLearning(classifier *cascade.Classifier) error {
	rejections, err := classifier.FixSpec()
	if f.rejectAll(rejections); err != nil && f.candidates.Labeled() {
		return fmt.Errorf("nothing was learned: %w", err)
	}
	for name, count := range classifier.UnknownFields() {
		f.log.Warn("a field that first came after warm-up is not used: name its type with --set fields.NAME=TYPE", "field", name, "records", count)
	}
	return f.requireLabels(classifier)
}

func (f *fileLearner) requireLabels(classifier *cascade.Classifier) error {
	switch {
	case classifier.Labels() > 0:
		return nil
	case f.candidates.Records() == 0 && !f.candidates.Labeled():
		return errors.New("nothing was learned: there are no records")
	case f.problems > 0 && (f.candidates.Labeled() || f.problems >= f.candidates.Records()):
		return fmt.Errorf("nothing was learned: %d records were rejected", f.problems)
	}
	return fmt.Errorf("nothing was learned: %s", f.candidates.Advice(f.labelField))
}

func (f *fileLearner) learnUnlabeled(ctx context.Context, classifier *cascade.Classifier, paths []string) error {
	return f.records(ctx, "reading unlabeled records", paths, func(records []*record.Record) error {
		for _, r := range records {
			r.Label = ""
		}
		f.learn(classifier, records)
		return nil
	})
}

// newClassifier returns one that starts from the sketch files, if there are any.
func newClassifier(options cascade.Options, paths []string) (*cascade.Classifier, error) {
	if len(paths) == 0 {
		return cascade.New(options)
	}
	set, err := openSketches(paths, nil)
	if err != nil {
		return nil, err
	}
	options.Spec = cmp.Or(options.Spec, set.Spec)
	if err := options.Spec.CheckSame(set.Spec); err != nil {
		return nil, fmt.Errorf("%s: %w", paths[0], err)
	}
	total, err := set.Sum()
	if err != nil {
		return nil, err
	}
	classifier, err := cascade.New(options)
	if err != nil {
		return nil, err
	}
	classifier.UseCalibrations(set.Calibrations())
	return classifier, classifier.Merge(nil, total)
}
