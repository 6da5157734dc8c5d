package main

import (
	"errors"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/sketchd/sketchd/daemon"
	"github.com/sketchd/sketchd/internal/parallel"
)

var daemonSettings = []string{"brokers", "embedded_broker", "input", "query_input", "output", "group", "data_dir", "listen", "spec", "site.name"}

func newRun() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "run",
		Short:   "Learn from labeled records and answer unlabeled ones",
		Example: "  sketchd run --brokers localhost:9092 --input tickets --output tickets.predictions",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, log, err := loadConfig(cmd)
			if err != nil {
				return err
			}
			tuneRuntime()
			d, err := daemon.New(c, log)
			if err != nil {
				return err
			}
			return errors.Join(d.Run(cmd.Context()), d.Close())
		},
	}
	addSettingFlags(cmd, daemonSettings...)
	return cmd
}

// tuneRuntime trades a little CPU for prompt answers and a small heap.
func tuneRuntime() {
	parallel.KeepSpare(2)
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(35)
	}
}
