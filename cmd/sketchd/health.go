package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/sketchd/sketchd/daemon"
)

func newHealth() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "health",
		Short: "Exit with 0 if a daemon is alive on the data directory",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, _, err := loadConfig(cmd)
			if err != nil {
				return err
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
			defer cancel()
			return daemon.Ping(ctx, c.DataDir)
		},
	}
	addSettingFlags(cmd, "data_dir")
	return cmd
}
