package main

import (
	"github.com/spf13/cobra"

	"github.com/sketchd/sketchd/daemon"
)

func newRebuild() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rebuild",
		Short: "Drop what a group has learned, and learn again from its topics under new settings",
		Long:  "Rebuild takes the settings of run. It learns the inputs up to their ends, answers nothing, and exits.",
		Args:  cobra.NoArgs,
	}
	force, asJSON := cmd.Flags().Bool("force", false, "go on although retention has removed old records"), addJSONFlag(cmd)
	addSettingFlags(cmd, daemonSettings...)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, log, err := loadConfig(cmd)
		if err != nil {
			return err
		}
		status, err := daemon.Rebuild(cmd.Context(), c, log, *force)
		if err != nil {
			return err
		}
		return printStatus(cmd, status, *asJSON)
	}
	return cmd
}
