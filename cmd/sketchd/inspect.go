package main

import (
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/daemon"
	"github.com/sketchd/sketchd/features"
)

func newInspect() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect PATH",
		Short: "Describe a data directory or a feature spec",
		Args:  cobra.ExactArgs(1),
	}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		info, err := os.Stat(paths[0])
		if err != nil {
			return err
		}
		if !info.IsDir() {
			return inspectFile(cmd, paths[0], *asJSON)
		}
		status, err := daemon.Inspect(cmd.Context(), paths[0])
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, status)
		}
		return printRows(cmd.OutOrStdout(), statusRows(status))
	}
	return cmd
}

func inspectFile(cmd *cobra.Command, path string, asJSON bool) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var spec *features.Spec
	if cascade.LatentFile.Matches(content) {
		spec, _, err = cascade.DecodeLatent(content)
	} else {
		spec, err = features.DecodeSpec(content)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return printSpec(cmd, spec, asJSON)
}

func statusRows(s *daemon.Status) [][2]string {
	rows := [][2]string{{"cluster", s.Cluster}, {"group", s.Group}, {"label field", printable(s.Settings["label.field"])}}
	for _, c := range s.Cursors {
		rows = append(rows, [2]string{fmt.Sprintf("  %s/%d", c.Topic, c.Partition), fmt.Sprintf("learned to %d, answered to %d", c.Learned, c.Answered)})
	}
	if s.Spec == nil {
		rows = append(rows, [2]string{"spec", fmt.Sprintf("not fixed yet: %d records of warm-up", s.WarmUp)})
	} else {
		rows = append(append(rows, specRows(s.Spec)...), [2]string{"digest", *s.Digest})
	}
	rows = append(rows, [2]string{"labels", strconv.FormatInt(s.Labels, 10)}, [2]string{"references", strconv.Itoa(s.References)})
	if s.Running != nil && s.Live != nil {
		rows = append(rows, [2]string{"live accuracy", percent(s.Live.Accuracy)})
	}
	return append(rows, classRows(s.Classes)...)
}
