package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/internal/atomicfile"
	"github.com/sketchd/sketchd/site"
	"github.com/sketchd/sketchd/sketch"
)

func newSketch() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sketch --spec FILE --site NAME -o OUT FILE...",
		Short: "Sketch data files",
		Args:  cobra.MinimumNArgs(1),
	}
	out, asJSON := outFlag(cmd), addJSONFlag(cmd)
	appending := cmd.Flags().Bool("append", false, "extend the site's sketch in OUT")
	addSettingFlags(cmd, "spec", "site.name")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		c, log, err := loadConfig(cmd)
		if err != nil {
			return err
		}
		set := &site.Set{Spec: c.Classifier.Spec}
		header, sums, err := startSketch(set, *out, c.Site.Name, *appending)
		if err = errors.Join(err, checkFiles(paths, *out)); err != nil {
			return err
		}
		c.Classifier.Spec, c.Classifier.UseUnlabeled, c.Classifier.Escalation = set.Spec, false, cascade.Off
		classifier, err := cascade.New(c.Classifier)
		if err != nil {
			return err
		}
		files := newFileLearner(c, log)
		if err := files.learnAll(cmd.Context(), classifier, paths); err != nil {
			return err
		}
		if err := errors.Join(files.finishLearning(classifier), sums.CheckRoom(classifier.Own())); err != nil {
			return err
		}
		sums.Merge(classifier.Own())
		if measured := classifier.Fit().Calibration(); measured.Records >= header.Calibration.Records {
			header.Calibration = measured
		}
		part := site.NewPart(header, set.Spec.Fingerprint(), sums)
		part.Sign(c.Site.Key)
		if err := set.Merge(&site.Set{Spec: set.Spec, Parts: []*site.Part{part}}); err != nil {
			return err
		}
		return writeSketch(cmd, set, *out, *asJSON)
	}
	return cmd
}

// startSketch returns the header for the site's new sums, and the sums that they start from.
func startSketch(set *site.Set, path, name string, appending bool) (h site.Header, sums *sketch.Sketch, err error) {
	if _, err := os.Stat(path); err == nil && appending {
		existing, err := site.Open(path)
		if err != nil {
			return h, nil, err
		}
		if err := set.Merge(existing); err != nil {
			return h, nil, fmt.Errorf("%s: %w", path, err)
		}
		if name == "" && len(set.Parts) == 1 {
			name = set.Parts[0].Name
		}
		own := set.Find(&site.Header{Name: name})
		if own == nil || len(own.Ancestors) != int(own.Version) {
			return h, nil, fmt.Errorf("%s holds no site %q that sketchd sketch made", path, name)
		}
		sums, err = own.Sketch(set.Spec.Size())
		return own.Succeed(), sums, err
	}
	if set.Spec == nil || name == "" {
		return h, nil, errors.New("give --spec FILE, which sketchd spec makes, and --site NAME")
	}
	return site.Header{Name: name, ID: site.NewID()}, sketch.New(set.Spec.Size()), nil
}

func writeSketch(cmd *cobra.Command, set *site.Set, path string, asJSON bool) error {
	var total *sketch.Sketch
	err := atomicfile.Write(path, func(w io.Writer) (err error) {
		total, err = set.Write(w)
		return err
	})
	if err != nil {
		return err
	}
	return printSketch(cmd, set, total, asJSON)
}
