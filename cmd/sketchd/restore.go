package main

import (
	"github.com/spf13/cobra"

	"github.com/sketchd/sketchd/daemon"
)

func newRestore() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore BACKUP",
		Short: "Make a data directory from a backup; the group's other replicas may keep running",
		Args:  cobra.ExactArgs(1),
	}
	force, asJSON := cmd.Flags().Bool("force", false, "replace what the directory holds"), addJSONFlag(cmd)
	addSettingFlags(cmd, "data_dir")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		c, log, err := loadConfig(cmd)
		if err != nil {
			return err
		}
		if err := daemon.Restore(c, log, paths[0], *force); err != nil {
			return err
		}
		return inspectDirectory(cmd, c, log, *asJSON)
	}
	return cmd
}
