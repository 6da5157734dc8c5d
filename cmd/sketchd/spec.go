package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/internal/atomicfile"
	"github.com/sketchd/sketchd/record"
)

func newSpec() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "spec -o OUT FILE...",
		Short: "Fix a feature spec from the first records of data files",
		Args:  cobra.MinimumNArgs(1),
	}
	out, asJSON := outFlag(cmd), addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		c, log, err := loadConfig(cmd)
		if err = errors.Join(err, checkFiles(paths, *out)); err != nil {
			return err
		}
		c.Classifier.Spec = nil
		classifier, err := cascade.New(c.Classifier)
		if err != nil {
			return err
		}
		files, errEnough := newFileLearner(c, log), errors.New("enough")
		err = files.records(cmd.Context(), "sampling", paths, func(records []*record.Record) error {
			if files.learn(classifier, records); classifier.Spec() != nil {
				return errEnough
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			return err
		}
		if _, err := classifier.FixSpec(); err != nil {
			return err
		}
		if err := atomicfile.WriteBytes(*out, append(classifier.Spec().Encode(), '\n')); err != nil {
			return err
		}
		return printSpec(cmd, classifier.Spec(), *asJSON)
	}
	return cmd
}
