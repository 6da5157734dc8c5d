package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/config"
	"github.com/sketchd/sketchd/daemon"
	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/site"
)

func newInspect() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect PATH",
		Short: "Describe a data directory, a sketch file or a feature spec",
		Args:  cobra.ExactArgs(1),
	}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if info, err := os.Stat(paths[0]); err != nil || !info.IsDir() {
			return inspectFile(cmd, paths[0], *asJSON)
		}
		c, log, err := loadConfig(cmd)
		if err != nil {
			return err
		}
		c.DataDir = paths[0]
		return inspectDirectory(cmd, c, log, *asJSON)
	}
	return cmd
}

func inspectDirectory(cmd *cobra.Command, c *config.Config, log *slog.Logger, asJSON bool) error {
	var out bytes.Buffer
	var status daemon.Status
	if err := daemon.Do(cmd.Context(), c, log, daemon.Request{Operation: daemon.Inspect, Out: &out}); err != nil {
		return err
	}
	if err := json.Unmarshal(out.Bytes(), &status); err != nil {
		return err
	}
	return printStatus(cmd, &status, asJSON)
}

func inspectSketch(cmd *cobra.Command, path string, asJSON bool) error {
	set, err := site.Open(path)
	if err != nil {
		return err
	}
	total, err := set.Sum()
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return printSketch(cmd, set, total, asJSON)
}

func inspectFile(cmd *cobra.Command, path string, asJSON bool) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	const largestSpec = 64 << 20
	content, err := io.ReadAll(io.LimitReader(file, largestSpec))
	var spec *features.Spec
	switch {
	case err != nil:
	case site.IsFile(content):
		return inspectSketch(cmd, path, asJSON)
	case cascade.LatentFile.Matches(content):
		spec, _, err = cascade.DecodeLatent(content)
	default:
		spec, err = features.DecodeSpec(content)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return printSpec(cmd, spec, asJSON)
}
