package main

import (
	"context"
	"errors"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/sketchd/sketchd/daemon"
	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/broker"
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
			// A little CPU buys prompt answers and a small heap.
			parallel.KeepSpare(2)
			setGCPercent(35)
			d, err := daemon.New(c, log)
			if err != nil {
				return err
			}
			go collectLessForImages(cmd.Context(), d)
			return errors.Join(d.Run(cmd.Context()), d.Close())
		},
	}
	addSettingFlags(cmd, daemonSettings...)
	return cmd
}

func setGCPercent(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}

// collectLessForImages waits for the spec. Decoding even a small image leaves some 50 KB of garbage.
func collectLessForImages(ctx context.Context, d *daemon.Daemon) {
	for d.Spec() == nil {
		if !broker.Sleep(ctx, time.Second) {
			return
		}
	}
	if slices.ContainsFunc(d.Spec().Fields, func(f features.Field) bool { return f.Type == features.Image }) {
		setGCPercent(100)
	}
}
