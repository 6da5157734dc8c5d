package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/sketchd/sketchd/daemon"
	"github.com/sketchd/sketchd/internal/atomicfile"
)

func newBackup() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup -o OUT",
		Short: "Copy a data directory into one file, whether its daemon runs or not",
		Args:  cobra.NoArgs,
	}
	out := outFlag(cmd)
	addSettingFlags(cmd, "data_dir")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, log, err := loadConfig(cmd)
		if err != nil {
			return err
		}
		return atomicfile.Write(*out, func(w io.Writer) error {
			return daemon.Do(cmd.Context(), c, log, daemon.Request{Operation: daemon.Backup, Out: w})
		})
	}
	return cmd
}
