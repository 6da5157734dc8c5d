package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/sketchd/sketchd/daemon"
)

func newImport() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import SKETCH...",
		Short: "Merge sketch files into a daemon's group, whether it runs or not",
		Args:  cobra.MinimumNArgs(1),
	}
	asJSON := addJSONFlag(cmd)
	addSettingFlags(cmd, "data_dir")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		c, log, err := loadConfig(cmd)
		if err != nil {
			return err
		}
		if _, err := openSketches(paths, nil); err != nil {
			return err
		}
		for _, path := range paths {
			file, err := os.Open(path)
			if err != nil {
				return err
			}
			err = daemon.Do(cmd.Context(), c, log, daemon.Request{Operation: daemon.Import, In: file, Out: io.Discard})
			if file.Close(); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
		}
		return inspectDirectory(cmd, c, log, *asJSON)
	}
	return cmd
}
